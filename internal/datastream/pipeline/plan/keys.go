package plan

import (
	"slices"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// dependency says that rows which agree in some columns agree in others. As every
// operator that could break one makes new columns, they all hold for the result.
type dependency struct {
	from, to []*column
	// likely marks a dependency that holds for all but odd data, as from CONCAT(a, '-', b) to a and b.
	likely bool
}

func (b *binder) determine(from []*column, to ...*column) {
	b.dependencies = append(b.dependencies, dependency{from: from, to: to})
}

// equate notes that two columns are equal in every row that agrees in given.
func (b *binder) equate(x, y *column, given ...*column) {
	b.determine(append([]*column{x}, given...), y)
	b.determine(append([]*column{y}, given...), x)
}

// comparesExactly reports whether a value of either type equals at most one of the other.
func comparesExactly(x, y schema.Type) bool {
	exact := func(t schema.Type) bool { return family(t) == schema.BigInt || t.Kind == schema.Decimal }
	return family(x) == family(y) || exact(x) && exact(y)
}

// encodes reports whether e only casts, joins or hashes its columns, as one does to make a key of them.
func encodes(e syntax.Expr) bool {
	return !syntax.Contains(e, func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Name, *syntax.Literal, *syntax.Cast:
			return false
		case *syntax.Binary:
			return e.Op != "||"
		case *syntax.Call:
			return !slices.Contains([]string{"CONCAT", "CONCAT_WS", "COALESCE", "IFNULL", "MD5", "SHA1", "SHA256"}, e.Name)
		}
		return true
	})
}

// identifies reports whether no two rows of r agree in the columns.
func (b *binder) identifies(r *relation, columns []*column, orLikely bool) bool {
	known := map[*column]bool{}
	for _, c := range columns {
		known[c] = true
	}
	areKnown := func(columns []*column) bool {
		return !slices.ContainsFunc(columns, func(c *column) bool { return !known[c] })
	}
	for before := -1; len(known) > before && !areKnown(r.identity); {
		before = len(known)
		for _, d := range b.dependencies {
			if (orLikely || !d.likely) && areKnown(d.from) {
				for _, c := range d.to {
					known[c] = true
				}
			}
		}
	}
	return r.identified && areKnown(r.identity)
}

// key returns the indexes of fields that identify r's rows and of which none can be spared. Earlier ones are preferred.
func (b *binder) key(r *relation, orLikely bool) (indexes []int, found bool) {
	suffice := func(indexes []int) bool {
		return b.identifies(r, each(indexes, func(i int) *column { return r.fields[i].column }), orLikely)
	}
	for i, f := range r.fields {
		if f.Unrepeatable == "" {
			indexes = append(indexes, i)
		}
	}
	if !suffice(indexes) {
		return nil, false
	}
	// Those that may be null are spared first, as every sink takes a key without nulls more easily.
	for _, notNull := range []bool{false, true} {
		for i := len(indexes) - 1; i >= 0; i-- {
			if r.fields[indexes[i]].Type.NotNull != notNull {
				continue
			}
			if fewer := slices.Delete(slices.Clone(indexes), i, i+1); suffice(fewer) {
				indexes = fewer
			}
		}
	}
	return indexes, true
}
