package filter

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	// MaxPatternLength is the longest regular expression, in bytes.
	MaxPatternLength = 1000
	// maxPatternBytes bounds compiled patterns. The few bytes of \pL make thousands, as do those of x{999}.
	maxPatternBytes = 16 << 20
)

// PatternBudget compiles the regular expressions of one filter, or of one list of actions. The zero value is ready.
type PatternBudget struct{ spent int }

// Compile is regexp.Compile with limits, and faults for its errors.
func (b *PatternBudget) Compile(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > MaxPatternLength {
		return nil, fault.Limit("a pattern is at most %d bytes long", MaxPatternLength)
	}
	if b.spent <= maxPatternBytes {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			return nil, fault.Invalid("bad pattern: %s at %s; the syntax is RE2's, without lookaround or backreferences", bad.Code, fault.Quote(bad.Expr))
		} else if err != nil {
			return nil, err
		}
		steps, classes := compiledBytes(tree)
		b.spent += steps + classes
	}
	if b.spent > maxPatternBytes {
		return nil, fault.Limit(`these patterns compile to at most %d MiB together; use fewer classes such as \pL, and fewer counted repeats`, maxPatternBytes>>20)
	}
	return regexp.Compile(pattern)
}

// compiledBytes estimates a pattern's instructions, which a repeat copies, and its classes, which it shares.
func compiledBytes(re *syntax.Regexp) (steps, classes int) {
	const stepBytes, runeBytes = 40, 4
	if re.Op == syntax.OpLiteral {
		return stepBytes * len(re.Rune), 0
	}
	steps, classes = stepBytes, runeBytes*len(re.Rune)
	for _, sub := range re.Sub {
		subSteps, subClasses := compiledBytes(sub)
		steps, classes = steps+subSteps, classes+subClasses
	}
	if re.Op == syntax.OpRepeat {
		steps *= max(re.Min, re.Max, 1)
	}
	return steps, classes
}
