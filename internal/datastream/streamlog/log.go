// Package streamlog stores the records of append and change streams. Each stream
// is one ordered log, kept once however many read it.
package streamlog

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Log is a stream's log as it was defined at some time. Its JSON form is stored in readers' definitions.
type Log struct {
	// ID is its stream's: eight hexadecimal digits.
	ID     string        `json:"id"`
	Schema schema.Schema `json:"schema"`
	// Version rises with the schema.
	Version          int   `json:"version"`
	Partitions       int   `json:"partitions"`
	RetentionSeconds int64 `json:"retention_seconds"`
}

// ErrRedefined means that a log has another schema than the caller's copy, or has been deleted.
var ErrRedefined = errors.New("the stream's schema has changed")

// JSON is the SQL for the JSON form of the log with an id, or null.
func JSON(id string) string {
	return `(select json_build_object('id', id, 'schema', schema, 'version', version, 'partitions', partitions,
		'retention_seconds', extract(epoch from retention)::bigint) from data_log where id = ` + id + `)`
}

// Get returns a log as it is defined now.
func Get(ctx context.Context, q database.Querier, id string) (*Log, error) {
	var log *Log
	err := q.QueryRow(ctx, "select "+JSON("$1"), id).Scan(&log)
	if err == nil && log == nil {
		return nil, ErrRedefined
	}
	return log, err
}

// Save creates the log, or stores its definition.
func (l *Log) Save(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `insert into data_log (id, schema, version, partitions, retention) values ($1, $2, $3, $4, $5)
		on conflict (id) do update set (schema, version, partitions, retention) = ($2, $3, $4, $5)`,
		l.ID, l.Schema, l.Version, l.Partitions, time.Duration(l.RetentionSeconds)*time.Second)
	return err
}

// Drop deletes the log with its entries.
func (l *Log) Drop(ctx context.Context, tx pgx.Tx) error {
	// In two statements, so that the second sees what a writer committed while the first waited for it.
	batch := &pgx.Batch{}
	batch.Queue("delete from data_log where id = $1", l.ID)
	batch.Queue("delete from data_entry where log_id = $1", l.ID)
	return tx.SendBatch(ctx, batch).Close()
}

// Head returns the newest position, or 0.
func (l *Log) Head(ctx context.Context, q database.Querier) (head int64, err error) {
	err = q.QueryRow(ctx, "select head from data_log where id = $1", l.ID).Scan(&head)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, ErrRedefined
	}
	return head, err
}

// CanReplay reports whether reading after a position still gives the result that it would have given before any record was dropped.
func (l *Log) CanReplay(ctx context.Context, q database.Querier, after int64) (can bool, err error) {
	err = q.QueryRow(ctx, "select floor <= $2 and ($2 = 0 or horizon <= $2) from data_log where id = $1", l.ID, after).Scan(&can)
	return can, err
}

// IsEmpty reports whether the log has no entry, and keeps writers out until tx ends.
func (l *Log) IsEmpty(ctx context.Context, tx pgx.Tx) (empty bool, err error) {
	batch := &pgx.Batch{}
	batch.Queue("select from data_log where id = $1 for no key update", l.ID)
	batch.Queue("select not exists (select from " + l.Entries("0", "null") + " e)").QueryRow(func(row pgx.Row) error { return row.Scan(&empty) })
	err = tx.SendBatch(ctx, batch).Close()
	return empty, err
}

// Start says where a new reader begins.
type Start string

// The starts.
const (
	Earliest Start = "EARLIEST"
	Latest   Start = "LATEST"
)
