// Package run carries out the plans of pipelines: in batches, each of which commits with its state, its output and its positions.
package run

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
)

// State is what a pipeline keeps beside its tables. Its JSON form is its reader's state.
type State struct {
	// Fingerprint is that of the plan whose tables it has.
	Fingerprint string `json:"fingerprint"`
	// Starts has the position after which it began, by log.
	Starts map[string]int64 `json:"starts"`
	// Order has risen by at least one for each item that it has taken.
	Order int64 `json:"order"`
	// Latest has the greatest event time so far, by log.
	Latest map[string]*string `json:"latest,omitempty"`
	// Late counts the records that came after their window had closed.
	Late int64 `json:"late"`
	// BatchRows is how many items the next batch may have, or 0.
	BatchRows int64 `json:"batch_rows,omitempty"`
	// Seeded is set once the rows that need no input are out, and Closing while groups of closed windows are not.
	Seeded  bool   `json:"seeded,omitempty"`
	Closing bool   `json:"closing,omitempty"`
	Sweep   *sweep `json:"sweep,omitempty"`
}

// sweep is the deletion of the output's rows that an earlier start wrote and this one does not.
type sweep struct {
	// Heads is how far the inputs must have been read first, by log.
	Heads map[string]int64 `json:"heads"`
	// Order is the last of the earlier start.
	Order int64 `json:"order"`
	// After is the last key that has been looked at.
	After *string `json:"after"`
}

// ReadState reads a reader's state, which may be nil.
func ReadState(stored json.RawMessage) (state State, err error) {
	if stored != nil {
		err = json.Unmarshal(stored, &state)
	}
	return state, err
}

// JSON returns what ReadState reads.
func (s State) JSON() json.RawMessage {
	data, _ := json.Marshal(s) // It is plain data.
	return data
}

// Prefix returns what the names of a pipeline's tables start with.
func Prefix(id string) string { return "pipeline_" + id + "_" }

// Begin gives a pipeline, which no worker may be running, empty tables and a state to go with them. It begins after starts.
func Begin(ctx context.Context, tx pgx.Tx, id string, p *plan.Plan, starts map[string]int64) (State, error) {
	state, tables, kept := State{Fingerprint: p.Fingerprint, Starts: starts}, p.Tables, ""
	if p.Written != nil {
		tables, kept = append(slices.Clone(tables), *p.Written), p.Written.Name
	}
	if err := drop(ctx, tx, Prefix(id), kept); err != nil {
		return state, err
	}
	if err := create(ctx, tx, "table", tables); err != nil || p.Written == nil {
		return state, err
	}
	if err := tx.QueryRow(ctx, "select coalesce(max(o), 0) from "+kept).Scan(&state.Order); err != nil || state.Order == 0 {
		return state, err
	}
	state.Sweep = &sweep{Heads: map[string]int64{}, Order: state.Order}
	for _, in := range p.Inputs {
		head, err := in.Log.Head(ctx, tx)
		if err != nil {
			return state, err
		}
		state.Sweep.Heads[in.Log.ID] = head
	}
	return state, nil
}

// Drop deletes all tables of a pipeline that no worker is running.
func Drop(ctx context.Context, tx pgx.Tx, id string) error { return drop(ctx, tx, Prefix(id), "") }

func create(ctx context.Context, q database.Querier, kind string, tables []plan.Table) error {
	sql := ""
	for _, t := range tables {
		// Room in each page lets most updates leave the indexes alone.
		sql += fmt.Sprintf("create %s if not exists %s (%s) with (fillfactor = 80);", kind, t.Name, t.Columns)
		for _, columns := range t.Indexes {
			sql += fmt.Sprintf("create index on %s (%s);", t.Name, columns)
		}
	}
	_, err := q.Exec(ctx, sql)
	return err
}

func drop(ctx context.Context, q database.Querier, prefix, kept string) error {
	return dropWhere(ctx, q, "starts_with(relname, $1) and relname <> $2", prefix, kept)
}

func dropWhere(ctx context.Context, q database.Querier, condition string, args ...any) error {
	var tables *string
	err := q.QueryRow(ctx, `select string_agg(quote_ident(relname), ', ') from pg_class
		where relnamespace = current_schema()::regnamespace and relkind = 'r' and `+condition, args...).Scan(&tables)
	if err == nil && tables != nil {
		_, err = q.Exec(ctx, "drop table if exists "+*tables)
	}
	return err
}
