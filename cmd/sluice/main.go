// Command sluice is the server and its command-line client.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	// Delivery makes garbage fast and keeps little, so on its own heap the collector would run
	// after every few batches. This is counted as heap, and is never touched, so it takes no memory itself.
	ballast := make([]byte, 32<<20)
	env := cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv, Version: version()}
	status := cli.Run(ctx, env, os.Args[1:], server.Command(env.Version))
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
