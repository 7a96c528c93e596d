package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

// Expr is a *Literal, *Interval, *Name, *Field, *Binary, *Call, *Cast or *Keyword. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

// LiteralKind says how a literal was written.
type LiteralKind string

// The kinds of literal.
const (
	Null      LiteralKind = "NULL"
	Boolean   LiteralKind = "BOOLEAN" // TRUE or FALSE.
	Number    LiteralKind = "NUMBER"  // With its minus sign, if it has one.
	String    LiteralKind = "STRING"
	Bytes     LiteralKind = "BYTES" // Hexadecimal digits.
	Date      LiteralKind = "DATE"
	Time      LiteralKind = "TIME"
	Timestamp LiteralKind = "TIMESTAMP"
)

// Literal is a constant. Text is without quotes and escapes.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Interval is `INTERVAL 'text' from [TO to]`. Units are singular, and To equals From where there is one.
type Interval struct {
	Pos
	Negative       bool
	Text, From, To string
}

// Name is a column, perhaps after its table and perhaps followed by fields of a ROW: `t.address.city`.
type Name struct {
	Pos
	Parts []Ident
}

// Field is a field of a ROW that is not a plain name: `items[1].price`.
type Field struct {
	Pos
	Row  Expr
	Name string
}

// Binary is one of OR AND = <> < <= > >= + - * / % ||, and IS DISTINCT FROM. != is read as <>.
type Binary struct {
	Pos
	Op          string
	Left, Right Expr
}

// Call is a function, an aggregate, or any operator that is not Binary. Operators have names such as NOT,
// NEGATE, IS NULL, IN, BETWEEN, LIKE, ITEM (a subscript), ROW, ARRAY and MAP; x NOT IN … is NOT(IN(x, …)).
// CASE has pairs of condition and result, then the ELSE; CASE OF has its operand before those.
type Call struct {
	Pos
	// Name is in upper case.
	Name string
	Args []Expr
	// Distinct, Star and Filter are an aggregate's: COUNT(DISTINCT x), COUNT(*), … FILTER (WHERE filter).
	Distinct, Star bool
	Filter         Expr
	// Over is set for LAG.
	Over *Over
}

// Over says which rows come before a row.
type Over struct {
	PartitionBy []Expr
	OrderBy     Expr
}

// Parts returns its expressions, the order's first.
func (o *Over) Parts() []Expr { return append([]Expr{o.OrderBy}, o.PartitionBy...) }

// Cast is CAST or TRY_CAST.
type Cast struct {
	Pos
	Value Expr
	Type  schema.Type
	Try   bool
}

// Keyword is an argument that is a word of the grammar, such as YEAR in EXTRACT(YEAR FROM x).
type Keyword struct {
	Pos
	Word string
}

func (*Literal) expr()  {}
func (*Interval) expr() {}
func (*Name) expr()     {}
func (*Field) expr()    {}
func (*Binary) expr()   {}
func (*Call) expr()     {}
func (*Cast) expr()     {}
func (*Keyword) expr()  {}

// String joins the parts with dots.
func (n *Name) String() string {
	parts := make([]string, len(n.Parts))
	for i, part := range n.Parts {
		parts[i] = part.Name
	}
	return strings.Join(parts, ".")
}

// Children returns the expressions directly within e.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Field:
		return []Expr{e.Row}
	case *Binary:
		return []Expr{e.Left, e.Right}
	case *Cast:
		return []Expr{e.Value}
	case *Call:
		if e.Over != nil {
			return append(e.Over.Parts(), e.Args...)
		}
		if e.Filter != nil {
			return append([]Expr{e.Filter}, e.Args...)
		}
		return e.Args
	}
	return nil
}

// Walk visits e and, wherever visit returns true, the expressions within. e may be nil.
func Walk(e Expr, visit func(Expr) bool) {
	if e != nil && visit(e) {
		for _, child := range Children(e) {
			Walk(child, visit)
		}
	}
}

// Contains reports whether e, or an expression within it, passes a test. e may be nil.
func Contains(e Expr, test func(Expr) bool) bool {
	return e != nil && (test(e) || slices.ContainsFunc(Children(e), func(child Expr) bool { return Contains(child, test) }))
}

// Fingerprint returns a text that two expressions share exactly when they have the same structure. Names are
// spelled by name, which lets a caller make `t.a` and `a` one.
func Fingerprint(e Expr, name func(*Name) string) string {
	var out strings.Builder
	Walk(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Literal:
			fmt.Fprintf(&out, "%s%q", e.Kind, e.Text)
		case *Interval:
			fmt.Fprintf(&out, "interval%q%t%s-%s", e.Text, e.Negative, e.From, e.To)
		case *Name:
			fmt.Fprintf(&out, "name%q", name(e))
		case *Field:
			fmt.Fprintf(&out, "field%q", e.Name)
		case *Binary:
			out.WriteString(e.Op)
		case *Call:
			fmt.Fprintf(&out, "call%q%d%t%t%t", e.Name, len(e.Args), e.Distinct, e.Star, e.Filter != nil)
			if e.Over != nil {
				fmt.Fprint(&out, "over", len(e.Over.PartitionBy))
			}
		case *Cast:
			fmt.Fprintf(&out, "cast%q%t", fmt.Sprint(e.Type), e.Try)
		case *Keyword:
			fmt.Fprintf(&out, "word%q", e.Word)
		}
		out.WriteByte(';')
		return true
	})
	return out.String()
}
