package streamlog

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// Snapshot is a source's reading of all the rows that a log should have. It spans many transactions,
// and writes only the rows that the log lacks.
type Snapshot struct {
	ReaderID string
	// Since is the log's head when the snapshot began.
	Since int64
	// Repeated says that an append stream has rows of an earlier attempt.
	Repeated bool
}

// ForgetSnapshot removes what a reader's snapshot has noted of a log.
func ForgetSnapshot(ctx context.Context, tx pgx.Tx, readerID, logID string) error {
	batch := &pgx.Batch{}
	batch.Queue("delete from data_confirmed where reader_id = $1 and log_id = $2", readerID, logID)
	batch.Queue("delete from data_expected where reader_id = $1 and log_id = $2", readerID, logID)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "forget a snapshot")
}

// Expect prepares to repeat an append stream's snapshot: the entries since it began are not to be written again.
func (w *Writer) Expect(ctx context.Context, s Snapshot) error {
	_, err := w.tx.Exec(ctx, fmt.Sprintf("insert into data_expected select $1, %s, %s from %s e",
		w.log.id(), w.log.digest("after"), w.log.Entries("$2", "null")), s.ReaderID, s.Since)
	return fault.Wrap(err, "list the rows of an interrupted snapshot")
}

// AppendSnapshot writes those of a snapshot's rows that the log does not have. In a change stream, their keys are distinct.
func (w *Writer) AppendSnapshot(ctx context.Context, s Snapshot, rows []Change) error {
	if len(rows) == 0 || !w.log.Schema.IsChange() && !s.Repeated {
		return w.Append(ctx, rows)
	}
	var args database.Args
	given := w.log.relation(&args, rows)
	q := Query{Select: given, OnlyChanges: true}
	switch {
	case !w.log.Schema.IsChange():
		q.With = fmt.Sprintf(`hashed as (select *, %s as digest from (%s) given), met as (
			delete from data_expected where ctid = any(array(
				select e.ctid from (select digest, count(*) as times from hashed group by digest) h, lateral (
					select ctid from data_expected where reader_id = %s and log_id = %s and digest = h.digest limit h.times) e))
			returning digest)`, w.log.digest("fields"), given, args.Bind(s.ReaderID), w.log.id())
		// Of the rows with one digest, as many are left out as were expected.
		q.Select = `select ordinal, op, fields from (
			select *, sum(weight) over (partition by digest order by weight, ordinal) as surplus from (
				select ordinal, op, fields, digest, 1 as weight from hashed union all select null, null, null, digest, -1 from met) both_kinds
			) counted where weight = 1 and surplus > 0`
	case s.Since > 0:
		q.With = fmt.Sprintf(`compared as (
			select ordinal, given.op, fields, last.position, coalesce(last.position > %s and last.op <> 'd' and %s = %s, false) as same
			from (%s) given left join lateral (select position, op, after %s) last on true
		), confirmed as (insert into data_confirmed select %s, %s, position from compared where same on conflict do nothing)`,
			w.log.bound("floor"), w.log.values("last.after"), w.log.values("fields"), given, w.log.lastEntry(w.log.Key("fields"), endOfLog),
			args.Bind(s.ReaderID), w.log.id())
		q.Select = "select ordinal, op, fields from compared where not same"
	}
	q.Args = args
	_, err := w.AppendQuery(ctx, q)
	return fault.Wrap(err, "write the rows of a snapshot")
}

// Unmet counts the rows of an append stream that a repeated snapshot did not bring again.
func (w *Writer) Unmet(ctx context.Context, s Snapshot) (rows int64, err error) {
	err = w.tx.QueryRow(ctx, "select count(*) from data_expected where reader_id = $1 and log_id = $2", s.ReaderID, w.log.ID).Scan(&rows)
	return rows, fault.Wrap(err, "count the rows that a snapshot did not bring again")
}

// Sweep deletes the rows of a change stream that have been neither written nor confirmed since a snapshot began.
func (w *Writer) Sweep(ctx context.Context, s Snapshot) error {
	q := w.deletesUpTo(s.Since)
	args := database.Args(q.Args)
	q.Select = fmt.Sprintf(`select * from (%s) stale where not exists (
		select from data_confirmed where reader_id = %s and log_id = %s and position = stale.ordinal offset 0)`, q.Select, args.Bind(s.ReaderID), w.log.id())
	q.Args = args
	_, err := w.AppendQuery(ctx, q)
	return fault.Wrap(err, "delete the rows that a snapshot lacks")
}

// values is the SQL for an array of a row's values in the present fields, whatever fields it was stored with.
func (l *Log) values(row string) string {
	var slots []string
	for _, field := range l.Schema.Physical() {
		slots = append(slots, fmt.Sprintf("%s[%d]", row, field.Slot+1))
	}
	return "array[" + strings.Join(slots, ", ") + "]"
}

func (l *Log) digest(row string) string { return "md5(" + l.values(row) + "::text)::uuid" }
