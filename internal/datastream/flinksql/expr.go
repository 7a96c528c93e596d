// Package flinksql checks the scalar expressions of pipelines and computed
// fields, and compiles them to PostgreSQL's SQL.
//
// The SQL has no parameters, so it can be stored and composed. It needs the
// sql_* functions of the migrations on the search path. A row that cannot be
// computed raises an error of SQLSTATE class 22, and only when it is evaluated.
package flinksql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

// Null is the kind of a bare NULL. Common, Convert and Assign give it a type; a stream cannot have it.
const Null schema.Kind = "NULL"

// Expr is a typed expression. One for a column that the caller holds in PostgresType(t) is Expr{SQL: …, Type: t};
// use At for a column that merely carries another Expr through a subquery.
type Expr struct {
	// SQL has the type PostgresType(Type), and needs no parentheses to be an operand.
	SQL  string
	Type schema.Type
	// Stored, unless empty, is SQL for the canonical text that the value was read from. It is cheaper than
	// converting back, and keeps the nanoseconds that SQL lacks. Carry it beside or instead of SQL.
	Stored string
	// Unrepeatable names a function within, such as UUID, whose result differs when the row is computed again.
	Unrepeatable string
	// Fallible is set if evaluation can raise an error for some row.
	Fallible bool

	// foldable is set if the planner might reduce SQL to a constant.
	foldable bool
	// frozen is set if an unrepeatable function lies in a subquery that names no column, and so would run only once.
	frozen bool
}

// At returns e as a column of a subquery that selects e.SQL. It remembers whether the planner can see a constant
// there, so that 1/x fails no sooner than a row reaches it. If the subquery selects e.Text() too, set Stored.
func (e Expr) At(sql string) Expr {
	return Expr{SQL: sql, Type: e.Type, Unrepeatable: e.Unrepeatable, foldable: e.foldable && e.Unrepeatable == ""}
}

// derive returns the expression that a template makes of operands, written $1 to $9. It is null only if one of them
// is. A template names each operand once, so that SQL grows no faster than its source, and never holds users' text.
func derive(t schema.Type, template string, operands ...Expr) Expr {
	var sql strings.Builder
	sql.WriteByte('(')
	for i := 0; i < len(template); i++ {
		if template[i] == '$' && i+1 < len(template) && '1' <= template[i+1] && template[i+1] <= '9' {
			i++
			sql.WriteString(operands[template[i]-'1'].SQL)
		} else {
			sql.WriteByte(template[i])
		}
	}
	sql.WriteByte(')')
	return combine(sql.String(), t, operands)
}

// attempt is derive for an operation that can fail.
func attempt(t schema.Type, template string, operands ...Expr) Expr {
	if allFoldable(operands) {
		operands = slices.Clone(operands)
		operands[0].SQL = "sql_unfolded(" + operands[0].SQL + ")"
	}
	e := derive(t, template, operands...)
	e.Fallible = true
	return e
}

// join returns operands with a separator between them, to be one operand of derive.
func join(separator string, operands []Expr) Expr {
	return combine(strings.Join(each(operands, func(e Expr) string { return e.SQL }), separator), schema.Type{}, operands)
}

func combine(sql string, t schema.Type, operands []Expr) Expr {
	e := Expr{SQL: sql, Type: t, foldable: allFoldable(operands)}
	e.Type.NotNull = true
	for _, operand := range operands {
		e.Type.NotNull = e.Type.NotNull && operand.Type.NotNull
		e.Unrepeatable = cmp.Or(e.Unrepeatable, operand.Unrepeatable)
		e.Fallible = e.Fallible || operand.Fallible
		e.frozen = e.frozen || operand.frozen
		// A constant null can decide the result alone.
		e.foldable = e.foldable || operand.foldable && !operand.Type.NotNull
	}
	return e
}

func allFoldable(operands []Expr) bool {
	return !slices.ContainsFunc(operands, func(e Expr) bool { return !e.foldable })
}

// let evaluates e once for a body that needs it several times. It costs a subquery for each row.
func let(e Expr, body func(Expr) Expr) Expr {
	inner := body(Expr{SQL: "_let.v", Type: e.Type})
	result := derive(inner.Type, "select $1 from (select $2 offset 0) as _let(v)", inner, e).notNullIf(inner.Type.NotNull)
	result.foldable = e.foldable
	result.frozen = result.frozen || e.foldable && e.Unrepeatable != ""
	return result
}

// with returns e with other SQL, of another type, and null when e is.
func (e Expr) with(sql string, t schema.Type) Expr {
	t.NotNull = e.Type.NotNull
	e.SQL, e.Type, e.Stored = sql, t, ""
	return e
}

// as returns e under a type that holds it in the same way.
func (e Expr) as(t schema.Type) Expr {
	t.NotNull = e.Type.NotNull
	e.Type = t
	return e
}

func (e Expr) notNullIf(notNull bool) Expr {
	e.Type.NotNull = notNull
	return e
}

func (e Expr) nullable() Expr { return e.notNullIf(false) }

func each[From, To any](items []From, change func(From) To) []To {
	changed := make([]To, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
