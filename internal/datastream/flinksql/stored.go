package flinksql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

// Quote returns text, which has no NUL, as a string literal.
func Quote(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		// This form means the same whatever standard_conforming_strings is.
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// constant returns the value of a text that PostgreSQL is known to accept for t.
func constant(text string, t schema.Type) Expr {
	t.NotNull = true
	return Expr{SQL: "(" + Quote(text) + "::" + PostgresType(t) + ")", Type: t, foldable: true}
}

func textConstant(text string) Expr { return constant(text, stringType) }
func intConstant(n int) Expr        { return constant(strconv.Itoa(n), intType) }
func boolConstant(b bool) Expr      { return constant(strconv.FormatBool(b), booleanType) }

func null(t schema.Type) Expr {
	return Expr{SQL: "(null::" + PostgresType(t) + ")", Type: t.Nullable(), foldable: true}
}

// FromText returns the value whose canonical text the SQL gives, with Stored set. sql must need no parentheses.
func FromText(sql string, t schema.Type) Expr { return Expr{SQL: sql, Type: t}.read(t) }

// read takes e for a canonical text of t.
func (e Expr) read(t schema.Type) Expr {
	template := "$1::" + PostgresType(t)
	switch {
	case isText(t) || t.Kind == Null:
		e.Stored = e.SQL
		return e.as(t)
	case isBytes(t):
		template = "decode($1, 'base64')"
	case t.Kind == schema.Interval:
		template = "($1 || ' seconds')::interval"
	// Cut nanoseconds off, as PostgreSQL would round them, perhaps into the next year.
	case isTimestamp(t) && t.Precision > microseconds:
		template = "left($1, 26)::timestamp"
	case t.Kind == schema.Time && t.Precision > microseconds:
		template = "left($1, 15)::time"
	}
	read := derive(t, template, e)
	read.Stored = e.SQL
	return read
}

// FromJSON returns a part of a nested value, given the SQL for its jsonb, as from jsonb_array_elements or
// jsonb_each. A JSON null is null. The keys of a map are canonical texts, for FromText.
func FromJSON(sql string, t schema.Type) Expr {
	return Expr{SQL: "(" + sql + ")", Type: t}.unwrap(t).notNullIf(t.NotNull)
}

// unwrap takes e for the jsonb of a value of t.
func (e Expr) unwrap(t schema.Type) Expr {
	if t.IsNested() {
		return derive(t, "nullif($1, 'null'::jsonb)", e).nullable()
	}
	return derive(stringType, "$1 #>> '{}'", e).readWithin(t)
}

// item returns the element or member of a nested value under a subscript of jsonb.
func (e Expr) item(subscript Expr, t schema.Type) Expr {
	if t.IsNested() {
		return derive(t, "$1 -> $2", e, subscript).unwrap(t)
	}
	return derive(stringType, "$1 ->> $2", e, subscript).readWithin(t)
}

func (e Expr) readWithin(t schema.Type) Expr {
	read := e.nullable().read(t)
	if isFloat(t) {
		read.Stored = "" // jsonb spells out an exponent.
	}
	return read
}

// Member returns the field at index i of a ROW.
func (e Expr) Member(i int) Expr {
	member := e.Type.Members[i]
	return e.item(textConstant(member.Name), member.Type).notNullIf(e.Type.NotNull && member.Type.NotNull)
}

// Text returns SQL for e's canonical text: Stored if there is one.
func (e Expr) Text() string {
	switch t := e.Type; {
	case e.Stored != "":
		return e.Stored
	case isText(t):
		return e.SQL
	case isBytes(t):
		return "sql_base64(" + e.SQL + ")"
	case t.Kind == schema.Decimal:
		return fmt.Sprintf("(round(%s, %d)::text)", e.SQL, t.Scale)
	case t.Kind == schema.TimestampLTZ:
		return "replace(" + e.SQL + "::text || 'Z', 'infinityZ', 'infinity')"
	case t.Kind == schema.Interval:
		return "(trim_scale(extract(epoch from " + e.SQL + "))::text)"
	}
	return "(" + e.SQL + "::text)"
}

func (e Expr) text() Expr { return e.with(e.Text(), stringType) }

// Key returns SQL for a canonical text that is the same for all equal values of e's type, to group or join by.
// Text is not: a stored DECIMAL may have an older scale, and nested values any spacing.
func (e Expr) Key() string {
	switch t := e.Type; {
	case t.IsNested():
		e = e.normalized()
	case t.Kind == schema.Decimal:
		e.Stored = ""
	case isFloat(t):
		e = derive(t, "$1 + 0::real", e) // The sum has no negative zero.
	}
	return e.Text()
}

func (e Expr) key() Expr { return e.with(e.Key(), stringType) }

// JSON returns SQL for e as the jsonb that stands for it within a nested value. Null stays SQL's null.
func (e Expr) JSON() string {
	switch t := e.Type; {
	case t.IsNested():
		return e.SQL
	case isQuoted(t):
		return "to_jsonb(" + e.Text() + "::text)"
	case t.Kind == schema.Decimal || t.Kind == schema.Interval:
		return "to_jsonb(" + e.key().SQL + "::numeric)"
	}
	return "to_jsonb(" + e.SQL + ")"
}

func (e Expr) json() Expr { return e.with(e.JSON(), documentType) }

// Ordered returns SQL that sorts as e's type does: text by code point, whatever the database's locale.
func (e Expr) Ordered() string {
	if isText(e.Type) {
		return "(" + e.SQL + ` collate "C")`
	}
	return e.SQL
}

func (e Expr) ordered() Expr { return e.with(e.Ordered(), e.Type) }

// Row returns a ROW of values under names.
func Row(names []string, values []Expr) Expr {
	t := schema.Type{Kind: schema.Struct}
	for i, value := range values {
		t.Members = append(t.Members, schema.Member{Name: names[i], Type: value.Type})
	}
	return object(t, each(names, textConstant), values)
}

// object builds a JSON object. A function takes at most 100 arguments, so a large one is made in parts.
func object(t schema.Type, names, values []Expr) Expr {
	var pairs, parts []Expr
	for i, name := range names {
		pairs = append(pairs, name, values[i].json())
	}
	for chunk := range slices.Chunk(pairs, 100) {
		parts = append(parts, derive(t, "jsonb_build_object($1)", join(", ", chunk)).notNullIf(true))
	}
	if parts == nil {
		return constant("{}", t)
	}
	return derive(t, "$1", join(" || ", parts))
}

func array(t schema.Type, values []Expr) Expr {
	return derive(t, "to_jsonb(array[$1]::jsonb[])", join(", ", each(values, Expr.json))).notNullIf(true)
}
