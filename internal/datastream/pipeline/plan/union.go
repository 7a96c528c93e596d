package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

type union struct {
	terms   []*relation
	columns []*column
}

func (b *binder) union(q *syntax.Query, terms []*relation) *relation {
	u := &union{terms: terms}
	out := &relation{operator: u}
	for i, term := range terms {
		if len(term.fields) != len(terms[0].fields) {
			refuse(q.Terms[i], "this part of UNION ALL has %d columns, and the first has %d", len(term.fields), len(terms[0].fields))
		}
		out.retracts = out.retracts || term.retracts
	}
	for i, first := range terms[0].fields {
		parts, common := each(terms, func(term *relation) field { return term.fields[i] }), first.Type
		for _, part := range parts[1:] {
			wider, ok := flinksql.Common(common, part.Type)
			if !ok {
				refuse(part, "the column %s of UNION ALL is %s here and %s before; cast one of them", fault.Quote(first.name), part.Type, common)
			}
			common = wider
		}
		name := b.newName("u")
		c := b.supply(flinksql.FromText(name, common), "union", each(parts, func(f field) string { return f.origin }))
		c.id = name
		for j, part := range parts {
			c.varies, c.readsTime = c.varies || part.varies, c.readsTime || part.readsTime
			c.padded = c.padded || part.padded
			if terms[j].retracts && part.Unrepeatable != "" {
				c.Unrepeatable, c.definedAt = part.Unrepeatable, part.definedAt
			}
		}
		u.columns = append(u.columns, c)
		out.fields = append(out.fields, field{Pos: first.Pos, name: first.name, column: c})
	}
	out.identity, out.identified = u.identity(b)
	return out
}

// identity finds one if each term has a key, and a column holds another text in each.
func (u *union) identity(b *binder) (identity []*column, found bool) {
	tag := slices.IndexFunc(u.columns, func(c *column) bool {
		texts := map[string]bool{}
		for _, term := range u.terms {
			// Numbers such as 1 and 1.0 are equal, though their texts differ.
			if part := term.fields[slices.Index(u.columns, c)]; part.literal != nil && family(part.Type) == family(c.Type) && c.Type.Scale == 0 {
				texts[*part.literal] = true
			}
		}
		return len(texts) == len(u.terms)
	})
	if tag < 0 {
		return nil, false
	}
	identity = []*column{u.columns[tag]}
	for _, term := range u.terms {
		key, found := b.key(term, false)
		if !found {
			return nil, false
		}
		identity = append(identity, each(key, func(i int) *column { return u.columns[i] })...)
	}
	b.determine(identity, u.columns...)
	return identity, true
}

// used returns those of a term's columns that are read.
func (u *union) used(term *relation) (theirs, ours []*column) {
	for i, c := range u.columns {
		if c.used {
			theirs, ours = append(theirs, term.fields[i].column), append(ours, c)
		}
	}
	return theirs, ours
}

func (u *union) prepare(p *Plan) string {
	return fingerprint("union", each(u.terms, func(term *relation) string {
		theirs, _ := u.used(term)
		use(theirs...)
		return term.prepare(p)
	}))
}

func (u *union) delta(s *statement) *rows {
	var queries []string
	for number, term := range u.terms {
		r := term.delta(s)
		if r == nil {
			continue
		}
		theirs, ours := u.used(term)
		r.compute(theirs...)
		columns := []string{"w", "o", fmt.Sprintf("%s || %d::bigint as sequence", r.sequence, number)}
		var fallible []string
		for i, c := range ours {
			converted := flinksql.Convert(theirs[i].Expr, c.Type)
			columns = append(columns, converted.Text()+"::text as "+c.id)
			if converted.Fallible {
				fallible = append(fallible, converted.Text())
			}
		}
		r.sift(fallible...)
		if s.careful {
			columns = append(columns, r.parking+" as parking")
		}
		queries = append(queries, "select "+list(columns...)+" from "+r.from)
	}
	if queries == nil {
		return nil
	}
	r := newRows("sequence", "%s", unionAll(queries))
	r.statement, r.parking = s, "parking"
	return r
}
