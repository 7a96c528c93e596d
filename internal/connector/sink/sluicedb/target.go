// Package sluicedb holds the connectors whose target is Sluice's own database: the golden records, and append and change streams.
// A batch commits together with its fence (connector.Fence), which keeps it from being applied twice.
package sluicedb

import (
	"context"
	"path"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// target implements connector.BatchTarget for both connectors, which differ only in write. Neither can empty or drop its
// container, so a load is written directly.
type target struct {
	pool *pgxpool.Pool
	// write stores rows in one transaction. It must call fence first, in that transaction.
	write func(ctx context.Context, container connector.Container, rows []connector.Row, fence func(pgx.Tx) error) error
}

// readerOf returns the id of the stream or connection that owns a container. It is the last part of Container.Owner.
func readerOf(container connector.Container) string { return path.Base(container.Owner) }

func (t target) Check(ctx context.Context) error { return t.pool.Ping(ctx) }

func (target) Close() {}

func (t target) Inspect(ctx context.Context, container connector.Container) (checkpoint connector.Checkpoint, err error) {
	err = t.pool.QueryRow(ctx, "select coalesce((select token from inner_step where reader_id = $1 and container = $2), '')",
		readerOf(container), container.Name).Scan(&checkpoint.Token)
	return checkpoint, fault.Wrap(err, "read the token")
}

func swapToken(ctx context.Context, q database.Querier, container connector.Container, fence connector.Fence) error {
	sql := "update inner_step set token = $4 where reader_id = $1 and container = $2 and token = $3"
	if fence.From == "" {
		sql = "insert into inner_step select $1, $2, $4 where $3 = '' on conflict do nothing"
	}
	swapped, err := q.Exec(ctx, sql, readerOf(container), container.Name, fence.From, fence.To)
	if err == nil && swapped.RowsAffected() == 0 {
		return connector.ErrFenced
	}
	return fault.Wrap(err, "set the token")
}

func (t target) Begin(ctx context.Context, container connector.Container, _ connector.Load, fence connector.Fence) error {
	return swapToken(ctx, t.pool, container, fence)
}

func (t target) Stage(ctx context.Context, container connector.Container, _ connector.Load, batch connector.Batch) error {
	return t.Write(ctx, container, batch)
}

func (t target) Publish(ctx context.Context, container connector.Container, _ connector.Load, fence connector.Fence) error {
	return swapToken(ctx, t.pool, container, fence)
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
		converted[i], err = convert(&rows[i])
		if err != nil {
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
