package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/client"
)

var parkedTable = &table[client.ParkedRecord]{
	empty:  "No parked records.",
	header: []string{"ID", "RECORD", "CHANGE", "STATE", "PARKED", "REASON"},
	row: func(p client.ParkedRecord) []string {
		state := "parked"
		switch {
		case p.Retrying:
			state = "retrying"
		case p.Held:
			state = "held"
		}
		return []string{p.Id, p.RecordId, string(p.ChangeType), state, timestamp(p.ParkedAt), p.Reason}
	},
}

func (a *app) parkedCommand() *cobra.Command {
	var limit int
	cmd := a.newCommand(command{
		use:      "parked STREAM",
		help:     "List the changes that a stream could not deliver, oldest first.",
		examples: []string{"sluice stream parked german-customers"},
		run: func(ctx context.Context, args []string) error {
			return parkedTable.print(a.out, client.Pages(limit, func(first int, after *string) ([]client.ParkedRecord, client.PageInfo, error) {
				found, err := client.ListParked(ctx, a.api, args[0], first, after)
				if found.Stream == nil {
					return nil, client.PageInfo{}, cmp.Or(err, notFound("stream", args[0]))
				}
				return found.Stream.ParkedRecords.Nodes, found.Stream.ParkedRecords.PageInfo, err
			}))
		},
	})
	limitFlag(cmd, &limit)
	return cmd
}

// parkedIDs returns the arguments after the stream, or nil, which the API takes for all.
func parkedIDs(args []string) []string { return append([]string(nil), args[1:]...) }

func (a *app) retryCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "retry STREAM [ID...]",
		help:     "Send parked records again.\n\nThe ids are those of 'sluice stream parked'. Without any, all are retried.",
		examples: []string{"sluice stream retry german-customers", "sluice stream retry german-customers 17 18"},
		run: func(ctx context.Context, args []string) error {
			result, err := client.RetryParked(ctx, a.api, args[0], parkedIDs(args))
			if err != nil {
				return err
			}
			retried := result.RetryParkedRecords.Count
			return a.out.resultf(count{retried}, "Retrying %s", counted(retried, "parked record"))
		},
	})
}

func (a *app) dismissCommand() *cobra.Command {
	return a.newCommand(command{
		use: "dismiss STREAM [ID...]",
		help: `Give parked records up.

The ids are those of 'sluice stream parked'. Without any, all are dismissed. Events
that were only held behind them are sent.`,
		examples: []string{"sluice stream dismiss german-customers 17", "sluice stream dismiss german-customers"},
		run: func(ctx context.Context, args []string) error {
			result, err := client.DismissParked(ctx, a.api, args[0], parkedIDs(args))
			if err != nil {
				return err
			}
			dismissed := result.DismissParkedRecords.Count
			return a.out.resultf(count{dismissed}, "Dismissed %s", counted(dismissed, "parked record"))
		},
	})
}
