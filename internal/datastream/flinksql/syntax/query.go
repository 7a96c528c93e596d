// Package syntax reads the SQL of pipelines, a subset of Flink's, into a tree.
// What Flink has and the tree cannot hold is refused by name. Names keep their
// letter case and are compared exactly; keywords and function names are upper-cased.
package syntax

// Ident is a name, without its backticks. An optional one that is absent has an empty Name.
type Ident struct {
	Pos
	Name string
}

// Statement is an INSERT or a bare query.
type Statement struct {
	Pos
	// Into is absent for a bare query.
	Into Ident
	// Columns is the list after Into, or nil.
	Columns []Ident
	Query   *Query
}

// Query is one or more terms joined by UNION ALL.
type Query struct {
	Pos
	// With is in order. Each is visible to those after it and to Terms, and hides a stream of its name.
	With  []*With
	Terms []Term
}

// Term is a *Select, or a *Query that was in parentheses.
type Term interface {
	Node
	term()
}

// With is `name [(columns)] AS (query)`.
type With struct {
	Pos
	Name    Ident
	Columns []Ident
	Query   *Query
}

// Select is one SELECT. It always has a FROM; Where and Having may be nil.
type Select struct {
	Pos
	Distinct bool
	Items    []*Item
	From     From
	Where    Expr
	GroupBy  []Expr
	Having   Expr
}

// Item is an entry of a select list: `*`, `t.*` or an expression.
type Item struct {
	Pos
	// Star is set for `*` and `t.*`, and Qualifier is then the names before it: a table, a ROW column, or a path to one.
	Star      bool
	Qualifier []Ident
	Expr      Expr
	Alias     Ident
}

// From is a *Table, *Subquery, *Join, *Unnest, *Conversion or *Window.
type From interface {
	Node
	from()
}

// Alias is `[AS] name [(columns)]`. Its Name is empty where there is none.
type Alias struct {
	Ident
	Columns []Ident
}

// Table names a stream or a WITH query.
type Table struct {
	Pos
	Name  string
	Alias Alias
}

// Subquery is a query in parentheses.
type Subquery struct {
	Pos
	Query *Query
	Alias Alias
}

// JoinKind is how two items are joined.
type JoinKind string

// The kinds of join. A comma is a CrossJoin that binds less tightly than the others.
const (
	InnerJoin JoinKind = "INNER"
	LeftJoin  JoinKind = "LEFT"
	CrossJoin JoinKind = "CROSS"
)

// Join nests to the left. On is nil for a CrossJoin and set for the others.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right From
	On          Expr
}

// Unnest is `[LATERAL] UNNEST(expr) [WITH ORDINALITY] [alias]`.
type Unnest struct {
	Pos
	Expr       Expr
	Ordinality bool
	Alias      Alias
}

// ConversionKind names a conversion between the two types of stream.
type ConversionKind string

// The conversions.
const (
	ToChange ConversionKind = "to_change"
	ToAppend ConversionKind = "to_append"
)

// Conversion is `TABLE(to_change(s))` or `TABLE(to_append(s))`.
type Conversion struct {
	Pos
	Kind   ConversionKind
	Stream Ident
	Alias  Alias
}

// WindowKind names a window function.
type WindowKind string

// The kinds of window.
const (
	Tumble WindowKind = "TUMBLE"
	Hop    WindowKind = "HOP"
)

// Window is `TABLE(TUMBLE(TABLE s, DESCRIPTOR(at), size [, offset]))` or
// `TABLE(HOP(TABLE s, DESCRIPTOR(at), slide, size [, offset]))`.
type Window struct {
	Pos
	Kind WindowKind
	// Input is a *Table or a *Subquery, without an alias.
	Input From
	Time  Ident
	// Slide is nil for Tumble, and Offset is nil if it is not given.
	Slide, Size, Offset Expr
	Alias               Alias
}

func (*Select) term() {}
func (*Query) term()  {}

func (*Table) from()      {}
func (*Subquery) from()   {}
func (*Join) from()       {}
func (*Unnest) from()     {}
func (*Conversion) from() {}
func (*Window) from()     {}
