package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// unnest repeats each row for each element of one of its values.
type unnest struct {
	in         *relation
	collection *column
	// keepsEmpty is set for a left join.
	keepsEmpty bool
	name       string
	// origin stands for it in a parked row.
	origin string
}

func (b *binder) unnest(join *syntax.Join, call *syntax.Unnest, in *relation) *relation {
	b.countSource(call)
	u := &unnest{in: in, collection: b.value(call.Expr, in, nil), keepsEmpty: join.Kind == syntax.LeftJoin, name: b.newName("e")}
	if always, ok := join.On.(*syntax.Literal); u.keepsEmpty && (!ok || always.Kind != syntax.Boolean || always.Text != "TRUE") {
		refuse(join.On, "LEFT JOIN UNNEST is only supported with ON TRUE")
	}
	// A collection that is unnested twice gives each pair of its elements, so the two must not pass for one.
	b.unnested[u.collection.origin]++
	u.origin = fingerprint("unnest", u.collection.origin, b.unnested[u.collection.origin])
	supply := func(name string, e flinksql.Expr) field {
		c := b.define(call, e, nil, "unnest", u.collection.origin, b.unnested[u.collection.origin], name)
		c.padded = u.keepsEmpty
		return field{Pos: call.Pos, name: name, column: c}
	}
	typed := func(t schema.Type) schema.Type {
		t.NotNull = t.NotNull && !u.keepsEmpty
		return t
	}
	ordinal := supply("ORDINALITY", flinksql.Expr{SQL: u.name + "_place::integer", Type: typed(schema.Type{Kind: schema.Int, NotNull: true})})
	var fields []field
	t := u.collection.Type
	switch t.Kind {
	case schema.Array:
		fields = []field{supply("EXPR$0", flinksql.FromJSON(u.name+"_value", typed(*t.Element)))}
	case schema.Multiset:
		fields = []field{supply("EXPR$0", flinksql.FromText(u.name+"_key", typed(*t.Element)))}
	case schema.Map:
		fields = []field{supply("KEY", flinksql.FromText(u.name+"_key", typed(*t.Key))), supply("VALUE", flinksql.FromJSON(u.name+"_value", typed(*t.Element)))}
		b.equate(ordinal.column, fields[0].column, u.collection)
	default:
		refuse(call.Expr, "UNNEST needs an ARRAY, a MAP or a MULTISET, and this is %s", t)
	}
	b.determine([]*column{u.collection, ordinal.column}, each(fields, func(f field) *column { return f.column })...)

	var ordinality []field
	if call.Ordinality {
		ordinality = []field{ordinal}
	}
	// A ROW is spread over columns, unless the alias has one name for all of it.
	if element := fields[0]; len(fields) == 1 && element.Type.Kind == schema.Struct &&
		(len(call.Alias.Columns) != 1+len(ordinality) || len(element.Type.Members) == 1) {
		fields = b.members(call, element.column)
	} else if len(fields) == 1 && call.Alias.Name != "" {
		fields[0].name = call.Alias.Name
	}
	out := in.with(slices.Concat(in.fields, alias(&relation{fields: append(fields, ordinality...)}, call.Alias).fields))
	out.operator, out.identity = u, append(slices.Clone(in.identity), ordinal.column)
	if u.keepsEmpty {
		return out
	}
	return b.where(out, join.On, out, nil)
}

func (u *unnest) prepare(p *Plan) string {
	return fingerprint("unnest", u.keepsEmpty, u.in.rely(u.collection), u.in.prepare(p))
}

func (u *unnest) delta(s *statement) *rows {
	r := u.in.delta(s)
	if r == nil {
		return nil
	}
	r.compute(append(usedOf(u.in.columns()), u.collection)...) // Once for each row, rather than for each element.
	elements := fmt.Sprintf("jsonb_each(%s) with ordinality", u.collection.SQL)
	switch u.collection.Type.Kind {
	case schema.Array:
		elements = fmt.Sprintf("(select null::text, * from jsonb_array_elements(%s) with ordinality)", u.collection.SQL)
	case schema.Multiset:
		elements = fmt.Sprintf("(select key, value, row_number() over () from jsonb_each(%s), generate_series(1, value::integer))", u.collection.SQL)
	}
	join := "join"
	if u.keepsEmpty {
		join = "left join"
	}
	r.wrap("select * from %[2]s %[3]s lateral %[4]s as %[1]s (%[1]s_key, %[1]s_value, %[1]s_place) on true", u.name, r.from, join, elements)
	r.spreadBy(u.origin, u.name+"_place")
	r.sequence += " || " + u.name + "_place"
	return r
}

func usedOf(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !c.used })
}
