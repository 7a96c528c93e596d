package streamlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/delivery"
)

// Writer adds to a log in one transaction, which holds the log's counter until it ends.
type Writer struct {
	log  *Log
	tx   pgx.Tx
	head int64
	now  time.Time
}

// Lock waits for the log's other writers. It returns ErrRedefined if l is out of date.
func (l *Log) Lock(ctx context.Context, tx pgx.Tx) (*Writer, error) {
	w := &Writer{log: l, tx: tx}
	err := tx.QueryRow(ctx, `select head, clock_timestamp() from (
		select head from data_log where id = $1 and version = $2 for no key update) locked`, l.ID, l.Version).Scan(&w.head, &w.now)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrRedefined
	}
	return w, err
}

// Head returns the newest position, this writer's entries included.
func (w *Writer) Head() int64 { return w.head }

// Query is a statement whose rows are written to a log.
type Query struct {
	// With is "" or common table expressions, without the keyword. They may change other tables.
	With string
	// Select has the columns ordinal (anything that sorts), op ('c', 'r' or 'd'; any but
	// 'd' is an update if its key has a row) and fields (a text[] of canonical texts by slot).
	// For an append stream, op is not read.
	Select string
	Args   []any
	// OnlyChanges leaves out a row that is equal to its key's present one, and the delete of a key that no reader can have.
	OnlyChanges bool
}

// AppendQuery writes a query's rows in the order of their ordinals, and returns how many entries that made.
func (w *Writer) AppendQuery(ctx context.Context, q Query) (int64, error) {
	args := database.Args(slices.Clone(q.Args))
	leading := fmt.Sprintf("%s, %s::bigint + row_number() over (order by ordinal), %s::timestamptz", w.log.id(), args.Bind(w.head), args.Bind(w.now))
	sql := fmt.Sprintf(`insert into data_entry (log_id, position, written_at, op, after) select %s, 'c', fields from (%s) given`, leading, q.Select)
	if w.log.Schema.IsChange() {
		sql = fmt.Sprintf(`insert into data_entry (log_id, position, written_at, op, key, before, after)
			select %s, (case when op <> 'd' and old is not null then 'u' else op end)::"char", key,
				case when op = 'd' then coalesce(old, fields) else old end, case when op <> 'd' then fields end
			from (
				select ordinal, op, key, fields, row_number() over history = 1 as is_first, case when row_number() over history = 1 then %s
					else lag(case when op <> 'd' then fields end) over history end as old
				from (select ordinal, op::text, fields, %s as key from (%s) given) keyed
				window history as (partition by key order by ordinal)
			) chained where not %t or case when op = 'd' then old is not null or is_first and %s else old is distinct from fields end`,
			leading, w.log.lastRow("keyed.key"), w.log.Key("fields"), q.Select, q.OnlyChanges, w.log.isCleared("chained.key"))
	}
	if q.With != "" {
		sql = "with " + q.With + " " + sql
	}
	inserted, err := w.tx.Exec(ctx, sql, args...)
	if err != nil {
		return 0, fmt.Errorf("append to the log: %w", err)
	}
	return inserted.RowsAffected(), w.advance(ctx, inserted.RowsAffected())
}

// DeleteUpTo deletes each row of a change stream that was last written at or before a position, and returns their number.
// That includes the rows which were cleared, as readers still have them.
func (w *Writer) DeleteUpTo(ctx context.Context, position int64) (int64, error) {
	return w.AppendQuery(ctx, w.deletesUpTo(position))
}

// deletesUpTo is the query of DeleteUpTo. A row's ordinal is the position of its last entry.
func (w *Writer) deletesUpTo(position int64) Query {
	return Query{
		Select: fmt.Sprintf(`select position as ordinal, 'd' as op, after as fields from %s e where position <= $2
			union all select position, 'd', %s from %s e where position <= $2`, w.log.Rows("0", "$1"), w.log.KeyRow("key"), w.log.ClearedKeys()),
		Args: []any{w.head, position},
	}
}

func (w *Writer) advance(ctx context.Context, entries int64) error {
	if entries == 0 {
		return nil
	}
	w.head += entries
	batch := &pgx.Batch{}
	batch.Queue("update data_log set head = $2 where id = $1", w.log.ID, w.head)
	delivery.QueueCounts(batch, w.log.ID, delivery.Counts{Ingested: entries, Processed: entries, Exported: entries})
	return w.tx.SendBatch(ctx, batch).Close()
}
