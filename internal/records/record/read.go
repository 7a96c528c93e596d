package record

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// window is how many positions one read looks at, so that a narrow filter over
// a long log makes no long statement.
const window = 100_000

// ErrPruned means that versions which a read needs are gone, as its position was not pinned.
var ErrPruned = errors.New("the versions at this position have been pruned")

// Page is a run of entries in log order. It may be empty before the end.
type Page struct {
	Entries []Entry
	// Next is the position to go on after. At the end it is the read's upper bound.
	Next int64
	// Bytes is the size of the entries' texts.
	Bytes int
	// count includes the entries that went to Selection.Each.
	count int
}

// Snapshot reads up to limit of the records as they were at position at, going
// on after a position. Pages are ordered by the versions' positions.
func (s *Store) Snapshot(ctx context.Context, selection Selection, at, after int64, limit int) (Page, error) {
	return snapshot(ctx, s.pool, selection, at, after, limit)
}

func snapshot(ctx context.Context, db database.Querier, selection Selection, at, after int64, limit int) (Page, error) {
	q := &query{Selection: selection}
	until := min(at, after+window)
	q.pageStart = fmt.Sprintf("e.position > %s and e.position <= %s", literal(after), literal(after+int64(limit/3)))
	sql := q.project(fmt.Sprintf("%s from record_version v where v.position <= %s and %s order by v.position limit %d",
		currentColumns(), q.args.Bind(until), q.current(after, at), limit), at)
	return q.page(ctx, db, sql, at, until, limit)
}

// Changes reads up to limit of the entries in (after, until] whose old or new version the filter selects.
// An indirect selection needs Steps and ReadSteps instead.
func (s *Store) Changes(ctx context.Context, selection Selection, after, until int64, limit int) (Page, error) {
	positions, until, err := s.scans.narrow(ctx, s.pool, selection, after, min(until, after+window), limit)
	if err != nil {
		return Page{}, err
	}
	q := &query{Selection: selection}
	var among string
	if positions != nil {
		among = "e.position = any(" + q.args.Bind(positions) + ")"
	} else {
		among = q.between(after, until)
	}
	sql := q.project(fmt.Sprintf("%s %s order by e.position limit %d", changeColumns("e.position", "e.edges_at", "0"), q.changes(among), limit), until)
	page, err := q.page(ctx, s.pool, sql, after, until, limit)
	if err == nil {
		s.scans.passed(selection, after, page.Next, page.count)
	}
	return page, err
}

// Expect notes that a reader will ask for the Changes after a position, so that others' scans can serve it.
func (s *Store) Expect(selection Selection, after int64) { s.scans.passed(selection, after, after, 0) }

// At reads those of the given records that the filter selected at position at.
// If they are large it stops early; Next is then below at, and reading goes on after it.
func (s *Store) At(ctx context.Context, selection Selection, at, after int64, ids []string) (Page, error) {
	q := &query{Selection: selection}
	sql := q.project(fmt.Sprintf("%s from unnest(%s::uuid[]) wanted (id), lateral (select * %s limit 1) v where v.position > %s and %s offset 0",
		currentColumns(), q.args.Bind(ids), versionsUpTo("wanted.id", q.args.Bind(at)), q.args.Bind(after), q.matches("v", literal(at))), at)
	return q.page(ctx, s.pool, sql, at, at, len(ids)+1)
}

func (q *query) page(ctx context.Context, db database.Querier, sql string, pin, until int64, limit int) (Page, error) {
	page := Page{Next: until}
	if err := q.scanEntries(ctx, db, sql, limit, &page); err != nil {
		return Page{}, err
	}
	if err := checkKept(ctx, db, pin); err != nil {
		return Page{}, err
	}
	return page, nil
}

// checkKept follows a read. The horizon only rises, so if it is not past the pin now, it was not during the read.
func checkKept(ctx context.Context, db database.Querier, pin int64) error {
	var horizon int64
	if err := db.QueryRow(ctx, "select position from record_horizon").Scan(&horizon); err != nil {
		return fault.Wrap(err, "read the record log")
	}
	if horizon > pin {
		return ErrPruned
	}
	return nil
}

// Counter writes the SQL that counts what reads would return, so that many counts can share a statement.
type Counter struct{ Args *database.Args }

// Snapshot is an expression for the number of entries in a whole Snapshot.
func (c Counter) Snapshot(selection Selection, at int64) string {
	q := &query{Selection: selection, args: *c.Args}
	defer func() { *c.Args = q.args }()
	return "(select count(*) from record_version v where " + q.current(0, at) + ")"
}

// Changes is an expression for the number of entries that Changes has in (after, until].
func (c Counter) Changes(selection Selection, after, until int64) string {
	q := &query{Selection: selection, args: *c.Args}
	defer func() { *c.Args = q.args }()
	if selection.IsIndirect() {
		return q.countSteps(after, until)
	}
	return "(select count(*) " + q.changes(q.between(after, until)) + ")"
}

// CountSnapshot returns how many entries a whole Snapshot has.
func (s *Store) CountSnapshot(ctx context.Context, selection Selection, at int64) (count int64, err error) {
	var args database.Args
	sql := "select " + Counter{&args}.Snapshot(selection, at)
	err = s.pool.QueryRow(ctx, sql, args...).Scan(&count)
	return count, fault.Wrap(err, "count records")
}

// KeysInUse returns the vocabulary keys that the selected records have, as db sees them, sorted by name.
func (s *Store) KeysInUse(ctx context.Context, db database.Querier, selection Selection) ([]field.Field, error) {
	at, err := Head(ctx, db)
	if err != nil {
		return nil, err
	}
	q := &query{Selection: selection}
	q.Present = true
	sql := `select name, type from vocabulary_key where name in (
		select distinct jsonb_object_keys(v.properties) from record_version v
		where ` + q.current(0, at) + ") order by folded"
	found, err := database.Collect(ctx, db, pgx.RowToStructByPos[field.Field], sql, q.args...)
	return found, fault.Wrap(err, "read the keys in use")
}

// Collect reads a snapshot on from a position until it has limit entries or ends.
func (s *Store) Collect(ctx context.Context, selection Selection, at, after int64, limit int) ([]Entry, error) {
	var entries []Entry
	for after < at && len(entries) < limit {
		page, err := s.Snapshot(ctx, selection, at, after, limit-len(entries))
		if err != nil {
			return nil, err
		}
		entries, after = append(entries, page.Entries...), page.Next
	}
	return entries, nil
}
