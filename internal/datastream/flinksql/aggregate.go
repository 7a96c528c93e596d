package flinksql

import (
	"slices"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// The aggregate functions.
const (
	Count = "COUNT"
	Sum   = "SUM"
	Min   = "MIN"
	Max   = "MAX"
	Avg   = "AVG"
)

// Aggregate is a checked call of an aggregate function.
type Aggregate struct {
	// Func is Count, Sum, Min, Max or Avg.
	Func     string
	Distinct bool
	// Arg is null for the rows that do not count, FILTER included. For COUNT(*) it is TRUE for the others.
	Arg Expr
	// Type is the result's. Only COUNT's is NOT NULL.
	Type schema.Type
}

// AsAggregate returns e if it is a call of an aggregate function, and otherwise nil.
func AsAggregate(e syntax.Expr) *syntax.Call {
	if c, ok := e.(*syntax.Call); ok && slices.Contains([]string{Count, Sum, Min, Max, Avg}, c.Name) {
		return c
	}
	return nil
}

// CompileAggregate checks a call that AsAggregate returned. scope is that of the rows before grouping.
func CompileAggregate(node *syntax.Call, scope Scope) (_ Aggregate, err error) {
	defer syntax.Recover(&err)
	c := &call{Call: node, args: each(node.Args, func(arg syntax.Expr) Expr { return compile(arg, scope) })}
	a := Aggregate{Func: node.Name, Distinct: node.Distinct, Arg: boolConstant(true), Type: schema.Type{Kind: schema.BigInt, NotNull: true}}
	if !node.Star {
		c.count(1, 1)
		a.Arg = c.arg(0, anything)
	} else if a.Func != Count || a.Distinct {
		fail(node, "only COUNT takes *, and without DISTINCT")
	}
	switch a.Func {
	case Min, Max:
		a.Type = c.sortable([]Expr{a.Arg})[0].Type.Nullable()
	case Sum, Avg:
		a.Arg = c.arg(0, number)
		a.Type = a.Arg.Type.Nullable()
		if a.Type.Kind == schema.Decimal {
			a.Type.Precision = schema.MaxDecimalDigits
		}
		if a.Type.Kind == schema.Decimal && a.Func == Avg {
			a.Type.Scale = max(a.Type.Scale, 6)
		}
	}
	if node.Filter != nil {
		filter, err := Condition(node.Filter, scope)
		if err != nil {
			return Aggregate{}, err
		}
		a.Arg = derive(a.Arg.Type, "case when $1 then $2 end", filter, a.Arg).nullable()
	}
	return a, nil
}

// Summand returns SQL for a number as an exact numeric, so that adding and then retracting it leaves nothing.
func Summand(e Expr) string { return e.exact().SQL }

// Total returns the result of a COUNT, SUM or AVG from SQL for the sum of Summand(Arg) (unused by COUNT) and
// for the count of Args that are not null. SUM and AVG are null when that is 0, and fail if out of range.
// MIN and MAX need no help: they are an Arg, by Ordered.
func (a Aggregate) Total(sum, count string) Expr {
	summed := Expr{SQL: "(" + sum + ")::numeric", Unrepeatable: a.Arg.Unrepeatable}
	counted := Expr{SQL: "(" + count + ")", Unrepeatable: a.Arg.Unrepeatable}
	switch a.Func {
	case Count:
		return derive(a.Type, "coalesce($1, 0)::bigint", counted).notNullIf(true)
	case Sum:
		return conversion{}.fit(derive(exactType, "case when $2 <> 0 then $1 end", summed, counted), a.Type)
	}
	return conversion{}.fit(derive(exactType, decimalQuotient, summed, derive(exactType, "nullif($1, 0)", counted)), a.Type)
}
