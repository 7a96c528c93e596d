package run

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

const (
	// The name of a sample's table has the second at which it was made, so that PruneSamples needs no record of it.
	samplePrefix = "preview_"
	// sampleLife is well above the longest preview.
	sampleLife  = 5 * time.Minute
	dropTimeout = 10 * time.Second
)

// Sample runs a query for a preview. It does not hold back retention, and keeps no connection between calls.
type Sample struct {
	pool      *pgxpool.Pool
	plan      *plan.Plan
	schema    schema.Schema
	prefix    string
	state     State
	positions map[string]int64
	// key has the columns under which a row is replaced. It is nil if there are none.
	key []int
	// failure ends the sample once the records before it are out.
	failure error
}

// NewSample begins a sample, which must be closed.
func NewSample(ctx context.Context, pool *pgxpool.Pool, q *plan.Query, start streamlog.Start) (_ *Sample, err error) {
	s := &Sample{pool: pool, positions: map[string]int64{}}
	s.prefix = fmt.Sprintf("%s%d_%s_", samplePrefix, time.Now().Unix(), strings.ToLower(rand.Text()))
	s.plan, s.key, err = q.Sample(s.prefix)
	if err != nil {
		return nil, err
	}
	s.schema = q.Fields()
	for _, in := range s.plan.Inputs {
		if start == streamlog.Latest {
			s.positions[in.Log.ID], err = in.Log.Head(ctx, pool)
			if err != nil {
				return nil, err
			}
		}
	}
	if s.plan.Retracts {
		s.schema.PrimaryKey = []string{s.schema.Fields[0].Name} // Any key has records shown as envelopes.
	}
	if err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return Rehearse(ctx, tx, s.plan) }); err != nil {
		return nil, err
	}
	return s, create(ctx, pool, "unlogged table", s.plan.Tables)
}

// Close drops the sample's state. Should that fail, PruneSamples does it.
func (s *Sample) Close() {
	if s.plan.Tables != nil {
		ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
		defer cancel()
		_ = drop(ctx, s.pool, s.prefix)
	}
}

// PruneSamples drops the state that samples have left behind, as when a server was killed.
func PruneSamples(ctx context.Context, pool *pgxpool.Pool) error {
	return dropWhere(ctx, pool, "substring(relname from $1)::bigint < $2", "^"+samplePrefix+`(\d+)_`, time.Now().Add(-sampleLife).Unix())
}

// Next returns, as JSON, up to limit records that follow from what the inputs have gained. Any further ones are lost.
// A record that a pipeline would park ends the sample with a fault.
func (s *Sample) Next(ctx context.Context, limit int) (records []string, err error) {
	for began, more := time.Now(), true; more && records == nil && s.failure == nil && time.Since(began) < passTime; {
		heads := map[string]int64{}
		more = s.state.Closing || s.plan.Seeds && !s.state.Seeded
		for _, in := range s.plan.Inputs {
			heads[in.Log.ID], err = in.Log.Head(ctx, s.pool)
			if errors.Is(err, streamlog.ErrRedefined) {
				return nil, fault.NotFound("stream %q has been deleted", in.Name)
			} else if err != nil {
				return nil, err
			}
			more = more || s.positions[in.Log.ID] < heads[in.Log.ID]
		}
		if more {
			err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
				records, err = s.read(ctx, tx, heads, limit)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	if records == nil {
		return nil, s.failure
	}
	return records, nil
}

func (s *Sample) read(ctx context.Context, tx pgx.Tx, heads map[string]int64, limit int) ([]string, error) {
	p := &pass{plan: s.plan, tx: tx, state: &s.state, isSample: true, reject: func(f failure) error {
		parking, err := parkingOf(f)
		if err != nil {
			return err
		}
		s.failure = fault.Invalid("a pipeline would park the record %s: %s", parking.Key, f.reason)
		return s.failure
	}}
	if err := s.advance(ctx, p, heads); err != nil && s.failure == nil {
		return nil, err
	}
	return s.records(ctx, tx, limit)
}

func (s *Sample) advance(ctx context.Context, p *pass, heads map[string]int64) error {
	err := p.begin(ctx)
	for _, f := range s.plan.Records {
		if id := f.Input.Log.ID; err == nil && !s.state.Closing && s.positions[id] < heads[id] {
			s.positions[id], _, err = p.read(ctx, f, s.positions[id], heads[id])
		}
	}
	if err == nil {
		err = p.seed(ctx)
	}
	if err != nil {
		return err
	}
	return p.closeWindows(ctx)
}

// records reads the result. A delete and the row that replaces it make an update.
func (s *Sample) records(ctx context.Context, tx pgx.Tx, limit int) (records []string, err error) {
	rows, _ := tx.Query(ctx, "select o, op, fields from "+plan.ResultTable+" order by ordinal limit $1", pgx.QueryExecModeDescribeExec, 2*limit)
	defer rows.Close()
	var entries []streamlog.Entry
	for size, isFull := 0, false; !isFull && rows.Next(); size += streamlog.RawSize(rows) {
		var order int64
		var op schema.Op
		var fields []pgtype.Text
		if err := rows.Scan(&order, &op, &fields); err != nil {
			return nil, fmt.Errorf("read the preview's result: %w", err)
		}
		row, last := streamlog.RowOf(fields), len(entries)-1
		switch {
		case op != schema.Delete && last >= 0 && entries[last].Position == order && s.replaces(row, entries[last]):
			entries[last].Op, entries[last].After = schema.Update, row
		case size > 4*streamlog.MaxPageBytes:
			s.failure, isFull = fault.Limit("the preview's records are too large; select fewer columns"), true
		case op == schema.Delete:
			entries = append(entries, streamlog.Entry{Position: order, WrittenAt: time.Now(), Op: op, Before: row})
		default:
			entries = append(entries, streamlog.Entry{Position: order, WrittenAt: time.Now(), Op: op, After: row})
		}
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("read the preview's result: %w", err)
	}
	for _, e := range entries[:min(len(entries), limit)] {
		records = append(records, string(e.AppendJSON(nil, s.schema)))
	}
	return records, nil
}

func (s *Sample) replaces(row schema.Row, e streamlog.Entry) bool {
	return s.key != nil && e.Op == schema.Delete && !slices.ContainsFunc(s.key, func(i int) bool { return row[i] != e.Before[i] })
}
