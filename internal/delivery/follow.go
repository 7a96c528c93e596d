package delivery

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// This file has the queries behind subscriptions. Each serves any number of readers in one statement.

// entriesAtOnce bounds what NewLogEntries reads of one reader.
const entriesAtOnce = 2000

// LogEntry is a message or a delivered batch.
type LogEntry struct {
	ID       int64
	At       time.Time
	Severity Severity
	Area     Area
	Message  string
	// Packed is nil for a message.
	Packed []byte
}

// Records returns how many records the entry exported.
func (e *LogEntry) Records() (count int) {
	for _, b := range e.Packed {
		if b < 0x80 { // The last byte of a varint.
			count++
		}
	}
	return count
}

// Lines returns a message's line, or those of a batch's last records, oldest first.
func (e *LogEntry) Lines(records int) (lines []*LogLine) {
	line := LogLine{Cursor: LogCursor{Entry: e.ID}, At: e.At, Severity: e.Severity, Area: e.Area, Message: e.Message}
	if e.Packed == nil {
		return []*LogLine{&line}
	}
	if records == 0 {
		return nil
	}
	all := unpack(e.Packed)
	for _, exported := range all[max(len(all)-records, 0):] {
		line.Cursor.Position, line.Exported = exported.Position, new(exported)
		lines = append(lines, new(line))
	}
	return lines
}

// Admits reports whether the filter lets an entry's lines through.
func (f LogFilter) Admits(e *LogEntry) bool {
	return (len(f.Severities) == 0 || slices.Contains(f.Severities, e.Severity)) &&
		(len(f.Areas) == 0 || slices.Contains(f.Areas, e.Area)) &&
		(f.From == nil || !e.At.Before(*f.From)) && (f.To == nil || e.At.Before(*f.To))
}

// NewestLogEntries returns the id of the newest entry, or 0, of each of the readers that exists.
func (r *Reports) NewestLogEntries(ctx context.Context, ids []string) (newest map[string]int64, err error) {
	err = r.pool.QueryRow(ctx, `select json_object_agg(r.id, (select coalesce(max(id), 0) from reader_log where reader_id = r.id))
		from reader r where r.id = any($1)`, ids).Scan(&newest)
	return newest, fault.Wrap(err, "read the end of readers' logs")
}

// NewLogEntries returns each reader's entries with an id above its floor, oldest first. It leaves out those
// whose ids are in known. Every reader that exists has a key in the result.
func (r *Reports) NewLogEntries(ctx context.Context, floors map[string]int64, known []int64) (map[string][]*LogEntry, error) {
	rows, err := r.pool.Query(ctx, `select r.id, coalesce(l.id, 0), coalesce(logged_at, now()), coalesce(severity, ''), coalesce(area, ''),
			coalesce(message, ''), records
		from reader r left join lateral (
			select * from reader_log where reader_id = r.id and id > ($2::jsonb ->> r.id)::bigint and id <> all(coalesce($3::bigint[], '{}'))
			order by id limit $4) l on true
		where r.id = any($1) order by l.id`, slices.Collect(maps.Keys(floors)), floors, known, entriesAtOnce)
	if err != nil {
		return nil, fault.Wrap(err, "read new log entries")
	}
	byReader := map[string][]*LogEntry{}
	var id string
	var entry LogEntry
	_, err = pgx.ForEachRow(rows, []any{&id, &entry.ID, &entry.At, &entry.Severity, &entry.Area, &entry.Message, &entry.Packed}, func() error {
		if entry.ID == 0 {
			byReader[id] = nil
		} else {
			byReader[id] = append(byReader[id], new(entry))
		}
		return nil
	})
	return byReader, fault.Wrap(err, "read new log entries")
}

// NewestRuns returns up to limit runs of each of the readers, oldest first.
func (r *Reports) NewestRuns(ctx context.Context, ids []string, limit int) ([]*Run, error) {
	found, err := database.Collect(ctx, r.pool, pgx.RowToAddrOfStructByPos[Run], `select run.* from unnest($1::text[]) wanted (reader), lateral (
		select `+runColumns+` from export_run where reader_id = wanted.reader order by id desc limit $2) run order by id`, ids, limit)
	return found, fault.Wrap(err, "read the newest runs")
}

// Stint is what a reader did over the last Span.
type Stint struct {
	ReaderID string
	Span     time.Duration
	Counts
}

// Stints returns what the readers did in this minute and the one before. It leaves out those that have had no job for longer than idle.
func (r *Reports) Stints(ctx context.Context, ids []string, idle time.Duration) ([]Stint, error) {
	found, err := database.Collect(ctx, r.pool, pgx.RowToStructByPos[Stint], `
		select r.id, now() - min(minute), sum(a.ingested), sum(a.processed), sum(a.published), sum(a.exceptions)
		from reader r join reader_activity a on a.reader_id = r.id and minute >= date_trunc('minute', now()) - interval '1 minute'
		where r.id = any($1) and (served_at > now() - $2::interval or `+isLeased+`) group by r.id`, ids, idle)
	return found, fault.Wrap(err, "read recent activity")
}
