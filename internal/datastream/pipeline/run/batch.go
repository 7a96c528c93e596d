package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
)

// failure is an item that could not be applied even by a careful statement: it takes too long, or its event time is unusable.
type failure struct {
	feed *plan.Feed
	// item is what the feed's Park gave, and order is the item's number among all that the pipeline has read.
	item   string
	order  int64
	reason string
}

// reasonOf returns the reason to show for a failure, or "" for none.
func reasonOf(cause *pgconn.PgError) string {
	switch {
	case cause == nil:
		return ""
	case cause.Code == queryCanceled:
		return "it takes longer than the time limit of a statement"
	}
	return cause.Message
}

// take applies up to total items of a feed, and returns how many it has dealt with. A batch that fails as a whole is halved until
// one item is left, and after that item batches double again. So each bad item costs the logarithm of its distance from the last.
func (p *pass) take(ctx context.Context, f *plan.Feed, after, total int64) (done int64, err error) {
	// suspects is how many of the next items are known to have a bad one among them.
	size, suspects := total, int64(0)
	for done < total && (done == 0 || p.hasTime()) {
		size = min(size, total-done)
		b := p.batch(f, after+done, size)
		if f.Due != "" {
			b = p.batch(f, 0, size) // Groups leave the state as they are taken.
		}
		cause, err := p.attemptBatch(ctx, f, b)
		switch {
		case err != nil:
			return 0, err
		case cause != nil && size > 1 && cause.Code == queryCanceled:
			p.state.BatchRows = max(1, min(p.state.BatchRows, size)/8)
			return done, nil
		case cause != nil && size > 1:
			size, suspects = size/2, size
			continue
		case cause != nil:
			if err := p.rejectFirst(ctx, f, b, cause); err != nil {
				return 0, err
			}
		}
		done, p.state.Order, suspects = done+size, p.state.Order+size, suspects-size
		if cause != nil {
			suspects = 0
		} else if suspects > 0 {
			size = (suspects + 1) / 2
		} else {
			size *= 2
		}
	}
	return done, nil
}

func (p *pass) rejectFirst(ctx context.Context, f *plan.Feed, b plan.Batch, cause *pgconn.PgError) error {
	failed := failure{feed: f, order: b.Until + b.Shift, reason: reasonOf(cause)}
	err := p.scan(ctx, f.Park, b.Args(), &failed.item)
	if errors.Is(err, pgx.ErrNoRows) {
		return cause // With no item to blame, the statement itself fails.
	}
	if err != nil {
		return err
	}
	if err := p.reject(failed); err != nil {
		return err
	}
	// Take back the row that the parked record was to replace, as it is stale now.
	if withdraw, isKeyed := f.Withdraw(); isKeyed {
		b.Parked = &failed.item
		_, err = p.attempt(ctx, f, withdraw, b)
	}
	return err
}

// read applies a batch of the records in (after, head]. It returns the position that it has come to, and how many records that took.
func (p *pass) read(ctx context.Context, f *plan.Feed, after, head int64) (reached, records int64, err error) {
	began, limit := time.Now(), p.state.BatchRows
	until, records, err := p.extent(ctx, f, after, head, limit)
	if err != nil || records == 0 {
		return until, 0, err
	}
	done, err := p.take(ctx, f, after, until-after)
	if err != nil {
		return 0, 0, err
	}
	if after+done < until {
		err := p.tx.QueryRow(ctx, "select count(*) from "+f.Input.Log.Entries("$1", "$2::bigint")+" e", after, after+done).Scan(&records)
		return after + done, records, err
	}
	p.pace(records, time.Since(began))
	return until, records, nil
}

// extent returns where a batch of up to limit records ends, and how many it has. It ends at head if there are no more, as pruning leaves gaps.
func (p *pass) extent(ctx context.Context, f *plan.Feed, after, head, limit int64) (until, records int64, err error) {
	for {
		// An append stream has no gaps after its first record, so a few stand for the rest.
		measured := limit
		if !f.Input.Log.Schema.IsChange() {
			measured = min(limit, measuredRows)
		}
		var bytes int64
		err := p.tx.QueryRow(ctx, `select count(*), case when count(*) = $3 then max(position) else $2 end, coalesce(sum(size), 0) from (
			select position, coalesce(pg_column_size(after), 0) + coalesce(pg_column_size(before), 0) as size
			from `+f.Input.Log.Entries("$1", "$2::bigint")+` e order by position limit $3) batch`, after, head, measured).Scan(&records, &until, &bytes)
		if err != nil || records == 0 {
			return until, 0, err
		}
		fitting := max(1, records*maxBatchBytes/bytes)
		if records <= fitting {
			more := min(min(limit, fitting)-records, head-until)
			return until + more, records + more, nil
		}
		limit = max(1, fitting*9/10)
	}
}

// seed writes the rows that the result has before any input, such as a COUNT(*) of 0.
func (p *pass) seed(ctx context.Context) error {
	if !p.plan.Seeds || p.state.Seeded {
		return nil
	}
	p.state.Seeded = true
	for _, f := range slices.Concat(p.plan.Records, p.plan.Windows) {
		p.state.Order++
		if _, err := p.attemptBatch(ctx, f, p.batch(f, 0, 0)); err != nil {
			return err
		}
	}
	return nil
}

// closeWindows applies a batch of the groups whose windows have closed.
func (p *pass) closeWindows(ctx context.Context) error {
	for _, f := range p.plan.Windows {
		began, limit := time.Now(), p.state.BatchRows
		var due int64
		if err := p.scan(ctx, f.Due, p.batch(f, 0, limit+1).Args(), &due); err != nil {
			return err
		}
		done, err := p.take(ctx, f, 0, min(due, limit))
		if done == limit {
			p.pace(done, time.Since(began))
		}
		// A later feed may group these, and must not close its windows before it has them all.
		p.state.Closing = done < due
		if err != nil || p.state.Closing {
			return err
		}
	}
	return nil
}

// pace sizes the next batch from how long the last one took.
func (p *pass) pace(items int64, took time.Duration) {
	if took > passTime {
		p.state.BatchRows = max(1, items/2)
	} else if took < passTime/4 && items == p.state.BatchRows {
		p.state.BatchRows = min(4*items, maxBatchRows)
	}
}
