package existing

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// Statements use the same aliases throughout: b is the list, e the table, l the ledger, c the claims, and o a second ledger or claim.
// The ledger and the claims call the key's columns k0, k1 and so on, so that no user's name can collide with their others.

var (
	intForm    = Form{Type: "int"}
	bigintForm = Form{Type: "bigint"}
)

func (s *site) tableName() string  { return s.QuoteTable(s.container.Name) }
func (s *site) ledgerName() string { return s.QuoteTable(s.ledger.Name) }
func (s *site) claimsName() string { return s.QuoteTable(ClaimsOf(s.ledger.Name)) }

// join makes a text of each item, and puts a separator between them.
func join[T any](items []T, separator string, text func(i int, item T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(i, item)
	}
	return strings.Join(parts, separator)
}

// eachKey fills in a format with the number of each of the key's columns.
func (s *site) eachKey(format, separator string) string {
	return join(s.key, separator, func(i int, _ *Column) string { return fmt.Sprintf(format, i) })
}

// held is a column of the row e.
func (s *site) held(column *Column) string { return "e." + s.Quote(column.Name) }

// matches is the condition that the row e has the key of a ledger's entry or of a claim.
func (s *site) matches(alias string, key []*Column) string {
	return join(key, " and ", func(i int, column *Column) string { return fmt.Sprintf("%s = %s.k%d", s.held(column), alias, i) })
}

// hasKey is the condition that no part of the row e's key is null.
func (s *site) hasKey() string {
	return join(s.key, " and ", func(_ int, column *Column) string { return s.held(column) + " is not null" })
}

// listedKey selects a key from a list that has it from the column first on.
func (s *site) listedKey(first int) string {
	return join(s.key, ", ", func(i int, _ *Column) string { return fmt.Sprintf("b.c%d as k%d", first+i, i) })
}

// matchesValues is the condition that the row e has the key of b, in a list whose first columns are the container's.
func (s *site) matchesValues() string {
	return join(s.keyAt, " and ", func(_, at int) string { return fmt.Sprintf("%s = b.c%d", s.held(s.columns[at]), at) })
}

// How a column of a row compares with the value that a record has for it.
const (
	sameValue = iota
	fillsNull
	replacesValue
)

// comparison gives one of those numbers for a column of the row e, in a list whose first columns are the container's.
func (s *site) comparison(at int) string {
	held, given := s.held(s.columns[at]), fmt.Sprintf("b.c%d", at)
	return fmt.Sprintf("case when %[1]s is null and %[2]s is null then %[4]d when %[1]s is null then %[5]d when %[2]s is null or %[3]s then %[6]d else %[4]d end",
		held, given, s.columns[at].Differs(held, given), sameValue, fillsNull, replacesValue)
}

// differs is the condition that a mapped column of the row e is not as b has it.
func (s *site) differs() string {
	if len(s.valueAt) == 0 {
		return "1 = 0"
	}
	return "(" + join(s.valueAt, "\n  or ", func(_, at int) string { return fmt.Sprintf("%s <> %d", s.comparison(at), sameValue) }) + ")"
}

// justWritten is the condition that the transaction is known to have written the row e.
func (s *site) justWritten() string { return cmp.Or(s.table.JustWritten, "1 = 0") }

// idText spells an id as Go does.
func idText(expression string) string { return "lower(cast(" + expression + " as varchar(36)))" }

// flag turns a condition into 1 or 0.
func flag(condition string) string { return "case when " + condition + " then 1 else 0 end" }

func plain(format string, args ...any) Statement {
	sql := fmt.Sprintf(format, args...)
	return Statement{SQL: func(string) string { return sql }}
}

// over returns a statement over a list, or none if the list has columns and no rows. The zero List stands for no list at all.
func over(list List, sql func(list string) string) []Statement {
	if list.Forms != nil && len(list.Rows) == 0 {
		return nil
	}
	return []Statement{{List: list, SQL: sql}}
}

// refusing is over for a query that must find nothing.
func refusing(reason string, list List, query func(list string) string) []Statement {
	statements := over(list, query)
	for i := range statements {
		statements[i].Refusal = reason
	}
	return statements
}

func (l *List) add(values ...value.Value) { l.Rows = append(l.Rows, values) }

func formsOf(columns []*Column) []Form {
	forms := make([]Form, len(columns))
	for i, column := range columns {
		forms[i] = column.Form
	}
	return forms
}

func number[T ~int | ~int64](n T) value.Value { return value.Of(strconv.FormatInt(int64(n), 10)) }

// parseNumber reads an integer that a query has selected. Null gives 0.
func parseNumber(field string) int {
	n, _ := strconv.Atoi(field)
	return n
}

// count counts the rows of a table expression, which may end in a WHERE clause.
func (s *site) count(ctx context.Context, from string) (rows int, err error) {
	err = s.session.Query(ctx, plain("select count(*) from %s", from), func(fields []string) { rows = parseNumber(fields[0]) })
	return rows, err
}
