package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// WithSettings runs work under the planner settings of a pipeline's statements, and without a time limit.
func WithSettings(ctx context.Context, tx pgx.Tx, work func() error) error {
	if _, err := tx.Exec(ctx, settings+"set local statement_timeout = 0"); err != nil {
		return fmt.Errorf("set the planner settings: %w", err)
	}
	if err := work(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `set local enable_seqscan to default; set local enable_bitmapscan to default; set local enable_nestloop to default;
		set local join_collapse_limit to default; set local work_mem to default; set local statement_timeout to default`)
	return err
}

// ParkedEntries is a relation of the entries of a feed's input that a pipeline has parked.
func ParkedEntries(id string, f *plan.Feed) string {
	return "(select position, written_at, op, key, before, after from " + parkedEntries(id, f) + " e)"
}

// parkedEntries also has the column is_whole, which is false where only some of an entry's rows are parked.
func parkedEntries(id string, f *plan.Feed) string {
	return fmt.Sprintf(`(select e.*, payload -> 'id' is null as is_whole from parked, json_to_record(payload -> 'stored')
			as e (position bigint, written_at timestamptz, op text, key text collate "C", before text[], after text[])
		where reader_id = %s and payload ->> 'from' = %s and payload -> 'window' is null)`, flinksql.Quote(id), flinksql.Quote(f.Name))
}

// AppliedEntries is a relation of the entries of a feed's input that are the last applied of their keys, or "".
func AppliedEntries(f *plan.Feed) string {
	if f.Input.Applied == "" {
		return ""
	}
	return "(select position, written_at, 'c' as op, key, null::text[] as before, fields as after from " + f.Input.Applied + ")"
}

// tables returns the quoted names of the tables that start with a prefix.
func tables(ctx context.Context, q database.Querier, prefix string) ([]string, error) {
	return database.Collect(ctx, q, pgx.RowTo[string], `select quote_ident(relname) from pg_class
		where relnamespace = current_schema()::regnamespace and relkind = 'r' and starts_with(relname, $1)`, prefix)
}

// Occurring returns those of the values that are anywhere in a pipeline's state.
func Occurring(ctx context.Context, tx pgx.Tx, id string, values []string) (found []string, err error) {
	names, err := tables(ctx, tx, Prefix(id))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		some, err := streamlog.Occurring(ctx, tx, "select t::text from "+name+" t", values)
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return found, nil
}

// DropValues deletes the rows of a pipeline's state that have one of the values. A group that only
// has one as its MIN or MAX loses just that. known are the tables of the plan that the state suits, if any.
func DropValues(ctx context.Context, tx pgx.Tx, id string, known []plan.Table, values []string) error {
	names, err := tables(ctx, tx, Prefix(id))
	if err != nil {
		return err
	}
	batch := &pgx.Batch{}
	for _, name := range names {
		if i := slices.IndexFunc(known, func(t plan.Table) bool { return t.Name == name }); i >= 0 {
			for _, column := range known[i].Extremes {
				batch.Queue(fmt.Sprintf("update %s set %s = null where %s", name, column, streamlog.Holds(column, "$1")), values)
			}
		}
		batch.Queue(fmt.Sprintf("delete from %s t where %s", name, streamlog.Holds("t::text", "$1")), values)
	}
	return tx.SendBatch(ctx, batch).Close()
}

// DropSamplesWith drops the state of the previews that have one of the values, which ends them.
func DropSamplesWith(ctx context.Context, tx pgx.Tx, values []string) error {
	names, err := tables(ctx, tx, samplePrefix)
	if err != nil {
		return err
	}
	for _, name := range names {
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
			found, err := streamlog.Occurring(ctx, tx, "select t::text from "+name+" t", values)
			if err == nil && len(found) > 0 {
				_, err = tx.Exec(ctx, "drop table "+name)
			}
			return err
		})
		if err != nil && !isUndefinedTable(err) { // The preview may have ended meanwhile.
			return err
		}
	}
	return nil
}

func isUndefinedTable(err error) bool {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	return ok && cause.Code == undefinedTable
}
