package streamlog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// MaxPageBytes is where a read stops, whatever its limit.
const MaxPageBytes = 4 << 20

// endOfLog is the SQL for a position that no log reaches.
const endOfLog = "9223372036854775807"

// The methods that return SQL take their arguments as SQL too.

func (l *Log) id() string { return "'" + strings.ReplaceAll(l.ID, "'", "''") + "'" }

func (l *Log) bound(column string) string {
	return "(select " + column + " from data_log where id = " + l.id() + ")"
}

// Entries is a relation of the entries in (after, until], with the columns position, written_at,
// op, key, before and after. until may be null. Positions have gaps where entries were pruned;
// what is left of a change stream there is each key's last row, as a schema.Read.
func (l *Log) Entries(after, until string) string {
	op, before := "op::text", "before"
	if l.Schema.IsChange() {
		op = fmt.Sprintf("case when position > %s then op::text else 'r' end", l.bound("horizon"))
		before = fmt.Sprintf("case when position > %s then before end", l.bound("horizon"))
	}
	return fmt.Sprintf(`(select position, written_at, %s as op, key, %s as before, after from data_entry
		where log_id = %s and position > %s and position > %s and position <= coalesce(%s, %s))`,
		op, before, l.id(), after, l.bound("floor"), until, endOfLog)
}

// Rows is like Entries for a change stream, but has only the entries that hold a key's row at position at.
func (l *Log) Rows(after, at string) string {
	return fmt.Sprintf("(select * from %s e where op <> 'd' and position >= coalesce((select position %s), 0))",
		l.Entries(after, at), l.lastEntry("e.key", at))
}

// RowsOf is Rows for an array of distinct keys. It reads no other entry.
func (l *Log) RowsOf(keys, after, at string) string {
	return fmt.Sprintf(`(select e.* from unnest(%s::text[]) wanted (wanted_key), lateral (select position %s) newest,
		lateral (select * from %s e where position = newest.position offset 0) e where op <> 'd')`,
		keys, l.lastEntry("wanted_key", at), l.Entries(after, at))
}

// lastRow is the SQL for a key's present row, or null.
func (l *Log) lastRow(key string) string {
	return fmt.Sprintf("(select case when position > %s then after end %s)", l.bound("floor"), l.lastEntry(key, endOfLog))
}

// lastEntry is the FROM and the rest of a query for a key's last entry up to a position.
//
// Statistics from before the log was made say that it is empty. Every index then looks equally cheap, and the planner
// may scan the whole log for each key. So a subquery hides the log's id from it, and the key is spelt as a range that
// is part of the order, which only the index by key can serve.
func (l *Log) lastEntry(key, until string) string {
	return fmt.Sprintf(`from data_entry where log_id = (select %s) and key >= %[2]s and (key, position) <= (%[2]s, %[3]s)
		order by key desc, position desc limit 1`, l.id(), key, until)
}

func (l *Log) joined(row string, names []string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		field, _ := l.Schema.Field(name)
		texts[i] = fmt.Sprintf("(%s)[%d]", row, field.Slot+1)
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "to_json(array[" + strings.Join(texts, ", ") + "])::text"
}

// Partition is the SQL for the partition of a row at a position. The log has one
// order for all partitions, which is more than equal keys need.
func (l *Log) Partition(row, position string) string {
	spread := position
	if names := slices.Concat(l.Schema.PrimaryKey, l.Schema.PartitionKey); len(names) > 0 {
		spread = "abs(hashtext(coalesce(" + l.joined(row, names) + `, '') collate "C")::bigint)`
	}
	return fmt.Sprintf("(%s %% %d)::integer", spread, l.Partitions)
}

// Entry is one record of a log.
type Entry struct {
	Position  int64
	Partition int
	WrittenAt time.Time
	Op        schema.Op
	// Before is nil for a Create or a Read, and After for a Delete.
	Before, After schema.Row
}

// Read returns up to limit entries after a position.
func (l *Log) Read(ctx context.Context, q database.Querier, after int64, limit int) ([]Entry, error) {
	rows, err := q.Query(ctx, fmt.Sprintf("select position, %s, written_at, op, before, after from %s e order by position limit $2",
		l.Partition("coalesce(after, before)", "position"), l.Entries("$1", "null")), after, limit)
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	defer rows.Close()
	var entries []Entry
	for size := 0; size < MaxPageBytes && rows.Next(); size += RawSize(rows) {
		var e Entry
		var before, after []pgtype.Text
		if err := rows.Scan(&e.Position, &e.Partition, &e.WrittenAt, &e.Op, &before, &after); err != nil {
			return nil, err
		}
		e.Before, e.After = RowOf(before), RowOf(after)
		entries = append(entries, e)
	}
	return entries, rows.Err()
}

// RawSize returns how many bytes the current row came in.
func RawSize(rows pgx.Rows) (size int) {
	for _, raw := range rows.RawValues() {
		size += len(raw)
	}
	return size
}

// RowOf converts a scanned text[]. Null gives nil.
func RowOf(texts []pgtype.Text) schema.Row {
	if texts == nil {
		return nil
	}
	row := make(schema.Row, len(texts))
	for i, text := range texts {
		row[i] = value.Value{Text: text.String, Present: text.Valid}
	}
	return row
}

// AppendJSON appends the entry as users see it: the row of an append stream, or the envelope of a change.
func (e *Entry) AppendJSON(dst []byte, s schema.Schema) []byte {
	if !s.IsChange() {
		return s.AppendJSON(dst, e.After)
	}
	side := func(dst []byte, row schema.Row) []byte {
		if row == nil {
			return append(dst, "null"...)
		}
		return s.AppendJSON(dst, row)
	}
	dst = side(fmt.Appendf(dst, `{"op":%q,"before":`, e.Op), e.Before)
	dst = side(append(dst, `,"after":`...), e.After)
	return fmt.Appendf(dst, `,"ts_ms":%d}`, e.WrittenAt.UnixMilli())
}
