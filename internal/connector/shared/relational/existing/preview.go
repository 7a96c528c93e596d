package existing

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// Preview implements connector.ExistingTarget.
func (t *target) Preview(ctx context.Context, container connector.Container, rows []connector.Row, effect *connector.Effect) error {
	var b *batch
	var changed map[int][]changedColumn
	err := t.withTable(ctx, container, Reading, func(s *site) (err error) {
		if err := s.bind(); err != nil {
			return err
		}
		onlyDeletes := !slices.ContainsFunc(rows, func(row connector.Row) bool { return row.Change != connector.Delete })
		if former := s.ledgerKey(); onlyDeletes && former != nil {
			s.key = former // The ledger gets a new key only when the load begins.
		}
		b, err = s.lookUp(ctx, rows, previewMark)
		if err != nil {
			return err
		}
		changed, err = b.changedColumns(ctx)
		return err
	})
	if err != nil {
		return err
	}
	for i := range b.records {
		b.preview(&b.records[i], changed[i], effect)
	}
	return nil
}

func (b *batch) preview(r *record, changed []changedColumn, effect *connector.Effect) {
	switch {
	case r.refusal != "":
		effect.Refused++
		return
	case r.wants == nil:
	case b.inserts(r):
		effect.Inserted++
	case !r.wants.hasRow:
		effect.Skipped++
	case changed == nil:
		effect.Unchanged++
	default:
		effect.Updated++
		b.previewOverwrite(r.wants.entry, changed, effect)
	}
	for _, at := range r.holds {
		if at.wanted == 0 && at.hasRow && at.entry.state != waiting {
			b.previewDeparture(at.entry.own, effect)
		}
	}
}

// previewOverwrite counts a row if it loses a value that the stream has not written.
func (b *batch) previewOverwrite(e *entry, changed []changedColumn, effect *connector.Effect) {
	overwrites := false
	for _, column := range changed {
		isSluices := e != nil && (e.state == active || e.state == spared) && slices.Contains(b.note.Columns, column.name)
		if !column.hasValue || isSluices {
			continue
		}
		overwrites = true
		if !slices.Contains(effect.OverwrittenColumns, column.name) {
			effect.OverwrittenColumns = append(effect.OverwrittenColumns, column.name)
		}
	}
	if overwrites {
		effect.Overwritten++
	}
}

func (b *batch) previewDeparture(own bool, effect *connector.Effect) {
	var found int64
	if !own {
		found = 1
	}
	switch policy := b.container.Match.OnLeave; {
	case policy == connector.LeaveClear:
		effect.Cleared, effect.ClearedFound = effect.Cleared+1, effect.ClearedFound+found
	case policy == connector.LeaveDeleteOwn && own:
		effect.Deleted++
	case policy == connector.LeaveDelete:
		effect.Deleted, effect.DeletedFound = effect.Deleted+1, effect.DeletedFound+found
		for _, cascade := range b.table.Cascades {
			if !slices.Contains(effect.Cascades, cascade.Table) {
				effect.Cascades = append(effect.Cascades, cascade.Table)
			}
		}
	default:
		effect.Kept++
	}
}
