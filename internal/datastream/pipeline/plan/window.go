package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// window repeats each row for each window that it is in. It keeps nothing: grouping by its bounds does.
type window struct {
	in    *relation
	clock *Input
	// eventTime fails for null.
	eventTime           *column
	size, slide, offset time.Duration
	start, end, time    *column
	name                string
}

func (b *binder) window(call *syntax.Window, in *relation) *relation {
	name := &syntax.Name{Pos: call.Time.Pos, Parts: []syntax.Ident{call.Time}}
	w := &window{in: in, size: length(call.Size), name: b.newName("w")}
	w.clock, w.eventTime = b.eventTime(name, in, string(call.Kind))
	at, _, _ := in.find(name) // It has just been found.
	w.slide = w.size
	if call.Slide != nil {
		w.slide = length(call.Slide)
	}
	if call.Offset != nil {
		w.offset = must(flinksql.Duration(call.Offset)).Truncate(time.Millisecond)
	}
	if w.overlap() > MaxOverlap {
		refuse(call.Slide, "each row would be in %d windows, and the limit is %d; use a longer slide", w.overlap(), MaxOverlap)
	}
	out := in.with(slices.Clone(in.fields))
	bound := func(name string, kind schema.Kind, after time.Duration) *column {
		e := flinksql.Expr{SQL: "(" + w.name + "_start + " + interval(after) + ")", Type: schema.Type{Kind: kind, Precision: 3, NotNull: true}}
		c := b.supply(e, name, at.origin, w.size, w.slide, w.offset)
		c.window = w
		out.fields = append(out.fields, field{Pos: call.Pos, table: at.table, name: name, column: c})
		return c
	}
	w.start, w.end = bound("window_start", schema.Timestamp, 0), bound("window_end", schema.Timestamp, w.size)
	w.time = bound("window_time", at.Type.Kind, w.size-time.Millisecond)
	b.equate(w.start, w.end)
	b.equate(w.start, w.time)
	if w.overlap() == 1 {
		b.determine([]*column{at.column}, w.start)
	}
	out.operator, out.identity = w, append(slices.Clone(in.identity), w.start)
	return out
}

func length(e syntax.Expr) time.Duration {
	d := must(flinksql.Duration(e))
	if d <= 0 || d%time.Millisecond != 0 {
		refuse(e, "a window's size and slide must be positive, in whole milliseconds")
	}
	return d
}

// overlap is the most windows that a row is in.
func (w *window) overlap() int64 { return int64((w.size-1)/w.slide) + 1 }

func (w *window) prepare(p *Plan) string {
	return fingerprint("window", use(w.eventTime), w.size, w.slide, w.offset, w.in.prepare(p))
}

// delta also supplies name_back, which is 0 for the last of a row's windows.
func (w *window) delta(s *statement) *rows {
	r := w.in.delta(s)
	if r == nil {
		return nil
	}
	r.compute(w.eventTime)
	last := fmt.Sprintf("date_bin(%s, %s, timestamp 'epoch' + %s)", interval(w.slide), w.eventTime.SQL, interval(w.offset))
	if w.size == w.slide {
		r.wrap("select *, 0 as %[1]s_back, %[2]s as %[1]s_start from %[3]s", w.name, last, r.from)
		return r
	}
	r.compute(usedOf(w.in.columns())...)
	r.wrap("select *, %[2]s - %[1]s_back * %[3]s as %[1]s_start from %[4]s, generate_series(0, %[5]d) as %[1]s_back",
		w.name, last, interval(w.slide), r.from, w.overlap()-1)
	r.wrap("select * from %s where %s < %s", r.from, w.eventTime.SQL, w.end.SQL)
	r.spreadBy("hop", w.name+"_back")
	r.sequence += " || -" + w.name + "_back::bigint"
	return r
}

// release forgets the values of groups whose windows have closed.
func (a *aggregate) release(s *statement, closed string) string {
	for _, values := range a.values {
		s.remove(values.table, "select v.ctid from %s c, lateral (select ctid from %s where key = c.key offset 0) v", closed, values.table)
	}
	return closed
}
