package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// The limits of a statement.
const (
	MaxLength = 100_000 // Bytes.
	MaxDepth  = 400     // Levels of nesting. Each operator or join in a chain is one.
)

// Parse reads one statement, which may end with a semicolon. Any error is an *Error.
func Parse(sql string) (*Statement, error) { return parse(sql, (*parser).statement) }

// ParseExpr reads one expression. Any error is an *Error.
func ParseExpr(sql string) (Expr, error) { return parse(sql, (*parser).wholeExpr) }

func parse[T any](sql string, read func(*parser) T) (_ T, err error) {
	defer Recover(&err)
	p := &parser{tokens: scan(sql)}
	result := read(p)
	if p.peek().kind != endToken {
		p.unexpected("the end")
	}
	return result, nil
}

// Abort unwinds a recursive descent to the nearest Recover, which returns err.
func Abort(err error) { panic(aborted{err}) }

type aborted struct{ err error }

// Recover stores the error of an Abort, and must be deferred. Other panics go on.
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case aborted:
		*err = r.err
	default:
		panic(r)
	}
}

func fail(at Node, format string, args ...any) { Abort(Errorf(at, format, args...)) }

func exceed(at Node, format string, args ...any) {
	Abort(&Error{Pos: at.Position(), Code: fault.CodeLimit, Cause: fmt.Sprintf(format, args...)})
}

func tooDeep(at Node) { exceed(at, "the SQL nests more than %d levels deep", MaxDepth) }

// reserved holds the words that need backticks to be names. Flink reserves many more.
var reserved = strings.Fields(`ALL AND AS BETWEEN BY CASE CROSS DISTINCT ELSE END ESCAPE EXCEPT FALSE FETCH FOR FROM FULL
	GROUP HAVING IN INNER INSERT INTERSECT INTO IS JOIN LATERAL LEFT LIKE LIMIT MATCH_RECOGNIZE MINUS NATURAL NOT NULL OFFSET
	ON OR ORDER OUTER OVER OVERLAPS PIVOT QUALIFY RIGHT SELECT SIMILAR TABLE TABLESAMPLE THEN TRUE UNION UNNEST UNPIVOT USING VALUES
	WHEN WHERE WINDOW WITH`)

// refusals explains what Flink has and Sluice lacks, by its first word.
var refusals = map[string]string{
	"ORDER":           "ORDER BY is not supported, as a stream has no end to sort by",
	"LIMIT":           "LIMIT is not supported",
	"OFFSET":          "OFFSET is not supported",
	"FETCH":           "FETCH is not supported",
	"OVER":            "OVER is only supported after LAG(…)",
	"WINDOW":          "WINDOW clauses are not supported",
	"QUALIFY":         "QUALIFY is not supported",
	"WITHIN":          "WITHIN GROUP is not supported",
	"RIGHT":           "RIGHT JOIN is not supported; swap the sides and write LEFT JOIN",
	"FULL":            "FULL JOIN is not supported",
	"NATURAL":         "NATURAL JOIN is not supported; write JOIN … ON",
	"USING":           "JOIN … USING is not supported; write ON a.key = b.key",
	"FOR":             "temporal joins (FOR SYSTEM_TIME AS OF) are not supported",
	"EXCEPT":          "EXCEPT is not supported",
	"MINUS":           "MINUS is not supported",
	"INTERSECT":       "INTERSECT is not supported",
	"MATCH_RECOGNIZE": "MATCH_RECOGNIZE is not supported",
	"TABLESAMPLE":     "TABLESAMPLE is not supported",
	"PIVOT":           "PIVOT is not supported",
	"UNPIVOT":         "UNPIVOT is not supported",
	"VALUES":          "VALUES is not supported; select from a stream",
	"OVERLAPS":        "OVERLAPS is not supported; compare the ends of the periods",
	"=>":              "named arguments (=>) are not supported; give the arguments in order",
	"::":              ":: is not supported; write CAST(value AS type)",
}

type parser struct {
	tokens []token
	next   int
	depth  int
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.next+n, len(p.tokens)-1)] }

func (p *parser) take() token {
	t := p.peek()
	p.next++
	return t
}

// sees reports whether these keywords and symbols come next, in order.
func (p *parser) sees(keys ...string) bool {
	for i, key := range keys {
		if p.ahead(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) seesAny(keys ...string) bool { return slices.Contains(keys, p.peek().key) }

func (p *parser) accept(keys ...string) bool {
	seen := p.sees(keys...)
	if seen {
		p.next += len(keys)
	}
	return seen
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		switch {
		case p.accept(key):
		case len(key) == 1:
			p.unexpected(fault.Quote(key))
		default:
			p.unexpected(key)
		}
	}
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	if refusal, ok := refusals[t.key]; ok {
		fail(t, "%s", refusal)
	}
	if t.kind == endToken {
		fail(t, "expected %s, but the SQL ends here", wanted)
	}
	fail(t, "expected %s, but found %s", wanted, fault.Quote(t.raw))
}

// descend counts a level of nesting until the function that it returns is called.
func (p *parser) descend() func() {
	p.depth++
	if p.depth > MaxDepth {
		tooDeep(p.peek())
	}
	return func() { p.depth-- }
}

func (t token) isName() bool {
	return t.kind == quotedToken || t.kind == wordToken && !slices.Contains(reserved, t.key)
}

func (p *parser) ident(what string) Ident {
	t := p.peek()
	if t.kind == wordToken && !t.isName() {
		fail(t, "expected %s, but found the keyword %s; as a name it is written `%s`", what, t.key, t.text)
	}
	if !t.isName() {
		p.unexpected(what)
	}
	p.take()
	return Ident{t.Pos, t.text}
}

// list reads one or more things between commas.
func list[T any](p *parser, read func() T) []T {
	all := []T{read()}
	for p.accept(",") {
		all = append(all, read())
	}
	return all
}

// columns reads an optional list of names in parentheses.
func (p *parser) columns() []Ident {
	if !p.sees("(") || !p.ahead(1).isName() {
		return nil
	}
	p.take()
	names := list(p, func() Ident { return p.ident("a column's name") })
	p.expect(")")
	return names
}
