package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/datastream/flinksql"
)

// An erasure takes records back that the query otherwise never would, such as those of an append stream.
// It does so with variants of a feed's statement, which run on the pipeline's own state.

// GivenTable holds the entries that an erasure's statement takes, numbered by n. LostTable lists the groups
// whose MIN or MAX came from an erased record, and says whether another value has been found since.
const (
	GivenTable          = "pg_temp.pipeline_given"
	LostTable           = "pg_temp.pipeline_lost"
	CreateErasureTables = `create temporary table if not exists pipeline_given (n bigint primary key, position bigint, written_at timestamptz,
			op text, key text collate "C", before text[], after text[]) on commit drop;
		create temporary table if not exists pipeline_lost (name text, key text collate "C", found boolean, primary key (name, key)) on commit drop`
)

// Erasure is a variant of a feed's statement. The zero value is the ordinary statement.
type Erasure int

// The variants.
const (
	// Probe changes nothing. Its result has the rows that the given records contribute to.
	Probe Erasure = iota + 1
	// TakeBack undoes the given records wherever each was read for itself.
	TakeBack
	// Replace gives each given key its row, or none, wherever the input is read by key.
	Replace
	// Recount reads the log itself, and only finds other values for the groups in LostTable.
	Recount
	// Blank takes the erased records again, and sets to null what Recount has found nothing for.
	Blank
)

// weight is that of a given record's row.
func (e Erasure) weight() int {
	switch e {
	case Probe:
		return 1
	case TakeBack:
		return -1
	}
	return 0
}

// onlyVisits reports whether rows have to reach their groups although they weigh nothing.
func (e Erasure) onlyVisits() bool { return e == Recount || e == Blank }

// Erasing returns a variant of a feed's careful statement. It fills ResultTable, also in a Direct plan.
func (p *Plan) Erasing(f *Feed, e Erasure) Statement {
	s := newStatement(p, f, false)
	s.erasure, s.careful = e, true
	return s.finish()
}

// RepeatableSlots returns the output's slots (indexes into a schema.Row) that get the same value when a record is computed again.
func (p *Plan) RepeatableSlots() (slots []int) {
	for _, f := range p.Output.Schema.Physical() {
		if c := p.output.fills[f.Slot]; c == nil || !c.varies {
			slots = append(slots, f.Slot)
		}
	}
	return slots
}

// given is the relation e of the entries that an erasure's statement takes.
func (in *Input) given(s *statement) string {
	if s.erasure == Recount {
		return in.Log.Entries(argAfter, argUntil) + " e"
	}
	return fmt.Sprintf("(select position, written_at, op, key, before, after from %s where n > %s and n <= %s) e", GivenTable, argAfter, argUntil)
}

// erasing is delta for every variant but Replace.
func (s *source) erasing(st *statement) *rows {
	if s.byKey && st.erasure != Probe {
		return nil
	}
	return s.entryRows(fmt.Sprint(st.erasure.weight()), orderAtEnd, fmt.Sprintf("(select * from %s e where after is not null or not %t)", s.input.entries(st), s.byKey))
}

// erasing returns what a variant emits from the touched groups in place of their changes, if anything.
func (a *aggregate) erasing(s *statement, groups string) *rows {
	emit := func(weight int, condition string) *rows {
		return a.describe(s, newRows("sequence", "select %d::bigint as w, %s as o, sequence, null::timestamp as watermark, %s from %s where %s",
			weight, orderAtEnd, a.supplied(""), groups, condition))
	}
	switch {
	case s.erasure == Probe && a.window != nil:
		// This equals the row that a closed window gave only if no other record was in the group.
		return emit(1, "address is null and closes <= "+a.window.clock.watermark(argLatest))
	case s.erasure == Probe && a.out.retracts:
		return emit(1, "true")
	case s.erasure.onlyVisits() && a.window == nil && !a.out.retracts:
		return emit(0, "true")
	}
	return nil
}

// erasedExtreme returns the next value of a MIN or MAX that keeps no other values, and whether its row in LostTable changes.
// ordinary is the next value without an erasure. The erased value stays until Recount or Blank, as the output may refuse a null.
func (a *aggregate) erasedExtreme(s *statement, part accumulator, ordinary string) (next, changes string) {
	stored, added := "g."+part.column, "d."+part.column
	found := fmt.Sprintf("(select found from %s where name = %s and key = d.key)", LostTable, a.lostName(part))
	switch s.erasure {
	case TakeBack:
		return stored, stored + " = " + added
	case Recount:
		return fmt.Sprintf("case %s when true then %s when false then coalesce(%s, %s) else %[4]s end", found, ordinary, added, stored),
			fmt.Sprintf("not %s and %s is not null", found, added)
	case Blank:
		return fmt.Sprintf("case when not %s then null else %s end", found, stored), "false"
	}
	return ordinary, "false"
}

func (a *aggregate) lostName(part accumulator) string { return flinksql.Quote(a.table + part.column) }

// noteLost brings LostTable up to date with what erasedExtreme has found.
func (a *aggregate) noteLost(s *statement, groups string) {
	for _, part := range a.accumulators() {
		if s.erasure != 0 && part.forgetsOthers() {
			s.store("insert into %s select %s, key, %t from %s where is_kept and lost_%s on conflict (name, key) do update set found = excluded.found",
				LostTable, a.lostName(part), s.erasure == Recount, groups, part.column)
		}
	}
}

// forgetsOthers reports whether the accumulator is a MIN or MAX that keeps only its best value.
func (part accumulator) forgetsOthers() bool { return part.role == "best" && part.values == nil }

// erasing takes back the rows that are held, or probes with them. What a row looked back at is no longer known.
func (l *lag) erasing(s *statement, given string) *rows {
	if s.erasure == TakeBack {
		s.remove(l.held.table, `select h.ctid from %s g, lateral (
			select ctid from %s where closes = g.closes and part = g.part and keys = g.keys and arguments = g.arguments offset 0) h`, given, l.held.table)
	}
	if s.erasure != Probe {
		return nil
	}
	columns := slices.Concat([]string{"1::bigint as w", "o", "null::timestamp as watermark"}, l.carried())
	r := newRows(ownSequence, "select %s from (select *, null::text[] as earlier from %s where closes <= %s) g",
		list(columns...), given, l.clock.watermark(argLatest))
	return l.held.root.describe(s, r, "null", "null") // A probe parks nothing.
}
