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
	// Fingerprint identifies the plan that the state tables were made for.
	Fingerprint string `json:"fingerprint"`
	// Formula identifies the expressions that computed the rows of the output, or that are recomputing them.
	Formula string `json:"formula,omitempty"`
	// Floor is the position up to which the output had been cleared when its rows were last written in full.
	Floor int64 `json:"floor,omitempty"`
	// Starts has the position after which it began, by log.
	Starts map[string]int64 `json:"starts"`
	// Order has risen by at least one for each item that it has taken.
	Order int64 `json:"order"`
	// Latest has the greatest event time so far, by log.
	Latest map[string]*string `json:"latest,omitempty"`
	// Unordered has the inputs whose watermark waits for a cut, by log.
	Unordered map[string]*unordered `json:"unordered,omitempty"`
	// Late counts the records that came after their window had closed.
	Late int64 `json:"late"`
	// BatchRows is how many items the next batch may have, or 0.
	BatchRows int64 `json:"batch_rows,omitempty"`
	// Seeded is set once the rows that need no input are written. Closing is set while closed windows still have groups to write.
	Seeded  bool     `json:"seeded,omitempty"`
	Closing bool     `json:"closing,omitempty"`
	Sweep   *sweep   `json:"sweep,omitempty"`
	Refresh *refresh `json:"refresh,omitempty"`
}

// sweep is the deletion of the output's rows that an earlier start wrote and this one does not.
type sweep struct {
	// Heads is how far the inputs must have been read first, by log.
	Heads map[string]int64 `json:"heads"`
	// Order is the State.Order at which the earlier start ended.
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

func (s *State) setLatest(logID, eventTime string) {
	if s.Latest == nil {
		s.Latest = map[string]*string{}
	}
	s.Latest[logID] = &eventTime
}

// Prefix returns what the names of a pipeline's tables start with.
func Prefix(id string) string { return "pipeline_" + id + "_" }

// Suits reports whether a plan can go on from the state, and make its output equal its statement.
func (s State) Suits(p *plan.Plan) bool {
	return s.Fingerprint == p.Fingerprint && (s.Formula == p.Formula || p.Written == nil || p.CanRecompute())
}

// Begin empties a pipeline's state tables, and returns a state that reads after the positions in starts. No job may be running it.
// The lists of keys that it has written are kept, because it may return to an earlier output.
func Begin(ctx context.Context, tx pgx.Tx, id string, p *plan.Plan, starts map[string]int64) (State, error) {
	state, tables := State{Fingerprint: p.Fingerprint, Formula: p.Formula, Starts: starts}, p.Tables
	if p.Written != nil {
		tables = append(slices.Clone(tables), *p.Written)
	}
	if err := dropWhere(ctx, tx, "starts_with(relname, $1) and not starts_with(relname, $2)", Prefix(id), Prefix(id)+plan.WrittenInfix); err != nil {
		return state, fmt.Errorf("drop the state tables: %w", err)
	}
	if err := create(ctx, tx, "table", tables); err != nil || p.Written == nil {
		return state, err
	}
	floor, err := p.Output.Floor(ctx, tx)
	if err != nil {
		return state, err
	}
	state.Floor = floor
	if err := tx.QueryRow(ctx, "select coalesce(max(o), 0) from "+p.Written.Name).Scan(&state.Order); err != nil || state.Order == 0 {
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

// Adopt counts every row of a pipeline's output as one that it has written, so that the next sweep deletes those that it does not give.
// That includes the cleared rows, which the output's readers still have.
func Adopt(ctx context.Context, tx pgx.Tx, p *plan.Plan) error {
	if err := create(ctx, tx, "table", []plan.Table{*p.Written}); err != nil {
		return err
	}
	head, err := p.Output.Head(ctx, tx)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, fmt.Sprintf("insert into %s select key, 1 from %s e union all select key, 1 from %s e on conflict do nothing",
		p.Written.Name, p.Output.Rows("0", fmt.Sprint(head)), p.Output.ClearedKeys()))
	return err
}

// Drop deletes all tables of a pipeline that no worker is running.
func Drop(ctx context.Context, tx pgx.Tx, id string) error { return drop(ctx, tx, Prefix(id)) }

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

func drop(ctx context.Context, q database.Querier, prefix string) error {
	return dropWhere(ctx, q, "starts_with(relname, $1)", prefix)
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

// HoldBackWatermarks sets the greatest event times that lie far in the future to the present, and reports whether there were any.
func HoldBackWatermarks(ctx context.Context, q database.Querier, state *State) (found bool, err error) {
	for id, latest := range state.Latest {
		var present *string
		err := q.QueryRow(ctx, "select case when $1::text::timestamp > present + $2::interval then present::text end from timezone('UTC', now()) as present",
			latest, plan.MaxAhead).Scan(&present)
		if err != nil {
			return false, fmt.Errorf("compare a watermark with the present: %w", err)
		}
		if present != nil {
			state.Latest[id], found = present, true
		}
	}
	return found, nil
}
