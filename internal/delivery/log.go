package delivery

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Severity ranks a log entry.
type Severity string

// The severities.
const (
	SeverityInfo    Severity = "INFO"
	SeverityWarning Severity = "WARNING"
	SeverityError   Severity = "ERROR"
)

// Area says what a log entry is about.
type Area string

// The areas.
const (
	AreaIngestion Area = "INGESTION" // Exported and parked records.
	AreaHealth    Area = "HEALTH_CHECK"
	AreaTarget    Area = "EXPORT_TARGET"
)

// Note adds a message to a reader's log.
func Note(ctx context.Context, tx pgx.Tx, id string, severity Severity, area Area, message string) error {
	_, err := tx.Exec(ctx, "insert into reader_log (reader_id, severity, area, message) values ($1, $2, $3, $4)", id, severity, area, asReason(message))
	return fault.Wrap(err, "add to a reader's log")
}

// Exported is one record of a delivered batch.
type Exported struct {
	// Position is that of the log entry that was exported.
	Position int64
	Change   connector.Change
}

// changeCodes numbers the changes for batchEntry. The order is part of the stored format.
var changeCodes = []connector.Change{connector.Create, connector.Insert, connector.Update, connector.Delete}

// batchEntry is a delivered batch in the log, at about a byte a record: each is
// a varint of the distance from the position before, times four, plus its change code.
type batchEntry struct {
	Records      []byte
	LastPosition int64
	// Retry marks a batch of retries or repairs, whose positions do not follow those of the batch before.
	// It is logged without a last position.
	Retry bool
}

func (b *batchEntry) pack(items []Item) {
	exported := make([]Exported, 0, len(items))
	var lastSource int64
	for i := range items {
		if items[i].Source != 0 { // A deletion made from a key alone has no entry.
			exported = append(exported, Exported{cmp.Or(items[i].Subject, items[i].Source), items[i].Change})
			lastSource = max(lastSource, items[i].Source)
		}
	}
	slices.SortFunc(exported, func(x, y Exported) int { return cmp.Compare(x.Position, y.Position) })
	for _, record := range exported {
		b.Records = binary.AppendVarint(b.Records, (record.Position-b.LastPosition)<<2|int64(slices.Index(changeCodes, record.Change)))
		b.LastPosition = record.Position
	}
	b.LastPosition = max(b.LastPosition, lastSource) // A fan-out sends old versions, and batches must stay in log order.
}

func unpack(packed []byte) []Exported {
	var exported []Exported
	for position := int64(0); len(packed) > 0; {
		number, size := binary.Varint(packed)
		packed, position = packed[size:], position+number>>2
		exported = append(exported, Exported{position, changeCodes[number&3]})
	}
	return exported
}

// LogCursor identifies a line of the log. The zero cursor is before the newest line.
type LogCursor struct{ Entry, Position int64 }

// LogLine is a message or one exported record.
type LogLine struct {
	Cursor   LogCursor
	At       time.Time
	Severity Severity
	Area     Area
	// Message is "" if Exported is set.
	Message  string
	Exported *Exported
}

// LogFilter narrows a log. Its zero value lets everything through.
type LogFilter struct {
	Severities []Severity
	Areas      []Area
	From, To   *time.Time
}

// Log returns up to limit lines after a cursor, newest first, with batches expanded to their records.
func (r *Reports) Log(ctx context.Context, id string, filter LogFilter, after LogCursor, limit int) ([]*LogLine, error) {
	rows, err := r.pool.Query(ctx, `select id, logged_at, severity, area, message, records from reader_log
		where reader_id = @id and (@entry::bigint = 0 or id <= @entry)
			and coalesce(severity = any(nullif(@severities::text[], '{}')), true) and coalesce(area = any(nullif(@areas::text[], '{}')), true)
			and coalesce(logged_at >= @from, true) and coalesce(logged_at < @to, true)
		order by id desc limit @limit`, pgx.NamedArgs{
		"id": id, "entry": after.Entry, "severities": filter.Severities, "areas": filter.Areas, "from": filter.From, "to": filter.To, "limit": limit + 1,
	})
	if err != nil {
		return nil, fault.Wrap(err, "read a reader's log")
	}
	defer rows.Close()
	var lines []*LogLine
	for len(lines) < limit && rows.Next() {
		var line LogLine
		var packed []byte
		if err := rows.Scan(&line.Cursor.Entry, &line.At, &line.Severity, &line.Area, &line.Message, &packed); err != nil {
			return nil, fault.Wrap(err, "read a reader's log")
		}
		if packed == nil && line.Cursor.Entry != after.Entry {
			lines = append(lines, new(line))
		}
		for _, exported := range slices.Backward(unpack(packed)) {
			if len(lines) < limit && (line.Cursor.Entry != after.Entry || exported.Position < after.Position) {
				line.Cursor.Position, line.Exported = exported.Position, new(exported)
				lines = append(lines, new(line))
			}
		}
	}
	return lines, rows.Err()
}

// Delivery is the last time that a reader exported a record.
type Delivery struct {
	Exported
	ReaderID string
	At       time.Time
}

// loggedGenerations lists the generations of a reader r whose batches made the rows that its container has now.
const loggedGenerations = "unnest(r.generation || r.earlier_generations) logged (generation)"

// Deliveries returns, for each reader whose log has one of the positions, the last such export.
func (r *Reports) Deliveries(ctx context.Context, positions []int64) ([]Delivery, error) {
	rows, err := r.pool.Query(ctx, `select reader_id, logged_at, records from reader_log where (reader_id, id) in (
			select r.id, batch.id from reader r, `+loggedGenerations+`, unnest($1::bigint[]) wanted (position), lateral (
				select id from reader_log where reader_id = r.id and r.log_id is null and generation = logged.generation and last_position >= wanted.position
				order by last_position limit 1) batch)
		order by reader_id, id desc`, positions)
	if err != nil {
		return nil, fault.Wrap(err, "read a record's deliveries")
	}
	var deliveries []Delivery
	var d Delivery
	var packed []byte
	_, err = pgx.ForEachRow(rows, []any{&d.ReaderID, &d.At, &packed}, func() error {
		for _, d.Exported = range slices.Backward(unpack(packed)) {
			if n := len(deliveries); (n == 0 || deliveries[n-1].ReaderID != d.ReaderID) && slices.Contains(positions, d.Position) {
				deliveries = append(deliveries, d)
			}
		}
		return nil
	})
	return deliveries, fault.Wrap(err, "read a record's deliveries")
}

// Prune deletes log entries and finished runs older than history. It also forgets old activity, stopped servers and abandoned loads.
func (e *Engine) Prune(ctx context.Context, history time.Duration) error {
	_, err := e.pool.Exec(ctx, `with
		runs as (delete from export_run where finished_at < now() - $1::interval),
		activity as (delete from reader_activity where minute < now() - $2::interval - interval '1 hour'),
		loads as (delete from abandoned_load where abandoned_at < now() - interval '30 days'),
		servers as (delete from server where heartbeat_at < now() - interval '1 hour')
		delete from reader_log where logged_at < now() - $1::interval`, history, ActivityRetention)
	return fault.Wrap(err, "prune readers' history")
}

// OldestPin is the record.OldestPin of all export streams.
func OldestPin(ctx context.Context, q database.Querier) (position *int64, err error) {
	err = q.QueryRow(ctx, "select min(least(position, base_position)) from reader where log_id is null").Scan(&position)
	return position, fault.Wrap(err, "read the oldest position of export streams")
}
