package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (p *props) addConnectionFlag(cmd *cobra.Command) {
	p.addFlag(cmd)
	cmd.Flags().Lookup("prop").Usage = "a property, as `NAME=VALUE`; 'sluice connection kinds' lists them (repeatable)"
}

func (a *app) streamIDFlag(cmd *cobra.Command, stream **string) {
	optionalFlag(cmd, stream, "stream-id", "its stream's id or name")
	completeFlag(cmd, "stream-id", a.completeNames("STREAM"))
}

func (a *app) createConnectionCommand() *cobra.Command {
	var input client.CreateConnectionInput
	var newStream *string
	var settings props
	var fields schemaFlags
	cmd := a.newCommand(command{
		use: "create",
		help: `Create a connection, which does nothing until it is activated.

Without --stream-id it makes a stream too, from --field or from the fields that the source
finds. With --stream-id, any --field must match that stream. A secret property takes the
secret itself, or the name of one from 'sluice secret'.`,
		examples: []string{
			"sluice connection create --name orders-in --type source --connector rest --stream-id orders",
			"sluice connection create --name orders-out --target warehouse --stream-id orders --prop table=orders",
			"sluice connection create --name cities --connector postgres-cdc --prop url=postgres://app@127.0.0.1:5432/geo --prop table=cities",
		},
		run: func(ctx context.Context, _ []string) (err error) {
			input.Properties, err = settings.pairs()
			if err != nil {
				return err
			}
			input.Schema = fields.over(nil)
			if newStream != nil {
				input.NewStream = &client.NewStreamInput{Name: *newStream}
			}
			result, err := client.CreateConnection(ctx, a.api, input)
			return a.connections().report("Created", result.CreateConnection.Connection, result.CreateConnection.Notices, err)
		},
	})
	cmd.Flags().StringVar(&input.Name, "name", "", "its name (required)")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	optionalFlag(cmd, &input.Connector, "connector", "its kind; 'sluice connection kinds' lists them")
	optionalEnumFlag(cmd, &input.Type, client.AllConnectionType, "type", "which way it goes")
	optionalFlag(cmd, &input.Target, "target", "an export target whose settings a sink uses")
	a.streamIDFlag(cmd, &input.Stream)
	optionalFlag(cmd, &newStream, "new-stream", "the name of the stream to make (default the connection's)")
	settings.addConnectionFlag(cmd)
	fields.addTo(cmd)
	require(cmd, "name")
	cmd.MarkFlagsOneRequired("connector", "target")
	completeFlag(cmd, "target", a.completeNames("TARGET"))
	return cmd
}

func (a *app) updateConnectionCommand() *cobra.Command {
	var input client.UpdateConnectionInput
	var settings props
	var fields schemaFlags
	cmd := a.newCommand(command{
		use: "update CONNECTION",
		help: `Change a connection.

Only the named properties change, and --prop NAME= removes one. If the edit changes
where the connection reads or writes, it starts over. Any --field must match its stream's schema.`,
		examples: []string{"sluice connection update orders-in --prop parse-error-policy=IGNORE"},
		run: func(ctx context.Context, args []string) (err error) {
			input.Properties, err = settings.pairs()
			if err != nil {
				return err
			}
			input.Schema = fields.over(nil)
			result, err := client.UpdateConnection(ctx, a.api, args[0], input)
			return a.connections().report("Updated", result.UpdateConnection.Connection, result.UpdateConnection.Notices, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "its new name")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	a.streamIDFlag(cmd, &input.Stream)
	settings.addConnectionFlag(cmd)
	fields.addTo(cmd)
	requireAny(cmd)
	confirmFlag(cmd, &input.Confirm)
	return cmd
}
