package delivery

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// countArgs is the number of parameters at which Backlogs begins another statement. PostgreSQL allows 65,535.
const countArgs = 30_000

// Backlog is what a reader has yet to deliver.
type Backlog struct {
	// Items counts what is left of the load and the changes after it.
	Items int64
	// Lag is the age of the oldest log entry that the reader has yet to look at, if any change waits.
	Lag time.Duration
	// While the reader is Loading, Loaded of LoadSize items are done.
	Loading          bool
	Loaded, LoadSize int64
}

// tally is a reader's count of items up to a position. Its fields are columns of reader.
type tally struct {
	ID         string    `json:"id"`
	Generation uuid.UUID `json:"generation"`
	Position   int64     `json:"position"`
	Items      int64     `json:"items"`
	LoadSize   int64     `json:"load_size"`
	counted    bool
}

// Backlogs counts exactly, in one statement for all readers. It stores how far
// it has counted, so asking again costs only what was written since.
func (r *Reports) Backlogs(ctx context.Context, readers []*Progress) (map[string]Backlog, error) {
	tallies := make([]tally, len(readers))
	var counts counts
	for i, p := range readers {
		if err := r.tally(p, &tallies[i], &counts); err != nil {
			return nil, err
		}
		if len(counts.args) > countArgs || i == len(readers)-1 {
			if err := counts.run(ctx, r.pool); err != nil {
				return nil, err
			}
		}
	}
	backlogs := make(map[string]Backlog, len(readers))
	var counted []tally
	for i, p := range readers {
		t := tallies[i]
		// A load may have seen a record that has been erased since.
		backlog := Backlog{Items: max(t.Items-p.Seen, 0) + p.Behind, Loading: p.Loading(), LoadSize: t.LoadSize}
		if backlog.Loading {
			backlog.Loaded = p.Seen
		}
		if backlog.Items > backlog.LoadSize-backlog.Loaded {
			backlog.Lag = p.Lag
		}
		backlogs[p.ID] = backlog
		if t.counted {
			counted = append(counted, t)
		}
	}
	if counted == nil {
		return backlogs, nil
	}
	return backlogs, execWithoutFlush(ctx, r.pool, nil, `update reader r set tally_position = t.position, tally = t.items, load_total = t.load_size
		from jsonb_to_recordset($1) as t (id text, generation uuid, position bigint, items bigint, load_size bigint)
		where r.id = t.id and r.generation = t.generation and coalesce(r.tally_position <= t.position, true)
			and r.id in (select id from reader where id in (select jsonb_array_elements($1) ->> 'id') for no key update skip locked)`, counted)
}

// tally fills t in from what is stored, and adds to counts what remains to be counted into it.
func (r *Reports) tally(p *Progress, t *tally, counts *counts) error {
	*t = tally{ID: p.ID, Generation: p.Generation, Items: p.Seen}
	if !p.HasQueue() {
		return nil
	}
	t.Position = *p.QueuedAfter
	countLoad := p.Loading() && p.LoadSize == nil
	if p.Loading() && !countLoad {
		t.Items, t.LoadSize = *p.LoadSize, *p.LoadSize
	}
	if p.TallyPosition != nil && *p.TallyPosition > t.Position {
		t.Position, t.Items = *p.TallyPosition, *p.Tally
	}
	t.counted = countLoad || t.Position < p.Head
	if !t.counted {
		return nil
	}
	feed, err := r.of(p.LogID).Feed(p.Definition)
	if err != nil {
		return err
	}
	if countLoad {
		difference, err := differenceOf(r.of(p.LogID), p.Base, p.PartialLoads, feed)
		if err != nil {
			return err
		}
		count := feed.CountSnapshot
		if difference != nil {
			count = difference.CountSnapshot
		}
		counts.add(count(&counts.args, t.Position), func(n int64) { t.Items, t.LoadSize = n, n })
	}
	if t.Position < p.Head {
		counts.add(feed.CountChanges(&counts.args, t.Position, p.Head), func(n int64) { t.Items += n })
		t.Position = p.Head
	}
	return nil
}

// counts collects counting expressions, to run them in one statement.
type counts struct {
	args        database.Args
	expressions []string
	receivers   []func(int64)
}

func (c *counts) add(expression string, receive func(int64)) {
	c.expressions, c.receivers = append(c.expressions, expression), append(c.receivers, receive)
}

// run makes the counts, hands them to their receivers in order, and starts afresh.
func (c *counts) run(ctx context.Context, q database.Querier) error {
	if c.expressions == nil {
		return nil
	}
	var results []int64
	// The statement is seldom the same twice, so it is not worth preparing.
	args := append([]any{pgx.QueryExecModeDescribeExec}, c.args...)
	if err := q.QueryRow(ctx, "select array["+strings.Join(c.expressions, ", ")+"]", args...).Scan(&results); err != nil {
		return fault.Wrap(err, "count backlogs")
	}
	for i, receive := range c.receivers {
		receive(results[i])
	}
	*c = counts{}
	return nil
}
