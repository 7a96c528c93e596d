package streamlog

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// InBatches calls work for each batch of the numbers in (after, until]. A batch that fails on some row's values is undone and
// halved. A single number that fails is passed over, and given to failed unless that is nil.
func InBatches(ctx context.Context, tx pgx.Tx, after, until, size int64, work func(tx pgx.Tx, after, until int64) error, failed func(int64)) error {
	for ; after < until; after += size {
		end := min(after+size, until)
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return work(tx, after, end) })
		cause, isDatabases := errors.AsType[*pgconn.PgError](err)
		switch {
		case !isDatabases || !IsAboutValues(cause):
		case end-after > 1:
			err = InBatches(ctx, tx, after, end, (end-after+1)/2, work, failed)
		case failed != nil:
			failed(end)
			fallthrough
		default:
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// IsAboutValues reports whether an error is one of bad data, or of a value past PostgreSQL's limits.
func IsAboutValues(err *pgconn.PgError) bool {
	// Converting an infinite number to an integer, as YEAR of an infinite date does, has the code of an unsupported feature.
	isInfinite := err.Code == "0A000" && strings.HasPrefix(err.Routine, "numeric_")
	return strings.HasPrefix(err.Code, "22") || err.Code == "54000" || isInfinite
}
