package expression

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/ast"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// function is null when any argument is.
type function struct {
	params   []value.Type
	optional int // How many of the last parameters may be left out.
	result   value.Type
	run      func(args []any) (any, error)
}

var (
	oneText    = []value.Type{value.Text}
	twoTexts   = []value.Type{value.Text, value.Text}
	oneNumber  = []value.Type{value.Number}
	twoNumbers = []value.Type{value.Number, value.Number}
	oneList    = []value.Type{value.List}
)

var functions = map[string]function{
	"lower":      {oneText, 0, value.Text, func(a []any) (any, error) { return Lower(a[0].(string)), nil }},
	"upper":      {oneText, 0, value.Text, func(a []any) (any, error) { return Upper(a[0].(string)), nil }},
	"trimPrefix": ofTwoTexts(value.Text, strings.TrimPrefix),
	"trimSuffix": ofTwoTexts(value.Text, strings.TrimSuffix),
	"hasPrefix":  ofTwoTexts(value.Boolean, strings.HasPrefix),
	"hasSuffix":  ofTwoTexts(value.Boolean, strings.HasSuffix),
	"indexOf":    ofTwoTexts(value.Number, indexOf),
	"trim": {twoTexts, 1, value.Text, func(a []any) (any, error) {
		if len(a) == 1 {
			return strings.TrimSpace(a[0].(string)), nil
		}
		return strings.Trim(a[0].(string), a[1].(string)), nil
	}},
	"replace": {[]value.Type{value.Text, value.Text, value.Text}, 0, value.Text, func(a []any) (any, error) {
		return Replace(a[0].(string), a[1].(string), a[2].(string))
	}},
	"repeat": {[]value.Type{value.Text, value.Number}, 0, value.Text, func(a []any) (any, error) { return repeat(a[0].(string), a[1]) }},

	"split": {twoTexts, 0, value.List, func(a []any) (any, error) { return split(a[0].(string), a[1].(string)) }},
	"join": {[]value.Type{value.List, value.Text}, 1, value.Text, func(a []any) (any, error) {
		return join(textsOf(a[0].([]any)), strings.Join(textsOf(a[1:]), ""))
	}},
	"first": {oneList, 0, value.Text, func(a []any) (any, error) { return element(a[0].([]any), 0), nil }},
	"last":  {oneList, 0, value.Text, func(a []any) (any, error) { return element(a[0].([]any), -1), nil }},

	"abs":   {oneNumber, 0, value.Number, func(a []any) (any, error) { return number{new(apd.Decimal).Abs(a[0].(number).d)}, nil }},
	"round": {twoNumbers, 1, value.Number, rounder(apd.RoundHalfUp)},
	"floor": {oneNumber, 0, value.Number, rounder(apd.RoundFloor)},
	"ceil":  {oneNumber, 0, value.Number, rounder(apd.RoundCeiling)},
	"int":   {oneNumber, 0, value.Number, rounder(apd.RoundDown)},
	"min":   {twoNumbers, 0, value.Number, func(a []any) (any, error) { return slices.MinFunc(a, compare), nil }},
	"max":   {twoNumbers, 0, value.Number, func(a []any) (any, error) { return slices.MaxFunc(a, compare), nil }},

	"number": {oneText, 0, value.Number, func(a []any) (any, error) { return parseNumber(a[0].(string)) }},
	"date":   {oneText, 0, value.DateTime, func(a []any) (any, error) { return decode(a[0].(string), value.DateTime) }},
	"year":   ofTime(time.Time.Year),
	"month":  ofTime(func(t time.Time) int { return int(t.Month()) }),
	"day":    ofTime(time.Time.Day),
}

// The functions that the table cannot describe.
var (
	predicates = []string{"all", "any", "none", "count", "filter", "map"}
	others     = []string{"field", "len", "string", "formatDate"}
)

func ofTwoTexts[T any](result value.Type, run func(a, b string) T) function {
	return function{twoTexts, 0, result, func(a []any) (any, error) { return run(a[0].(string), a[1].(string)), nil }}
}

func ofTime(part func(time.Time) int) function {
	return function{[]value.Type{value.DateTime}, 0, value.Number, func(a []any) (any, error) { return count(part(a[0].(time.Time))), nil }}
}

func (p *patcher) function(name string, nodes []ast.Node) typed {
	f, inTable := functions[name]
	switch {
	case inTable && len(nodes) <= len(f.params) && len(nodes) >= len(f.params)-f.optional:
		args := p.patchAll(nodes)
		for i, arg := range args {
			p.expect("an argument of "+name, arg, f.params[i])
		}
		return p.strict(f.result, f.run, args...)
	case name == "field" && len(nodes) == 1:
		return p.field(p.literal("the name in field()", nodes[0]))
	case name == "len" && len(nodes) == 1:
		return p.length(p.patch(nodes[0]))
	case name == "string" && len(nodes) == 1:
		arg := p.patch(nodes[0])
		return p.strict(value.Text, func(a []any) (any, error) { return canonical(a[0], arg.of), nil }, arg)
	case name == "formatDate" && len(nodes) == 2:
		return p.formatDate(p.patch(nodes[0]), p.literal("the pattern of formatDate", nodes[1]))
	case slices.Contains(predicates, name) && len(nodes) == 2:
		return p.loop(name, p.patch(nodes[0]), nodes[1])
	}
	names := slices.Concat(slices.Collect(maps.Keys(functions)), predicates, others)
	if slices.Contains(names, name) {
		return p.fail(fault.Invalid("%s does not take %d arguments", name, len(nodes)))
	}
	slices.Sort(names)
	return p.fail(fault.Invalid("unknown function %s; the functions, which are all exact and repeatable, are %s",
		fault.Quote(name), strings.Join(names, ", ")))
}

func (p *patcher) length(arg typed) typed {
	if arg.of != value.List {
		p.expect("the argument of len", arg, value.Text)
	}
	return p.strict(value.Number, func(a []any) (any, error) {
		if text, isText := a[0].(string); isText {
			return count(utf8.RuneCountInString(text)), nil
		}
		return count(len(a[0].([]any))), nil
	}, arg)
}

func (p *patcher) formatDate(instant typed, pattern string) typed {
	compiled, err := datepattern.Compile(pattern)
	if err != nil {
		return p.fail(err)
	}
	p.expect("the first argument of formatDate", instant, value.DateTime)
	return p.strict(value.Text, func(a []any) (any, error) { return compiled.Format(a[0].(time.Time)), nil }, instant)
}

// loop leaves the looping to the library. Its body ends in a step, so every turn counts as work.
func (p *patcher) loop(name string, list typed, predicate ast.Node) typed {
	p.expect("the first argument of "+name, list, value.List)
	items := p.step(value.List, func(_ *evaluation, a []any) (any, error) {
		items, _ := a[0].([]any) // Null has no elements.
		return items, nil
	}, list)
	if wrapped, ok := predicate.(*ast.PredicateNode); ok {
		predicate = wrapped.Node
	}
	body, result := p.patch(predicate), value.Boolean
	if name == "map" {
		p.expect("the result of map", body, value.Text)
		body = p.strict(value.Text, func(a []any) (any, error) { return a[0], nil }, body)
	} else {
		body = p.truth(body)
	}
	if name == "map" || name == "filter" {
		result = value.List
	}
	call := typed{&ast.BuiltinNode{Name: name, Arguments: []ast.Node{items.node, &ast.PredicateNode{Node: body.node}}}, result}
	if name == "count" {
		return p.strict(value.Number, func(a []any) (any, error) { return count(a[0].(int)), nil }, call)
	}
	return call
}
