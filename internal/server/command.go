package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/cli/demo"
	"github.com/sluice/sluice/internal/server/datadir"
)

type options struct {
	Config
	demo                bool
	logLevel, logFormat string
}

// Command returns `sluice serve`.
func Command(version string) *cobra.Command {
	o := options{Config: Config{Version: version}}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server. Without a database URL it runs its own PostgreSQL in the data directory.

Each flag has a variable: --data-dir is SLUICE_DATA_DIR. SLUICE_ADMIN_TOKEN sets the
administrator's token, and SLUICE_SECRET_KEY the key for stored secrets; otherwise both are
generated into the data directory. Servers that share a database need the same key. To change
it, restart each with the new key, and with the old one as SLUICE_SECRET_KEY_PREVIOUS.`,
		Example: `  sluice serve --demo
  sluice serve --listen 0.0.0.0:8080 --database-url postgres://sluice@db.example.com/sluice`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readVariables(command.LocalFlags()); err != nil {
				return err
			}
			o.AdminToken, o.SecretKey = os.Getenv("SLUICE_ADMIN_TOKEN"), os.Getenv("SLUICE_SECRET_KEY")
			o.PreviousSecretKey, o.OIDC.ClientSecret = os.Getenv("SLUICE_SECRET_KEY_PREVIOUS"), os.Getenv("SLUICE_OIDC_CLIENT_SECRET")
			return o.run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.Listen, "listen", DefaultListen, "address to listen on")
	flags.StringVar(&o.DataDir, "data-dir", datadir.Default(), "folder for generated secrets and Sluice's own PostgreSQL")
	flags.StringVar(&o.DatabaseURL, "database-url", "", "PostgreSQL database to use, which any number of servers may share")
	flags.StringVar(&o.PostgresBinDir, "postgres-bin-dir", "", "folder with initdb and postgres, for Sluice's own PostgreSQL")
	flags.StringVar(&o.ExportDir, "export-dir", "", "folder that file targets write under (default: exports in the data directory)")
	flags.DurationVar(&o.HealthInterval, "health-interval", DefaultHealthInterval, "time between a target's health checks")
	flags.DurationVar(&o.History, "history", DefaultHistory, "how long superseded versions, logs and health checks are kept")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "PEM file with the certificate chain, to serve https")
	flags.StringVar(&o.TLSKey, "tls-key", "", "PEM file with the certificate's private key")
	signInFlags(flags, &o.Config)
	flags.BoolVar(&o.demo, "demo", false, "add sample records and running streams")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
	return command
}

// readVariables gives each flag that is not on the command line the value of its variable.
func readVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "SLUICE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if text := os.Getenv(name); text != "" && !flag.Changed {
			if problem := flag.Value.Set(text); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, problem))
			}
		}
	})
	return err
}

func (o *options) logger(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.logLevel)) != nil {
		return nil, fmt.Errorf("the log level is debug, info, warn or error, not %q", o.logLevel)
	}
	switch o.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, fmt.Errorf("the log format is text or json, not %q", o.logFormat)
}

func (o *options) run(ctx context.Context, stdout, stderr io.Writer) (err error) {
	o.Log, err = o.logger(stderr)
	if err != nil {
		return err
	}
	s, err := Start(ctx, o.Config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	// The server can run without announcing itself. The CLI then just cannot find it automatically.
	if withdraw, err := s.dir.Announce(s.URL, s.config.AdminToken); err == nil {
		defer withdraw()
	} else {
		o.Log.Warn("the CLI will need SLUICE_URL and SLUICE_TOKEN", "error", err)
	}

	o.Log.Info("listening", "url", s.URL, "version", o.Version, "data_dir", s.dir.Path())
	_, _ = fmt.Fprintf(stdout, "Sluice is ready at %s\n", s.URL)
	if o.AdminToken == "" {
		_, _ = fmt.Fprintf(stdout, "The administrator's token is in %s; the CLI on this machine finds it by itself.\n", s.dir.Path("admin-token"))
	}
	if o.demo {
		if err := s.addDemo(ctx, stdout); err != nil && ctx.Err() == nil {
			return fmt.Errorf("set up the demo: %w", err)
		}
	}
	defer o.Log.Info("shutting down")
	return s.Wait(ctx)
}

func (s *Server) addDemo(ctx context.Context, out io.Writer) error {
	admin, err := s.services.Access.Authenticate(ctx, s.config.AdminToken)
	if err != nil {
		return err
	}
	d := demo.Demo{Records: s.services.Records, Manifests: s.services.Manifests, Exports: s.services.Exports, DatabaseURL: s.config.DatabaseURL}
	return d.Run(access.With(ctx, admin), out)
}
