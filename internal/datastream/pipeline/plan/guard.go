package plan

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Vet returns a *syntax.Error for a statement that can run, but would not give what it seems to ask for. Call Write first.
// Only a save calls it, so a stored statement goes on running.
func (q *Query) Vet(output schema.Schema, targets []string) (err error) {
	defer syntax.Recover(&err)
	for i, f := range q.result.fields {
		q.vetName(f, targets[i], output, targets)
	}
	return q.VetClock(output)
}

// vetName refuses a column that is named after one field of the output, and fills another.
func (q *Query) vetName(f field, target string, output schema.Schema, targets []string) {
	named, _ := output.Field(f.name)
	namesAField := named.Kind == schema.Physical
	if !namesAField && f.aliased && !strings.EqualFold(f.name, target) {
		namesAField = slices.ContainsFunc(output.Physical(), func(other schema.Field) bool { return strings.EqualFold(other.Name, f.name) })
	}
	if f.name == target || !namesAField {
		return
	}
	// A column that merely kept its name is no mistake if the fields are listed, or if a namesake fills that field.
	other := slices.Index(targets, f.name)
	if !f.aliased && (q.Columns != nil || other >= 0 && q.result.fields[other].name == f.name) {
		return
	}
	refuse(f, "the column %s would fill the field %s, as columns bind by position; put the columns in the order %q, or write AS %s",
		fault.Quote(f.name), fault.Quote(target), targets, target)
}

// VetClock returns a *syntax.Error if the output is a change stream and a condition depends on the current time.
func (q *Query) VetClock(output schema.Schema) error {
	var condition syntax.Node = q.binder.timedCondition
	// A computed field of an input may have made the comparison.
	i := slices.IndexFunc(q.result.fields, func(f field) bool { return f.readsTime && f.Type.Kind == schema.Boolean })
	if condition == nil && i >= 0 {
		condition = q.result.fields[i]
	}
	if condition == nil || !output.IsChange() {
		return nil
	}
	return syntax.Errorf(condition, "this depends on the current time, but a row is computed only when it arrives or changes, so the result "+
		"would go stale as time passes; select the row's own time and filter or subtract where the result is read, or group by a TUMBLE or HOP window")
}

// noteCondition remembers the first condition that depends on the current time.
func (b *binder) noteCondition(e syntax.Expr, readsTime bool) {
	if readsTime && b.timedCondition == nil {
		b.timedCondition = e
	}
}

// noteComparisons remembers a comparison with the current time, or a row's age, within a value. It would go stale as a condition does.
func (b *binder) noteComparisons(value syntax.Expr, in *relation) {
	syntax.Walk(value, func(e syntax.Expr) bool {
		if name, ok := e.(*syntax.Name); ok && name != value { // As in IF(fresh, 1, 0).
			b.noteCondition(e, in.namesField(e, func(f field) bool { return f.readsTime && f.Type.Kind == schema.Boolean }))
		}
		if !isComparison(e) && (!isDifference(e) || !in.namesField(e, func(f field) bool { return !f.readsTime })) {
			return true
		}
		b.noteCondition(e, flinksql.ReadsTime(e) || in.namesField(e, func(f field) bool { return f.readsTime }))
		return false
	})
}

func isDifference(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Binary:
		return e.Op == "-"
	case *syntax.Call:
		return e.Name == "TIMESTAMPDIFF"
	}
	return false
}

func isComparison(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Binary:
		return slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"}, e.Op)
	case *syntax.Call:
		return slices.Contains([]string{"IN", "BETWEEN", "BETWEEN SYMMETRIC"}, e.Name)
	}
	return false
}

// namesField reports whether an expression names a field of r that passes a test.
func (r *relation) namesField(e syntax.Expr, test func(field) bool) bool {
	return syntax.Contains(e, func(e syntax.Expr) bool {
		name, ok := e.(*syntax.Name)
		if !ok {
			return false
		}
		f, _, err := r.find(name)
		return err == nil && test(f)
	})
}

// isConditional reports whether an aggregate function chooses the rows or the values that it gathers.
func isConditional(function *syntax.Call) bool {
	return function.Filter != nil || syntax.Contains(function, func(e syntax.Expr) bool {
		call, ok := e.(*syntax.Call)
		return ok && (call.Name == "CASE" || call.Name == "IF")
	})
}

// computedFromTime reports whether a computed field asks for the current time.
func computedFromTime(f schema.Field) bool {
	return flinksql.ReadsTime(must(syntax.ParseExpr(f.Expression)))
}

// NullableKeys returns the fields of a stream's primary key that must take null for the result, and do not yet.
// Those are the ones whose columns may be null and tell the rows apart, as the columns of GROUP BY do.
func (q *Query) NullableKeys(output schema.Schema, targets []string) (names []string) {
	if len(targets) != len(q.result.fields) {
		return nil
	}
	var keys []*column
	for i, name := range targets {
		if !slices.Contains(output.PrimaryKey, name) {
			continue
		}
		keys = append(keys, q.result.fields[i].column)
		if target, _ := output.Field(name); target.Type.NotNull && !q.result.fields[i].Type.NotNull {
			names = append(names, name)
		}
	}
	if !q.binder.identifies(q.result, keys, true) {
		return nil
	}
	return names
}
