package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) secretCommand() *cobra.Command {
	secrets := &table[client.Secret]{
		empty:  "No secrets.",
		header: []string{"ID", "NAME", "DESCRIPTION"},
		row:    func(s client.Secret) []string { return []string{s.Id, s.Name, s.Description} },
	}
	return newGroup("secret", "secrets", "Keep secrets that connections refer to by name",
		a.newCommand(command{
			use:      "list",
			help:     "List the secrets, without their values.",
			examples: []string{"sluice secret list"},
			run: func(ctx context.Context, _ []string) error {
				found, err := client.ListSecrets(ctx, a.api)
				return secrets.print(a.out, listed(found.Secrets, err))
			},
		}),
		a.setSecretCommand(),
		a.deleteCommand("secret", "shop-password", "Delete a secret that no connection refers to.", func(ctx context.Context, id string) (client.Deletion, error) {
			deleted, err := client.DeleteSecret(ctx, a.api, id)
			return deleted.DeleteSecret, err
		}))
}

func (a *app) setSecretCommand() *cobra.Command {
	var input client.SecretInput
	cmd := a.newCommand(command{
		use:      "set NAME FILE",
		help:     "Create a secret, or replace its value, with a file's text.\n\nFILE may be - for standard input. Connections that use it take the new value at once.",
		examples: []string{"sluice secret set shop-password password.txt"},
		run: func(ctx context.Context, args []string) error {
			value, err := a.readSecret(args[1])
			if err != nil {
				return err
			}
			input.Name, input.Value = args[0], &value
			saved, err := client.PutSecret(ctx, a.api, input)
			if err != nil {
				return err
			}
			return a.out.resultf(saved.PutSecret.Secret, "Saved secret %s (%s)", input.Name, saved.PutSecret.Secret.Id)
		},
	})
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	return cmd
}

// readSecret reads a secret from a file. It drops a final line break, which editors add.
func (a *app) readSecret(path string) (string, error) {
	text, err := a.readText(path)
	return strings.TrimRight(text, "\r\n"), err
}
