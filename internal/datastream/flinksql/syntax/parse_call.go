package syntax

import (
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

// call reads a function's name and arguments. Words between arguments are dropped, or become Keywords.
func (p *parser) call() Expr {
	name := p.take()
	c := call(name, strings.Map(upperASCII, name.text))
	p.open()
	switch c.Name {
	case "CAST", "TRY_CAST":
		return p.cast(c)
	case "EXTRACT":
		c.Args = []Expr{p.unit()}
		p.expect("FROM")
		c.Args = append(c.Args, p.expr())
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		c.Args = []Expr{p.unit()}
		p.arguments(c, ",", ",")
	case "FLOOR", "CEIL", "CEILING":
		c.Args = []Expr{p.expr()}
		if p.accept("TO") {
			c.Args = append(c.Args, p.unit())
		}
	case "POSITION":
		c.Args = []Expr{p.sum()}
		p.arguments(c, "IN", "FROM")
	case "OVERLAY":
		c.Args = []Expr{p.expr()}
		p.arguments(c, "PLACING", "FROM", "FOR")
	case "SUBSTRING":
		c.Args = []Expr{p.expr()}
		if p.sees(",") {
			p.arguments(c, ",", ",")
		} else {
			p.arguments(c, "FROM", "FOR")
		}
	case "TRIM":
		p.trim(c)
	case "JSON_OBJECT", "JSON_ARRAY":
		p.jsonItems(c)
		p.clauses(c)
	case "JSON_VALUE", "JSON_QUERY", "JSON_EXISTS":
		c.Args = list(p, p.expr)
		p.clauses(c)
	default:
		c.Distinct = !p.accept("ALL") && p.accept("DISTINCT")
		c.Star = p.accept("*")
		if !c.Star && !p.sees(")") {
			c.Args = list(p, p.expr)
		}
	}
	p.expect(")")
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		c.Filter = p.expr()
		p.expect(")")
	}
	switch {
	case c.Name == "LAG" && p.accept("OVER"):
		c.Over = p.over()
	case c.Name == "ROW_NUMBER":
		fail(c, "ROW_NUMBER() OVER is not supported; TABLE(to_change(s)) keeps the newest row of each partition key")
	case p.sees("OVER"):
		fail(p.peek(), "%s(…) OVER is not supported; of the OVER functions there is only LAG", c.Name)
	case p.sees("WITHIN", "GROUP"):
		p.unexpected("an operator")
	}
	return c
}

func (p *parser) over() *Over {
	over := &Over{}
	if p.peek().isName() {
		fail(p.peek(), "named windows are not supported; write OVER (PARTITION BY … ORDER BY …)")
	}
	p.expect("(")
	if p.accept("PARTITION", "BY") {
		over.PartitionBy = list(p, p.expr)
	}
	p.expect("ORDER", "BY")
	over.OrderBy = p.expr()
	p.accept("ASC")
	if p.seesAny("DESC", ",", "ROWS", "RANGE") {
		fail(p.peek(), "LAG is only supported in the ascending order of one time, without ROWS or RANGE")
	}
	p.expect(")")
	return over
}

// arguments reads one more argument after each separator, for as long as they come.
func (p *parser) arguments(c *Call, separators ...string) {
	for _, separator := range separators {
		if !p.accept(separator) {
			return
		}
		c.Args = append(c.Args, p.expr())
	}
}

func (p *parser) unit() Expr {
	if p.peek().kind != wordToken {
		p.unexpected("a unit such as DAY, without quotes")
	}
	t := p.take()
	return &Keyword{Pos: t.Pos, Word: strings.TrimPrefix(t.key, "SQL_TSI_")}
}

func (p *parser) cast(c *Call) Expr {
	cast := &Cast{Pos: c.Pos, Try: c.Name == "TRY_CAST", Value: p.expr()}
	p.expect("AS")
	start := p.peek()
	var words []string
	for open := 0; p.peek().kind != endToken && (open > 0 || !p.sees(")")); {
		if p.sees("(") {
			open++
		} else if p.sees(")") {
			open--
		}
		words = append(words, p.take().raw)
	}
	if words == nil {
		p.unexpected("a type")
	}
	var err error
	cast.Type, err = schema.ParseType(strings.Join(words, " "))
	if err != nil {
		Abort(Locate(start, err))
	}
	p.expect(")")
	return cast
}

// trim gives TRIM the arguments side, text and, if there are any, the characters to remove.
func (p *parser) trim(c *Call) {
	c.Args = []Expr{p.keywordOr("BOTH", "LEADING", "TRAILING")}
	if p.accept("FROM") {
		c.Args = append(c.Args, p.expr())
		return
	}
	first := p.expr()
	if p.accept("FROM") {
		c.Args = append(c.Args, p.expr())
	}
	c.Args = append(c.Args, first)
}

func (p *parser) jsonItems(c *Call) {
	if p.sees(")") || p.sees("NULL", "ON") || p.sees("ABSENT", "ON") {
		return
	}
	for more := true; more; more = p.accept(",") {
		if c.Name == "JSON_OBJECT" {
			if p.ahead(1).key != "VALUE" {
				p.accept("KEY")
			}
			c.Args = append(c.Args, p.expr())
			if !p.accept(":") {
				p.expect("VALUE")
			}
		}
		c.Args = append(c.Args, p.expr())
	}
}

// clauses reads a JSON function's options. Each is one Keyword, such as "NULL ON EMPTY",
// "WITH ARRAY WRAPPER" or "RETURNING INT". The value of "DEFAULT ON …" is the argument after it.
func (p *parser) clauses(c *Call) {
	for p.peek().kind == wordToken {
		first := p.take()
		words := []string{first.key}
		var value []Expr
		if first.key == "DEFAULT" {
			value = []Expr{p.expr()}
		}
		for done := false; !done; {
			if p.peek().kind != wordToken {
				p.unexpected("the rest of an option such as NULL ON ERROR")
			}
			previous := words[len(words)-1]
			done = previous == "ON" || previous == "RETURNING" || p.sees("WRAPPER")
			words = append(words, p.take().key)
		}
		c.Args = append(append(c.Args, &Keyword{Pos: first.Pos, Word: strings.Join(words, " ")}), value...)
	}
}
