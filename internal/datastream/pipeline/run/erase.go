package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// Erasure takes what has been purged from a pipeline's inputs out of its state, and marks what that gave in its output.
// It runs in the erasure's transaction, which has locked the pipeline's reader, so the pipeline need not be active.
type Erasure struct {
	ID    string
	Plan  *plan.Plan
	State *State
	// Inputs has the purges that have removed something, and Positions the pipeline's positions, both by log.
	Inputs    map[string]*streamlog.Purge
	Positions map[string]int64
	Output    *streamlog.Purge

	tx pgx.Tx
	// results counts the rows of plan.ResultTable.
	results int64
}

// Run does the work. The caller stores the State.
func (e *Erasure) Run(ctx context.Context, tx pgx.Tx) error {
	e.tx = tx
	if _, err := tx.Exec(ctx, plan.CreateResultTable+";"+plan.CreateErasureTables+";"+plan.CreateFailureTable+
		"; delete from "+plan.LostTable+"; delete from "+plan.FailureTable); err != nil {
		return fmt.Errorf("create the temporary tables: %w", err)
	}
	stages := []func(context.Context) error{e.takeBack, e.probeWindows, e.recount, e.markRows}
	if e.Plan.Retracts {
		// The probe comes first, so that it finds the record's rows on both sides of a join.
		stages = []func(context.Context) error{e.probeKeys, e.takeBack, e.recount, e.writeChanges}
	}
	for _, stage := range append(stages, e.unpark) {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// purged returns the feeds whose inputs have lost something.
func (e *Erasure) purged() []*plan.Feed {
	return slices.DeleteFunc(slices.Clone(e.Plan.Records), func(f *plan.Feed) bool { return e.Inputs[f.Input.Log.ID] == nil })
}

// bounds returns the positions, in (after, until], that the pipeline has read since it began and that have not been cleared.
func (e *Erasure) bounds(f *plan.Feed) (after, until int64) {
	id := f.Input.Log.ID
	after = e.State.Starts[id]
	if e.Inputs[id] != nil {
		after = max(after, e.Inputs[id].Floor)
	}
	return after, e.Positions[id]
}

// taken is a query of the removed entries that the pipeline has applied.
func (e *Erasure) taken(f *plan.Feed) string {
	after, until := e.bounds(f)
	return fmt.Sprintf("select * from %s e where position > %d and position <= %d and position not in (select position from %s p where is_whole)",
		e.Inputs[f.Input.Log.ID].MarkedEntries(), after, until, parkedEntries(e.ID, f))
}

// give applies a query's entries with a variant of the feed's statement, and returns the numbers of those that failed.
func (e *Erasure) give(ctx context.Context, f *plan.Feed, variant plan.Erasure, entries string) (failed []int64, err error) {
	if _, err := e.tx.Exec(ctx, "delete from "+plan.GivenTable); err != nil {
		return nil, err
	}
	given, err := e.tx.Exec(ctx, fmt.Sprintf("insert into %s select row_number() over (order by position), * from (%s) e", plan.GivenTable, entries))
	if err != nil {
		return nil, err
	}
	err = streamlog.InBatches(ctx, e.tx, 0, given.RowsAffected(), firstBatchRows, e.applier(ctx, f, variant), func(n int64) { failed = append(failed, n) })
	return failed, err
}

func (e *Erasure) applier(ctx context.Context, f *plan.Feed, variant plan.Erasure) func(tx pgx.Tx, after, until int64) error {
	statement := e.Plan.Erasing(f, variant)
	return func(tx pgx.Tx, after, until int64) error {
		e.State.Order++
		b := plan.Batch{After: after, Until: until, Shift: e.State.Order - until, Latest: e.State.Latest[f.Input.Log.ID], Results: e.results}
		var results int64
		err := withSetup(ctx, tx, statement, func() error {
			return tx.QueryRow(ctx, statement.SQL(), append([]any{pgx.QueryExecModeExec}, b.Args()...)...).Scan(&results, nil, nil)
		})
		e.results += results
		return err
	}
}

// giveAll is give for each purged input. An entry that fails was never applied, so there is nothing to undo.
func (e *Erasure) giveAll(ctx context.Context, variant plan.Erasure, entries func(*plan.Feed) string) error {
	for _, f := range e.purged() {
		if _, err := e.give(ctx, f, variant, entries(f)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Erasure) dropResults(ctx context.Context) error {
	e.results = 0
	_, err := e.tx.Exec(ctx, "delete from "+plan.ResultTable)
	return err
}

// probeKeys marks the output's keys whose earlier rows the removed entries have contributed to.
func (e *Erasure) probeKeys(ctx context.Context) error {
	entries, sweep := e.taken, e.State.Sweep
	if sweep != nil {
		// An earlier start may have read more than this one has.
		entries = func(f *plan.Feed) string { return "select * from " + e.Inputs[f.Input.Log.ID].MarkedEntries() + " e" }
	}
	if err := e.giveAll(ctx, plan.Probe, entries); err != nil {
		return err
	}
	keys := "select " + e.Output.Key("fields") + " as key from " + plan.ResultTable
	if err := e.Output.MarkKeys(ctx, keys, true); err != nil {
		return err
	}
	if sweep != nil {
		stale := fmt.Sprintf("select key from (%s) k where exists (select from %s where key = k.key and o <= %d offset 0)", keys, e.Plan.Written.Name, sweep.Order)
		if err := e.Output.MarkKeys(ctx, stale, false); err != nil {
			return err
		}
	}
	return e.dropResults(ctx)
}

// probeWindows adds the rows that have left a window or a LAG, of which the state knows nothing any more.
func (e *Erasure) probeWindows(ctx context.Context) error {
	if len(e.Plan.Windows) == 0 {
		return nil
	}
	return e.giveAll(ctx, plan.Probe, e.taken)
}

func (e *Erasure) takeBack(ctx context.Context) error {
	if err := e.giveAll(ctx, plan.TakeBack, e.taken); err != nil {
		return err
	}
	for _, f := range e.purged() {
		if f.Input.Applied == "" {
			continue
		}
		failed, err := e.give(ctx, f, plan.Replace, e.replacements(f))
		if err != nil {
			return err
		}
		// If a key's new row cannot be computed, the old one must go all the same.
		if _, err := e.tx.Exec(ctx, "update "+plan.GivenTable+" set after = null where n = any($1)", failed); err != nil {
			return err
		}
		for _, n := range failed {
			if err := streamlog.InBatches(ctx, e.tx, n-1, n, 1, e.applier(ctx, f, plan.Replace), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// replacements is a query of the entry that each key whose applied row is out of date has now. Its after is null if there is none.
func (e *Erasure) replacements(f *plan.Feed) string {
	in := e.Inputs[f.Input.Log.ID]
	if in.Schema.IsChange() {
		after, until := in.Written()
		// A key that has not been applied yet is left for the pipeline to read.
		return fmt.Sprintf("select * from %s e where exists (select from %s where key = e.key offset 0)",
			in.Entries(fmt.Sprint(after), fmt.Sprint(until)), f.Input.Applied)
	}
	// to_change goes back to the newest row that is left of a partition key.
	after, until := e.bounds(f)
	return fmt.Sprintf(`with lost as materialized (select key, position, written_at from %s where position in (select position from %s e))
		select coalesce(r.position, lost.position) as position, coalesce(r.written_at, lost.written_at), 'c', lost.key, null::text[], r.after
		from lost left join (
			select distinct on (1) %[3]s as key, position, written_at, after from %[4]s e
			where exists (select from lost) and %[3]s in (select key from lost) order by 1, position desc) r on r.key = lost.key`,
		f.Input.Applied, in.MarkedEntries(), f.Key, in.Entries(fmt.Sprint(after), fmt.Sprint(until)))
}

// recount finds another MIN or MAX for the groups that had theirs from a removed entry. It is the only stage that reads the inputs again.
func (e *Erasure) recount(ctx context.Context) error {
	var lost bool
	if err := e.tx.QueryRow(ctx, "select exists (select from "+plan.LostTable+")").Scan(&lost); err != nil || !lost {
		return err
	}
	for _, f := range e.Plan.Records {
		after, until := e.bounds(f)
		if !f.Input.Whole {
			continue
		}
		err := e.tx.QueryRow(ctx, "select coalesce(min(position) - 1, $2) from "+f.Input.Log.Entries("$1", "$2::bigint")+" e", after, until).Scan(&after)
		if err != nil {
			return err
		}
		if err := streamlog.InBatches(ctx, e.tx, after, until, maxBatchRows, e.applier(ctx, f, plan.Recount), nil); err != nil {
			return err
		}
	}
	return e.giveAll(ctx, plan.Blank, e.taken)
}

// markRows marks the rows that have been taken back, in an output whose rows otherwise stay.
func (e *Erasure) markRows(ctx context.Context) error {
	if slots := e.Plan.RepeatableSlots(); e.results > 0 && len(slots) > 0 {
		if err := e.Output.MarkEqual(ctx, "select fields from "+plan.ResultTable, slots); err != nil {
			return err
		}
	}
	return e.dropResults(ctx)
}

// writeChanges writes what has changed in the result, and marks those keys.
func (e *Erasure) writeChanges(ctx context.Context) error {
	if e.results == 0 {
		return nil
	}
	writer, err := e.Output.Writer(ctx)
	if err != nil {
		return err
	}
	head := writer.Head()
	// An output that has been cleared lacks rows that its sinks still have.
	if _, err := writer.AppendQuery(ctx, streamlog.Query{Select: "select ordinal, op, fields from " + plan.ResultTable, OnlyChanges: e.Output.Floor == 0}); err != nil {
		return err
	}
	if err := e.Output.MarkKeys(ctx, "select key from "+e.Output.Entries(fmt.Sprint(head), "null")+" e", true); err != nil {
		return err
	}
	return e.dropResults(ctx)
}

// unpark drops the parked records of the removed entries, and the parked rows that they were part of.
func (e *Erasure) unpark(ctx context.Context) error {
	if _, err := delivery.AdjustParked(ctx, e.tx, e.ID, plan.FailureTable); err != nil {
		return err
	}
	for _, f := range e.purged() {
		in := e.Inputs[f.Input.Log.ID]
		keys := fmt.Sprintf("select $2 || '@' || position from %s e union all select $2 || ':' || %s from %[1]s e", in.MarkedEntries(), f.Key)
		if err := delivery.ForgetParked(ctx, e.tx, e.ID, delivery.ParkedChoice{Keys: keys, Args: []any{f.Input.Label()}}); err != nil {
			return err
		}
	}
	return nil
}
