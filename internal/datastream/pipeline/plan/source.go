package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// source reads a stream: each record as a row or, by key, each as a change to its key's row.
type source struct {
	input *Input
	byKey bool
	// name starts the names of the columns that it supplies.
	name string
	root root
}

func (b *binder) newSource(input *Input, byKey bool) (*source, *relation) {
	s := &source{input: input, byKey: byKey, name: b.newName("s")}
	storedAt := b.supply(flinksql.Expr{SQL: s.name + "_at"}, input.Log.ID, "stored")
	return s, &relation{operator: s, retracts: byKey, identified: byKey, storedAt: storedAt}
}

func (s *source) values(side string) []flinksql.Expr {
	return s.input.values(s.name+side, s.name+"_position", s.name+"_at")
}

func (b *binder) stream(name syntax.Ident) *relation {
	input := b.input(name)
	return b.records(name, input, input.Log.Schema.PrimaryKey)
}

// records returns the rows of a stream, by key if there is one.
func (b *binder) records(name syntax.Ident, input *Input, key []string) *relation {
	s, r := b.newSource(input, len(key) > 0)
	definition := input.Log.Schema
	for i, e := range s.values("_after") {
		f := definition.Fields[i]
		c := b.supply(e, input.origin(f))
		if f.Kind == schema.Computed {
			c = b.define(name, e, nil, input.origin(f))
			c.readsTime = computedFromTime(f)
		}
		if definition.Watermark != nil && definition.Watermark.Name == f.Name {
			c.clock = input
		}
		if slices.Contains(key, f.Name) {
			r.identity = append(r.identity, c)
		}
		if input.shows(f) {
			r.fields = append(r.fields, field{Pos: name.Pos, table: name.Name, name: f.Name, column: c})
		}
	}
	if s.byKey {
		b.determine(r.identity, append(r.columns(), r.storedAt)...)
	}
	return r
}

func (b *binder) conversion(c *syntax.Conversion) *relation {
	input := b.input(c.Stream)
	definition := input.Log.Schema
	switch {
	case c.Kind == syntax.ToAppend && definition.IsChange():
		return b.envelopes(c.Stream, input)
	case c.Kind == syntax.ToAppend:
		refuse(c.Stream, "to_append needs a change stream, and %q is an append stream already", input.Name)
	case definition.IsChange():
		refuse(c.Stream, "to_change needs an append stream, and %q is a change stream already", input.Name)
	case len(definition.PartitionKey) == 0:
		refuse(c.Stream, "to_change keeps the newest row of each partition key, and %q has none; give it one", input.Name)
	}
	return b.records(c.Stream, input, definition.PartitionKey)
}

// envelopes returns each record of a change stream as a row.
func (b *binder) envelopes(name syntax.Ident, input *Input) *relation {
	s, r := b.newSource(input, false)
	add := func(column string, e flinksql.Expr, origins ...string) {
		r.fields = append(r.fields, field{Pos: name.Pos, table: name.Name, name: column, column: b.define(name, e, nil, input.Log.ID, column, origins)})
	}
	add("op", flinksql.Expr{SQL: s.name + "_op", Type: schema.Type{Kind: schema.Varchar, Precision: schema.MaxLength, NotNull: true}})
	for _, side := range []string{"before", "after"} {
		var members, origins []string
		var values []flinksql.Expr
		for i, e := range s.values("_" + side) {
			if f := input.Log.Schema.Fields[i]; input.shows(f) {
				members, origins, values = append(members, f.Name), append(origins, f.Name, input.origin(f)), append(values, e)
			}
		}
		row := flinksql.Row(members, values)
		add(side, flinksql.Expr{SQL: fmt.Sprintf("(case when %s_%s is not null then %s end)", s.name, side, row.SQL), Type: row.Type.Nullable()}, origins...)
	}
	add("ts_ms", flinksql.Expr{SQL: "floor(extract(epoch from " + s.name + "_at) * 1000)::bigint", Type: schema.Type{Kind: schema.BigInt, NotNull: true}})
	return r
}

func (s *source) prepare(p *Plan) string {
	if !slices.Contains(p.Inputs, s.input) {
		p.Inputs = append(p.Inputs, s.input)
	}
	if s.byKey {
		s.input.declareApplied(p)
	} else {
		s.input.Whole = true
	}
	s.input.sources++
	s.root = p.newRoot(fmt.Sprint("source ", s.input.Log.ID, " ", s.input.sources), s.input)
	return fingerprint("source", s.input.Log.ID, s.byKey)
}

func (s *source) delta(st *statement) *rows {
	r := s.rows(st)
	if r == nil {
		return nil
	}
	column := func(name string) string { return s.name + "_" + name }
	entry := flinksql.Quote(s.input.Label()+"@") + " || " + column("position")
	key := entry
	if s.input.Supersedes() {
		key = flinksql.Quote(s.input.Label()+":") + " || " + column("key")
	}
	// A row is known by its position alone, as one that is taken back no longer has its entry's op and before.
	r.statement, r.parking = st, jsonObject("'root'", flinksql.Quote(s.root.feed.Name), "'id'", column("position"),
		"'from'", flinksql.Quote(s.input.Name), "'key'", key, "'entry'", entry, "'record'", s.record(),
		"'change'", "case "+column("op")+" when 'u' then 'Update' when 'd' then 'Delete' else 'Create' end",
		"'stored'", jsonObject("'position'", column("position"), "'written_at'", column("at"), "'op'", column("op"),
			"'key'", column("key"), "'before'", column("before"), "'after'", column("after")))
	return r
}

// record is the SQL for a record as users see it when it is parked.
func (s *source) record() string {
	row := func(side string) string {
		var names []string
		var values []flinksql.Expr
		for i, e := range s.values(side) {
			if f := s.input.Log.Schema.Fields[i]; f.Kind == schema.Physical {
				names, values = append(names, f.Name), append(values, e)
			}
		}
		return fmt.Sprintf("case when %s%s is not null then %s end", s.name, side, flinksql.Row(names, values).SQL)
	}
	if !s.input.Log.Schema.IsChange() {
		return row("_after")
	}
	return jsonObject("'op'", s.name+"_op", "'before'", row("_before"), "'after'", row("_after"), "'ts_ms'", "floor(extract(epoch from "+s.name+"_at) * 1000)::bigint")
}

// entryRows returns a row for each of a relation's entries.
func (s *source) entryRows(weight, order, entries string) *rows {
	return newRows(ownSequence, `select %[2]s::bigint as w, %[3]s as o, watermark, op as %[1]s_op, key as %[1]s_key, before as %[1]s_before,
		after as %[1]s_after, position as %[1]s_position, written_at as %[1]s_at from %[4]s e`, s.name, weight, order, entries)
}

func (s *source) rows(st *statement) *rows {
	if s.root.retries(st) {
		return s.entryRows(parkedCopies, orderAtEnd, fmt.Sprintf("(select *, %s as watermark from %s)", s.input.watermark(argLatest), parkedEntry(parkedRow)))
	}
	if page := s.root.refreshed(st); page != "" {
		return s.entryRows("1", orderAtEnd, `(select null::timestamp as watermark, 'r'::text as op, key, null::text[] as before, fields as after,
			position, written_at from `+page+" page where fields is not null)")
	}
	if st.feed.Input != s.input || st.feed.held != nil || st.feed.isRoot || st.withdraws && !s.byKey {
		return nil
	}
	order := "position + " + argShift
	switch {
	case st.erasure == Replace && !s.byKey:
		return nil
	case st.erasure == Replace:
		order = orderAtEnd
	case st.erasure != 0:
		return s.erasing(st)
	case st.plan.Direct:
		order = "position" // The index has this order, so nothing is sorted.
	}
	if !s.byKey {
		return s.entryRows("1", order, s.input.entries(st))
	}
	return newRows(ownSequence, `select -1::bigint as w, %[2]s as o, watermark, 'r'::text as %[1]s_op, key as %[1]s_key, null::text[] as %[1]s_before,
			old_fields as %[1]s_after, old_position as %[1]s_position, old_written_at as %[1]s_at from %[3]s where old_fields is not null
		union all select 1, %[2]s, watermark, case when old_fields is null then 'c' else 'u' end, key, old_fields,
			fields, position, written_at from %[3]s where fields is not null`, s.name, order, s.input.changes(st))
}
