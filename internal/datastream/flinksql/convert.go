package flinksql

import (
	"fmt"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Convert returns e as a type that Common gave for it. Stored survives where the text stays the same.
func Convert(e Expr, to schema.Type) Expr {
	return widen(e, to).notNullIf(to.NotNull && e.Type.NotNull)
}

// widen is Convert that keeps e's own NOT NULL.
func widen(e Expr, to schema.Type) Expr { return conversion{}.apply(e, to.Nullable()) }

// Comparable returns a and b in the one type in which a = b compares them, as for the keys of a join.
// The error is a fault without a position; syntax.Locate adds one.
func Comparable(a, b Expr) (Expr, Expr, error) {
	both, err := unify(a, b)
	if err != nil {
		return Expr{}, Expr{}, err
	}
	return both[0], both[1], nil
}

func unify(operands ...Expr) ([]Expr, error) {
	t := nullType
	for _, e := range operands {
		next, ok := Common(t, e.Type)
		switch {
		case isExact(t) && isExact(e.Type) && next.Kind == schema.Decimal:
			next = decimal(max(wholeDigits(t), wholeDigits(e.Type)), 0) // No limit of 38 digits, as nothing may be rounded.
			next.Scale = max(t.Scale, e.Type.Scale)
			next.Precision += next.Scale
		case isText(t) && isTemporal(e.Type):
			next = finest(e.Type)
		case isTemporal(t) && isText(e.Type):
			next = finest(t)
		case !ok || next.Kind == months:
			return nil, fault.Invalid("%s cannot be compared with %s; CAST one of them", t.Nullable(), e.Type.Nullable())
		}
		t = next
	}
	return each(operands, func(e Expr) Expr { return widen(e, t).normalized() }), nil
}

// finest returns a temporal type with room for whatever fraction a text may have.
func finest(t schema.Type) schema.Type {
	if t.Kind != schema.Date {
		t.Precision = max(t.Precision, microseconds)
	}
	return t
}

// Assign returns e as the value of an output's field, by the casts that Flink makes unasked: between numbers
// (but not from a fraction to an integer), between texts, between timestamps, and within nested values (a ROW by
// position). At run time, null for a NOT NULL, text that is too long and a number out of range are errors that name
// the field. Take Text of the result. The error is a fault without a position; syntax.Locate adds one.
func Assign(e Expr, field string, to schema.Type) (Expr, error) {
	if !convertible(e.Type, to, assignable) {
		hint := ""
		if convertible(e.Type, to, castable) {
			hint = fmt.Sprintf("; write CAST(… AS %s)", to.Nullable())
		}
		return Expr{}, fault.Invalid("field %s is %s, and the query gives it %s%s", fault.Quote(field), to.Nullable(), e.Type.Nullable(), hint)
	}
	assigned := conversion{field: field}.apply(e, to)
	return assigned.notNullIf(to.NotNull), assigned.checkFrozen()
}

func (e Expr) checkFrozen() error {
	if e.frozen {
		return fault.Invalid("%s() cannot be used here; select it in a subquery, and use that column", e.Unrepeatable)
	}
	return nil
}

// convertible applies a rule for scalars throughout two types.
func convertible(from, to schema.Type, rule func(from, to schema.Type) bool) bool {
	if from.Kind == Null {
		return true
	}
	if !from.IsNested() && !to.IsNested() {
		return rule(from, to)
	}
	fromParts, toParts := from.Parts(), to.Parts()
	ok := from.Kind == to.Kind && len(fromParts) == len(toParts)
	for i := 0; ok && i < len(fromParts); i++ {
		ok = convertible(fromParts[i], toParts[i], rule)
	}
	return ok
}

func assignable(from, to schema.Type) bool {
	if isInteger(to) {
		return isExact(from) && from.Scale == 0
	}
	_, related := Common(from, to)
	return related || isTimestamp(from) && to.Kind == schema.Time
}

func castable(from, to schema.Type) bool {
	countable := func(t schema.Type) bool { return isNumber(t) || isBoolean(t) }
	return assignable(from, to) || countable(from) && countable(to) || from.Kind == schema.Time && isTimestamp(to) ||
		isText(from) && !isSpan(to) || isText(to) && !isSpan(from)
}

// conversion turns values of one type into another's.
type conversion struct {
	// explicit is set for CAST, which cuts and pads text where the others check its length.
	explicit bool
	// try makes a failure null.
	try bool
	// field is the output's, for errors.
	field string
}

// apply converts e, which must be castable. The result is NOT NULL if it cannot be null, and fails if it is and to is.
func (c conversion) apply(e Expr, to schema.Type) Expr {
	switch {
	case e.Type.Kind == Null:
		e = null(to)
	case c.keepsText(e.Type.Nullable(), to.Nullable()) && PostgresType(e.Type) == PostgresType(to):
		e = e.as(to)
	case to.IsNested():
		e = reshape(e, to, c.apply)
	default:
		e = c.scalar(e, to)
	}
	if !to.NotNull || e.Type.NotNull {
		return e
	}
	message := fmt.Sprintf("a value is null, and its type is %s", to)
	if c.field != "" {
		message = fmt.Sprintf("field %s gets a null where its type has NOT NULL", fault.Quote(c.field))
	}
	failure := "sql_fail(" + Quote(message) + ")"
	if e.Stored != "" {
		e.Stored = "coalesce(" + e.Stored + ", " + failure + ")"
	}
	e.SQL = "coalesce(" + e.SQL + ", " + failure + "::" + PostgresType(to) + ")"
	e.Fallible = true
	return e.notNullIf(true)
}

// keepsText reports whether a value needs no change, but only another label.
func (c conversion) keepsText(from, to schema.Type) bool {
	if !from.IsNested() {
		padded := c.explicit && (to.Kind == schema.Char || to.Kind == schema.Binary)
		return to.Holds(from) && from.Scale == to.Scale && isFloat(from) == isFloat(to) && (!isFloat(to) || from.Kind == to.Kind) && !padded
	}
	same, toParts := from.NotNull || !to.NotNull, to.Parts()
	for i, part := range from.Parts() {
		same = same && c.keepsText(part, toParts[i]) && (from.Kind != schema.Struct || from.Members[i].Name == to.Members[i].Name)
	}
	return same
}

// check applies a helper function whose last argument names the target for its error, or is null to give null.
func (c conversion) check(t, to schema.Type, template string, e Expr) Expr {
	if c.try {
		return derive(t, template, e, Expr{SQL: "null", Type: schema.Type{NotNull: true}, foldable: true}).nullable()
	}
	target := to.Nullable().String()
	if c.field != "" {
		target += " in field " + fault.Quote(c.field)
	}
	return attempt(t, template, e, textConstant(target))
}
