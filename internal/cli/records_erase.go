package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) eraseCommand() *cobra.Command {
	var confirmed bool
	cmd := a.newCommand(command{
		use: "erase CODE",
		help: `Erase a record, for a person's right to be forgotten.

Its values are purged from every version, data stream, pipeline, log and parked entry.
It is deleted from synchronized targets and sinks whatever their status, and cannot be
written again until the erasure is lifted. The report lists the copies that Sluice cannot reach
and the linked records. "sluice records erasure" shows it again. It cannot be undone,
so it needs --yes.`,
		examples: []string{"sluice records erase '/Customer#import:2' --yes"},
		run: func(ctx context.Context, args []string) error {
			if !confirmed {
				return usagef("erasing a record cannot be undone; pass --yes to go on")
			}
			response, err := client.EraseRecord(ctx, a.api, args[0])
			if err != nil {
				return err
			}
			erased := response.EraseRecord
			return a.printErasure(erasureReport{erased.Erasure, erased.Versions, erased.Copies, erased.LinkedRecords, erased.LinkedRecordCount})
		},
	})
	cmd.Flags().BoolVarP(&confirmed, "yes", "y", false, "confirm that the record is to be erased for good")
	return cmd
}

type erasureReport struct {
	*client.Erasure
	Versions    int64                 `json:"versions"`
	Copies      []client.RecordCopy   `json:"copies"`
	Linked      []client.LinkedRecord `json:"linked_records"`
	LinkedCount int64                 `json:"linked_record_count"`
}

// linkedLines is how many linked records the text of a report names.
const linkedLines = 20

func (a *app) printErasure(r erasureReport) error {
	lines := details{fmt.Sprintf("Erased record %s (%s purged)", r.RecordId, counted(r.Versions, "version"))}
	for _, c := range r.Copies {
		lines.add(string(c.State), strings.TrimSpace(fmt.Sprintf("%s, through %s. %s", c.Place, c.Through, text(c.Reason))))
	}
	named := r.Linked[:min(len(r.Linked), linkedLines)]
	for _, linked := range named {
		keeps := linked.Code + " keeps its own values."
		if len(linked.SharedFields) > 0 {
			keeps = fmt.Sprintf("%s keeps the erased record's values in %s.", linked.Code, strings.Join(linked.SharedFields, ", "))
		}
		lines.add("LINKED", keeps)
	}
	if more := r.LinkedCount - int64(len(named)); more > 0 {
		lines.add("LINKED", fmt.Sprintf("And %s. -o json lists the first 1,000.", counted(more, "more record")))
	}
	return a.out.result(r, lines...)
}

func (a *app) erasureCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "erasure CODE",
		help:     "Show how an erasure stands: its copies and its linked records.\n\nCODE is the record's origin code or its Id.",
		examples: []string{"sluice records erasure '/Customer#import:2'"},
		run: func(ctx context.Context, args []string) error {
			response, err := client.GetErasureReport(ctx, a.api, args[0])
			if err != nil {
				return err
			}
			r := response.ErasureReport
			if r == nil {
				return fault.NotFound("no erased record has the origin code or Id %s", fault.Quote(args[0]))
			}
			return a.printErasure(erasureReport{&r.Erasure, r.Versions, r.Copies, r.LinkedRecords, r.LinkedRecordCount})
		},
	})
}

var erasureTable = &table[client.Erasure]{
	empty:  "No record is erased.",
	header: []string{"RECORD", "ERASED", "USER"},
	row:    func(e client.Erasure) []string { return []string{e.RecordId, timestamp(e.ErasedAt), e.User} },
}

func (a *app) erasuresCommand() *cobra.Command {
	return erasureTable.pagedCommand(a, command{
		use:      "erasures",
		help:     "List the erased records, which cannot be written, newest first.",
		examples: []string{"sluice records erasures"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]client.Erasure, client.PageInfo, error) {
		found, err := client.ListErasures(ctx, a.api, first, after)
		return found.Erasures.Nodes, found.Erasures.PageInfo, err
	})
}

func (a *app) liftErasureCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "lift-erasure CODE",
		help:     "Let an erased record be written again.\n\nCODE is its origin code or its Id. Its values do not come back.\nIt is refused while a deletion is pending.",
		examples: []string{"sluice records lift-erasure '/Customer#import:2'"},
		run: func(ctx context.Context, args []string) error {
			lifted, err := client.LiftErasure(ctx, a.api, args[0])
			if err != nil {
				return err
			}
			id := text(lifted.LiftErasure.DeletedId)
			return a.out.resultf(reference{id}, "Record %s can be written again", id)
		},
	})
}
