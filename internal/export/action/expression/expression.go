// Package expression evaluates the language of github.com/expr-lang/expr over a
// row. The library parses and runs an expression; in between, its operators and
// functions are replaced by ones that keep decimals exact, pass null along, and
// count their work.
package expression

import (
	"errors"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	// MaxLength is the longest expression, in bytes.
	MaxLength = 4096
	// MaxValueSize is the size in bytes beyond which no value grows.
	MaxValueSize = 1 << 20

	maxNodes = 1000
	// maxWork bounds the bytes that one evaluation reads and makes, and so its time and memory.
	maxWork = 32 << 20
	// stepWork is what a step or a list's element counts as, beside its text.
	stepWork = 32
)

var (
	// ErrTooLarge reports a value that would outgrow MaxValueSize.
	ErrTooLarge = errors.New("would be larger than 1 MiB")

	errTooMuchWork = errors.New("takes more than 32 MiB of work to compute")
)

// Expression is a compiled expression, safe for concurrent use.
type Expression struct {
	program *vm.Program
	result  value.Type
}

// Compile checks source, types included, and gives the fields that it reads a slot in layout.
func Compile(source string, layout *field.Layout, patterns *filter.PatternBudget) (*Expression, error) {
	if len(source) > MaxLength {
		return nil, fault.Limit("an expression is at most %d bytes long", MaxLength)
	}
	tree, err := parser.Parse(source)
	if bad, ok := errors.AsType[*file.Error](err); ok {
		return nil, fault.Invalid("%s (line %d, column %d)", bad.Message, bad.Line, bad.Column+1)
	} else if err != nil {
		return nil, err
	}
	p := patcher{source: []rune(source), layout: layout, patterns: patterns, config: conf.CreateNew()}
	root := p.patch(tree.Node)
	if p.err != nil {
		return nil, p.err
	}
	tree.Node = root.node
	program, err := compiler.Compile(tree, p.config)
	if err != nil {
		return nil, err
	}
	return &Expression{program: program, result: root.of}, nil
}

// Type returns the type of the result, or "" if that is always null.
func (e *Expression) Type() value.Type { return e.result }

// Eval returns the result as canonical text. Its error completes a sentence
// that starts with "the value", and never repeats one.
func (e *Expression) Eval(row []value.Value) (value.Value, error) {
	run := &evaluation{row: row}
	result, err := vm.Run(e.program, run)
	switch {
	case run.err != nil:
		return value.Value{}, run.err
	case err != nil:
		return value.Value{}, errors.New("could not be computed") // The library's own errors can quote values.
	case result == nil:
		return value.Value{}, nil
	}
	return value.Of(canonical(result, e.result)), nil
}

// evaluation is the state of one Eval. The values in it are nil, string, bool,
// number, time.Time and []any of strings.
type evaluation struct {
	row  []value.Value
	work int
	err  error
}

// number wraps the pointer, which the library would dereference.
type number struct{ d *apd.Decimal }

func (e *evaluation) charge(v any) {
	e.work += stepWork
	switch v := v.(type) {
	case string:
		e.work += len(v)
	case number:
		e.work += v.d.Coeff.BitLen()
	case []any:
		for _, item := range v {
			e.charge(item)
		}
	}
}

// decode reads canonical text of type t. An Integer is a number like any other, and JSON is its text.
func decode(text string, t value.Type) (any, error) {
	switch t {
	case value.Integer, value.Number:
		return parseNumber(text)
	case value.Boolean:
		return text == "true", nil
	case value.Date, value.DateTime:
		instant, err := value.ParseTime(text)
		return instant.UTC(), err
	case value.List:
		return listOf(value.Of(text).Items()), nil
	}
	return text, nil
}

func canonical(v any, t value.Type) string {
	switch v := v.(type) {
	case bool:
		if v {
			return "true"
		}
		return "false"
	case number:
		return v.d.Text('f')
	case time.Time:
		if t == value.Date {
			return v.Format(time.DateOnly)
		}
		return value.OfTime(v).Text
	case []any:
		return value.OfList(textsOf(v)).Text
	}
	return v.(string)
}

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// textsOf leaves out the nulls, which a stored list cannot hold.
func textsOf(list []any) []string {
	texts := make([]string, 0, len(list))
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
