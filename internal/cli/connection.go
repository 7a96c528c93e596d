package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) connections() flows[client.Connection, *client.Connection] {
	return flows[client.Connection, *client.Connection]{
		app: a, kind: client.FlowKindConnection, example: "orders-in", describe: a.describeConnection,
		header: []string{"TYPE", "CONNECTOR", "STREAMS"},
		columns: func(c *client.Connection) []string {
			return []string{strings.ToLower(string(c.Type)), string(c.Connector), joined(mapped(c.Streams, func(m client.StreamMapping) client.Name { return m.Stream }))}
		},
		page: func(ctx context.Context, first int, after *string) ([]client.Connection, client.PageInfo, error) {
			found, err := client.ListConnections(ctx, a.api, first, after)
			return found.Connections.Nodes, found.Connections.PageInfo, err
		},
		get: func(ctx context.Context, id string) (*client.Connection, error) {
			found, err := client.GetConnection(ctx, a.api, id)
			return found.Connection, err
		},
		log: func(ctx context.Context, id string, where *client.LogWhere, first int, after *string) (client.LogPage, error) {
			found, err := client.ListConnectionLog(ctx, a.api, id, where, first, after)
			connection, err := existing(found.Connection, err, "connection", id)
			return connection.Log, err
		},
		parked: func(ctx context.Context, id string, first int, after *string) (client.ParkedPage, error) {
			found, err := client.ListConnectionParked(ctx, a.api, id, first, after)
			connection, err := existing(found.Connection, err, "connection", id)
			return connection.ParkedRecords, err
		},
		deactivate: func(ctx context.Context, id string) (*client.Connection, error) {
			result, err := client.DeactivateConnection(ctx, a.api, id)
			return result.DeactivateConnection.Connection, err
		},
		await: func(ctx context.Context, id string, timeoutSeconds float64, strict bool) (*client.Connection, error) {
			result, err := client.AwaitConnection(ctx, a.api, id, timeoutSeconds, strict)
			return result.AwaitConnection.Connection, err
		},
		remove: func(ctx context.Context, id string, force bool) (client.Deletion, error) {
			result, err := client.DeleteConnection(ctx, a.api, id, force)
			return result.DeleteConnection, err
		},
	}
}

func (a *app) connectionCommand() *cobra.Command {
	return a.connections().group("conn", "Join append and change streams to the outside",
		a.createConnectionCommand(), a.activateConnectionCommand(), a.updateConnectionCommand(),
		a.scanCommand(), a.connectionKindsCommand(), a.runConnectionExportCommand())
}

func (a *app) describeConnection(ctx context.Context, d *details, c *client.Connection) (any, error) {
	d.add("connector", string(c.Connector))
	d.add("type", strings.ToLower(string(c.Type)))
	d.addSet("target", text(c.Target))
	d.section("streams", mapped(c.Streams, func(m client.StreamMapping) [2]string {
		if len(m.Resource) == 0 {
			return [2]string{string(m.Stream)}
		}
		return [2]string{string(m.Stream), inline(m.Resource)}
	}))
	d.section("properties", sortedRows(c.Properties, func(value string) string { return value }))
	d.addSet("secrets", joined(c.Secrets))
	if c.EventsPath != nil {
		d.add("url", a.api.absolute(*c.EventsPath))
	}
	found, err := client.GetSourceLag(ctx, a.api, c.Id)
	if found.Connection == nil {
		return nil, cmp.Or(err, notFound("connection", c.Name))
	}
	lag := found.Connection.SourceLag
	if lag != nil && lag.Records != nil {
		d.add("source lag", counted(*lag.Records, "record"))
	} else if lag != nil && lag.Bytes != nil {
		d.add("source lag", counted(*lag.Bytes, "byte"))
	}
	var newColumns []string
	for _, column := range found.Connection.NewColumns {
		newColumns = append(newColumns, column.Table+"."+column.Name+" "+column.Type)
	}
	d.addSet("new columns", joined(newColumns))
	return struct {
		*client.Connection
		SourceLag  *client.SourceLag  `json:"source_lag"`
		NewColumns []client.NewColumn `json:"new_columns,omitempty"`
	}{c, lag, found.Connection.NewColumns}, nil
}

func (a *app) activateConnectionCommand() *cobra.Command {
	var start *client.StartPosition
	var force, confirmed bool
	f := a.connections()
	cmd := f.verb("activate", `Activate a connection.

The first time it starts at --start-position, earliest by default, and later it resumes
from its position. 'sluice connection wait' returns once it has caught up.`, func(ctx context.Context, id string) error {
		result, err := client.ActivateConnection(ctx, a.api, id, start, force, confirmed)
		return f.report("Activated", result.ActivateConnection.Connection, result.ActivateConnection.Notices, err)
	})
	optionalEnumFlag(cmd, &start, client.AllStartPosition, "start-position", "where to start")
	cmd.Flags().BoolVar(&force, "force", false, "discard its position, and start over")
	confirmFlag(cmd, &confirmed)
	a.acceptWithoutEffect(cmd.Flags(), "task-count", "task-size", "tasks")
	return cmd
}

func (a *app) runConnectionExportCommand() *cobra.Command {
	return a.connections().verb("run-export", "Have a sink that takes files write one now.", func(ctx context.Context, id string) error {
		result, err := client.RunConnectionExport(ctx, a.api, id)
		if err != nil {
			return err
		}
		return a.printQueued(result.RunConnectionExport.ExportRun)
	})
}

func (a *app) connectionKindsCommand() *cobra.Command {
	kinds := &table[client.ConnectionKind]{
		header: []string{"CONNECTOR", "TYPE", "DESCRIPTION"},
		row: func(k client.ConnectionKind) []string {
			return []string{k.Name, strings.ToLower(string(k.Type)), k.Description}
		},
	}
	return a.newCommand(command{
		use:      "kinds [NAME]",
		help:     "List the sources and sinks, or show the properties of one.",
		examples: []string{"sluice connection kinds", "sluice connection kinds postgres-cdc"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.ListConnectionKinds(ctx, a.api)
			if err != nil || len(args) == 0 {
				return kinds.print(a.out, listed(found.ConnectionKinds, err))
			}
			named, err := findNamed("connector", args[0], found.ConnectionKinds, (*client.ConnectionKind).GetName)
			for _, k := range found.ConnectionKinds {
				if err == nil && k.Name == named.Name {
					d := details{k.Name + " (" + strings.ToLower(string(k.Type)) + ")"}
					d.add("description", k.Description)
					d.section("properties", mapped(k.Settings, func(s client.ConnectorSetting) [2]string { return [2]string{s.Name, settingHelp(s)} }))
					err = a.out.result(k, d...)
				}
			}
			return err
		},
	})
}
