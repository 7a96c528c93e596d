package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

const (
	// A batch grows from firstBatchRows while it takes less than a quarter of passTime.
	firstBatchRows = 1000
	maxBatchRows   = 32_000
	maxBatchBytes  = 8 << 20
	measuredRows   = 500
	maxRefreshRows = 4000
	// passTime is when a transaction stops beginning statements.
	passTime = time.Second
	// batchTimeout is the time limit of a statement, and itemTimeout that of one with a single item, which a join may multiply.
	batchTimeout = 10 * time.Second
	itemTimeout  = time.Minute
	// maxSavepoints keeps a transaction within the 64 that PostgreSQL tracks without slowing other sessions down.
	maxSavepoints = 48

	queryCanceled  = "57014"
	undefinedTable = "42P01"
)

// settings make PostgreSQL use the state tables' indexes. Those tables have no statistics at first, and grow
// within a statement. So a scan or a nested loop that looks cheap to the planner can take quadratic time.
// Joins are written in the order to run them in, so the planner need not search for one.
const settings = `set local enable_seqscan = off; set local enable_bitmapscan = off; set local enable_nestloop = off;
	set local join_collapse_limit = 1; set local work_mem = '32MB';`

// pass is one transaction of a plan.
type pass struct {
	plan  *plan.Plan
	tx    pgx.Tx
	state *State
	// reject is given each item that fails. Its error ends the pass.
	reject func(failure) error

	began time.Time
	// timeLimit is the database's own for statements, if it has one.
	timeLimit  time.Duration
	savepoints int
	writer     *streamlog.Writer
	// results counts the rows of plan.ResultTable, and exported the entries of the output.
	results, exported int64
	// mayPark is set once plan.FailureTable may have rows.
	mayPark bool
	// isSample is set if a row that fails is to be rejected with its record.
	isSample bool
}

func (p *pass) begin(ctx context.Context) error {
	p.began, p.state.BatchRows = time.Now(), cmp.Or(p.state.BatchRows, firstBatchRows)
	sql := settings
	if !p.plan.Direct {
		sql += plan.CreateResultTable + ";"
	}
	if len(p.plan.Windows) > 0 {
		sql += plan.CreateFailureTable
	}
	if _, err := p.tx.Exec(ctx, sql); err != nil {
		return fmt.Errorf("prepare the transaction: %w", err)
	}
	return p.tx.QueryRow(ctx, "select current_setting('statement_timeout')::interval").Scan(&p.timeLimit)
}

func (p *pass) hasTime() bool { return time.Since(p.began) < passTime && p.savepoints < maxSavepoints }

// scan runs one of a feed's statements. They are not prepared: each is planned anew anyway, and a cache would fill with those of previews.
func (p *pass) scan(ctx context.Context, sql string, args []any, results ...any) error {
	return p.tx.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...).Scan(results...)
}

// batch returns the batch of the items in (after, after + size], which come next in the order.
func (p *pass) batch(f *plan.Feed, after, size int64) plan.Batch {
	b := plan.Batch{After: after, Until: after + size, Shift: p.state.Order - after, Latest: p.state.Latest[f.Input.Log.ID], Results: p.results}
	if at := p.state.Unordered[f.Input.Log.ID]; at != nil {
		b.Seen = new(at.Seen)
	}
	return b
}

// attemptBatch tries a feed's ordinary statement. If a row fails, it tries the careful statement, which parks that row.
func (p *pass) attemptBatch(ctx context.Context, f *plan.Feed, b plan.Batch) (cause *pgconn.PgError, err error) {
	cause, err = p.attempt(ctx, f, f.Apply, b)
	if cause == nil || err != nil || cause.Code == queryCanceled || p.isSample {
		return cause, err
	}
	return p.attempt(ctx, f, f.Careful(), b)
}

// attempt applies a batch. If a bad value or the time limit makes it fail, it rolls the batch back and returns the cause.
func (p *pass) attempt(ctx context.Context, f *plan.Feed, statement plan.Statement, b plan.Batch) (cause *pgconn.PgError, err error) {
	if p.plan.Direct {
		if err := p.lock(ctx); err != nil {
			return nil, err
		}
	}
	limit := batchTimeout
	if b.Until-b.After <= 1 {
		limit = itemTimeout
	}
	if _, err := p.tx.Exec(ctx, fmt.Sprint("savepoint attempt; set local statement_timeout = ", min(limit, cmp.Or(p.timeLimit, limit)).Milliseconds())); err != nil {
		return nil, fmt.Errorf("begin a batch: %w", err)
	}
	end := "release attempt; set local statement_timeout to default"
	if err := withSetup(ctx, p.tx, statement, func() error { return p.apply(ctx, f, statement, b) }); err == nil {
		p.savepoints, p.mayPark = p.savepoints+1, p.mayPark || statement.Setup != "" || len(p.plan.Windows) > 0
	} else if errors.As(err, &cause) && ctx.Err() == nil && blamesItems(cause) {
		end = "rollback to attempt; release attempt"
	} else {
		return nil, err
	}
	_, err = p.tx.Exec(ctx, end)
	return cause, err
}

// withSetup calls run between a statement's Setup and its Cleanup. If it fails, the caller must roll back.
func withSetup(ctx context.Context, tx pgx.Tx, statement plan.Statement, run func() error) error {
	if statement.Setup == "" {
		return run()
	}
	if _, err := tx.Exec(ctx, statement.Setup); err != nil {
		return fmt.Errorf("prepare a careful statement: %w", err)
	}
	if err := run(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, statement.Cleanup)
	return err
}

// blamesItems reports whether an error is one of bad data, of a value past PostgreSQL's limits, or of the time limit.
func blamesItems(err *pgconn.PgError) bool {
	return streamlog.IsAboutValues(err) || err.Code == queryCanceled
}

func (p *pass) apply(ctx context.Context, f *plan.Feed, statement plan.Statement, b plan.Batch) error {
	if p.plan.Direct {
		return p.export(ctx, streamlog.Query{With: statement.With, Select: statement.Select, Args: b.Args()})
	}
	var results, late int64
	var latest *string
	if err := p.scan(ctx, statement.SQL(), b.Args(), &results, &late, &latest); err != nil {
		return err
	}
	p.results, p.state.Late = p.results+results, p.state.Late+late
	if at := p.state.Unordered[f.Input.Log.ID]; at != nil {
		at.Seen = *latest
	} else if latest != nil {
		p.state.setLatest(f.Input.Log.ID, *latest)
	}
	return nil
}

func (p *pass) lock(ctx context.Context) (err error) {
	if p.writer == nil {
		p.writer, err = p.plan.Output.Lock(ctx, p.tx)
	}
	return err
}

func (p *pass) export(ctx context.Context, query streamlog.Query) error {
	if err := p.lock(ctx); err != nil {
		return err
	}
	entries, err := p.writer.AppendQuery(ctx, query)
	p.exported += entries
	return err
}

// flush copies the result to the output.
func (p *pass) flush(ctx context.Context, onlyChanges bool) error {
	// Its size is bounded by what the statements before it made in their time. Failing now would not make it smaller.
	if _, err := p.tx.Exec(ctx, "set local statement_timeout = 0"); err != nil {
		return err
	}
	return p.export(ctx, streamlog.Query{Select: "select ordinal, op, fields from " + plan.ResultTable, OnlyChanges: onlyChanges})
}
