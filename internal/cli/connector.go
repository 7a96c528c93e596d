package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) connectorCommand() *cobra.Command {
	connectors := &table[client.Connector]{
		empty:  "No connectors.",
		header: []string{"NAME", "TITLE", "CONTAINER", "MODES"},
		row:    func(c client.Connector) []string { return []string{c.Name, c.Title, c.ContainerKind, joined(c.Modes)} },
	}
	return newGroup("connector", "connectors", "Show the kinds of export target and their settings",
		a.newCommand(command{
			use:      "list",
			help:     "List the connectors.",
			examples: []string{"sluice connector list"},
			run: func(ctx context.Context, _ []string) error {
				found, err := client.ListConnectors(ctx, a.api)
				return connectors.print(a.out, listed(found.Connectors, err))
			},
		}),
		a.newCommand(command{
			use:      "get CONNECTOR",
			help:     "Show a connector's settings, modes and actions.",
			examples: []string{"sluice connector get postgres"},
			run: func(ctx context.Context, args []string) error {
				found, err := client.ListConnectors(ctx, a.api)
				if err != nil {
					return err
				}
				connector, err := findNamed("connector", args[0], found.Connectors, (*client.Connector).GetName)
				if err != nil {
					return err
				}
				return a.out.result(connector, connectorDetails(connector)...)
			},
		}))
}

func connectorDetails(c *client.Connector) details {
	d := details{c.Name}
	d.add("title", c.Title)
	d.add("description", c.Description)
	d.add("container", c.ContainerKind)
	d.add("modes", joined(c.Modes))
	d.section("settings", mapped(c.Settings, func(s client.ConnectorSetting) [2]string { return [2]string{s.Name, settingHelp(s)} }))
	d.section("actions", mapped(c.Actions, func(t client.TargetAction) [2]string { return [2]string{t.Name, t.Description} }))
	return d
}

func settingHelp(s client.ConnectorSetting) string {
	var notes []string
	if s.Required {
		notes = append(notes, "required")
	}
	if s.Secret {
		notes = append(notes, "secret")
	}
	if len(s.Choices) > 0 {
		notes = append(notes, "one of "+joined(s.Choices))
	}
	if s.Default != nil {
		notes = append(notes, "default "+*s.Default)
	}
	if len(notes) == 0 {
		return s.Help
	}
	return s.Help + " (" + strings.Join(notes, "; ") + ")"
}
