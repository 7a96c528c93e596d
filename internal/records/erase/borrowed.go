package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/record"
)

// Other records' rows may have an erased record's values as related fields. Each stream sends those rows again when it gets to the erasure.

// seeLent notes the values that a version may have lent to the container's rows.
func (c *container) seeLent(version *record.Record) {
	for _, related := range c.borrowed {
		v := version.Value(related.Far())
		texts := []string{v.Text}
		if related.Via.FarType == value.List {
			texts = v.Items()
		}
		for _, text := range texts {
			if text != "" && !slices.Contains(c.lent[related], text) {
				c.lent[related] = append(c.lent[related], text)
			}
		}
	}
}

// lentTexts returns the record's values that the container's rows may have borrowed. A key counts even
// if no edge leads to the record any more, since the versions that had one may have been pruned.
func (c *container) lentTexts(traces *record.Traces) (texts []string) {
	for related, lent := range c.lent {
		if traces.Hops[related.Via.Hop] || related.Far().IsKey() && c.keepsHistory() {
			texts = append(texts, lent...)
		}
	}
	return texts
}

func (c *container) keepsHistory() bool {
	return c.outOfReach() != "" || !c.written || c.spec.NeedsDeletes
}

// borrowedCopies says what becomes of the values that rows have borrowed from the record.
func (all containers) borrowedCopies(traces *record.Traces) (copies []storedCopy) {
	for _, c := range all {
		if len(c.lentTexts(traces)) == 0 || c.isDataStream() {
			continue
		}
		place := fmt.Sprintf("other records' related fields in %s %s in %s", c.spec.ContainerKind, c.Name, c.targetName)
		listed := storedCopy{Through: c.streamName, Place: place, Awaits: c.streamID, Unreachable: c.outOfReach()}
		if listed.Unreachable == "" && !c.written {
			listed.Unreachable = leftBehind
		}
		copies = append(copies, listed)
		if listed.Unreachable == "" && c.spec.NeedsDeletes {
			copies = append(copies, storedCopy{Through: c.streamName, Place: "earlier versions of " + place, Unreachable: inTopic})
		}
	}
	return copies
}

// borrowerKeys returns the keys of the container's rows that an edge may have led from to the record.
func (s *Service) borrowerKeys(ctx context.Context, tx pgx.Tx, c *container, traces *record.Traces) ([]string, error) {
	ids, err := traces.Borrowers(ctx, tx, c.borrowed)
	return s.keysOf(ids...), err
}

// borrowers returns borrowerKeys for each container that the record has lent values to. It needs the record's edges, which the erasure removes.
func (s *Service) borrowers(ctx context.Context, tx pgx.Tx, all containers, traces *record.Traces) (map[*container][]string, error) {
	byContainer := map[*container][]string{}
	for _, c := range all {
		if len(c.lentTexts(traces)) == 0 {
			continue
		}
		keys, err := s.borrowerKeys(ctx, tx, c, traces)
		if err != nil {
			return nil, err
		}
		byContainer[c] = keys
	}
	return byContainer, nil
}

// forgetBorrowed takes the record's values out of other records' parked events.
func forgetBorrowed(ctx context.Context, tx pgx.Tx, borrowers map[*container][]string, traces *record.Traces) error {
	for c, keys := range borrowers {
		telling := slices.DeleteFunc(c.lentTexts(traces), func(text string) bool { return len(text) < searchLength })
		if err := delivery.ForgetPayloads(ctx, tx, c.streamID, keys, telling); err != nil {
			return err
		}
	}
	return nil
}

// markBorrowed marks the rows in a data stream that have borrowed one of the record's values.
func (p *streamPurge) markBorrowed(ctx context.Context, c *container, d *dataStream) error {
	if p.values == nil || len(c.lentTexts(p.values.traces)) == 0 {
		return nil
	}
	keys, err := p.borrowerKeys(ctx, p.tx, c, p.values.traces)
	if err != nil {
		return err
	}
	id, err := d.Texts("after", []string{connector.ColumnID})
	if err != nil {
		return err
	}
	_, err = d.Mark(ctx, streamlog.Search{Args: []any{keys, c.lentTexts(p.values.traces)}, Query: func(entries string) string {
		return fmt.Sprintf("select position from %s e where (%s)[1] = any($1::text[]) and %s", entries, id, streamlog.Holds("array_to_string(after, chr(31))", "$2"))
	}})
	return err
}
