package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// Stage implements connector.BatchTarget.
func (t *target) Stage(ctx context.Context, container connector.Container, load connector.Load, rows connector.Batch) error {
	return t.deliver(ctx, container, load, rows)
}

// Write implements connector.BatchTarget.
func (t *target) Write(ctx context.Context, container connector.Container, rows connector.Batch) error {
	return t.deliver(ctx, container, connector.Load{}, rows)
}

// deliver commits the rows together with the ledger and the token. If it refuses any, it commits only their claims.
// A live write has the zero load.
func (t *target) deliver(ctx context.Context, container connector.Container, load connector.Load, rows connector.Batch) error {
	var refusals []connector.Refusal
	access := Staging
	if load.ID == "" {
		access = Writing
	}
	attempt := func(carefully bool) error {
		return t.withTable(ctx, container, access, func(s *site) (err error) {
			refusals, err = s.write(ctx, load, rows, carefully)
			return err
		})
	}
	err := attempt(false)
	if t.Dialect().Refusal(err) != "" {
		// The keys are looked up again, as the cause may be a row that the owner has just inserted.
		err = attempt(true)
	}
	if err != nil {
		return err
	}
	return relational.Refuse(refusals)
}

// admitFence is admit for a write. The stored token must equal fence.From, and the load under way must be loadID.
func (s *site) admitFence(ctx context.Context, loadID string, fence connector.Fence) error {
	if err := s.admit(ctx); err != nil {
		return err
	}
	return s.at.Admit(s.ledger, loadID, fence)
}

// write tries the whole batch at once or, with carefully, in ever smaller parts to find the rows that the database refuses.
func (s *site) write(ctx context.Context, load connector.Load, rows connector.Batch, carefully bool) ([]connector.Refusal, error) {
	if err := s.admitFence(ctx, load.ID, rows.Fence); err != nil {
		return nil, err
	}
	b := s.newBatch(rows.Rows, markOf(load))
	if err := b.lookUpForWrite(ctx, carefully); err != nil {
		return nil, err
	}
	if refusals := b.refusals(); refusals != nil {
		return refusals, b.commitClaims(ctx, false)
	}
	leave, err := b.newLeaver(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*record, len(b.records))
	for i := range b.records {
		all[i] = &b.records[i]
	}
	var statements []Statement
	if carefully {
		err = b.sift(ctx, rows.Rows, leave)
	} else {
		statements = b.changeRows(all, leave)
	}
	if refused, ok := errors.AsType[*connector.RefusedError](err); ok {
		return refused.Rows, b.commitRefused(ctx, refused.Rows)
	}
	if err != nil {
		return nil, err
	}
	statements = slices.Concat(statements, b.changeClaims(all), b.changeLedger(all, leave, rows.Fence.To))
	return nil, s.session.Commit(ctx, Ending{Statements: statements, Token: rows.Fence.To})
}

func (b *batch) lookUpForWrite(ctx context.Context, carefully bool) error {
	if b.isFirstLoad() && !carefully {
		if done, err := b.lookUpRows(ctx); done || err != nil {
			return err
		}
	}
	return b.lookUpAll(ctx)
}

// sift tries the batch's changes to the table in parts. It returns a RefusedError if the database refuses any record's.
func (b *batch) sift(ctx context.Context, rows []connector.Row, leave *leaver) error {
	byKey := make(map[string]*record, len(rows))
	for i := range rows {
		byKey[rows[i].Key] = &b.records[i]
	}
	recordsOf := func(rows []connector.Row) []*record {
		records := make([]*record, len(rows))
		for i := range rows {
			records[i] = byKey[rows[i].Key]
		}
		return records
	}
	values, err := b.uniqueValues(ctx)
	if err != nil {
		return err
	}
	return relational.Sift(b.container, rows, values, func(trial relational.Trial) (string, error) {
		statements := b.changeRows(recordsOf(trial.Rows), leave)
		err := b.session.Try(ctx, statements)
		reason := b.Refusal(err)
		if reason == "" {
			return "", err
		}
		for _, detour := range b.detours(recordsOf(trial.Swapping), statements) {
			if err := b.session.Try(ctx, detour); b.Refusal(err) == "" {
				return "", err
			}
		}
		return reason, nil
	})
}

func (b *batch) commitRefused(ctx context.Context, refusals []connector.Refusal) error {
	if err := b.session.Undo(ctx); err != nil {
		return fmt.Errorf("undo the rows that were tried: %w", err)
	}
	for _, refusal := range refusals {
		b.records[refusal.Index].refusal = refusal.Reason
	}
	return b.commitClaims(ctx, true)
}

// changeRows returns what some records do to the table. Rows leave first, as they may have unique values that others need.
func (b *batch) changeRows(records []*record, leave *leaver) []Statement {
	left, updated, inserted := b.entryList(), List{Forms: formsOf(b.columns)}, List{Forms: formsOf(b.columns)}
	for _, r := range records {
		departures, _ := b.departures(r)
		left.addEntries(departures)
		switch {
		case r.wants == nil:
		case r.wants.hasRow:
			updated.add(r.values...)
		case b.inserts(r):
			inserted.add(r.values...)
		}
	}
	statements := leave.leaveRows(b.listedEntries(left))
	if len(b.valueAt) > 0 {
		statements = append(statements, over(updated, b.updateSQL)...)
	}
	statements = slices.Concat(statements, b.insertRows(inserted), b.advanceSequences(updated, inserted))
	if !b.table.Intercepts {
		return statements
	}
	// A trigger may adjust a row's values, so a row passes if it was written at all.
	written := List{Forms: updated.Forms, Rows: slices.Concat(updated.Rows, inserted.Rows)}
	return append(statements, refusing(b.withoutEffect("insertion or update"), written, func(list string) string {
		return fmt.Sprintf("select 1 from %s b where not exists (select 1 from %s e where %s and (%s or not %s))",
			list, b.tableName(), b.matchesValues(), b.justWritten(), b.differs())
	})...)
}

func (s *site) withoutEffect(verb string) string {
	return fmt.Sprintf("a trigger, a rule or a policy of table %q lets the row's %s have no effect", s.container.Name, verb)
}

// updateSQL updates only the rows that differ, so that the owner's triggers fire only for real changes.
func (s *site) updateSQL(list string) string {
	assignments := join(s.valueAt, ", ", func(_, at int) string { return fmt.Sprintf("%s = b.c%d", s.Quote(s.columns[at].Name), at) })
	return s.Update(s.tableName(), "e", assignments, list+" b", s.matchesValues()+" and "+s.differs())
}

func (s *site) insertRows(rows List) []Statement {
	into := fmt.Sprintf("%s (%s)", s.tableName(), join(s.columns, ", ", func(_ int, column *Column) string { return s.Quote(column.Name) }))
	return insert(into, rows, !s.table.Intercepts)
}

// advanceSequences keeps the owner's next rows from getting the numbers that have just been written.
func (s *site) advanceSequences(updated, inserted List) (statements []Statement) {
	for at, column := range s.columns {
		if column.Sequence == nil {
			continue
		}
		written := inserted.Rows
		if slices.Contains(s.valueAt, at) {
			written = slices.Concat(written, updated.Rows)
		}
		numbers := List{Forms: []Form{column.Form}}
		for _, row := range written {
			numbers.add(row[at])
		}
		statements = append(statements, over(numbers, column.Sequence.Advance)...)
	}
	return statements
}

// insert inserts a list as it is. bulk says that nothing of the table's would be passed over by a bulk copy.
func insert(into string, rows List, bulk bool) []Statement {
	statements := over(rows, func(list string) string { return fmt.Sprintf("insert into %s\nselect * from %s b", into, list) })
	if statements != nil && bulk {
		statements[0].Into = into
	}
	return statements
}

// changeLedger returns what a batch does to the ledger. It follows changeRows.
func (b *batch) changeLedger(records []*record, leave *leaver, token string) []Statement {
	left, toSpare, replaced, mark := b.entryList(), b.entryList(), b.entryList(), value.Of(b.mark)
	passed := List{Forms: []Form{b.UUID, bigintForm, b.UUID, bigintForm, b.Text}}
	added := List{Forms: append([]Form{b.UUID, bigintForm, b.Text, intForm, bigintForm, b.Text}, formsOf(b.key)...)}
	for _, r := range records {
		departures, sparing := b.departures(r)
		left.addEntries(departures)
		toSpare.addEntries(sparing)
		at := r.wants
		switch {
		case at == nil || b.isEntered(r):
		case at.entry != nil && at.hasRow: // The entry goes on saying who inserted the row.
			slot := value.Of(at.entry.slot)
			if at.entry.id != r.id {
				slot = slotOf(token, r.key)
			}
			passed.add(value.Of(at.entry.id), value.Of(at.entry.slot), value.Of(r.id), slot, r.text)
		default:
			if at.entry != nil {
				replaced.addEntries([]*spot{at})
			}
			insertedAs := value.Value{Present: b.inserts(r)}
			entry := append(make([]value.Value, 0, len(added.Forms)), value.Of(r.id), slotOf(token, r.key), r.text, number(b.stateAfter(at)), mark, insertedAs)
			added.add(append(entry, r.key...)...)
		}
	}
	change := func(assignments string) func(string) string {
		return func(list string) string { return b.Update(b.ledgerName(), "l", assignments, list+" b", isListedEntry) }
	}
	return slices.Concat(
		leave.closeEntries(left),
		over(toSpare, change(fmt.Sprint("state = ", spared))),
		over(replaced, func(list string) string { return b.Delete(b.ledgerName(), "l", list+" b", isListedEntry) }),
		over(passed, change(fmt.Sprintf("id = b.c2, slot = b.c3, record = b.c4, state = %d, load_mark = %s", active, b.mark))),
		b.addEntries(added))
}

// addEntries inserts a list with the ledger's columns. An inserted_as that is not null is replaced by the stamp of the entry's row.
func (s *site) addEntries(entries List) []Statement {
	const insertedAs, firstOfKey = 5, 6
	into, stamp := fmt.Sprintf("%s (%s, %s)", s.ledgerName(), ledgerColumns, s.eachKey("k%d", ", ")), s.stampFor(s.key)
	complete, unstamped := List{Forms: entries.Forms}, List{Forms: entries.Forms}
	for _, entry := range entries.Rows {
		if entry[insertedAs].Present && stamp != noStamp {
			unstamped.add(entry...)
		} else {
			complete.add(entry...)
		}
	}
	matches := join(s.key, " and ", func(i int, column *Column) string { return fmt.Sprintf("%s = b.c%d", s.held(column), firstOfKey+i) })
	return append(insert(into, complete, true), over(unstamped, func(list string) string {
		return fmt.Sprintf("insert into %s\nselect b.c0, b.c1, b.c2, b.c3, b.c4, (select %s from %s e where %s), %s\nfrom %s b",
			into, stamp, s.tableName(), matches, s.listedKey(firstOfKey), list)
	})...)
}
