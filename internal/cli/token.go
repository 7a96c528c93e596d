package cli

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

const userFlagUsage = "the user whose token it is (default you)"

func (a *app) tokenCommand() *cobra.Command {
	return newGroup("token", "tokens", "Create and revoke API tokens", a.listTokensCommand(), a.createTokenCommand(), a.revokeTokenCommand())
}

func (a *app) listTokensCommand() *cobra.Command {
	tokens := &table[client.Token]{
		empty:  "No tokens.",
		header: []string{"ID", "NAME", "CREATED", "EXPIRES", "LAST USED"},
		row: func(t client.Token) []string {
			return []string{t.Id, t.Name, timestamp(t.CreatedAt), cmp.Or(text(t.ExpiresAt), "never"), cmp.Or(text(t.LastUsedAt), "never")}
		},
	}
	var user *string
	cmd := a.newCommand(command{
		use:      "list",
		help:     "List a user's tokens, without their secrets.",
		examples: []string{"sluice token list", "sluice token list --user analyst"},
		run: func(ctx context.Context, _ []string) error {
			found, err := client.ListTokens(ctx, a.api, user)
			return tokens.print(a.out, listed(found.Tokens, err))
		},
	})
	optionalFlag(cmd, &user, "user", "the user whose tokens to list (default you)")
	return cmd
}

func (a *app) createTokenCommand() *cobra.Command {
	var input client.CreateTokenInput
	cmd := a.newCommand(command{
		use: "create NAME",
		help: `Create a token, and print its secret.

The secret is all that goes to standard output, and is never shown again. A token
that you make for yourself with another token expires no later than that one, and
is revoked with it.`,
		examples: []string{"sluice token create laptop", "sluice token create nightly --user analyst --expires 90d"},
		run: func(ctx context.Context, args []string) error {
			input.Name = args[0]
			created, err := client.CreateToken(ctx, a.api, input)
			if err != nil {
				return err
			}
			t, secret := created.CreateToken.Token, text(created.CreateToken.Secret)
			a.out.notef("Created token %s (%s) for %s. Its secret is not shown again.", t.Name, t.Id, t.UserName)
			if t.ExpiresAt != nil {
				a.out.notef("It expires at %s.", text(t.ExpiresAt))
			}
			return a.out.result(struct {
				*client.Token
				Secret string `json:"secret"`
			}{t, secret}, secret)
		},
	})
	optionalFlag(cmd, &input.User, "user", userFlagUsage)
	cmd.Flags().Var(parsedValue{"time", func(text string) error {
		expiry, err := parseExpiry(text)
		input.ExpiresAt = &expiry
		return err
	}}, "expires", "when it stops working: a day, an instant or a length of time (default never)")
	return cmd
}

func parseExpiry(text string) (time.Time, error) {
	if count, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, int(days)), nil
		}
	}
	if length, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(length), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant, nil
		}
	}
	return time.Time{}, errors.New("give a day (2027-12-31), an instant (2027-12-31T23:59:59Z) or a length of time (12h, 90d)")
}

func (a *app) revokeTokenCommand() *cobra.Command {
	var user *string
	cmd := a.newCommand(command{
		use:      "revoke TOKEN",
		help:     "Delete a token, by its id or name.\n\nThe tokens that its user made for themselves with it are deleted too.",
		examples: []string{"sluice token revoke laptop", "sluice token revoke nightly --user analyst"},
		run: func(ctx context.Context, args []string) error {
			revoked, err := client.RevokeToken(ctx, a.api, args[0], user)
			return a.out.deleted("token", revoked.RevokeToken, err)
		},
	})
	optionalFlag(cmd, &user, "user", userFlagUsage)
	return cmd
}
