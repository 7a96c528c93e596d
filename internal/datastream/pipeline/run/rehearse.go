package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
)

// rehearsalTime is for planning all of a pipeline's statements. Each batch is planned anew, within batchTimeout.
const rehearsalTime = batchTimeout / 2

// Rehearse has PostgreSQL plan the statements, and refuses those that are past its limits. It leaves no trace.
func Rehearse(ctx context.Context, tx pgx.Tx, p *plan.Plan) error {
	trial, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	return pastLimits(errors.Join(explain(ctx, trial, p), trial.Rollback(ctx)))
}

func explain(ctx context.Context, tx pgx.Tx, p *plan.Plan) error {
	tables := p.Tables
	if p.Written != nil {
		tables = append(slices.Clone(tables), *p.Written)
	}
	// These hide the tables that the pipeline may have already.
	if err := create(ctx, tx, "temporary table", tables); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, settings+plan.CreateResultTable+";"+plan.CreateFailureTable); err != nil {
		return err
	}
	deadline := time.Now().Add(rehearsalTime)
	for _, f := range slices.Concat(p.Records, p.Windows) {
		if _, err := tx.Exec(ctx, fmt.Sprint("set local statement_timeout = ", max(1, time.Until(deadline).Milliseconds()))); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "explain (costs off) "+f.Apply.SQL(), append([]any{pgx.QueryExecModeExec}, plan.Batch{Until: 1}.Args()...)...); err != nil {
			return err
		}
	}
	return nil
}

// pastLimits restates an error of a statement that is too large as a fault.
func pastLimits(err error) error {
	const advice = "the statement is too large to run (%s); split it into several pipelines"
	switch cause, ok := errors.AsType[*pgconn.PgError](err); {
	case ok && cause.Code == queryCanceled:
		return fault.Limit(advice, fmt.Sprint("planning it takes more than ", rehearsalTime))
	case ok && strings.HasPrefix(cause.Code, "54"):
		return fault.Limit(advice, cause.Message)
	}
	return err
}
