package explain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/transform"
)

// This file plans for a table that someone else owns. What a load does there depends on the rows that the table has, so it is asked.

const (
	// A preview starts with a small page, as the size of the records is not known yet.
	firstPreviewRows = 1000
	maxPreviewRows   = 10_000
)

// previewExisting replaces the plan's counts with those of the real table, and says what its owner would lose. before may be nil.
func (s *Service) previewExisting(ctx context.Context, p *Plan, edit exportstream.Edit, before, after *transform.Feed) error {
	at, err := s.store.Head(ctx)
	if err != nil {
		return err
	}
	v := &preview{service: s, at: at, container: after.Container(), feed: after, earlier: after}
	if before != nil && !edit.Moves {
		v.earlier = before
	}
	err = edit.Target.UseExisting(ctx, func(target connector.ExistingTarget) error {
		v.target = target
		if err := v.seeRecords(ctx); err != nil {
			return err
		}
		if err := target.PreviewHiding(ctx, v.container, &v.effect); err != nil {
			return targetError{err}
		}
		return v.seeDepartures(ctx)
	})
	if failure, ok := errors.AsType[targetError](err); ok {
		p.warn("This plan is incomplete: table %q could not be compared with the records: %v.", v.container.Name, failure.error)
		p.lose("Any row of table %q that matches a record may have values that this stream did not write, and that are overwritten.", v.container.Name)
		p.noteOnLeave(v.container)
		return nil
	}
	if err == nil {
		p.noteEffect(v.container, v.effect)
	}
	return err
}

// targetError marks a failure of the target, which leaves a plan incomplete and does not end it.
type targetError struct{ error }

// preview takes a stream's records to its table without writing them.
type preview struct {
	service   *Service
	target    connector.ExistingTarget
	container connector.Container
	// earlier is the feed whose keys the target has.
	feed, earlier *transform.Feed
	at            int64
	effect        connector.Effect
}

func (v *preview) see(ctx context.Context, rows []connector.Row) error {
	if len(rows) == 0 {
		return nil
	}
	if err := v.target.Preview(ctx, v.container, rows, &v.effect); err != nil {
		return targetError{err}
	}
	return nil
}

func (v *preview) seeRecords(ctx context.Context) error {
	for after, limit := int64(0), firstPreviewRows; after < v.at; {
		page, err := v.feed.Snapshot(ctx, v.at, after, limit)
		if err != nil {
			return err
		}
		var rows []connector.Row
		for i := range page.Items {
			if item := &page.Items[i]; item.Failure == "" {
				item.Key = v.earlier.KeyOf(v.feed.RecordID(item.Key))
				rows = append(rows, item.Row)
			} else {
				v.effect.Refused++
			}
		}
		if err := v.see(ctx, rows); err != nil {
			return err
		}
		after, limit = page.Next, min(2*limit, maxPreviewRows)
		if page.Full { // Rows read past a full page are wasted.
			limit = max(len(page.Items), 1)
		}
	}
	return nil
}

// seeDepartures previews a Delete for each record that the table has been sent and that is no longer selected.
func (v *preview) seeDepartures(ctx context.Context) error {
	for after := ""; ; {
		ids, next, err := v.target.Keys(ctx, v.container, after, maxPreviewRows)
		if errors.Is(err, connector.ErrLost) {
			return nil // It has been sent nothing yet.
		}
		if err != nil {
			return targetError{err}
		}
		for i, key := range ids {
			ids[i] = v.earlier.RecordID(key)
		}
		leaving, err := v.service.store.Unselected(ctx, v.feed.Selection(), v.at, ids)
		if err != nil {
			return err
		}
		deletes := make([]connector.Row, len(leaving))
		for i, id := range leaving {
			deletes[i] = connector.Row{Key: v.earlier.KeyOf(id), Change: connector.Delete}
		}
		if err := v.see(ctx, deletes); err != nil || next == "" {
			return err
		}
		after = next
	}
}

func (p *Plan) noteEffect(container connector.Container, effect connector.Effect) {
	p.Added, p.Changed, p.Removed = effect.Inserted, effect.Updated+effect.Cleared, effect.Deleted
	p.Unchanged, p.Parked = effect.Unchanged, effect.Refused
	rows := func(count int64) string { return fmt.Sprintf("%d rows of table %q", count, container.Name) }
	if effect.Overwritten > 0 {
		p.lose("%s have values that this stream did not write, and that are overwritten: %s.", rows(effect.Overwritten), strings.Join(effect.OverwrittenColumns, ", "))
	}
	if effect.ClearedFound > 0 {
		p.lose("%s that Sluice did not insert have their mapped columns cleared.", rows(effect.ClearedFound))
	}
	if effect.DeletedFound > 0 {
		p.lose("%s that Sluice did not insert are deleted.", rows(effect.DeletedFound))
	}
	if blanked := effect.Blanked + effect.Kept + effect.Refused; blanked > 0 && effect.NewlyHidden != nil {
		p.lose("Up to %s belong to records that are parked or have left, and lose the values that are now hidden: %s.", rows(blanked), strings.Join(effect.NewlyHidden, ", "))
	}
	p.noteOnLeave(container)
	if len(effect.Cascades) > 0 {
		p.lose("The deletions also delete or change the rows that refer to them in %s.", strings.Join(effect.Cascades, ", "))
	}
	if own := effect.Deleted - effect.DeletedFound; own > 0 {
		p.warn("%s that Sluice inserted are deleted, with any values in their other columns.", rows(own))
	}
	if effect.Kept > 0 {
		p.warn("%s stay as they are, and are no longer kept up to date.", rows(effect.Kept))
	}
	if effect.Skipped > 0 {
		p.warn("%d records have no row in table %q, and none is inserted.", effect.Skipped, container.Name)
	}
	// The table's shape stays, so columns only start or stop being written.
	if len(p.RemovedColumns) > 0 {
		p.warn("These columns are no longer written, and keep their values: %s.", strings.Join(p.RemovedColumns, ", "))
	}
	p.AddedColumns, p.RemovedColumns, p.Retyped = nil, nil, nil
}

// noteOnLeave lists a loss that comes later, as nobody is asked when a record leaves.
func (p *Plan) noteOnLeave(container connector.Container) {
	if loss := container.Match.OnLeave.Loss(); loss != "" {
		p.lose("%s", loss)
	}
}
