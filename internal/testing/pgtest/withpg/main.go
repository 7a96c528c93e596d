// Command withpg runs a command beside a throwaway PostgreSQL, whose URL it
// passes in SLUICE_TEST_DATABASE_URL. If that is set already, it only runs the command.
//
//	go run ./internal/testing/pgtest/withpg [-durable] COMMAND...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice/sluice/internal/server/localdb"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func main() {
	durable := flag.Bool("durable", false, "keep fsync on, as a benchmark must")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: withpg [-durable] COMMAND...")
		os.Exit(2)
	}
	status, err := run(*durable, flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "withpg:", err)
		status = max(status, 1)
	}
	os.Exit(status)
}

func run(durable bool, command []string) (status int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if url := os.Getenv(pgtest.URLVariable); url != "" {
		return execute(ctx, command, url)
	}

	cfg := localdb.Config{Settings: map[string]string{
		"max_connections": "500", "max_replication_slots": "50", "max_wal_senders": "50",
	}}
	if !durable {
		cfg.Settings["fsync"] = "off"
	}
	if cfg.Port, err = localdb.FreePort(); err != nil {
		return 0, err
	}
	if cfg.Dir, err = os.MkdirTemp("", "withpg-"); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cfg.Dir)) }()

	server, err := localdb.Start(ctx, cfg)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	return execute(ctx, command, server.URL())
}

// execute returns the command's exit status as a shell would report it.
func execute(ctx context.Context, command []string, url string) (int, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), pgtest.URLVariable+"="+url)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second

	err := cmd.Run()
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
