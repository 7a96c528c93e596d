package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// Origin is an input whose records, each by itself, give some fields of the output.
type Origin struct {
	Input *Input
	// Search finds the records that give a clue's texts. Its Fields are those of the input that these come from.
	Search streamlog.Search
	// Copied is set if the Fields reach the output as they are, in the clue's order, and no filter is on the way.
	Copied bool
}

// Origins returns where the output's rows with a clue come from. A row that a join only looks up is no origin, unless the clue
// is its key as well. Nor are the rows that an aggregate function gathers, or a collection: those are other things than the record.
func (p *Plan) Origins(clue streamlog.Clue) ([]Origin, error) {
	var origins []Origin
	for _, t := range follow(p.output.result.operator) {
		slots, origin, ok := p.output.slotsOf(t, clue)
		key := slices.Concat(t.input.Log.Schema.PrimaryKey, t.input.Log.Schema.PartitionKey)
		if !ok || t.isPartner && !slices.Equal(slices.Sorted(slices.Values(origin.Search.Fields)), slices.Sorted(slices.Values(key))) {
			continue
		}
		names, wanted := slices.Clone(clue.Fields), slices.Clone(clue.Texts)
		for _, name := range slices.Sorted(maps.Keys(clue.Context)) {
			if f, _ := p.Output.Schema.Field(name); f.Kind == schema.Physical && p.output.fill(t, slots, f) {
				names, wanted = append(names, name), append(wanted, clue.Context[name])
				t.tested = append(t.tested, t.makeUp(p.output.fills[f.Slot]).fields...)
			}
		}
		texts, err := p.Output.Texts("fields", names)
		if err != nil {
			return nil, err
		}
		query := fmt.Sprintf("select position from (select o as position, now() as written_at, %s as fields from %s offset 0) t where %s = $1::text[]",
			textArray(slots), t.from, texts)
		origin.Search.Args, origin.Search.Context = []any{wanted}, t.tested
		origin.Copied = origin.Copied && t.tested == nil
		origin.Search.Query = func(entries string) string { return "with searched as (select * from " + entries + " e) " + query }
		origins = append(origins, origin)
	}
	return origins, nil
}

// slotsOf computes the output's slots that a clue needs. It reports false if the trail cannot give them.
func (o *output) slotsOf(t *trail, clue streamlog.Clue) (slots []string, origin Origin, ok bool) {
	slots, origin = slices.Repeat([]string{"null"}, len(o.texts)), Origin{Input: t.input, Copied: true}
	for _, name := range clue.Fields {
		f, _ := o.Output.Schema.Field(name)
		if f.Kind != schema.Physical {
			// A computed field may need any other.
			for _, other := range o.Output.Schema.Physical() {
				o.fill(t, slots, other)
			}
			origin.Copied = false
			continue
		}
		if !o.fill(t, slots, f) {
			return nil, origin, false
		}
		made := t.makeUp(o.fills[f.Slot])
		origin.Search.Fields, origin.Copied = append(origin.Search.Fields, made.fields...), origin.Copied && made.copied
	}
	if origin.Search.Fields == nil {
		origin.Search.Fields = t.input.Log.Schema.PrimaryKey
	}
	return slots, origin, true
}

// fill computes one field's slot, and reports whether the trail can give it.
func (o *output) fill(t *trail, slots []string, f schema.Field) bool {
	c := o.fills[f.Slot]
	if c == nil || !t.makeUp(c).known {
		return false
	}
	t.compute(c)
	slots[f.Slot] = o.texts[f.Slot]
	return true
}

// trail is one source's records on their way through the query, without the state. Their positions are in the column o.
type trail struct {
	*rows
	input *Input
	// passed has the columns that operators have passed on, and unnests the names of those that have spread collections.
	passed  map[*column]makeUp
	unnests []string
	// tested are the input's fields that filters have looked at.
	tested []string
	// isPartner is set if columns of a join's other side are taken from the keys that equal them.
	isPartner bool
}

// makeUp says whether a record alone gives a column, and from which of its fields.
type makeUp struct {
	known, copied bool
	fields        []string
}

func (t *trail) makeUp(c *column) makeUp {
	if made, ok := t.passed[c]; ok {
		return made
	}
	for _, f := range t.input.Log.Schema.Fields {
		if c.origin == fingerprint(t.input.origin(f)) {
			return makeUp{known: true, copied: true, fields: []string{f.Name}}
		}
	}
	if c.definition == nil || c.varies || slices.ContainsFunc(t.unnests, func(name string) bool { return strings.Contains(c.definition.SQL, name+"_") }) {
		return makeUp{}
	}
	made := makeUp{known: true}
	for _, need := range c.needs {
		part := t.makeUp(need)
		made.known, made.fields = made.known && part.known, append(made.fields, part.fields...)
	}
	return made
}

// pass returns the texts of the columns that an operator passes on under other names, with null for what is not known.
func (t *trail) pass(own, sources []*column) []string {
	texts := slices.Repeat([]string{"null::text"}, len(own))
	for i, source := range sources {
		if source == nil {
			continue
		}
		t.passed[own[i]] = t.makeUp(source)
		if t.passed[own[i]].known {
			t.compute(source)
			texts[i] = source.Text() + "::text"
		}
	}
	return texts
}

// rename is pass for columns that are known by their ids.
func (t *trail) rename(own, sources []*column) {
	columns := []string{"o"}
	for i, text := range t.pass(own, sources) {
		columns = append(columns, text+" as "+own[i].id)
	}
	t.rows = newRows(ownSequence, "select %s from %s", list(columns...), t.from)
}

// follow returns the trails that lead through an operator.
func follow(op operator) (trails []*trail) {
	switch op := op.(type) {
	case *source:
		return []*trail{{input: op.input, passed: map[*column]makeUp{}, rows: newRows(ownSequence, `select position as o, op as %[1]s_op,
			before as %[1]s_before, after as %[1]s_after, abs(position) as %[1]s_position, written_at as %[1]s_at from searched`, op.name)}}
	case *window:
		return follow(op.in.operator)
	case *filter:
		return along(op.in, func(t *trail) {
			conditions := slices.DeleteFunc(slices.Clone(op.conditions), func(c *column) bool { return !t.makeUp(c).known })
			for _, c := range conditions {
				t.tested = append(t.tested, t.makeUp(c).fields...)
			}
			t.filter(conditions)
		})
	case *unnest:
		return along(op.in, func(t *trail) { t.unnests = append(t.unnests, op.name) })
	case *lag:
		return along(op.in, func(t *trail) { t.rename(op.columns, op.stored()) })
	case *join:
		return slices.Concat(op.follow(op.left, op.right), op.follow(op.right, op.left))
	case *union:
		for _, term := range op.terms {
			theirs, ours := op.used(term)
			trails = append(trails, along(term, func(t *trail) { t.rename(ours, theirs) })...)
		}
	case *aggregate:
		if len(op.calls) == 0 {
			return along(op.in, func(t *trail) {
				keys := textArray(t.pass(op.groupKeys, op.keys))
				t.rows = newRows(ownSequence, "select o, %s as %s from %s", keys, op.name, t.from)
			})
		}
	}
	return trails
}

func along(in *relation, extend func(*trail)) []*trail {
	trails := follow(in.operator)
	for _, t := range trails {
		extend(t)
	}
	return trails
}

// follow returns the trails of one side twice: by themselves, and with the other side's columns that the join equates with theirs.
func (j *join) follow(own, other *side) []*trail {
	alone := along(own.in, func(t *trail) { t.rename(own.columns, own.stored()) })
	equals := each(other.stored(), func(source *column) *column {
		// Each key is derived from the one column that the condition names.
		if i := slices.IndexFunc(other.keys, func(key *column) bool { return key.needs[0] == source }); i >= 0 {
			return own.keys[i].needs[0]
		}
		return nil
	})
	return append(alone, along(own.in, func(t *trail) {
		t.isPartner = true
		t.rename(other.columns, equals)
	})...)
}
