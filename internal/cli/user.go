package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) whoamiCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "whoami",
		help:     "Show your user, roles and levels.",
		examples: []string{"sluice whoami"},
		run: func(ctx context.Context, _ []string) error {
			found, err := client.GetMe(ctx, a.api)
			if err != nil {
				return err
			}
			return a.showUser(&found.Me)
		},
	})
}

func roleNames(roles []client.RoleName) string {
	return joined(mapped(roles, func(r client.RoleName) string { return r.Name }))
}

func (a *app) showUser(u *client.User) error {
	d := details{u.Name}
	d.add("id", u.Id)
	d.addSet("email", text(u.Email))
	d.add("disabled", yesNo(u.Disabled))
	d.add("linked to a sign-in", yesNo(u.Linked))
	d.addSet("roles", roleNames(u.Roles))
	d.addSet("roles from sign-in", roleNames(u.ProviderRoles))
	var rows [][2]string
	for i, level := range levelCells(u.Levels) {
		rows = append(rows, [2]string{claimFlags[i], level})
	}
	d.section("levels", rows)
	d.add("create time", timestamp(u.CreatedAt))
	return a.out.result(u, d...)
}

func (a *app) userCommand() *cobra.Command {
	return newGroup("user", "users", "Add users and give them roles",
		a.listUsersCommand(), a.getUserCommand(), a.createUserCommand(), a.updateUserCommand(),
		a.disableUserCommand("disable", "Refuse a user's tokens and sign-ins.", "Disabled", true),
		a.disableUserCommand("enable", "Let a disabled user in again.", "Enabled", false))
}

func (a *app) listUsersCommand() *cobra.Command {
	users := &table[client.User]{
		empty:  "No users.",
		header: []string{"ID", "NAME", "EMAIL", "DISABLED", "ROLES"},
		row: func(u client.User) []string {
			return []string{u.Id, u.Name, cmp.Or(text(u.Email), "-"), yesNo(u.Disabled), roleNames(slices.Concat(u.Roles, u.ProviderRoles))}
		},
	}
	return users.pagedCommand(a, command{
		use:      "list",
		help:     "List the users.",
		examples: []string{"sluice user list"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]client.User, client.PageInfo, error) {
		found, err := client.ListUsers(ctx, a.api, first, after)
		return found.Users.Nodes, found.Users.PageInfo, err
	})
}

func (a *app) getUserCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "get USER",
		help:     "Show a user's roles and levels.",
		examples: []string{"sluice user get analyst"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.GetUser(ctx, a.api, args[0])
			if found.User == nil {
				return cmp.Or(err, notFound("user", args[0]))
			}
			return a.showUser(found.User)
		},
	})
}

func (a *app) createUserCommand() *cobra.Command {
	var input client.CreateUserInput
	cmd := a.newCommand(command{
		use:      "create NAME",
		help:     "Create a user.\n\nThey can call once they have a token, or sign in with their e-mail address.",
		examples: []string{"sluice user create analyst --email analyst@example.com --role steward"},
		run: func(ctx context.Context, args []string) error {
			input.Name = args[0]
			created, err := client.CreateUser(ctx, a.api, input)
			return a.out.created("user", created.CreateUser.User, err)
		},
	})
	optionalFlag(cmd, &input.Email, "email", "whoever first signs in with this address becomes the user")
	cmd.Flags().StringSliceVar(&input.Roles, "role", nil, "the user's roles")
	return cmd
}

func (a *app) updateUserCommand() *cobra.Command {
	var input client.UpdateUserInput
	cmd := a.newCommand(command{
		use:      "update USER",
		help:     "Change a user's name, e-mail address or roles.",
		examples: []string{"sluice user update analyst --role viewer,loader", "sluice user update analyst --unlink"},
		run: func(ctx context.Context, args []string) error {
			updated, err := client.UpdateUser(ctx, a.api, args[0], input)
			return a.out.updated("user", updated.UpdateUser.User, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "the new name")
	optionalFlag(cmd, &input.Email, "email", "the new e-mail address; empty for none")
	cmd.Flags().StringSliceVar(&input.Roles, "role", nil, "replaces the roles; empty for none")
	cmd.Flags().BoolVar(&input.Unlink, "unlink", false, "forget the account at the sign-in provider, so that the next sign-in is matched by e-mail")
	cmd.MarkFlagsOneRequired("name", "email", "role", "unlink")
	return cmd
}

func (a *app) disableUserCommand(verb, help, done string, disabled bool) *cobra.Command {
	return a.newCommand(command{
		use:      verb + " USER",
		help:     help,
		examples: []string{"sluice user " + verb + " analyst"},
		run: func(ctx context.Context, args []string) error {
			updated, err := client.UpdateUser(ctx, a.api, args[0], client.UpdateUserInput{Disabled: &disabled})
			if err != nil {
				return err
			}
			return a.out.resultf(updated.UpdateUser.User, "%s user %s", done, updated.UpdateUser.User.Name)
		},
	})
}
