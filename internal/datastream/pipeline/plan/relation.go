package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// relation is the rows of an operator, under the names that a query sees.
type relation struct {
	operator
	fields []field
	// retracts is set if rows can be taken back.
	retracts bool
	// identity tells the rows apart, if identified is set. With no columns, there is one row.
	identity   []*column
	identified bool
	// storedAt is when the newest of a row's records was stored, if that is known.
	storedAt *column
	// supplied has the columns that stand for calls of LAG.
	supplied map[syntax.Expr]*column
}

// operator makes a relation from others, as a filter, a join or a grouping does.
type operator interface {
	// prepare runs once, from the result towards the inputs. It marks the columns that the
	// operator uses, declares its state, and returns a text that changes with the meaning of its rows.
	prepare(p *Plan) string
	// delta returns what a statement's batch does to the rows, or nil if it cannot reach them.
	delta(s *statement) *rows
}

// field is a column under a name. table may be "".
type field struct {
	syntax.Pos
	table, name string
	// aliased is set if AS gave it its name.
	aliased bool
	*column
}

// column is a value of each row. Its Expr is how others refer to it.
type column struct {
	flinksql.Expr
	id string
	// origin identifies how the values are computed, whatever the column is called. An edit keeps the state if its origins stay the same.
	origin string

	// definition is nil if an operator supplies the column. Otherwise it is computed
	// once, from needs, just before its first use: after every filter that can do without it.
	definition *flinksql.Expr
	needs      []*column
	depth      int
	definedAt  syntax.Pos

	// literal is the text of a column that is one.
	literal *string
	// padded is set for the right side of a left join.
	padded bool
	// varies is set if a record does not give the same value when it is computed again by itself, as with LAG or UUID().
	varies bool
	// readsTime is set if the column depends on NOW() or its like.
	readsTime bool
	// clock is the input whose watermark follows the column.
	clock *Input
	// window is set if the column is a window's start, end or time.
	window *window

	used bool
}

// supply returns a column that an operator's rows have.
func (b *binder) supply(e flinksql.Expr, origin ...any) *column {
	return &column{Expr: e, id: b.newName("c"), origin: fingerprint(origin...)}
}

// define returns a column that is computed from others, and says nothing of what determines it.
func (b *binder) define(at syntax.Node, e flinksql.Expr, needs []*column, origin ...any) *column {
	c := &column{id: b.newName("c"), origin: fingerprint(origin...), definition: &e, needs: needs, definedAt: at.Position()}
	c.Expr = e.At(c.id)
	if e.Stored == e.SQL {
		c.Stored = c.id
	} else if e.Stored != "" {
		c.Stored = c.id + "_text"
	}
	c.varies = e.Unrepeatable != ""
	for _, need := range needs {
		c.depth, c.varies = max(c.depth, need.depth+1), c.varies || need.varies
		c.readsTime = c.readsTime || need.readsTime
		if need.Unrepeatable != "" {
			c.Unrepeatable, c.definedAt = need.Unrepeatable, need.definedAt
		}
	}
	return c
}

// derive is define for a column that is equal wherever its needs are.
func (b *binder) derive(at syntax.Node, e flinksql.Expr, needs []*column, origin ...any) *column {
	c := b.define(at, e, needs, origin...)
	if c.Unrepeatable == "" {
		b.determine(needs, c)
	}
	return c
}

func (r *relation) columns() []*column {
	return each(r.fields, func(f field) *column { return f.column })
}

// with returns r's rows under other fields.
func (r *relation) with(fields []field) *relation {
	other := *r
	other.fields = fields
	return &other
}

// use marks columns as read, and returns their origins.
func use(columns ...*column) []string {
	return each(columns, func(c *column) string {
		if !c.used {
			c.used = true
			use(c.needs...)
		}
		return c.origin
	})
}

// rely is use for columns by which a row of r is found again when it is taken back.
func (r *relation) rely(columns ...*column) []string {
	for _, c := range columns {
		if r.retracts && c.Unrepeatable != "" {
			refuse(c.definedAt, "%s would give another value when its row is updated or deleted; over rows that change, "+
				"it can only fill a field of the output outside the key, and that key must be unique in the result", c.Unrepeatable)
		}
	}
	return use(columns...)
}

func fingerprint(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", each(parts, func(part any) string { return fmt.Sprint(part) })))
	return hex.EncodeToString(sum[:12])
}

// family is the same for types whose values compare as they are.
func family(t schema.Type) schema.Kind {
	switch t.Kind {
	case schema.TinyInt, schema.SmallInt, schema.Int:
		return schema.BigInt
	case schema.Char:
		return schema.Varchar
	case schema.Binary:
		return schema.Varbinary
	}
	return t.Kind
}

// meaning stays the same while a type is widened in a way that changes no result.
func meaning(t schema.Type) string {
	within := each(t.Parts(), meaning)
	for i, member := range t.Members {
		within[i] = member.Name + " " + within[i]
	}
	return fmt.Sprint(family(t), t.Scale, within)
}
