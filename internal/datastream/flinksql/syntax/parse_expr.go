package syntax

import (
	"slices"
	"strings"
)

// wholeExpr reads an expression that is not part of another.
func (p *parser) wholeExpr() Expr {
	e := p.expr()
	checkDepth(e, p.depth)
	return e
}

// checkDepth catches chains of operators, which deepen the tree without deepening the parser's own recursion.
func checkDepth(e Expr, depth int) {
	if depth > MaxDepth {
		tooDeep(e)
	}
	for _, child := range Children(e) {
		checkDepth(child, depth+1)
	}
}

func call(at Node, name string, args ...Expr) *Call {
	return &Call{Pos: at.Position(), Name: name, Args: args}
}

func negated(not bool, e Expr) Expr {
	if not {
		return call(e, "NOT", e)
	}
	return e
}

// chain reads operands between operators that associate to the left.
func (p *parser) chain(operand func() Expr, operators ...string) Expr {
	left := operand()
	for p.seesAny(operators...) {
		op := p.take()
		left = &Binary{Pos: op.Pos, Op: strings.Replace(op.key, "!=", "<>", 1), Left: left, Right: operand()}
	}
	return left
}

// The levels of precedence follow, loosest first. As in Flink, || binds like *.

func (p *parser) expr() Expr {
	defer p.descend()()
	return p.chain(p.conjunction, "OR")
}

func (p *parser) conjunction() Expr { return p.chain(p.negation, "AND") }

func (p *parser) negation() Expr {
	if p.sees("NOT") {
		defer p.descend()()
		return call(p.take(), "NOT", p.negation())
	}
	e := p.comparison()
	for p.sees("IS") {
		at := p.take()
		e = negated(p.accept("NOT"), p.test(at, e))
	}
	return e
}

// test reads what follows IS [NOT].
func (p *parser) test(at token, e Expr) Expr {
	switch {
	case p.accept("NULL"), p.accept("UNKNOWN"):
		return call(at, "IS NULL", e)
	case p.seesAny("TRUE", "FALSE"):
		return call(at, "IS "+p.take().key, e)
	case p.accept("DISTINCT", "FROM"):
		return &Binary{Pos: at.Pos, Op: "IS DISTINCT FROM", Left: e, Right: p.comparison()}
	case p.accept("JSON"):
		return call(at, "IS JSON", e, p.keywordOr("VALUE", "OBJECT", "ARRAY", "SCALAR"))
	}
	p.unexpected("NULL, TRUE, FALSE, DISTINCT FROM or JSON")
	return nil
}

// keywordOr reads one of the words if it is there, and otherwise supplies the first.
func (p *parser) keywordOr(words ...string) *Keyword {
	keyword := &Keyword{Pos: p.peek().Pos, Word: words[0]}
	if p.seesAny(words...) {
		keyword.Word = p.take().key
	}
	return keyword
}

func (p *parser) comparison() Expr {
	return p.chain(p.membership, "=", "<>", "!=", "<", "<=", ">", ">=")
}

func (p *parser) membership() Expr {
	e := p.sum()
	at := p.peek()
	not := p.accept("NOT")
	switch {
	case p.accept("BETWEEN"):
		name := "BETWEEN"
		if !p.accept("ASYMMETRIC") && p.accept("SYMMETRIC") {
			name = "BETWEEN SYMMETRIC"
		}
		low := p.sum()
		p.expect("AND")
		return negated(not, call(at, name, e, low, p.sum()))
	case p.accept("IN"):
		return negated(not, call(at, "IN", append([]Expr{e}, p.enclosedList()...)...))
	case p.accept("LIKE"):
		return negated(not, p.pattern(call(at, "LIKE", e)))
	case p.accept("SIMILAR", "TO"):
		return negated(not, p.pattern(call(at, "SIMILAR TO", e)))
	case p.seesAny("ILIKE", "RLIKE") && p.ahead(1).kind == stringToken:
		fail(p.peek(), "%s is not supported; use LOWER(text) LIKE or REGEXP(text, pattern)", p.peek().key)
	case not:
		p.unexpected("BETWEEN, IN, LIKE or SIMILAR TO")
	}
	return e
}

func (p *parser) pattern(c *Call) Expr {
	c.Args = append(c.Args, p.sum())
	if p.accept("ESCAPE") {
		c.Args = append(c.Args, p.sum())
	}
	return c
}

func (p *parser) sum() Expr { return p.chain(p.product, "+", "-") }

func (p *parser) product() Expr { return p.chain(p.signed, "*", "/", "%", "||") }

func (p *parser) signed() Expr {
	if !p.seesAny("-", "+") {
		return p.access()
	}
	defer p.descend()()
	sign := p.take()
	switch {
	case sign.key == "+":
		return call(sign, "POSITIVE", p.signed())
	case p.peek().kind == numberToken:
		return &Literal{Pos: sign.Pos, Kind: Number, Text: "-" + p.take().text}
	}
	return call(sign, "NEGATE", p.signed())
}

func (p *parser) access() Expr {
	e := p.primary()
	for {
		switch {
		case p.sees("["):
			e = call(p.take(), "ITEM", e, p.expr())
			p.expect("]")
		case p.accept("."):
			field := p.fieldName()
			e = &Field{Pos: field.Pos, Row: e, Name: field.Name}
		default:
			return e
		}
	}
}

// fieldName reads the name after a dot, where even a reserved word can be nothing else.
func (p *parser) fieldName() Ident {
	if t := p.peek(); t.kind == wordToken {
		return Ident{p.take().Pos, t.text}
	}
	return p.ident("a field's name")
}

var literalKinds = map[tokenKind]LiteralKind{numberToken: Number, stringToken: String, bytesToken: Bytes}

func (p *parser) primary() Expr {
	t := p.peek()
	if kind, ok := literalKinds[t.kind]; ok {
		return &Literal{Pos: p.take().Pos, Kind: kind, Text: t.text}
	}
	switch second := p.ahead(1); {
	case p.accept("NULL"):
		return &Literal{Pos: t.Pos, Kind: Null}
	case p.accept("TRUE"), p.accept("FALSE"):
		return &Literal{Pos: t.Pos, Kind: Boolean, Text: t.key}
	case p.seesAny("DATE", "TIME", "TIMESTAMP") && second.kind == stringToken:
		return &Literal{Pos: p.take().Pos, Kind: LiteralKind(t.key), Text: p.take().text}
	case p.sees("INTERVAL") && (second.kind == stringToken || second.kind == numberToken || second.key == "-" && p.ahead(2).kind == stringToken):
		return p.interval()
	case p.sees("CASE"):
		return p.choice()
	case p.seesAny("ARRAY", "MAP") && second.key == "[":
		p.next += 2
		c := call(t, t.key, list(p, p.expr)...)
		p.expect("]")
		return c
	case p.sees("("):
		items := p.enclosedList()
		if len(items) > 1 {
			return call(t, "ROW", items...)
		}
		return items[0]
	case second.key == "(" && (t.isName() || p.seesAny("LEFT", "RIGHT", "ALL")):
		return p.call()
	case p.seesAny("CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIMESTAMP", "LOCALTIME"):
		return call(p.take(), t.key)
	}
	name := &Name{Pos: t.Pos, Parts: []Ident{p.ident("an expression")}}
	for p.accept(".") {
		name.Parts = append(name.Parts, p.fieldName())
	}
	if len(name.Parts) > MaxDepth {
		tooDeep(name)
	}
	return name
}

func (p *parser) enclosedList() []Expr {
	p.open()
	items := list(p, p.expr)
	p.expect(")")
	return items
}

// open reads a parenthesis within an expression.
func (p *parser) open() {
	p.expect("(")
	if p.seesAny("SELECT", "WITH") {
		fail(p.peek(), "a subquery in an expression is not supported; join it in FROM")
	}
}

func (p *parser) choice() Expr {
	c := call(p.take(), "CASE")
	if !p.sees("WHEN") {
		c.Name, c.Args = "CASE OF", []Expr{p.expr()}
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		when := p.expr()
		if c.Name == "CASE OF" && p.sees(",") {
			fail(p.peek(), "a list after WHEN is not supported; write CASE WHEN value IN (…)")
		}
		p.expect("THEN")
		c.Args = append(c.Args, when, p.expr())
	}
	if p.accept("ELSE") {
		c.Args = append(c.Args, p.expr())
	} else {
		c.Args = append(c.Args, &Literal{Pos: p.peek().Pos, Kind: Null})
	}
	p.expect("END")
	return c
}

var intervalUnits = []string{"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND"}

func (p *parser) interval() Expr {
	i := &Interval{Pos: p.take().Pos, Negative: p.accept("-"), Text: p.take().text, From: p.intervalUnit()}
	i.To = i.From
	// Only text with several parts has a range. Otherwise TO belongs to FLOOR(at + INTERVAL '1' HOUR TO DAY).
	if strings.ContainsAny(strings.TrimLeft(strings.TrimSpace(i.Text), "+-"), " :-") && p.accept("TO") {
		i.To = p.intervalUnit()
	}
	return i
}

// intervalUnit reads a unit, and skips its precision, which only limits the digits.
func (p *parser) intervalUnit() string {
	unit := strings.TrimSuffix(p.peek().key, "S")
	if !slices.Contains(intervalUnits, unit) {
		p.unexpected("a unit (" + strings.Join(intervalUnits, ", ") + ")")
	}
	p.take()
	if p.accept("(") {
		list(p, p.expr)
		p.expect(")")
	}
	return unit
}
