package flinksql

import (
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// maxSQL bounds the bytes that one expression compiles to. Only a large type or column, used many times, comes near.
const maxSQL = 4 << 20

// Scope gives an expression its columns.
type Scope interface {
	// Resolve returns the column that name starts with, and how many parts of name that took: 2 for
	// table.column, which goes first, or 1, or more for a ROW that is a grouping key. The other parts are
	// fields of a ROW, which the compiler reads. For a name that it lacks, it returns UnknownColumn.
	Resolve(name *syntax.Name) (column Expr, parts int, err error)
	// Intercept is offered every sub-expression, outermost first, and may supply it: a grouping key or an
	// aggregate. An aggregate that it does not supply is refused.
	Intercept(e syntax.Expr) (supplied Expr, ok bool)
	// ProcessingTime returns SQL for the timestamptz at which the row's record was stored, which is what NOW(),
	// CURRENT_TIMESTAMP and PROCTIME() give, or "" where a row has none, and they are refused.
	ProcessingTime() string
}

// UnknownColumn returns the error for a name that is not among known, with a suggestion.
func UnknownColumn(name syntax.Ident, known []string) error {
	return syntax.Errorf(name, "unknown column %s%s", fault.Quote(name.Name), fault.Suggest(name.Name, known))
}

// Compile checks and compiles an expression. An error is a *syntax.Error, or one from scope.
func Compile(e syntax.Expr, scope Scope) (_ Expr, err error) {
	defer syntax.Recover(&err)
	compiled := compile(e, scope)
	if compiled.Type.Kind == months {
		fail(e, "an interval of years or months can only be added to or taken from a date or a timestamp")
	}
	return compiled, nil
}

// Condition compiles a WHERE, ON or HAVING, which must be BOOLEAN. Its SQL is for a place where null counts as
// false, and is evaluated from left to right if it can fail, so `b <> 0 AND a / b > 1` is safe.
func Condition(e syntax.Expr, scope Scope) (Expr, error) {
	condition, err := Compile(e, scope)
	if err != nil {
		return Expr{}, err
	}
	if !truth.takes(condition) {
		return Expr{}, syntax.Errorf(e, "a condition must be BOOLEAN, and this is %s", condition.Type.Nullable())
	}
	condition = truth.coerce(condition)
	switch {
	case condition.Fallible && condition.foldable:
		// Hide a condition without columns from the planner, which would test it even if there is no row.
		return derive(booleanType, "case when sql_unfolded(true) then $1 end", condition), nil
	case condition.Fallible:
		// Wrap the condition, or the planner would split a bare AND and reorder the parts by cost.
		return derive(booleanType, "$1 is true", condition), nil
	}
	return condition, nil
}

func fail(at syntax.Node, format string, args ...any) {
	syntax.Abort(syntax.Errorf(at, format, args...))
}

// must aborts at a node if err is not nil.
func must(at syntax.Node, err error) {
	if err != nil {
		syntax.Abort(syntax.Locate(at, err))
	}
}

func checkSize(at syntax.Node, bytes int) {
	if bytes > maxSQL {
		syntax.Abort(&syntax.Error{Pos: at.Position(), Code: fault.CodeLimit, Cause: "the expression is too large; compute parts of it in a subquery"})
	}
}

func compile(node syntax.Expr, scope Scope) Expr {
	if _, isWord := node.(*syntax.Keyword); isWord {
		return null(nullType) // The function reads it from the tree.
	}
	e, supplied := scope.Intercept(node)
	if supplied {
		return e
	}
	switch node := node.(type) {
	case *syntax.Literal:
		e = literal(node)
	case *syntax.Interval:
		e = interval(node)
	case *syntax.Name:
		e = column(node, scope)
	case *syntax.Field:
		e = field(node, compile(node.Row, scope), node.Name)
	case *syntax.Cast:
		e = cast(node, compile(node.Value, scope))
	case *syntax.Binary:
		e = invoke(&syntax.Call{Pos: node.Pos, Name: node.Op, Args: []syntax.Expr{node.Left, node.Right}}, scope)
	case *syntax.Call:
		e = invoke(node, scope)
	}
	checkSize(node, len(e.SQL))
	must(node, e.checkFrozen())
	return e
}

func column(name *syntax.Name, scope Scope) Expr {
	e, parts, err := scope.Resolve(name)
	if err != nil {
		syntax.Abort(err)
	}
	for _, part := range name.Parts[parts:] {
		e = field(part, e, part.Name)
	}
	return e
}

func field(at syntax.Node, row Expr, name string) Expr {
	switch row.Type.Kind {
	case schema.Struct:
	case schema.Map:
		if isText(*row.Type.Key) {
			return row.item(textConstant(name), *row.Type.Element)
		}
		fail(at, "a MAP whose keys are %s has no fields; write [key] for its entry", row.Type.Key.Nullable())
	default:
		fail(at, "only a ROW has fields, and what comes before %s is %s", fault.Quote(name), row.Type.Nullable())
	}
	names := each(row.Type.Members, func(m schema.Member) string { return m.Name })
	i := slices.Index(names, name)
	if i < 0 {
		fail(at, "the ROW has no field %s%s", fault.Quote(name), fault.Suggest(name, names))
	}
	return row.Member(i)
}

func cast(node *syntax.Cast, e Expr) Expr {
	from, to := e.Type.Nullable(), node.Type.Nullable()
	if !convertible(from, to, castable) {
		hint := ""
		switch {
		case isNumber(from) && isTemporal(to):
			hint = "; use TO_TIMESTAMP_LTZ(number, 0) for seconds, or 3 for milliseconds"
		case isTemporal(from) && isNumber(to):
			hint = "; use EXTRACT(EPOCH FROM …)"
		case from.IsNested() && isText(to):
			hint = "; use JSON_STRING"
		}
		fail(node, "%s cannot be cast to %s%s", from, to, hint)
	}
	if !node.Try || !to.IsNested() {
		return conversion{explicit: true, try: node.Try}.apply(e, to).notNullIf(e.Type.NotNull && !node.Try)
	}
	if (conversion{explicit: true}).apply(Expr{Type: from}, to).Fallible {
		fail(node, "TRY_CAST to %s is not supported; use CAST, or TRY_CAST on its parts", to.Kind)
	}
	return conversion{explicit: true}.apply(e, to).nullable()
}
