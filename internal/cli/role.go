package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// claimFlags names the claims, in the order of levelCells.
var claimFlags = []string{"streams", "export-targets", "records", "administration"}

func levelCells(l client.Levels) []string {
	return client.Words([]client.Level{l.Streams, l.ExportTargets, l.Records, l.Administration})
}

func levelFlags(cmd *cobra.Command, levels *client.LevelsInput) {
	for i, level := range []**client.Level{&levels.Streams, &levels.ExportTargets, &levels.Records, &levels.Administration} {
		optionalEnumFlag(cmd, level, client.AllLevel, claimFlags[i], "the claim's level")
	}
}

func (a *app) roleCommand() *cobra.Command {
	roles := &table[client.Role]{
		empty:  "No roles.",
		header: slices.Concat([]string{"ID", "NAME"}, mapped(claimFlags, strings.ToUpper), []string{"DESCRIPTION"}),
		row: func(r client.Role) []string {
			return slices.Concat([]string{r.Id, r.Name}, levelCells(r.Levels), []string{r.Description})
		},
	}
	return newGroup("role", "roles", "Define what users may do",
		a.newCommand(command{
			use:      "list",
			help:     "List the roles with their levels.",
			examples: []string{"sluice role list"},
			run: func(ctx context.Context, _ []string) error {
				found, err := client.ListRoles(ctx, a.api)
				return roles.print(a.out, listed(found.Roles, err))
			},
		}),
		a.createRoleCommand(), a.updateRoleCommand(),
		a.deleteCommand("role", "loader", "Delete a role, which its users lose.", func(ctx context.Context, id string) (client.Deletion, error) {
			deleted, err := client.DeleteRole(ctx, a.api, id)
			return deleted.DeleteRole, err
		}))
}

func (a *app) createRoleCommand() *cobra.Command {
	input := client.CreateRoleInput{Levels: &client.LevelsInput{}}
	cmd := a.newCommand(command{
		use:      "create NAME",
		help:     "Create a role.\n\nA claim that is left out has the level none.",
		examples: []string{"sluice role create loader --records consulted"},
		run: func(ctx context.Context, args []string) error {
			input.Name = args[0]
			created, err := client.CreateRole(ctx, a.api, input)
			return a.out.created("role", created.CreateRole.Role, err)
		},
	})
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	levelFlags(cmd, input.Levels)
	return cmd
}

func (a *app) updateRoleCommand() *cobra.Command {
	input := client.UpdateRoleInput{Levels: &client.LevelsInput{}}
	cmd := a.newCommand(command{
		use:      "update ROLE",
		help:     "Change a role that is not built in.\n\nWhat is left out stays.",
		examples: []string{"sluice role update loader --streams informed"},
		run: func(ctx context.Context, args []string) error {
			updated, err := client.UpdateRole(ctx, a.api, args[0], input)
			return a.out.updated("role", updated.UpdateRole.Role, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "the new name")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	levelFlags(cmd, input.Levels)
	cmd.MarkFlagsOneRequired(append([]string{"name", "description"}, claimFlags...)...)
	return cmd
}
