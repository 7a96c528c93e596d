package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// discarded is the fingerprint of a state that suits no plan.
const discarded = "discarded"

// Started is a pipeline that has been activated at some time, as an erasure needs it. Its methods check no access.
type Started struct {
	ID, Name string
	Plan     *plan.Plan
	// suited is false if the pipeline has been edited so that its tables are not those of Plan.
	suited bool
}

// AllStarted returns the pipelines that have a state, by name. tx must be a change to definitions, so that they stay as they are.
func AllStarted(ctx context.Context, tx pgx.Tx) ([]*Started, error) {
	return database.Collect(ctx, tx, func(row pgx.CollectableRow) (*Started, error) {
		var p Started
		var d definition
		var fingerprint string
		err := row.Scan(&p.ID, &p.Name, &d, &fingerprint)
		if err != nil {
			return nil, err
		}
		p.Plan, err = d.plan(p.ID)
		if err != nil {
			return nil, fmt.Errorf("plan pipeline %q: %w", p.Name, err)
		}
		p.suited = fingerprint == p.Plan.Fingerprint
		return &p, nil
	}, "select id, name, definition, state ->> 'fingerprint' from pipeline join reader using (id) where state ? 'fingerprint' order by name")
}

// CopiesOf returns relations of the entries of a log that the pipeline keeps whole.
func (p *Started) CopiesOf(logID string) (copies []string) {
	for _, f := range p.Plan.Records {
		if f.Input.Log.ID != logID {
			continue
		}
		copies = append(copies, run.ParkedEntries(p.ID, f))
		if applied := run.AppliedEntries(f); applied != "" && p.suited {
			copies = append(copies, applied)
		}
	}
	return copies
}

// Erase takes what the purges of its inputs have removed, by log, out of the pipeline, and marks what that gave in its output.
func (p *Started) Erase(ctx context.Context, tx pgx.Tx, inputs map[string]*streamlog.Purge, output *streamlog.Purge) error {
	return delivery.RewriteState(ctx, tx, p.ID, func(stored json.RawMessage, positions map[string]int64) (json.RawMessage, error) {
		state, err := run.ReadState(stored)
		if err != nil {
			return nil, err
		}
		if !p.suited {
			// Nothing can be taken back from another plan's tables. The activation that the pipeline needs would discard them anyway.
			state, err = run.Begin(ctx, tx, p.ID, p.Plan, maps.Clone(state.Starts))
			if err != nil {
				return nil, err
			}
			state.Fingerprint = discarded
		}
		erasure := run.Erasure{ID: p.ID, Plan: p.Plan, State: &state, Positions: positions, Inputs: inputs, Output: output}
		if err := erasure.Run(ctx, tx); err != nil {
			return nil, fmt.Errorf("erase from pipeline %q: %w", p.Name, err)
		}
		return state.JSON(), nil
	})
}

// ForgetKeys has the pipeline forget that it wrote the keys which the purge of its output has deleted.
func (p *Started) ForgetKeys(ctx context.Context, tx pgx.Tx, output *streamlog.Purge) error {
	if p.Plan.Written == nil {
		return nil
	}
	var exists bool // After an edit it may be yet to be made.
	if err := tx.QueryRow(ctx, "select to_regclass($1) is not null", p.Plan.Written.Name).Scan(&exists); err != nil || !exists {
		return err
	}
	_, err := tx.Exec(ctx, fmt.Sprintf("delete from %s where key = any(array(%s))", p.Plan.Written.Name, output.DeletedKeys()))
	return err
}

// DropValues deletes what the pipeline's state has of some values.
func (p *Started) DropValues(ctx context.Context, tx pgx.Tx, values []string) error {
	var known []plan.Table
	if p.suited {
		known = p.Plan.Tables
	}
	return run.DropValues(ctx, tx, p.ID, known, values)
}

// Reads reports whether a log is one of the pipeline's inputs.
func (p *Started) Reads(logID string) bool {
	return slices.ContainsFunc(p.Plan.Inputs, func(in *plan.Input) bool { return in.Log.ID == logID })
}

// HasExtremes reports whether the rows of its result can change, and can have the MIN or MAX of many records.
func (p *Started) HasExtremes() bool {
	return p.Plan.Retracts && slices.ContainsFunc(p.Plan.Tables, func(t plan.Table) bool { return t.Extremes != nil })
}
