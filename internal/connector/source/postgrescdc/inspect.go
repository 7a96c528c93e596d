package postgrescdc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/connector/source/chunk"
)

// inspect reads the catalog, and checks that each table can fill its stream.
func (r *run) inspect(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := describeAll(ctx, r.conn, r.tables); err != nil {
		return err
	}
	r.published, err = r.publications.read(ctx, r.conn)
	if err != nil {
		return err
	}
	var faults []error
	for _, t := range r.tables {
		if !t.keyed() && r.config.checkRows(t, r.tables) == nil {
			if err := r.setFullIdentity(ctx, t); err != nil {
				return err
			}
		}
		r.published, err = r.publications.withdraw(ctx, r.conn, r.published, t.relation)
		if err != nil {
			return err
		}
		faults = append(faults, r.config.check(t, r.tables))
	}
	return errors.Join(faults...)
}

// reconcile acts on what the last inspection has found. It repairs the publication, and has each table read whose stream may differ from it.
func (r *run) reconcile(ctx context.Context) (err error) {
	r.published, err = r.publications.publish(ctx, r.conn, r.published, r.tables)
	if err != nil {
		return err
	}
	maps.DeleteFunc(r.state.Tables, func(label string, _ *tableState) bool {
		return !slices.ContainsFunc(r.tables, func(t *table) bool { return t.label == label })
	})
	for _, t := range r.tables {
		if err := r.reconcileTable(ctx, t); err != nil {
			return err
		}
	}
	r.chooseRead()
	return r.noteColumns(ctx)
}

func (r *run) reconcileTable(ctx context.Context, t *table) error {
	known, now := r.state.of(t), t.fingerprint(r.published)
	switch {
	case known == nil:
		r.adopt(t, false)
		return nil
	case !r.published.carries(t, known.Member):
		gap := fmt.Sprintf("table %s was replaced, or has left publication %s", t.label, r.slot)
		if r.hasAppended(t) {
			return cannotRepeat(gap)
		}
		r.warn("A new snapshot writes the differences: %s.", gap)
		r.adopt(t, false)
		return nil
	case now.equal(known.Print):
		return nil
	case known.Print != nil:
		reason, err := r.divergence(ctx, t, known.Print, now)
		if err != nil {
			return err
		}
		if reason != "" {
			r.markDiverged(t, reason)
		}
	case t.keyed() && known.Width > 0:
		r.markDiverged(t, "the release that read it before did not notice when it was altered")
	}
	known.Stream, known.Print, r.dirty = t.stream, now, true
	return nil
}

// adopt gives a published table a new state, and schedules its snapshot unless skipRead is set.
func (r *run) adopt(t *table, skipRead bool) {
	fresh := &tableState{Stream: t.stream, Member: r.published.home(t.relation).Members[t.relation.OID].OID, Print: t.fingerprint(r.published)}
	if known := r.state.of(t); known != nil {
		fresh.Columns = known.Columns
	}
	if r.state.Tables == nil {
		r.state.Tables = map[string]*tableState{}
	}
	r.state.Tables[t.label], r.dirty = fresh, true
	if !skipRead {
		r.scheduleRead(t)
	}
}

// markDiverged handles a stream that may differ from its table. A change stream is read again, and an append stream gets a parked notice.
func (r *run) markDiverged(t *table, reason string) {
	known := r.state.of(t)
	if !t.keyed() && known.Read == nil {
		change := t.reject(opAlter, nil, fmt.Errorf("%s: %w", reason, t.outdated()))
		change.Identity = fmt.Sprintf("%s, altered after %s", t.label, r.state.Position)
		r.add(change)
		return
	}
	if !known.awaitsRead() {
		r.warn("Table %s is read again, and the differences are written: %s.", t.label, reason)
	}
	r.scheduleRead(t)
}

// scheduleRead makes a read of a table due, from its first row.
func (r *run) scheduleRead(t *table) {
	known := r.state.of(t)
	known.Read, known.Width, r.dirty = &chunk.Progress{}, 0, true
	if r.isReading(t) {
		r.reading = nil
	}
	r.chooseRead()
}
