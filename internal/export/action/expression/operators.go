package expression

import (
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

var (
	orderings = map[string][]int{"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
	searches  = map[string]func(text, piece string) bool{
		"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	}
)

func (p *patcher) unary(n *ast.UnaryNode) typed {
	if n.Operator == "-" || n.Operator == "+" {
		return p.binary(&ast.BinaryNode{Operator: n.Operator, Left: &ast.IntegerNode{}, Right: n.Node})
	}
	return typed{&ast.UnaryNode{Operator: "not", Node: p.truth(p.patch(n.Node)).node}, value.Boolean}
}

func (p *patcher) binary(n *ast.BinaryNode) typed {
	op, left := n.Operator, p.patch(n.Left)
	switch op {
	case "in":
		return p.in(left, n.Right)
	case "matches":
		return p.matches(left, n.Right)
	}
	right, sides := p.patch(n.Right), "the sides of "+op
	switch {
	case op == "and" || op == "&&" || op == "or" || op == "||":
		return typed{&ast.BinaryNode{Operator: op, Left: p.truth(left).node, Right: p.truth(right).node}, value.Boolean}
	case op == "??":
		return typed{&ast.BinaryNode{Operator: op, Left: left.node, Right: right.node}, p.unify(sides, left, right)}
	case op == "==" || op == "!=":
		p.unify(sides, left, right)
		return p.step(value.Boolean, func(_ *evaluation, args []any) (any, error) {
			return equal(args[0], args[1]) == (op == "=="), nil
		}, left, right)
	case orderings[op] != nil:
		if t := p.unify(sides, left, right); t == value.Boolean || t == value.List {
			return p.fail(fault.Invalid("%s does not suit the type %s, which has no order", op, t))
		}
		return p.test(func(args []any) bool { return slices.Contains(orderings[op], compare(args[0], args[1])) }, left, right)
	case searches[op] != nil:
		p.expect(sides, left, value.Text)
		p.expect(sides, right, value.Text)
		return p.test(func(args []any) bool { return searches[op](args[0].(string), args[1].(string)) }, left, right)
	case op == "+" && p.unify(sides, left, right) == value.Text:
		return p.strict(value.Text, func(args []any) (any, error) { return join(textsOf(args), "") }, left, right)
	case arithmetic[op] != nil:
		p.expect(sides, left, value.Number)
		p.expect(sides, right, value.Number)
		return p.strict(value.Number, func(args []any) (any, error) {
			return calculate(arithmetic[op], args[0].(number), args[1].(number))
		}, left, right)
	}
	return p.fail(fault.Invalid("the operator %s is not supported in expressions", op))
}

// test is a step that is false when any argument is null, as in a filter.
func (p *patcher) test(holds func([]any) bool, args ...typed) typed {
	return p.step(value.Boolean, func(_ *evaluation, args []any) (any, error) {
		return !slices.Contains(args, nil) && holds(args), nil
	}, args...)
}

func (p *patcher) in(sought typed, among ast.Node) typed {
	has := func(list []any, sought any) bool {
		return slices.ContainsFunc(list, func(item any) bool { return equal(item, sought) })
	}
	if literal, ok := among.(*ast.ArrayNode); ok { // Only here can a list hold other types than text.
		items := p.patchAll(literal.Nodes)
		for _, item := range items {
			p.unify("the sides of in", sought, item)
		}
		return p.step(value.Boolean, func(_ *evaluation, args []any) (any, error) {
			return has(args[1:], args[0]), nil
		}, slices.Insert(items, 0, sought)...)
	}
	list := p.patch(among)
	p.expect("the right side of in", list, value.List)
	p.expect("the left side of in", sought, value.Text)
	return p.test(func(args []any) bool { return has(args[1].([]any), args[0]) }, sought, list)
}

func (p *patcher) matches(text typed, pattern ast.Node) typed {
	source := p.literal("the pattern of matches", pattern)
	compiled, err := p.patterns.Compile(source)
	if err != nil {
		return p.fail(err)
	}
	p.expect("the left side of matches", text, value.Text)
	return p.test(func(args []any) bool { return compiled.MatchString(args[0].(string)) }, text)
}

// literal returns an argument that has to be known on save.
func (p *patcher) literal(what string, node ast.Node) string {
	if text, ok := node.(*ast.StringNode); ok {
		return text.Value
	}
	p.fail(fault.Invalid("%s must be a text in quotes", what))
	return ""
}

// equal takes two values of one type, or null.
func equal(a, b any) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	switch a := a.(type) {
	case bool:
		return a == b
	case []any:
		return slices.Equal(a, b.([]any))
	}
	return compare(a, b) == 0
}

func compare(a, b any) int {
	switch a := a.(type) {
	case number:
		return a.d.Cmp(b.(number).d)
	case time.Time:
		return a.Compare(b.(time.Time))
	}
	return strings.Compare(a.(string), b.(string))
}
