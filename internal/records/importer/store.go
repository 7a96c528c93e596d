package importer

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/importer/table"
	"github.com/sluice/sluice/internal/records/record"
)

// A batch is one transaction, which other writers wait for.
const (
	batchRows  = 2000
	batchBytes = 8 << 20
	// cellOverhead is about what a property takes in memory besides its text.
	cellOverhead = 48
)

type batch struct {
	writes    []record.Write
	locations []location
	size      int
	// prepared is writes, with their records looked up.
	prepared *record.Batch
}

// declareKeys registers the file's new keys, unless somebody has given one another type since the check.
// It also remembers which keys give the code, the name and the edges.
func (j *job) declareKeys(ctx context.Context) error {
	return pgx.BeginFunc(ctx, j.pool, func(tx pgx.Tx) error {
		declared, err := j.store.Declare(ctx, tx, j.newKeys(), record.Conversion{})
		if len(declared.Retyped) > 0 {
			return fault.Conflict("key %s was registered with another type while the file was checked, and nothing was stored; run the import again", declared.Retyped[0].Name)
		}
		if err != nil {
			return err
		}
		return j.store.Remember(ctx, tx, j.recipe())
	})
}

// storeRows reads and prepares the next batch while the last one is written.
func (j *job) storeRows(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan batch)
	group.Go(func() error {
		defer close(batches)
		return j.readBatches(ctx, batches)
	})
	group.Go(func() error {
		for b := range batches {
			if err := j.storeBatch(ctx, b); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (j *job) readBatches(ctx context.Context, batches chan<- batch) error {
	var next batch
	send := func() (err error) {
		next.prepared, err = j.store.Prepare(ctx, next.writes)
		if err != nil {
			return err
		}
		select {
		case batches <- next:
			next = batch{writes: make([]record.Write, 0, len(next.writes))}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_, err := j.scan(ctx, func(row table.Row, m *mapped) error {
		if m.bad {
			return nil
		}
		next.writes, next.locations = append(next.writes, m.write), append(next.locations, m.location)
		m.write.Properties = nil // They are the batch's now.
		next.size += max(m.size, row.Bytes) + cellOverhead*len(row.Cells)
		if len(next.writes) < batchRows && next.size < batchBytes {
			return nil
		}
		return send()
	})
	if err != nil || len(next.writes) == 0 {
		return err
	}
	return send()
}

// storeBatch copes with what only the store can find, such as a record that
// becomes too large together with the values that it already has.
func (j *job) storeBatch(ctx context.Context, b batch) error {
	for {
		outcomes, err := j.store.Commit(ctx, b.prepared)
		if err == nil {
			j.tally(outcomes)
			return nil
		}
		refused := j.reportRefused(b, err)
		if len(refused) == 0 {
			return err
		}
		if !j.SkipBadRows {
			return fault.Conflict("the store refused a row, and only the rows before %s are stored; correct it or pass --skip-bad-rows, and run the import again", b.locations[0])
		}
		var rest batch
		for i := range b.writes {
			if !refused[i] {
				rest.writes, rest.locations = append(rest.writes, b.writes[i]), append(rest.locations, b.locations[i])
			}
		}
		rest.prepared, err = j.store.Prepare(ctx, rest.writes)
		if err != nil {
			return err
		}
		b = rest
		j.update(func(i *Import) { i.Skipped, i.Done = i.Skipped+int64(len(refused)), i.Done+int64(len(refused)) })
	}
}

// reportRefused makes problems of the faults of a batch's writes, and returns their indexes.
func (j *job) reportRefused(b batch, err error) map[int]bool {
	refused := map[int]bool{}
	for _, f := range fault.List(err) {
		if len(f.Path) == 0 {
			continue
		}
		if i, err := strconv.Atoi(f.Path[0]); err == nil {
			refused[i] = true
			problem := b.locations[i].problem("", f.Message)
			problem.RecordID = b.writes[i].Code.ID().String()
			j.report(problem)
		}
	}
	return refused
}

func (j *job) tally(outcomes []record.Outcome) {
	j.update(func(i *Import) {
		counters := [...]*int64{record.Unchanged: &i.Unchanged, record.Created: &i.Created, record.Updated: &i.Updated, record.Deleted: &i.Deleted}
		for _, outcome := range outcomes {
			*counters[outcome]++
		}
		i.Done += int64(len(outcomes))
	})
}
