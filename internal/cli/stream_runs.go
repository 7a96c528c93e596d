package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) actionsCommand() *cobra.Command {
	actions := &table[client.TargetAction]{
		empty:  "This stream's target offers no actions.",
		header: []string{"NAME", "TITLE", "DESCRIPTION"},
		row:    func(t client.TargetAction) []string { return []string{t.Name, t.Title, t.Description} },
	}
	return a.newCommand(command{
		use:      "actions STREAM",
		help:     "List the actions that a stream's target offers.",
		examples: []string{"sluice stream actions nightly-files"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.ListStreamActions(ctx, a.api, args[0])
			stream, err := existing(found.Stream, err, "stream", args[0])
			return actions.print(a.out, listed(stream.TargetActions, err))
		},
	})
}

func (a *app) runActionCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "run-action STREAM ACTION",
		help:     "Run one of the actions that a stream's target offers.",
		examples: []string{"sluice stream run-action nightly-files run-export"},
		run: func(ctx context.Context, args []string) error {
			result, err := client.RunStreamAction(ctx, a.api, args[0], args[1])
			if err != nil {
				return err
			}
			if run := result.RunStreamAction.ExportRun; run != nil {
				return a.printQueued(run)
			}
			return a.out.resultf(map[string]string{"stream": args[0], "action": args[1]}, "Ran %s on stream %s", args[1], args[0])
		},
	})
}

func (a *app) printQueued(run *client.ExportRun) error {
	return a.out.resultf(run, "Queued export run %s", run.Id)
}

func (a *app) runExportCommand() *cobra.Command {
	var wait bool
	var timeout time.Duration
	cmd := a.newCommand(command{
		use:      "run-export STREAM",
		help:     "Write a file now.\n\nThis is for streams to a file target, also paused ones. The schedule stays as it is.",
		examples: []string{"sluice stream run-export nightly-files --wait", "sluice stream run-export nightly-files --wait --timeout 1h"},
		run: func(ctx context.Context, args []string) error {
			result, err := client.RunStreamAction(ctx, a.api, args[0], "run-export")
			if err != nil {
				return err
			}
			run := result.RunStreamAction.ExportRun
			if !wait {
				return a.printQueued(run)
			}
			ctx, cancel := context.WithTimeoutCause(ctx, timeout,
				fmt.Errorf("export run %s is not done after %s; it goes on, and 'sluice stream runs' shows it", run.Id, timeout))
			defer cancel()
			run, err = a.followRun(ctx, args[0], run.Id)
			if err != nil {
				return err
			}
			if run.State == client.ExportRunStateCancelled {
				return fmt.Errorf("export run %s was cancelled, as the stream was stopped or edited", run.Id)
			}
			if stream, err := a.getStream(ctx, args[0]); err == nil && stream.Failed > 0 {
				a.out.warnf("%d records are parked and not in the file; `sluice stream parked` says why", stream.Failed)
			}
			return a.out.resultf(run, "Wrote %s (rows: %s, bytes: %s)", text(run.Location), text(run.Rows), text(run.Bytes))
		},
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the file is published")
	timeoutFlag(cmd, &timeout, 10*time.Minute)
	return cmd
}

// followRun waits for a run to end, and warns of each new reason why an attempt failed.
func (a *app) followRun(ctx context.Context, stream, id string) (run *client.ExportRun, err error) {
	var shown string
	err = poll(ctx, func() (bool, error) {
		run, err = a.findRun(ctx, stream, id)
		if err != nil {
			return false, err
		}
		if run.State == client.ExportRunStateDone || run.State == client.ExportRunStateCancelled {
			return true, nil
		}
		if run.Error != nil && *run.Error != shown {
			shown = *run.Error
			a.out.warnf("the run failed and is being retried: %s", shown)
		}
		return false, nil
	})
	return run, err
}

func (a *app) findRun(ctx context.Context, stream, id string) (*client.ExportRun, error) {
	for run, err := range a.runs(ctx, stream, 0) {
		if err != nil || run.Id == id {
			return &run, err
		}
	}
	return nil, notFound("export run", id)
}

func (a *app) runs(ctx context.Context, stream string, limit int) iter.Seq2[client.ExportRun, error] {
	return client.Pages(limit, func(first int, after *string) ([]client.ExportRun, client.PageInfo, error) {
		found, err := client.ListExportRuns(ctx, a.api, stream, first, after)
		subject, err := existing(found.Stream, err, "stream", stream)
		return subject.ExportRuns.Nodes, subject.ExportRuns.PageInfo, err
	})
}

func (a *app) runsCommand() *cobra.Command {
	runs := &table[client.ExportRun]{
		empty:  "No runs.",
		header: []string{"ID", "STATE", "MANUAL", "REQUESTED", "ROWS", "BYTES", "FILE", "ERROR"},
		row: func(r client.ExportRun) []string {
			return []string{
				r.Id, string(r.State), yesNo(r.Manual), timestamp(r.RequestedAt),
				cmp.Or(text(r.Rows), "-"), cmp.Or(text(r.Bytes), "-"), cmp.Or(text(r.Location), text(r.FileName), "-"), text(r.Error),
			}
		},
	}
	var limit int
	cmd := a.newCommand(command{
		use:      "runs STREAM",
		help:     "List a stream's file runs, newest first.",
		examples: []string{"sluice stream runs nightly-files --limit 5"},
		run:      func(ctx context.Context, args []string) error { return runs.print(a.out, a.runs(ctx, args[0], limit)) },
	})
	limitFlag(cmd, &limit)
	return cmd
}
