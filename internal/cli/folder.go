package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) folderCommand() *cobra.Command {
	folders := &table[client.Folder]{
		empty:  "No folders.",
		header: []string{"ID", "NAME", "STREAMS"},
		row:    func(f client.Folder) []string { return []string{f.Id, f.Name, number(f.StreamCount)} },
	}
	return newGroup("folder", "folders", "Group streams in folders",
		a.newCommand(command{
			use:      "list",
			help:     "List the folders.",
			examples: []string{"sluice folder list"},
			run: func(ctx context.Context, _ []string) error {
				found, err := client.ListFolders(ctx, a.api)
				return folders.print(a.out, listed(found.Folders, err))
			},
		}),
		a.newCommand(command{
			use:      "create NAME",
			help:     "Create an empty folder.",
			examples: []string{"sluice folder create Sales"},
			run: func(ctx context.Context, args []string) error {
				created, err := client.CreateFolder(ctx, a.api, args[0])
				return a.out.created("folder", created.CreateFolder.Folder, err)
			},
		}),
		a.newCommand(command{
			use:      "rename FOLDER NAME",
			help:     "Rename a folder.",
			examples: []string{`sluice folder rename Sales "Sales Europe"`},
			run: func(ctx context.Context, args []string) error {
				renamed, err := client.RenameFolder(ctx, a.api, args[0], args[1])
				return a.out.updated("folder", renamed.RenameFolder.Folder, err)
			},
		}),
		a.deleteCommand("folder", "Sales", "Delete a folder, and move its streams to the root.", func(ctx context.Context, id string) (client.Deletion, error) {
			deleted, err := client.DeleteFolder(ctx, a.api, id)
			return deleted.DeleteFolder, err
		}),
		a.ownersCommand(client.OwnedKindFolder, "Sales"))
}
