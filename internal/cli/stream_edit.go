package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/client"
)

func (a *app) createStreamCommand() *cobra.Command {
	var input client.CreateStreamInput
	cmd := a.newCommand(command{
		use: "create",
		help: `Create a stream.

It sends nothing until it is started. Give it actions and an export configuration
with 'sluice apply'.`,
		examples: []string{
			`sluice stream create --name customers --description "For the Berlin office" --folder Sales`,
			"sluice stream create --name customers --filter '{field: EntityType, op: equals, value: /Customer}'",
		},
		run: func(ctx context.Context, _ []string) error {
			created, err := client.CreateStream(ctx, a.api, input)
			if err != nil {
				return err
			}
			stream := created.CreateStream.Stream
			return a.out.created(stream, "stream", stream.Name, stream.Id)
		},
	})
	cmd.Flags().StringVar(&input.Name, "name", "", "its name (required)")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	folderFlag(a, cmd, &input.Folder, "its folder, which is created if need be")
	filterFlag(cmd, &input.Filter)
	require(cmd, "name")
	return cmd
}

func (a *app) updateStreamCommand() *cobra.Command {
	var input client.UpdateStreamInput
	cmd := a.newCommand(command{
		use: "update STREAM",
		help: `Change a stream's name, description, folder or filter.

A new filter reprocesses the stream; the others do not.`,
		examples: []string{`sluice stream update customers --description "For Vienna too"`, "sluice stream update customers --folder ''"},
		run: func(ctx context.Context, args []string) error {
			updated, err := client.UpdateStream(ctx, a.api, args[0], input)
			if err != nil {
				return err
			}
			return a.out.updated(updated.UpdateStream.Stream, "stream", updated.UpdateStream.Stream.Id)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "its new name")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	folderFlag(a, cmd, &input.Folder, "its folder, which is created if need be; an empty name moves it to the root")
	filterFlag(cmd, &input.Filter)
	cmd.MarkFlagsOneRequired("name", "description", "folder", "filter")
	return cmd
}

func (a *app) deleteStreamCommand() *cobra.Command {
	var dropData bool
	cmd := a.newCommand(command{
		use:      "delete STREAM",
		help:     "Delete a stream.\n\nWhat it has sent stays in the target, unless --drop-data is given.",
		examples: []string{"sluice stream delete german-customers", "sluice stream delete german-customers --drop-data"},
		run: func(ctx context.Context, args []string) error {
			deleted, err := client.DeleteStream(ctx, a.api, args[0], dropData)
			if err != nil {
				return err
			}
			return a.out.deleted("stream", deleted.DeleteStream.DeletedId)
		},
	})
	cmd.Flags().BoolVar(&dropData, "drop-data", false, "also drop the table or index that it made")
	return cmd
}

func (a *app) duplicateStreamCommand() *cobra.Command {
	var name *string
	cmd := a.newCommand(command{
		use: "duplicate STREAM",
		help: `Copy a stream's filter and actions to a new stream.

The copy has no export configuration. This needs the feature duplicate-actions.`,
		examples: []string{"sluice stream duplicate german-customers --name austrian-customers"},
		run: func(ctx context.Context, args []string) error {
			duplicated, err := client.DuplicateStream(ctx, a.api, args[0], name)
			if err != nil {
				return err
			}
			stream := duplicated.DuplicateStream.Stream
			return a.out.created(stream, "stream", stream.Name, stream.Id)
		},
	})
	optionalFlag(cmd, &name, "name", "the copy's name (default STREAM_duplicate)")
	return cmd
}
