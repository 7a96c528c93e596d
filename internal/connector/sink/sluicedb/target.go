// Package sluicedb holds the connectors whose target is Sluice's own database: the
// golden records, and append and change streams. A batch and its step commit together.
package sluicedb

import (
	"context"
	"path"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/connector"
)

// target is a connector.BatchTarget but for how it writes. Neither kind of container
// can be emptied or dropped, so a load is written as it comes.
type target struct {
	pool *pgxpool.Pool
	// write stores rows in a transaction that it has first given to fence.
	write func(ctx context.Context, container connector.Container, rows []connector.Row, fence func(pgx.Tx) error) error
}

// readerOf returns the id that an owner's mark ends with.
func readerOf(container connector.Container) string { return path.Base(container.Owner) }

func (t target) Check(ctx context.Context) error { return t.pool.Ping(ctx) }

func (target) Close() {}

func (t target) Inspect(ctx context.Context, container connector.Container) (checkpoint connector.Checkpoint, err error) {
	err = t.pool.QueryRow(ctx, "select coalesce((select token from inner_step where reader_id = $1 and container = $2), '')",
		readerOf(container), container.Name).Scan(&checkpoint.Token)
	return checkpoint, err
}

func swapToken(ctx context.Context, q database.Querier, container connector.Container, step connector.Fence) error {
	sql := "update inner_step set token = $4 where reader_id = $1 and container = $2 and token = $3"
	if step.From == "" {
		sql = "insert into inner_step select $1, $2, $4 where $3 = '' on conflict do nothing"
	}
	swapped, err := q.Exec(ctx, sql, readerOf(container), container.Name, step.From, step.To)
	if err == nil && swapped.RowsAffected() == 0 {
		return connector.ErrFenced
	}
	return err
}

func (t target) Begin(ctx context.Context, container connector.Container, _ connector.Load, step connector.Fence) error {
	return swapToken(ctx, t.pool, container, step)
}

func (t target) Stage(ctx context.Context, container connector.Container, _ connector.Load, batch connector.Batch) error {
	return t.Write(ctx, container, batch)
}

func (t target) Publish(ctx context.Context, container connector.Container, _ connector.Load, step connector.Fence) error {
	return swapToken(ctx, t.pool, container, step)
}

func (t target) Write(ctx context.Context, container connector.Container, batch connector.Batch) error {
	return t.write(ctx, container, batch.Rows, func(tx pgx.Tx) error { return swapToken(ctx, tx, container, batch.Fence) })
}

func (target) Drop(context.Context, connector.Container) error { return nil }

// convertRows converts each row, or returns a RefusedError for those that it cannot.
func convertRows[T any](rows []connector.Row, convert func(*connector.Row) (T, error)) ([]T, error) {
	converted := make([]T, len(rows))
	var refused []connector.Refusal
	for i := range rows {
		var err error
		if converted[i], err = convert(&rows[i]); err != nil {
			refused = append(refused, connector.Refusal{Index: i, Reason: err.Error()})
		}
	}
	if refused != nil {
		return nil, &connector.RefusedError{Rows: refused}
	}
	return converted, nil
}

func columnIndex(container connector.Container, name string) int {
	return slices.IndexFunc(container.Columns, func(c connector.Column) bool { return c.Name == name })
}
