package syntax

import "strings"

func (p *parser) statement() *Statement {
	s := &Statement{Pos: p.peek().Pos}
	switch {
	case p.sees("INSERT", "OVERWRITE"):
		fail(s, "INSERT OVERWRITE is not supported; write INSERT INTO")
	case p.accept("INSERT"):
		p.expect("INTO")
		s.Into = p.stream()
		if p.sees("PARTITION") {
			fail(p.peek(), "PARTITION is not supported; give the stream a partition key")
		}
		s.Columns = p.columns()
	case p.seesAny("CREATE", "ALTER", "DROP", "UPDATE", "DELETE", "MERGE", "UPSERT", "TRUNCATE", "SET", "USE", "SHOW", "EXPLAIN", "EXECUTE", "BEGIN", "CALL"):
		fail(s, "%s is not supported; a pipeline is one INSERT INTO … SELECT", p.peek().key)
	}
	s.Query = p.query()
	if p.accept(";") && p.peek().kind != endToken {
		fail(p.peek(), "a pipeline is one statement; remove what follows the semicolon")
	}
	return s
}

func (p *parser) stream() Ident {
	name := p.ident("a stream's name")
	if p.seesAny("-", ".") {
		fail(name, "a stream's name has one part; if it holds %q, put it in `backticks`", p.peek().key)
	}
	return name
}

func (p *parser) query() *Query {
	defer p.descend()()
	q := &Query{Pos: p.peek().Pos}
	if p.accept("WITH") {
		if p.sees("RECURSIVE") && p.ahead(1).isName() {
			fail(p.peek(), "WITH RECURSIVE is not supported")
		}
		q.With = list(p, p.with)
	}
	for {
		q.Terms = append(q.Terms, p.term())
		union := p.peek()
		if !p.accept("UNION") {
			return q
		}
		if !p.accept("ALL") {
			fail(union, "UNION without ALL is not supported; write UNION ALL, and SELECT DISTINCT from it to drop duplicates")
		}
	}
}

func (p *parser) with() *With {
	w := &With{Pos: p.peek().Pos, Name: p.ident("a name for the query"), Columns: p.columns()}
	p.expect("AS")
	w.Query = p.enclosedQuery()
	return w
}

func (p *parser) enclosedQuery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) term() Term {
	if p.sees("(") {
		return p.enclosedQuery()
	}
	s := &Select{Pos: p.peek().Pos}
	p.expect("SELECT")
	s.Distinct = !p.accept("ALL") && p.accept("DISTINCT")
	s.Items = list(p, p.item)
	p.expect("FROM")
	s.From = p.from()
	if p.accept("WHERE") {
		s.Where = p.wholeExpr()
	}
	if p.accept("GROUP") {
		p.expect("BY")
		s.GroupBy = list(p, p.groupKey)
	}
	if p.accept("HAVING") {
		s.Having = p.wholeExpr()
	}
	return s
}

func (p *parser) item() *Item {
	item := &Item{Pos: p.peek().Pos}
	n := 0
	for p.ahead(n).isName() && p.ahead(n+1).key == "." {
		n += 2
	}
	item.Star = p.ahead(n).key == "*"
	if item.Star {
		for !p.accept("*") {
			item.Qualifier = append(item.Qualifier, p.ident("a name"))
			p.take()
		}
		return item
	}
	item.Expr = p.wholeExpr()
	item.Alias = p.aliasName()
	return item
}

func (p *parser) aliasName() Ident {
	if p.accept("AS") || p.peek().isName() {
		return p.ident("a name")
	}
	return Ident{}
}

func (p *parser) alias() Alias {
	name := p.aliasName()
	if name.Name == "" {
		return Alias{}
	}
	return Alias{name, p.columns()}
}

func (p *parser) groupKey() Expr {
	switch {
	case p.sees("GROUPING", "SETS"), p.sees("(", ")"):
		fail(p.peek(), "GROUPING SETS are not supported")
	case p.sees("ROLLUP", "("), p.sees("CUBE", "("):
		fail(p.peek(), "%s is not supported", p.peek().key)
	}
	return p.wholeExpr()
}

func (p *parser) from() From {
	defer func(depth int) { p.depth = depth }(p.depth)
	left := p.joins()
	for p.sees(",") {
		p.descend()
		left = &Join{Pos: p.take().Pos, Kind: CrossJoin, Left: left, Right: p.joins()}
	}
	return left
}

// joins leaves a level of nesting counted for each join, which from gives back.
func (p *parser) joins() From {
	left := p.source()
	for {
		join := &Join{Pos: p.peek().Pos, Left: left}
		switch {
		case p.sees("JOIN"), p.accept("INNER"):
			join.Kind = InnerJoin
		case p.accept("LEFT", "OUTER"), p.accept("LEFT"):
			join.Kind = LeftJoin
		case p.accept("CROSS"):
			join.Kind = CrossJoin
		default:
			return left
		}
		p.expect("JOIN")
		p.descend()
		join.Right = p.source()
		if join.Kind != CrossJoin {
			p.expect("ON")
			join.On = p.wholeExpr()
		}
		left = join
	}
}

func (p *parser) source() From {
	at := p.peek().Pos
	switch {
	case p.accept("UNNEST"), p.accept("LATERAL", "UNNEST"):
		p.expect("(")
		unnest := &Unnest{Pos: at, Expr: p.wholeExpr()}
		if p.sees(",") {
			fail(p.peek(), "UNNEST of several collections is not supported; give each its own")
		}
		p.expect(")")
		unnest.Ordinality = p.accept("WITH", "ORDINALITY")
		unnest.Alias = p.alias()
		return unnest
	case p.sees("LATERAL"):
		fail(at, "LATERAL is not supported, except before UNNEST")
	case p.accept("TABLE"):
		p.expect("(")
		return p.tableFunction(at, ")")
	case p.peek().kind == wordToken && p.ahead(1).key == "(":
		return p.tableFunction(at)
	case p.sees("(") && p.ahead(1).isName():
		fail(at, "joins in parentheses are not supported; write them from left to right, or use a subquery")
	case p.sees("("):
		return &Subquery{Pos: at, Query: p.enclosedQuery(), Alias: p.alias()}
	case p.sees("VALUES"):
		p.unexpected("a stream's name")
	}
	return &Table{Pos: at, Name: p.stream().Name, Alias: p.alias()}
}

// tableFunction reads a call, then the closing symbols, then an alias.
func (p *parser) tableFunction(at Pos, closing ...string) From {
	name := p.ident("TUMBLE, HOP, to_change or to_append")
	p.expect("(")
	finish := func() Alias {
		p.expect(")")
		p.expect(closing...)
		return p.alias()
	}
	switch upper := strings.ToUpper(name.Name); upper {
	case "TO_CHANGE", "TO_APPEND":
		p.accept("TABLE")
		return &Conversion{Pos: at, Kind: ConversionKind(strings.ToLower(upper)), Stream: p.stream(), Alias: finish()}
	case "TUMBLE", "HOP":
		window := p.window(at, WindowKind(upper))
		window.Alias = finish()
		return window
	case "CUMULATE", "SESSION":
		fail(name, "%s windows are not supported; use TUMBLE or HOP", upper)
	}
	fail(name, "the table function %s is not supported; use TUMBLE, HOP, to_change or to_append", name.Name)
	return nil
}

func (p *parser) window(at Pos, kind WindowKind) *Window {
	w := &Window{Pos: at, Kind: kind}
	if p.ahead(1).key == "=>" {
		p.take()
	}
	if p.sees("(") {
		w.Input = &Subquery{Pos: p.peek().Pos, Query: p.enclosedQuery()}
	} else {
		p.expect("TABLE")
		w.Input = &Table{Pos: p.peek().Pos, Name: p.stream().Name}
	}
	p.expect(",", "DESCRIPTOR", "(")
	w.Time = p.ident("the name of a timestamp column")
	p.expect(")", ",")
	if kind == Hop {
		w.Slide = p.wholeExpr()
		p.expect(",")
	}
	w.Size = p.wholeExpr()
	if p.accept(",") {
		w.Offset = p.wholeExpr()
	}
	return w
}
