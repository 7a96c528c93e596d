package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// control is a change of status that can be asked of several streams at once.
type control struct {
	verb, done, help string
	flags            func(*cobra.Command) // It may be nil.
	apply            func(ctx context.Context, id string) (*client.Stream, error)
}

func (a *app) controlCommands() []*cobra.Command {
	var replaceHistory bool
	return mapped([]control{{
		verb: "start", done: "Started",
		help: "Start streams.\n\nA new stream, or one that a person stopped, starts from the beginning. Any other\ngoes on where it was.",
		apply: func(ctx context.Context, id string) (*client.Stream, error) {
			result, err := client.StartStream(ctx, a.api, id)
			return result.StartStream.Stream, err
		},
	}, {
		verb: "pause", done: "Paused",
		help: "Pause streams.\n\nA paused stream sends nothing and goes on queueing.",
		apply: func(ctx context.Context, id string) (*client.Stream, error) {
			result, err := client.PauseStream(ctx, a.api, id)
			return result.PauseStream.Stream, err
		},
	}, {
		verb: "stop", done: "Stopped",
		help: "Stop streams.\n\nThis clears the queue and the log. The target's data stays.",
		apply: func(ctx context.Context, id string) (*client.Stream, error) {
			result, err := client.StopStream(ctx, a.api, id)
			return result.StopStream.Stream, err
		},
	}, {
		verb: "reprocess", done: "Reprocessing",
		help: "Send everything again.\n\nA synchronized copy is replaced, and an event log keeps its events. A stream that is\nnot streaming does this when it is started.",
		flags: func(cmd *cobra.Command) {
			cmd.Flags().BoolVar(&replaceHistory, "replace-history", false, "empty an event log first; its events cannot be sent again")
		},
		apply: func(ctx context.Context, id string) (*client.Stream, error) {
			result, err := client.ReprocessStream(ctx, a.api, id, replaceHistory)
			return result.ReprocessStream.Stream, err
		},
	}}, a.controlCommand)
}

func (a *app) controlCommand(c control) *cobra.Command {
	var cmd *cobra.Command
	cmd = a.newCommand(command{
		use:      c.verb + " STREAM...",
		help:     c.help + "\n\nEach stream is dealt with on its own. The exit status is 1 if any was refused.",
		examples: []string{"sluice stream " + c.verb + " german-customers", "sluice stream " + c.verb + " german-customers invoices"},
		run: func(ctx context.Context, ids []string) (outcome error) {
			for _, id := range ids {
				stream, err := c.apply(ctx, id)
				switch {
				case err == nil:
					err = a.out.resultf(stream, "%s stream %s (%s): %s", c.done, stream.Name, stream.Id, stream.Status)
				case fault.List(err) != nil:
					reason := strings.Join(explain(cmd, err), "; ")
					a.out.errorf("%s: %s", id, reason)
					outcome, err = errReported, a.out.result(map[string]string{"name": id, "error": reason})
				}
				if err != nil {
					return err
				}
			}
			return outcome
		},
	})
	if c.flags != nil {
		c.flags(cmd)
	}
	return cmd
}

// answerGrace is how long to wait, beyond a timeout, for the server to report that timeout.
const answerGrace = 10 * time.Second

func awaiting(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout+answerGrace, fmt.Errorf("the server did not answer within %s", timeout))
}

func (a *app) waitCommand() *cobra.Command {
	var timeout time.Duration
	var strict bool
	cmd := a.newCommand(command{
		use: "wait STREAM",
		help: `Wait until all that was written before now is delivered or parked.

It fails unless the stream is streaming. For a stream to files it waits for the next run.`,
		examples: []string{"sluice stream wait german-customers --timeout 60s", "sluice stream wait german-customers --strict"},
		run: func(ctx context.Context, args []string) error {
			ctx, cancel := awaiting(ctx, timeout)
			defer cancel()
			awaited, err := client.AwaitStream(ctx, a.api, args[0], timeout.Seconds(), strict)
			if err != nil {
				return err
			}
			stream := awaited.AwaitStream.Stream
			if reason := whyIncomplete(stream); reason != "" {
				return a.out.resultf(stream, "Stream %s is incomplete: %d exported, %s", stream.Name, stream.Exported, reason)
			}
			return a.out.resultf(stream, "Stream %s has caught up: %d exported, %d parked", stream.Name, stream.Exported, stream.Failed)
		},
	})
	timeoutFlag(cmd, &timeout, time.Minute)
	cmd.Flags().BoolVar(&strict, "strict", false, "also fail if records are parked")
	return cmd
}
