package existing

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Table is a table as the database's catalog has it.
type Table struct {
	// ID changes when the table is dropped and created again. HomeID is that of the checkpoint table.
	// Both change when the whole database is restored from a dump.
	ID, HomeID string
	// Flaw completes a sentence that says why this is no table to write to, such as "is a view". It is "" if there is none.
	Flaw    string
	Columns []Column
	// Uniques has the primary key first.
	Uniques  []Unique
	Cascades []Cascade
	// User is Sluice's, as SQL.
	User      string
	MayDelete bool
	// Intercepts says that a trigger, a rule or a policy could leave a row unwritten without an error.
	Intercepts  bool
	RowSecurity bool
	// JustWritten is a condition that is true of a row e if the transaction has written it. It is "" if nothing tells that.
	JustWritten string
}

// Column is a column of a Table.
type Column struct {
	Name string
	Form Form
	// Holds is the type of its values. It is "" if Sluice cannot write the column's type.
	Holds value.Type
	// Input returns a canonical text as the database is to read it. fits is false if the column would round it, cut it or refuse it.
	Input func(text string) (input string, fits bool)
	// Differs compares two expressions that are not null. It tells apart what a collation takes for equal.
	Differs func(held, given string) string
	// Keyable says that rows can be matched on the column.
	Keyable bool
	NotNull bool
	// Filled says that a new row gets a value without one being given. Generated says that none can be given.
	Filled, Generated bool
	// Denied lists which of select, insert and update Sluice's user may not do.
	Denied []string
	// Sequence is set if a sequence numbers the owner's new rows in this column, and does not notice numbers that are given.
	Sequence *Sequence
	// Spares are set if rows need temporary values to exchange the column's values. The least disruptive comes first.
	Spares []Spare
}

// Sequence numbers the new rows of a table.
type Sequence struct {
	// Name is SQL.
	Name       string
	MayAdvance bool
	// Advance gives the SQL that moves it past the values c0 of a list.
	Advance func(list string) string `json:"-"`
}

// Spare gives a value that no row has or wants. It is given SQL for the row's present value, for the highest value that any row has
// or wants, and for a number that tells the rows apart.
type Spare func(held, highest, number string) string

// Unique is a unique index or constraint.
type Unique struct {
	Name    string
	Primary bool
	Columns []string
	// Expressions give its values from the Columns. They are needed only if those have Spares.
	Expressions []string
	// Condition is that of a partial index, as the catalog spells it.
	Condition string
	// Flaw completes a sentence that says why it does not make the columns unique, apart from its condition.
	Flaw string
}

// Cascade is a foreign key that deletes or changes its rows when the row that they refer to is deleted.
type Cascade struct {
	// Table is the one that has the foreign key, as SQL.
	Table               string
	Columns, Referenced []string
	MayRead             bool
}

// Convert returns a canonical text of any type as the database is to read it.
func (c *Column) Convert(from value.Type, text string) (input string, fits bool) {
	spelledAlike := from == c.Holds || c.Holds == value.Text || c.Holds == value.List || from == value.List && c.Holds == value.JSON
	if !spelledAlike {
		var err error
		text, err = value.Input{Text: text, Type: from}.As(c.Holds)
		if err != nil {
			return "", false
		}
	}
	return c.Input(text)
}

// takes reports whether the column can hold some values of a type.
func (c *Column) takes(from value.Type) bool {
	both := func(types ...value.Type) bool {
		return slices.Contains(types, from) && slices.Contains(types, c.Holds)
	}
	return from == c.Holds || from == value.Text || c.Holds == value.Text || c.Holds == value.JSON ||
		both(value.Integer, value.Number) || both(value.Date, value.DateTime) || both(value.JSON, value.List)
}

func (c *Column) required() bool { return c.NotNull && !c.Filled && !c.Generated }

// flaw completes a sentence that says why the index does not give each key one row, or returns "".
func (u Unique) flaw() string {
	if u.Flaw != "" || u.Condition == "" {
		return u.Flaw
	}
	// A condition may leave out the rows without a key, as no record matches those.
	bare := strings.NewReplacer("(", "", ")", "", "[", "", "]", "", `"`, "").Replace(u.Condition)
	for part := range strings.SplitSeq(bare, " AND ") {
		column, isNullTest := strings.CutSuffix(part, " IS NOT NULL")
		if !isNullTest || !slices.ContainsFunc(u.Columns, func(name string) bool { return strings.EqualFold(name, column) }) {
			return "covers only some of the rows"
		}
	}
	return ""
}

// column returns nil if the table has none of that name.
func (t *Table) column(name string, fold func(string) string) *Column {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		folded := fold(name)
		i = slices.IndexFunc(t.Columns, func(c Column) bool { return fold(c.Name) == folded })
	}
	if i < 0 {
		return nil
	}
	return &t.Columns[i]
}

func (t *Table) describe() *connector.ExistingTable {
	described := &connector.ExistingTable{}
	for _, c := range t.Columns {
		described.Columns = append(described.Columns, connector.ExistingColumn{
			Name: c.Name, Type: c.Form.Type, Required: c.required(), Writable: c.Holds != "" && !c.Generated,
		})
	}
	for _, u := range t.Uniques {
		known := slices.ContainsFunc(described.UniqueKeys, func(key []string) bool { return slices.Equal(key, u.Columns) })
		if u.flaw() == "" && !known {
			described.UniqueKeys = append(described.UniqueKeys, u.Columns)
		}
	}
	return described
}
