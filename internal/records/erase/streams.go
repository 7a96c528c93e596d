package erase

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/records/field"
)

// streamPurge takes one record out of the data streams, and out of all that reads them. It first marks the rows that are
// the record itself: those that an export stream has written, and those that a records sink has made it from. Then it goes
// downstream. Each pipeline takes back what its inputs have lost, which tells what must go from its output.
type streamPurge struct {
	*Service
	tx pgx.Tx
	id uuid.UUID
	// keys are the Ids under which the record is exported.
	keys []string
	// exports are the containers of stream targets that may have it. code is its origin code, if that is known.
	exports containers
	code    field.Code
	// refused are rows that have come for it since it was erased.
	refused []refusedRow
	// values is nil once its values are no longer known.
	values *values
	// searched has the position up to which each log needs no search, and is brought up to date.
	searched map[string]int64

	pipelines []*pipeline.Started
	// inputs has the streams that pipelines have ever written each stream from.
	inputs  map[string][]string
	streams map[string]*dataStream

	copies []storedCopy
	owed   []owedEntries
}

// dataStream is an append or change stream during a streamPurge.
type dataStream struct {
	*streamlog.Purge
	name string
	// exports have written the record to it, and makers are the records sinks that it leads to.
	exports containers
	makers  []string
	// clues identify the record's rows, if it leads to a records sink.
	clues []streamlog.Clue
	// held says that something has been removed, and mayHaveHeld that retention may have done so first.
	visited, held, mayHaveHeld bool
	// remaining has the record's values that are still in its rows, once hasRemaining is set.
	remaining    []string
	hasRemaining bool
}

func (d *dataStream) isRoot() bool { return len(d.exports)+len(d.makers) > 0 }

func (p *streamPurge) run(ctx context.Context) error {
	var exist bool
	if err := p.tx.QueryRow(ctx, "select exists (select from data_log)").Scan(&exist); err != nil || !exist {
		return fault.Wrap(err, "look for data streams")
	}
	return run.WithSettings(ctx, p.tx, func() error {
		for _, step := range []func(context.Context) error{p.load, p.markExported, p.markSources, p.markRefused, p.goDownstream, p.listRemaining} {
			if err := step(ctx); err != nil {
				return fmt.Errorf("erase from data streams: %w", err)
			}
		}
		return nil
	})
}

func (p *streamPurge) load(ctx context.Context) (err error) {
	p.streams = map[string]*dataStream{}
	p.pipelines, err = pipeline.AllStarted(ctx, p.tx)
	if err != nil {
		return err
	}
	err = p.tx.QueryRow(ctx, `select json_object_agg(output_id, inputs) from (
		select output_id, array_agg(input_id order by input_id) as inputs from pipeline_route group by output_id) routes`).Scan(&p.inputs)
	if err != nil {
		return fault.Wrap(err, "read the pipelines' routes")
	}
	return streamlog.PreparePurges(ctx, p.tx)
}

// stream returns the one dataStream with an id.
func (p *streamPurge) stream(ctx context.Context, id string) (*dataStream, error) {
	if d := p.streams[id]; d != nil {
		return d, nil
	}
	d := &dataStream{}
	var log *streamlog.Log
	err := p.tx.QueryRow(ctx, "select name, "+streamlog.JSON("$1")+" from stream where id = $1", id).Scan(&d.name, &log)
	if err != nil {
		return nil, fault.Wrap(err, "read a data stream")
	}
	d.Purge, err = log.Purge(ctx, p.tx)
	if err != nil {
		return nil, err
	}
	d.Since = p.searched[id]
	for _, reader := range p.pipelines {
		d.Copies = append(d.Copies, reader.CopiesOf(id)...)
	}
	d.StopWriters = func(ctx context.Context) error {
		_, err := p.tx.Exec(ctx, `select from reader where id = any(array(select id from pipeline where output_id = $1
			union all select id from connection join connection_stream on connection_id = id where stream_id = $1 and type = 'SOURCE'))
			order by id for no key update`, id)
		return fault.Wrap(err, "stop a data stream's writers")
	}
	p.streams[id] = d
	return d, nil
}

// writersOf returns the pipelines that write a stream.
func (p *streamPurge) writersOf(d *dataStream) []*pipeline.Started {
	return slices.DeleteFunc(slices.Clone(p.pipelines), func(writer *pipeline.Started) bool { return writer.Plan.Output.ID != d.ID })
}

func (p *streamPurge) goDownstream(ctx context.Context) error {
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(p.streams)), slices.Sorted(maps.Keys(p.inputs))) {
		if _, err := p.visit(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// visit purges a stream, after those that it is made from.
func (p *streamPurge) visit(ctx context.Context, id string) (*dataStream, error) {
	d, err := p.stream(ctx, id)
	if err != nil || d.visited {
		return d, err
	}
	d.visited = true
	isReached := d.isRoot()
	for _, inputID := range p.inputs[id] {
		input, err := p.visit(ctx, inputID)
		if err != nil {
			return nil, err
		}
		isReached = isReached || input.mayHaveHeld
	}
	if !isReached {
		return d, nil
	}
	for _, step := range []func(context.Context, *dataStream) error{p.takeBack, p.sweep, p.finish, p.tellSinks, p.tellSources} {
		if err := step(ctx, d); err != nil {
			return nil, fmt.Errorf("stream %q: %w", d.name, err)
		}
	}
	return d, nil
}

// takeBack has the stream's pipelines mark what their inputs' removed entries gave, and removes all that is marked.
func (p *streamPurge) takeBack(ctx context.Context, d *dataStream) error {
	for _, writer := range p.writersOf(d) {
		inputs := map[string]*streamlog.Purge{}
		for id, input := range p.streams {
			if input.held && writer.Reads(id) {
				inputs[id] = input.Purge
			}
		}
		if len(inputs) == 0 {
			continue
		}
		if err := writer.Erase(ctx, p.tx, inputs, d.Purge); err != nil {
			return err
		}
	}
	return d.Remove(ctx)
}

// finish notes what the stream has lost.
func (p *streamPurge) finish(ctx context.Context, d *dataStream) (err error) {
	d.held, err = d.HasMarks(ctx)
	if err != nil {
		return err
	}
	d.mayHaveHeld = d.held || d.Pruned
	if d.isRoot() {
		p.searched[d.ID] = d.Searched
	}
	p.listStream(d)
	if !d.held {
		return nil
	}
	for _, writer := range p.writersOf(d) {
		if err := writer.ForgetKeys(ctx, p.tx, d.Purge); err != nil {
			return err
		}
	}
	return d.NoteTombstones(ctx, p.keys)
}

func (p *streamPurge) listStream(d *dataStream) {
	place := "stream " + d.name
	for _, c := range d.exports {
		listed := storedCopy{Through: c.streamName, Place: place + " in " + c.targetName, Absent: !d.held}
		if c.written {
			listed.Container = c.id
		}
		p.copies = append(p.copies, listed)
	}
	if len(d.exports) > 0 || !d.held {
		return
	}
	through := "a pipeline that no longer writes it"
	if writers := p.writersOf(d); len(d.makers) > 0 {
		through = d.makers[0]
	} else if len(writers) > 0 {
		through = writers[0].Name
	}
	p.copies = append(p.copies, storedCopy{Through: through, Place: place})
}
