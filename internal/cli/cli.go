// Package cli is the sluice command. Its commands are clients of the public API and nothing else.
package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
)

// Env is the command's standard streams, environment and version.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	LookupEnv      func(string) (string, bool)
	Version        string
}

// Run runs the command line args, without the program's name, and returns the
// exit status. The extra commands stand beside the built-in ones.
func Run(ctx context.Context, env Env, args []string, extra ...*cobra.Command) int {
	server := &endpoint{lookupEnv: env.LookupEnv}
	a := &app{env: env, api: server, out: &printer{stdout: env.Stdout, stderr: env.Stderr, format: formatText}}

	root := a.rootCommand(server)
	root.AddCommand(extra...)
	root.SetIn(env.Stdin)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	root.SetArgs(append([]string{}, args...)) // With nil, cobra reads os.Args.

	started := false
	notifyStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usageError{err}
	}
	return a.report(cmd, err)
}

// app is what the commands share.
type app struct {
	env Env
	api *endpoint
	out *printer
}

func (a *app) rootCommand(server *endpoint) *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Keep filtered, masked and renamed copies of golden records true in other systems",
		Long: `Sluice keeps filtered, masked and renamed copies of golden records true in other systems.

Commands talk to the server that SLUICE_URL and SLUICE_TOKEN name, or else to one
that runs on this machine. They print text; -o json gives one JSON object a line.

Exit status: 1 refused or failed, 2 bad usage, 3 no server or token refused.`,
		Example: `  sluice records import customers.csv --type /Customer --key CustomerId
  sluice apply streams.yaml
  sluice stream start german-customers`,
		Version:       a.env.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// The client's flags are not the root's, so that the extra commands do not show them.
	for _, cmd := range []*cobra.Command{
		a.recordsCommand(), a.vocabularyCommand(), a.fieldsCommand(), a.planCommand(), a.applyCommand(), a.queryCommand(), a.streamCommand(),
		a.termCommand(), a.targetCommand(), a.connectorCommand(), a.folderCommand(), a.featureCommand(), a.versionCommand(),
		a.connectionCommand(), a.pipelineCommand(), a.secretCommand(), a.lineageCommand(),
		a.whoamiCommand(), a.userCommand(), a.roleCommand(), a.tokenCommand(), a.auditCommand(),
	} {
		flags := cmd.PersistentFlags()
		flags.StringVar(&server.url, "url", "", "the server's address (default $SLUICE_URL)")
		flags.StringVar(&server.token, "token", "", "an API token (default $SLUICE_TOKEN)")
		flags.VarP(enumValue[format]{&a.out.format, formats}, "output", "o", "print text, json or yaml")
		a.acceptWithoutEffect(flags, "profile")
		completeFlag(cmd, "output", completeWords(formats))
		root.AddCommand(cmd)
	}
	return root
}

// notifyStart sets started when a command begins to run. Until then, an error is about its usage.
func notifyStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		notifyStart(child, started)
	}
}
