package expression

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// null is the type of nil, which fits every other.
const null value.Type = ""

// typed is a patched node with the type of its result.
type typed struct {
	node ast.Node
	of   value.Type
}

// patcher rebuilds a tree from the top down, so that whatever it does not know
// is refused. It keeps its first fault, after which its results mean nothing.
type patcher struct {
	source   []rune
	layout   *field.Layout
	patterns *filter.PatternBudget
	config   *conf.Config

	variables []variable // Innermost last.
	nodes     int
	err       error
}

type variable struct {
	name string
	typed
}

func (p *patcher) fail(err error) typed {
	p.err = cmp.Or(p.err, err)
	return typed{&ast.NilNode{}, null}
}

func (p *patcher) patch(node ast.Node) typed {
	if p.nodes++; p.nodes > maxNodes || p.err != nil {
		return p.fail(fault.Limit("an expression has at most %d parts; split it into several actions", maxNodes))
	}
	switch n := node.(type) {
	case *ast.NilNode:
		return typed{n, null}
	case *ast.BoolNode:
		return typed{n, value.Boolean}
	case *ast.StringNode:
		if err := value.CheckText(n.Value); err != nil {
			return p.fail(fault.Invalid("%s %v", fault.Quote(n.Value), err))
		}
		return typed{n, value.Text}
	case *ast.IntegerNode:
		return p.number(strconv.Itoa(n.Value))
	case *ast.FloatNode: // The parser has rounded it, so its digits come from the source.
		return p.number(strings.ReplaceAll(string(p.source[n.Location().From:n.Location().To]), "_", ""))
	case *ast.ArrayNode:
		return p.array(n)
	case *ast.IdentifierNode, *ast.MemberNode:
		return p.reference(n)
	case *ast.ChainNode:
		return p.patch(n.Node)
	case *ast.SliceNode:
		return p.slice(n)
	case *ast.UnaryNode:
		return p.unary(n)
	case *ast.BinaryNode:
		return p.binary(n)
	case *ast.ConditionalNode:
		condition, yes, no := p.truth(p.patch(n.Cond)), p.patch(n.Exp1), p.patch(n.Exp2)
		return typed{&ast.ConditionalNode{Cond: condition.node, Exp1: yes.node, Exp2: no.node}, p.unify("a condition's results", yes, no)}
	case *ast.VariableDeclaratorNode:
		return p.let(n)
	case *ast.PointerNode:
		if n.Name == "" {
			return typed{n, value.Text}
		}
	case *ast.BuiltinNode:
		return p.function(n.Name, n.Arguments)
	case *ast.CallNode:
		return p.function(n.Callee.String(), n.Arguments)
	}
	return p.fail(fault.Invalid("%s is not supported in expressions", fault.Quote(node.String())))
}

func (p *patcher) patchAll(nodes []ast.Node) []typed {
	all := make([]typed, len(nodes))
	for i, node := range nodes {
		all[i] = p.patch(node)
	}
	return all
}

// step returns a call of run, whose arguments and result count as work.
func (p *patcher) step(result value.Type, run func(*evaluation, []any) (any, error), args ...typed) typed {
	name := "step" + strconv.Itoa(len(p.config.Functions))
	p.config.Functions[name] = &builtin.Function{Name: name, Func: func(args ...any) (any, error) {
		e := args[0].(*evaluation)
		out, err := run(e, args[1:])
		for _, arg := range args[1:] {
			e.charge(arg)
		}
		if e.charge(out); err == nil && e.work > maxWork {
			err = errTooMuchWork
		}
		e.err = err
		return out, err
	}}
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: []ast.Node{&ast.IdentifierNode{Value: "$env"}}}
	for _, arg := range args {
		call.Arguments = append(call.Arguments, arg.node)
	}
	return typed{call, result}
}

// strict is a step that is null when any argument is.
func (p *patcher) strict(result value.Type, run func([]any) (any, error), args ...typed) typed {
	return p.step(result, func(_ *evaluation, args []any) (any, error) {
		if slices.Contains(args, nil) {
			return nil, nil //nolint:nilnil // Null is a result.
		}
		return run(args)
	}, args...)
}

// truth reads null as false.
func (p *patcher) truth(condition typed) typed {
	p.expect("a condition", condition, value.Boolean)
	return p.step(value.Boolean, func(_ *evaluation, args []any) (any, error) { return args[0] == true, nil }, condition)
}

func (p *patcher) expect(what string, got typed, wanted value.Type) {
	if got.of != wanted && got.of != null && (got.of != value.Date || wanted != value.DateTime) {
		p.fail(fault.Invalid("%s must be of type %s, not %s%s", what, wanted, got.of, conversionHint))
	}
}

const conversionHint = "; string(), number() and date() convert"

func (p *patcher) unify(what string, a, b typed) value.Type {
	switch {
	case a.of == b.of || a.of == null || b.of == null:
		return cmp.Or(a.of, b.of)
	case isTime(a.of) && isTime(b.of):
		return value.DateTime
	}
	return p.fail(fault.Invalid("%s must be of one type, not %s and %s%s", what, a.of, b.of, conversionHint)).of
}

func isTime(t value.Type) bool { return t == value.Date || t == value.DateTime }

func (p *patcher) number(text string) typed {
	n, err := parseNumber(text)
	if err != nil {
		return p.fail(fault.Invalid("%s %v", fault.Quote(text), err))
	}
	return p.strict(value.Number, func([]any) (any, error) { return n, nil })
}

func (p *patcher) array(n *ast.ArrayNode) typed {
	items := p.patchAll(n.Nodes)
	for _, item := range items {
		p.expect("an element of a list", item, value.Text)
	}
	return p.step(value.List, func(_ *evaluation, items []any) (any, error) { return slices.Clone(items), nil }, items...)
}

func (p *patcher) let(n *ast.VariableDeclaratorNode) typed {
	// A name of our own cannot shadow $env.
	assigned, name := p.patch(n.Value), "variable"+strconv.Itoa(len(p.variables))
	p.variables = append(p.variables, variable{n.Name, typed{&ast.IdentifierNode{Value: name}, assigned.of}})
	body := p.patch(n.Expr)
	p.variables = p.variables[:len(p.variables)-1]
	return typed{&ast.VariableDeclaratorNode{Name: name, Value: assigned.node, Expr: body.node}, body.of}
}

// reference patches a variable, a field or an element of a list.
func (p *patcher) reference(node ast.Node) typed {
	name, isName := dottedName(node)
	if !isName {
		member := node.(*ast.MemberNode)
		list, index := p.patch(member.Node), p.patch(member.Property)
		p.expect("what is indexed", list, value.List)
		p.expect("an index", index, value.Number)
		return p.strict(value.Text, func(args []any) (any, error) {
			i, err := whole(args[1])
			return element(args[0].([]any), i), err
		}, list, index)
	}
	for _, v := range slices.Backward(p.variables) {
		if v.name == name {
			return v.typed
		}
	}
	return p.field(name)
}

func dottedName(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, true
	case *ast.MemberNode:
		prefix, isName := dottedName(n.Node)
		if property, isText := n.Property.(*ast.StringNode); isName && isText {
			return prefix + "." + property.Value, true
		}
	}
	return "", false
}

func (p *patcher) field(name string) typed {
	slot, err := p.layout.Slot(name)
	if err != nil {
		return p.fail(err)
	}
	result := slot.Type
	switch result {
	case value.Integer:
		result = value.Number
	case value.JSON, value.UUID:
		result = value.Text
	default:
	}
	return p.step(result, func(e *evaluation, _ []any) (any, error) {
		if v := e.row[slot.Index]; v.Present || slot.Type == value.List {
			return decode(v.Text, slot.Type)
		}
		return nil, nil //nolint:nilnil // Null is a result.
	})
}

func (p *patcher) slice(n *ast.SliceNode) typed {
	subject := p.patch(n.Node)
	if subject.of != value.List {
		p.expect("what is sliced", subject, value.Text)
	}
	args := []typed{subject, p.patch(cmp.Or[ast.Node](n.From, &ast.IntegerNode{})), p.patch(cmp.Or[ast.Node](n.To, &ast.IntegerNode{Value: 1 << 30}))}
	p.expect("the start of a slice", args[1], value.Number)
	p.expect("the end of a slice", args[2], value.Number)
	return p.strict(subject.of, func(args []any) (any, error) {
		from, fromErr := whole(args[1])
		to, toErr := whole(args[2])
		if text, isText := args[0].(string); isText {
			return string(cut([]rune(text), from, to)), cmp.Or(fromErr, toErr)
		}
		return cut(args[0].([]any), from, to), cmp.Or(fromErr, toErr)
	}, args...)
}

// cut counts negative places from the end, and stays within items.
func cut[T any](items []T, from, to int) []T {
	place := func(i int) int {
		if i < 0 {
			return max(0, len(items)+i)
		}
		return min(i, len(items))
	}
	return items[place(from):max(place(from), place(to))]
}

func element(list []any, i int) any {
	if i < -len(list) || i >= len(list) {
		return nil
	}
	return list[(i+len(list))%len(list)]
}
