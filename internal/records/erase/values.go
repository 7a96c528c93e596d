package erase

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/record"
)

// Retracting a record's rows misses what a pipeline made of entries that have expired, or under an earlier statement. So the record's
// values are searched for as well. One is removed only if it cannot be anyone else's: no other golden record has it, and
// no input has it any more. Where it stays, the report says so.

// searchLength is the length from which a value is looked for inside other texts.
const searchLength = 6

// values are the record's values that are worth searching for.
type values struct {
	traces *record.Traces
	texts  []string
	// shared remembers whether other records have a text, as finding out reads the whole record log.
	shared map[string]bool
}

func newValues(traces *record.Traces, keys []string) *values {
	v := &values{traces: traces, texts: slices.Clone(keys), shared: map[string]bool{}}
	for _, text := range slices.Sorted(maps.Keys(traces.Texts)) {
		_, notNumber := value.Parse(value.Number, text)
		_, notTime := value.Parse(value.DateTime, text)
		if utf8.RuneCountInString(text) >= searchLength && notNumber != nil && notTime != nil {
			v.texts = append(v.texts, text)
		}
	}
	return v
}

// own returns those of the texts that no other record has.
func (v *values) own(ctx context.Context, tx pgx.Tx, texts []string) ([]string, error) {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	unknown := slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		_, known := v.shared[text]
		return known
	})
	shared, err := v.traces.Shared(ctx, tx, unknown)
	for _, text := range unknown {
		v.shared[text] = slices.Contains(shared, text)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return v.shared[text] }), err
}

// removable returns the texts that are more than one word. A single word, such as a city, could easily be someone else's.
func removable(texts []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	})
}

func without(texts, others []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return slices.Contains(others, text) })
}

// remainingIn returns the record's values that a stream's rows still have.
func (p *streamPurge) remainingIn(ctx context.Context, d *dataStream) (_ []string, err error) {
	if !d.hasRemaining {
		d.remaining, err = d.Occurring(ctx, p.values.texts)
		d.hasRemaining = true
	}
	return d.remaining, err
}

const parkedText = "concat(key, ' ', payload)"

func (p *streamPurge) parkedValues(ctx context.Context, readerID string) ([]string, error) {
	return streamlog.Occurring(ctx, p.tx, fmt.Sprintf("select %s from parked where reader_id = %s", parkedText, flinksql.Quote(readerID)), removable(p.values.texts))
}

func (p *streamPurge) unparkValues(ctx context.Context, readerID string, texts []string) error {
	return delivery.ForgetParked(ctx, p.tx, readerID, delivery.ParkedChoice{Condition: streamlog.Holds(parkedText, "$2"), Args: []any{texts}})
}

// sweep removes the values that are left in a stream and in its pipelines, though their inputs no longer have them.
func (p *streamPurge) sweep(ctx context.Context, d *dataStream) error {
	if p.values == nil || len(p.inputs[d.ID]) == 0 {
		return nil
	}
	writers := p.writersOf(d)
	orphans, err := p.orphans(ctx, d, writers)
	if err != nil || len(orphans) == 0 {
		return err
	}
	certain, err := p.values.own(ctx, p.tx, removable(orphans))
	if err != nil {
		return err
	}
	if err := d.StopWriters(ctx); err != nil {
		return err
	}
	for _, writer := range writers {
		if err := p.sweepPipeline(ctx, writer, orphans, certain); err != nil {
			return err
		}
	}
	var hasSource bool // A source's rows do not come from the pipelines' inputs.
	err = p.tx.QueryRow(ctx, `select exists (select from stream where feeds_id = $1)
		or exists (select from connection join connection_stream on connection_id = id where stream_id = $1 and type = 'SOURCE')`, d.ID).Scan(&hasSource)
	if err != nil || hasSource {
		return fault.Wrap(err, "look for a stream's sources")
	}
	d.hasRemaining = false
	if err := d.MarkValues(ctx, certain, slices.ContainsFunc(writers, (*pipeline.Started).HasExtremes)); err != nil {
		return err
	}
	// Dropping a key's earlier rows changes no present row, so values that may be someone else's count here too.
	if d.Schema.IsChange() {
		if err := d.MarkHistory(ctx, orphans); err != nil {
			return err
		}
	}
	return d.Remove(ctx)
}

// sweepPipeline drops the values that are certainly the record's from what a pipeline keeps, and lists it if others remain.
func (p *streamPurge) sweepPipeline(ctx context.Context, writer *pipeline.Started, orphans, certain []string) error {
	if err := writer.DropValues(ctx, p.tx, certain); err != nil {
		return err
	}
	if err := p.unparkValues(ctx, writer.ID, certain); err != nil {
		return err
	}
	left, err := run.Occurring(ctx, p.tx, writer.ID, without(orphans, certain))
	if err != nil {
		return err
	}
	left, err = p.values.own(ctx, p.tx, left)
	if len(left) > 0 {
		p.copies = append(p.copies, storedCopy{Through: writer.Name, Place: "the pipeline's state", Unreachable: inState})
	}
	return err
}

// orphans returns the record's values that a stream or its pipelines have, and that nothing upstream accounts for.
func (p *streamPurge) orphans(ctx context.Context, d *dataStream, writers []*pipeline.Started) ([]string, error) {
	found, err := p.remainingIn(ctx, d)
	if err != nil {
		return nil, err
	}
	for _, writer := range writers {
		kept, err := run.Occurring(ctx, p.tx, writer.ID, p.values.texts)
		if err != nil {
			return nil, err
		}
		parked, err := p.parkedValues(ctx, writer.ID)
		if err != nil {
			return nil, err
		}
		found = slices.Concat(found, kept, parked)
	}
	if len(found) == 0 {
		return nil, nil
	}
	for _, id := range p.inputs[d.ID] {
		remaining, err := p.remainingIn(ctx, p.streams[id])
		if err != nil {
			return nil, err
		}
		found = without(found, remaining)
	}
	// A value may be a literal in a pipeline's statement.
	typed, err := streamlog.Occurring(ctx, p.tx, "select after ->> 'sql' from audit where kind = 'pipeline'", found)
	return without(found, typed), err
}

// unparkOrphans drops a sink's parked rows that have one of the record's values, which its stream no longer has.
func (p *streamPurge) unparkOrphans(ctx context.Context, d *dataStream, sinkID string) error {
	if p.values == nil {
		return nil
	}
	found, err := p.parkedValues(ctx, sinkID)
	if err != nil || len(found) == 0 {
		return err
	}
	remaining, err := p.remainingIn(ctx, d)
	if err != nil {
		return err
	}
	found, err = p.values.own(ctx, p.tx, without(found, remaining))
	if err != nil {
		return err
	}
	return p.unparkValues(ctx, sinkID, found)
}

// listRemaining lists the streams in which other rows have one of the record's own values.
func (p *streamPurge) listRemaining(ctx context.Context) error {
	if p.values == nil {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(p.streams)) {
		d := p.streams[id]
		if !d.hasRemaining && !d.mayHaveHeld && !p.leadsToMaker(d, map[string]bool{}) {
			continue
		}
		remaining, err := p.remainingIn(ctx, d)
		if err != nil {
			return err
		}
		own, err := p.values.own(ctx, p.tx, without(remaining, p.keys))
		if err != nil {
			return err
		}
		if len(own) > 0 {
			p.copies = append(p.copies, storedCopy{Through: d.name, Place: "other rows in stream " + d.name, Unreachable: inOtherRows})
		}
	}
	return run.DropSamplesWith(ctx, p.tx, p.values.texts)
}

// leadsToMaker reports whether the record has been made from a stream's rows, in whatever way.
func (p *streamPurge) leadsToMaker(d *dataStream, seen map[string]bool) bool {
	if len(d.makers) > 0 && d.mayHaveHeld {
		return true
	}
	seen[d.ID] = true
	for id, inputs := range p.inputs {
		if !seen[id] && slices.Contains(inputs, d.ID) && p.leadsToMaker(p.streams[id], seen) {
			return true
		}
	}
	return false
}
