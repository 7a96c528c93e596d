package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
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

// parking has the API calls for the parked records of streams, connections or pipelines.
type parking struct {
	noun, example  string
	list           func(ctx context.Context, id string, first int, after *string) (client.ParkedPage, error)
	retry, dismiss func(ctx context.Context, id string, parked []string) (int64, error)
}

func (a *app) streamParking() parking {
	return parking{
		noun: "stream", example: "german-customers",
		list: func(ctx context.Context, id string, first int, after *string) (client.ParkedPage, error) {
			found, err := client.ListParked(ctx, a.api, id, first, after)
			stream, err := existing(found.Stream, err, "stream", id)
			return stream.ParkedRecords, err
		},
		retry: func(ctx context.Context, id string, parked []string) (int64, error) {
			result, err := client.RetryParked(ctx, a.api, id, parked)
			return result.RetryParkedRecords.Count, err
		},
		dismiss: func(ctx context.Context, id string, parked []string) (int64, error) {
			result, err := client.DismissParked(ctx, a.api, id, parked)
			return result.DismissParkedRecords.Count, err
		},
	}
}

func (a *app) parkedCommands(p parking) []*cobra.Command {
	list := parkedTable.pagedCommand(a, command{
		use:      "parked " + strings.ToUpper(p.noun),
		help:     "List the records that a " + p.noun + " has parked, oldest first.",
		examples: []string{"sluice " + p.noun + " parked " + p.example},
	}, func(ctx context.Context, args []string, first int, after *string) ([]client.ParkedRecord, client.PageInfo, error) {
		page, err := p.list(ctx, args[0], first, after)
		return page.Nodes, page.PageInfo, err
	})
	change := func(verb, done, help string, apply func(context.Context, string, []string) (int64, error)) *cobra.Command {
		example := "sluice " + p.noun + " " + verb + " " + p.example
		return a.newCommand(command{
			use:      verb + " " + strings.ToUpper(p.noun) + " [ID...]",
			help:     help + "\n\nThe ids are those of 'sluice " + p.noun + " parked'. Without any, it takes them all.",
			examples: []string{example, example + " 17 18"},
			run: func(ctx context.Context, args []string) error {
				changed, err := apply(ctx, args[0], append([]string(nil), args[1:]...)) // The API takes null for all.
				if err != nil {
					return err
				}
				return a.out.resultf(count{changed}, "%s %s", done, counted(changed, "parked record"))
			},
		})
	}
	return []*cobra.Command{
		list,
		change("retry", "Retrying", "Try parked records again.", p.retry),
		change("dismiss", "Dismissed", "Give parked records up.\n\nEvents that were only held behind them are sent.", p.dismiss),
	}
}
