package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

const versionTimeout = 5 * time.Second

func (a *app) versionCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "version",
		help:     "Print the version of this command and, if one answers, of the server.",
		examples: []string{"sluice version"},
		run: func(ctx context.Context, _ []string) error {
			ctx, cancel := context.WithTimeout(ctx, versionTimeout)
			defer cancel()
			versions := map[string]*string{"client": &a.env.Version, "server": nil}
			lines := []string{"sluice " + a.env.Version}
			if found, err := client.GetVersion(ctx, a.api); err != nil {
				a.out.notef("The server's version is not known: %v", err)
			} else {
				versions["server"], lines = &found.Version, append(lines, "server "+found.Version)
			}
			return a.out.result(versions, lines...)
		},
	})
}
