package filter

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// SQL returns the filter as a PostgreSQL boolean expression, which is never
// null and raises no error whatever is stored. The database must be UTF-8, on a
// server built with ICU.
//
// column returns a text expression with a field's canonical text or null, and
// for a List a jsonb array of strings or null. It is asked for field.Now too. bind returns the placeholder for
// a string or a []string. No operand becomes part of the SQL.
func (f *Filter) SQL(column func(field.Field) string, bind func(any) string) string {
	if f.root == nil {
		return "true"
	}
	return f.root.sql(sqlWriter{column: column, bind: bind})
}

// maxSharedRules keeps one filter from slowing those that share its statement.
const maxSharedRules = 16

// IsWorthSharing reports whether the filter has rules, and only a few cheap ones.
func (f *Filter) IsWorthSharing() bool { return f.root != nil && f.root.cost() <= maxSharedRules }

// SharedSQL is SQL for a statement with many filters, of which this one has rules. share is given each
// expression that depends on a field alone, and returns one with the same value, so that it can be computed once.
func (f *Filter) SharedSQL(column func(field.Field) string, bind func(any) string, share func(string) string) string {
	return f.root.sql(sqlWriter{column, bind, share})
}

type sqlWriter struct {
	column func(field.Field) string
	bind   func(any) string
	share  func(string) string
}

func (g *group) cost() (sum int) {
	for _, member := range g.members {
		sum += member.cost()
	}
	return sum
}

func (r *rule) cost() int {
	if r.op.family == regex || !r.isOwn() {
		return MaxRules
	}
	return 1 + len(r.operands)/100
}

func (w sqlWriter) text(operand string) string { return w.bind(operand) + "::text" }

func (g *group) sql(w sqlWriter) string {
	members := make([]string, len(g.members))
	for i, member := range g.members {
		members[i] = member.sql(w)
	}
	if g.any {
		return "(" + strings.Join(members, " or ") + ")"
	}
	return "(" + strings.Join(members, " and ") + ")"
}

func (r *rule) sql(w sqlWriter) string {
	column := "(" + w.column(r.source) + ")"
	if !r.source.IsRelated() {
		return r.testSQL(w, column)
	}
	// The test names its column several times, and the far records must be looked up only once.
	test := r.testSQL(w, "related.value")
	if r.source.Via.Incoming {
		test += " or related.value is not distinct from '" + field.TooLong + "'"
	}
	return "(select " + test + " from (select " + column + " offset 0) related (value))"
}

func (r *rule) testSQL(w sqlWriter, column string) string {
	var test string
	switch text := "(" + column + ` collate "C")`; {
	case r.source.Type == value.List && w.share != nil:
		test = r.listSQL(w, w.share(column))
	case r.source.Type == value.List:
		test = r.listSQL(w, column)
	case w.share != nil:
		test = r.op.sql(r, w, w.share(ifCanonicalSQL(r.readAs, text, r.formSQL(text))))
	default:
		test = r.scalarSQL(w, text)
	}
	if r.negated {
		return "((" + test + ") is not true)"
	}
	return "((" + test + ") is true)"
}

func (r *rule) listSQL(w sqlWriter, list string) string {
	if r.op.family == presence {
		return fmt.Sprintf("jsonb_typeof(%[1]s) = 'array' and %[1]s <> '[]'::jsonb", list)
	}
	return fmt.Sprintf("exists (select from jsonb_array_elements_text(case when jsonb_typeof(%[1]s) = 'array' then %[1]s end)"+
		" as filter_list(item) where %[2]s)", list, r.scalarSQL(w, `(filter_list.item collate "C")`))
}

func (r *rule) scalarSQL(w sqlWriter, text string) string {
	test := r.op.sql(r, w, r.formSQL(text))
	if r.op.family == equality && !isText(r.field.Type) {
		// The cheap comparison comes first, and spares most rows the check.
		return test + " and " + ifCanonicalSQL(r.readAs, text, "true")
	}
	return ifCanonicalSQL(r.readAs, text, test)
}

// formSQL is a canonical text in the form that the rule compares.
func (r *rule) formSQL(text string) string {
	if r.op.family == presence {
		return text
	}
	if r.folds {
		text = foldSQL(text)
	}
	switch {
	case r.op.family == equality && r.field.Type == value.Number:
		return trimScaleSQL(text)
	case r.op.family == ordering, r.op.family == timing:
		return r.orderedSQL(text)
	}
	return text
}

// orderedSQL makes PostgreSQL order canonical texts as rule.compare does.
func (r *rule) orderedSQL(text string) string {
	switch {
	case isNumeric(r.readAs):
		return text + "::numeric"
	case r.field.Type == value.DateTime:
		return "rtrim(" + text + ", 'Z')"
	}
	return text
}
