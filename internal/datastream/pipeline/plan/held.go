package plan

import (
	"fmt"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

// held is a table whose rows wait for a watermark to reach their column closes. They come out in the order of that and of key.
type held struct {
	table string
	clock *Input
	root  root
	// release is given the rows that leave the table, and returns them as they go on, with closes, key and keys.
	release func(s *statement, due string) string
}

// hold returns a held table, and adds the feed that releases its rows.
func (p *Plan) hold(table string, clock *Input, release func(*statement, string) string) *held {
	h := &held{table: table, clock: clock, root: p.newRoot(table, clock), release: release}
	clock.Timed, clock.delay = true, must(flinksql.WatermarkDelay(clock.Log.Schema))
	p.index(table, "closes, key")
	p.Windows = append(p.Windows, &Feed{Input: clock, Name: fmt.Sprint("window ", len(p.Windows)+1), held: h})
	return h
}

// due is the condition for the rows that the watermark has reached.
func (h *held) due() string { return "closes <= " + h.clock.watermark(argLatest) }

// take removes the oldest rows that are due, and returns them.
func (h *held) take(s *statement) string {
	due := s.with("select ctid as address, * from %s where %s order by closes, key limit %s", h.table, h.due(), argUntil)
	s.remove(h.table, "select address from %s", due)
	return h.release(s, due)
}

// gives reports whether the statement's rows come from the table, or did before they were parked.
func (h *held) gives(s *statement) bool { return s.feed.held == h || h.root.retries(s) }

// rows is the delta of what comes out. parked makes the relation g of a retry's row from its jsonb.
func (h *held) rows(s *statement, parked func(stored string) string, columns ...string) *rows {
	// To a later window of the same clock they are on time, unless they have been parked.
	from, watermark, stored := parked(argParked), h.clock.watermark(argLatest), "null::jsonb"
	if h.root.retries(s) {
		from = parked(parkedRow)
	} else if !s.retry {
		from, watermark = h.take(s)+" g", "null::timestamp"
	}
	if s.careful {
		stored = "to_jsonb(g) - 'address'"
	}
	r := newRows("sequence", "select 1::bigint as w, %[1]s as o, array[%[1]s, row_number() over (order by closes, key)] as sequence, %s from %s",
		orderAtEnd, list(append(columns, watermark+" as watermark", stored+" as held_row")...), from)
	return h.root.describe(s, r, "held_row", jsonObject("'values'", "held_row -> 'keys'"))
}

// eventTime returns the stream whose watermark follows the field that e names, and the field as a column that fails for null.
func (b *binder) eventTime(e syntax.Expr, in *relation, user string) (*Input, *column) {
	at, name := b.value(e, in, nil), "this"
	if named, ok := e.(*syntax.Name); ok {
		name = named.String()
	}
	if at.clock == nil {
		refuse(e, "%s needs the field of a stream's watermark, and %s is not one; give the stream a watermark on it, "+
			"and put no join, UNION ALL or other grouping before the window", user, fault.Quote(name))
	}
	required := at.Type
	required.NotNull = true
	return at.clock, b.derive(e, must(flinksql.Assign(at.Expr, name, required)), []*column{at}, at.origin)
}
