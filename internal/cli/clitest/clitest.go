// Package clitest lets a test binary act as the sluice command, which spares building that.
package clitest

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/server"
)

const variable = "SLUICE_TEST_ACT_AS_SLUICE"

// AsSluice is the environment setting that makes a test binary act as the sluice command. Its TestMain must call Main.
const AsSluice = variable + "=1"

// ServerEnv returns the environment for running such a binary as a server. It has its own home directory, so that the developer's
// own CLI does not find that server.
func ServerEnv(tb testing.TB) []string {
	home := tb.TempDir()
	return append(os.Environ(), AsSluice, "SLUICE_DATA_DIR="+tb.TempDir(), "HOME="+home, "XDG_CACHE_HOME="+home, "LocalAppData="+home)
}

// Main is a TestMain.
func Main(m *testing.M) {
	if os.Getenv(variable) == "" {
		os.Exit(m.Run())
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	os.Exit(cli.Run(ctx, cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv}, os.Args[1:], server.Command("test")))
}
