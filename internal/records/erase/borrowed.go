package erase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// Other records' rows may have an erased record's values as related fields. Each stream sends those rows again when it gets to the erasure.

// seeLent notes the values that a version may have lent to the container's rows.
func (c *container) seeLent(version *record.Record) {
	if c.lentSince.IsZero() {
		c.lentSince = version.Created
	}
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
func (all containers) borrowedCopies(traces *record.Traces, borrowers map[*container][]string) (copies []storedCopy) {
	for _, c := range all {
		if len(c.lentTexts(traces)) == 0 || c.isDataStream() {
			continue
		}
		place := fmt.Sprintf("other records' related fields in %s %s in %s", c.spec.ContainerKind, c.Name, c.targetName)
		listed := storedCopy{Through: c.streamName, Place: place, Awaits: c.streamID, Unreachable: c.outOfReach()}
		if listed.Unreachable == "" && !c.written {
			listed.Unreachable = leftBehind
		}
		if c.IsExisting() {
			listed.ManyBorrowers = len(borrowers[c]) > maxLinked
			if !listed.ManyBorrowers {
				listed.Borrowers = borrowers[c]
			}
		}
		copies = append(copies, listed)
		if listed.Unreachable == "" && c.spec.NeedsDeletes {
			copies = append(copies, storedCopy{Through: c.streamName, Place: "earlier versions of " + place, Unreachable: inTopic})
		}
	}
	return copies
}

// borrowerKeys returns the keys of the rows that may have borrowed one of the related fields from the record.
func (s *Service) borrowerKeys(ctx context.Context, tx pgx.Tx, related []field.Field, traces *record.Traces) ([]string, error) {
	if len(related) == 0 {
		return nil, nil
	}
	ids, err := traces.Borrowers(ctx, tx, related)
	return s.keysOf(ids...), err
}

// borrowers returns borrowerKeys for each container that the record has lent values to. It needs the record's edges, which the erasure removes.
func (s *Service) borrowers(ctx context.Context, tx pgx.Tx, all containers, traces *record.Traces) (map[*container][]string, error) {
	byContainer := map[*container][]string{}
	for _, c := range all {
		if len(c.lentTexts(traces)) == 0 {
			continue
		}
		keys, err := s.borrowerKeys(ctx, tx, c.borrowed, traces)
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

// borrowingStreams returns the ids, in order, of the export streams that have written related fields to a data stream.
func (s *Service) borrowingStreams(ctx context.Context, q database.Querier) (ids []string, err error) {
	all, err := s.containers(ctx, q)
	for _, c := range all {
		if c.isDataStream() && len(c.borrowed) > 0 {
			ids = append(ids, c.streamID)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), err
}

// whileBorrowersRest makes a change while no export stream is writing related fields to a data stream.
// A row that arrived after the purge could not be found again, as the values are no longer known then.
func (s *Service) whileBorrowersRest(ctx context.Context, change func(*catalog.Tx) error) error {
	held, err := s.borrowingStreams(ctx, s.pool)
	if err != nil {
		return err
	}
	return s.purger.Hold(ctx, held, func() error {
		return s.catalog.Change(ctx, func(tx *catalog.Tx) error {
			needed, err := s.borrowingStreams(ctx, tx)
			if err != nil {
				return err
			}
			if len(without(needed, held)) > 0 {
				return fault.Conflict("a stream with related fields was saved just now, and nothing has been erased; try again")
			}
			return change(tx)
		})
	})
}

// markBorrowed marks the rows in a data stream that have borrowed one of the record's values. What an action has made
// of a value cannot be searched for. Then it marks every row that the borrowers have been given since the record was created.
func (p *streamPurge) markBorrowed(ctx context.Context, c *container, d *dataStream) error {
	if p.values == nil || len(c.lentTexts(p.values.traces)) == 0 {
		return nil
	}
	traces := p.values.traces
	borrowers, err := p.borrowerKeys(ctx, p.tx, c.borrowed, traces)
	if err != nil {
		return err
	}
	reworked := slices.DeleteFunc(slices.Clone(c.reworked), func(f field.Field) bool { return len(c.lent[f]) == 0 })
	reworkers, err := p.borrowerKeys(ctx, p.tx, reworked, traces)
	if err != nil {
		return err
	}
	since := c.lentSince
	if traces.Pruned { // It may have had an earlier life.
		since = time.Time{}
	}
	id, err := d.Texts("after", []string{connector.ColumnID})
	if err != nil {
		return err
	}
	clean, err := p.hasStoppedBorrowing(ctx, c)
	if err != nil {
		return err
	}
	args := []any{borrowers, d.spellings(c.lentTexts(traces)), reworkers, since, clean && d.Schema.IsChange(), d.ID}
	_, err = d.Mark(ctx, streamlog.Search{Args: args, Query: func(entries string) string {
		return fmt.Sprintf(`select position from %[1]s e where (%[2]s)[1] = any($1::text[])
			and (%[3]s or (%[2]s)[1] = any($3::text[]) and written_at >= $4)
			and (not $5 or position < 0 or exists (select from data_entry where log_id = $6 and key = e.key and position > e.position offset 0))`,
			entries, id, streamlog.Holds("array_to_string(after, chr(31))", "$2"))
	}})
	return err
}

// hasStoppedBorrowing reports whether the container has been loaded by a definition that follows no edge to the record.
// Its present rows must then stay, as the erasure does not have them sent again.
func (p *streamPurge) hasStoppedBorrowing(ctx context.Context, c *container) (bool, error) {
	var definition *transform.Definition
	err := p.tx.QueryRow(ctx, "select (select definition from reader where id = $1 and position is not null and phase = 'live')", c.streamID).Scan(&definition)
	if err != nil || definition == nil || !c.written {
		return false, fault.Wrap(err, "read a stream's definition")
	}
	feed, err := p.compiler.Feed(*definition)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(feed.Selection().Related(), func(f field.Field) bool { return p.values.traces.Hops[f.Via.Hop] }), nil
}

// spellings returns the texts as the stream may have them: as they are, in a JSON list, and as a value of each field's type.
func (d *dataStream) spellings(texts []string) (all []string) {
	for _, text := range texts {
		quoted := value.AppendJSONString(nil, text)
		all = append(all, text, string(quoted[1:len(quoted)-1]))
		for _, f := range d.Schema.Physical() {
			if typed, err := f.Type.Parse(text); err == nil {
				all = append(all, typed)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
