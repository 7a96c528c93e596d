package connection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// withoutErased leaves out the rows of erased records, so that they are neither written nor parked.
func (w *streamWriter) withoutErased(ctx context.Context, changes []source.Change) ([]source.Change, error) {
	hasErased, err := w.writer.HasErased(ctx)
	if err != nil || !hasErased {
		return changes, err
	}
	rows := make([]streamlog.Change, len(changes))
	for i, change := range changes {
		rows[i].Row = change.Row
	}
	erased, err := w.writer.FindErased(ctx, rows)
	if err != nil || len(erased) == 0 {
		return changes, err
	}
	var kept []source.Change
	leftOut := 0
	for i, change := range changes {
		_, isErased := slices.BinarySearch(erased, i)
		if !isErased || change.Row == nil || change.Action == source.Delete {
			kept = append(kept, change)
			continue
		}
		leftOut++
		if change.Was != nil {
			kept = append(kept, source.Change{Action: source.Delete, Row: change.Was})
		}
	}
	if leftOut > 0 {
		w.result.Warning = strings.TrimSpace(fmt.Sprintf("%s %d rows were left out, because their records have been erased. Delete them in the source.",
			w.result.Warning, leftOut))
	}
	return kept, nil
}
