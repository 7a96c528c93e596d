package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) createStreamCommand() *cobra.Command {
	var input client.CreateStreamInput
	var fields schemaFlags
	cmd := a.newCommand(command{
		use: "create",
		help: `Create a stream.

With --field it is an append stream, and with --primary-key too a change stream.
Otherwise it is an export stream, which sends nothing until it is started; give it
actions and an export configuration with 'sluice apply'.`,
		examples: []string{
			`sluice stream create --name orders --field "id=int not null" --field "total=decimal(10,2)" --primary-key id`,
			`sluice stream create --name customers --description "For the Berlin office" --folder Sales`,
			"sluice stream create --name customers --filter '{field: EntityType, op: equals, value: /Customer}'",
		},
		run: func(ctx context.Context, _ []string) error {
			input.Schema = fields.over(nil)
			created, err := client.CreateStream(ctx, a.api, input)
			return a.out.created("stream", created.CreateStream.Stream, err)
		},
	})
	cmd.Flags().StringVar(&input.Name, "name", "", "its name (required)")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	folderFlag(a, cmd, &input.Folder, "its folder, which is created if need be")
	filterFlag(cmd, &input.Filter)
	fields.addTo(cmd)
	storageFlags(cmd, &input.RetentionSeconds, &input.Partitions)
	require(cmd, "name")
	return cmd
}

func (a *app) updateStreamCommand() *cobra.Command {
	var input client.UpdateStreamInput
	var fields schemaFlags
	cmd := a.newCommand(command{
		use: "update STREAM",
		help: `Change a stream's name, description, folder, filter or schema.

A new filter sends only the rows that differ. To change any field, give them all. Keys
and the watermark stay unless they are given; an empty one removes them. A field that
is left out is removed. To give a field another name and keep its values, use --rename-field.`,
		examples: []string{
			`sluice stream update customers --description "For Vienna too"`, "sluice stream update customers --folder ''",
			"sluice stream update logs --field raw_data=STRING --field level=STRING",
			"sluice stream update logs --rename-field level=severity",
		},
		run: func(ctx context.Context, args []string) error {
			if fields.given {
				saved, err := a.getStream(ctx, args[0])
				if err != nil {
					return err
				}
				// The version keeps the parts read here from undoing someone else's edit.
				input.ExpectedVersion, input.Schema = &saved.Version, fields.over(saved.Schema)
				if err := fields.rename(input.Schema, saved.Schema); err != nil {
					return err
				}
			}
			if input.Filter != nil {
				// Ignore a refused plan: the update reports the same refusal.
				if planned, err := client.PlanUpdate(ctx, a.api, args[0], input); err == nil {
					a.announce(planned.PlanUpdate.Plans)
				}
			}
			updated, err := client.UpdateStream(ctx, a.api, args[0], input)
			return a.out.updated("stream", updated.UpdateStream.Stream, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "its new name")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	folderFlag(a, cmd, &input.Folder, "its folder, which is created if need be; an empty name moves it to the root")
	filterFlag(cmd, &input.Filter)
	fields.addTo(cmd)
	storageFlags(cmd, &input.RetentionSeconds, &input.Partitions)
	fields.addRenameFlag(cmd)
	requireAny(cmd)
	confirmFlag(cmd, &input.Confirm)
	return cmd
}

func (a *app) deleteStreamCommand() *cobra.Command {
	var dropData bool
	help := "Delete a stream.\n\nWhat an export stream has sent stays in the target, unless --drop-data is given.\nAnother stream goes with its records, and only once nothing is attached to it."
	cmd := a.deleteCommand("stream", "german-customers", help, func(ctx context.Context, id string) (client.Deletion, error) {
		deleted, err := client.DeleteStream(ctx, a.api, id, dropData)
		return deleted.DeleteStream, err
	})
	cmd.Example += "\n  sluice stream delete german-customers --drop-data"
	cmd.Flags().BoolVar(&dropData, "drop-data", false, "also drop the table or index that it made, or delete the rows that it inserted into an existing table")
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
			return a.out.created("stream", duplicated.DuplicateStream.Stream, err)
		},
	})
	optionalFlag(cmd, &name, "name", "the copy's name (default STREAM_duplicate)")
	return cmd
}
