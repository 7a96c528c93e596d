package flinksql

import "github.com/sluice/sluice/internal/datastream/schema"

// reshape builds a nested value anew as another type of the same shape, converting what is directly within it.
func reshape(e Expr, to schema.Type, convert func(Expr, schema.Type) Expr) Expr {
	return let(e, func(whole Expr) Expr {
		var built Expr
		switch to.Kind {
		case schema.Struct:
			var names, values []Expr
			for i, member := range to.Members {
				names = append(names, textConstant(member.Name))
				values = append(values, convert(whole.notNullIf(true).Member(i), member.Type))
			}
			built = object(to, names, values)
		case schema.Array:
			built = derive(to, "select coalesce(jsonb_agg($1 order by _each.n), '[]') from jsonb_array_elements($2) with ordinality as _each(v, n)",
				convert(FromJSON("_each.v", *e.Type.Element), *to.Element).json(), whole)
		default:
			fromKey, fromElement := entryTypes(e.Type)
			toKey, toElement := entryTypes(to)
			built = derive(to, "select coalesce(jsonb_object_agg($1, $2), '{}') from jsonb_each($3) as _each(k, v)",
				convert(FromText("_each.k", fromKey).notNullIf(true), toKey).text(), convert(FromJSON("_each.v", fromElement), toElement).json(), whole)
		}
		return unlessNull(whole, built)
	})
}

// unlessNull returns result, or null where the variable of a let is.
func unlessNull(variable, result Expr) Expr {
	return derive(result.Type, "case when $1 is not null then $2 end", variable, result).notNullIf(variable.Type.NotNull)
}

// normalized returns a nested value in the one jsonb that all equal ones have. As stored, a ROW may
// lack a member that is null, and a DECIMAL may have an older scale.
func (e Expr) normalized() Expr {
	varies := func(t schema.Type) bool { return t.Kind == schema.Struct || t.Kind == schema.Decimal }
	switch {
	case !e.Type.IsNested():
		return e
	case !contains(e.Type, varies):
		return e.with(e.SQL, e.Type)
	}
	return reshape(e, e.Type, func(part Expr, _ schema.Type) Expr {
		if part.Type.Kind == schema.Decimal {
			part.Stored = ""
		}
		return part.normalized()
	})
}

// contains reports whether t, or a type within it, passes a test.
func contains(t schema.Type, test func(schema.Type) bool) bool {
	for _, part := range t.Parts() {
		if contains(part, test) {
			return true
		}
	}
	return test(t)
}
