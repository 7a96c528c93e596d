package filter

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// compilePattern returns an RE2 pattern for Go, and as a PostgreSQL regular
// expression that accepts the same texts under the collation "C".
func compilePattern(pattern string, caseSensitive bool, budget *PatternBudget) (*regexp.Regexp, string, error) {
	compiled, err := budget.Compile(pattern)
	if err == nil && !caseSensitive {
		compiled, err = regexp.Compile("(?i)" + pattern)
	}
	if err != nil {
		return nil, "", err
	}
	tree, err := syntax.Parse(compiled.String(), syntax.Perl)
	if err != nil {
		return nil, "", err
	}
	if err := checkPortable(tree); err != nil {
		return nil, "", err
	}
	var out translation
	out.node(tree)
	return compiled, out.String(), nil
}

// translation spells out every class and letter case, so that nothing is left to PostgreSQL's locale.
type translation struct{ strings.Builder }

var fixedForms = map[syntax.Op]string{
	syntax.OpNoMatch: `(?!)`, syntax.OpEmptyMatch: `(?:)`,
	syntax.OpAnyChar: `.`, syntax.OpAnyCharNotNL: `[^\n]`,
	syntax.OpBeginText: `^`, syntax.OpEndText: `$`,
	syntax.OpBeginLine: `(?<![^\n])`, syntax.OpEndLine: `(?![^\n])`,
	syntax.OpWordBoundary: `\y`, syntax.OpNoWordBoundary: `\Y`, // Words are ASCII in RE2, and under "C".
}

func (t *translation) node(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			t.literal(r, re.Flags&syntax.FoldCase != 0)
		}
	case syntax.OpCharClass:
		t.class(re.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			t.node(sub)
		}
	case syntax.OpAlternate:
		t.group(re.Sub)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		// Greed decides what is matched, but not whether anything is.
		t.group(re.Sub)
		if fewest, most := bounds(re); most < 0 {
			fmt.Fprintf(t, "{%d,}", fewest)
		} else {
			fmt.Fprintf(t, "{%d,%d}", fewest, most)
		}
	default:
		t.WriteString(fixedForms[re.Op])
	}
}

// bounds returns how often a repetition repeats. A negative most means without end.
func bounds(re *syntax.Regexp) (fewest, most int) {
	switch re.Op {
	case syntax.OpStar:
		return 0, -1
	case syntax.OpPlus:
		return 1, -1
	case syntax.OpQuest:
		return 0, 1
	default:
		return re.Min, re.Max
	}
}

func (t *translation) group(alternatives []*syntax.Regexp) {
	t.WriteString("(?:")
	for i, sub := range alternatives {
		if i > 0 {
			t.WriteByte('|')
		}
		t.node(sub)
	}
	t.WriteByte(')')
}

func (t *translation) literal(r rune, anyCase bool) {
	t.WriteByte('[')
	t.char(r)
	for other := unicode.SimpleFold(r); anyCase && other != r; other = unicode.SimpleFold(other) {
		t.char(other)
	}
	t.WriteByte(']')
}

func (t *translation) class(ranges []rune) {
	if len(ranges) == 0 {
		t.WriteString(fixedForms[syntax.OpNoMatch])
		return
	}
	t.WriteByte('[')
	for i := 0; i < len(ranges); i += 2 {
		t.char(ranges[i])
		if ranges[i+1] != ranges[i] {
			t.WriteByte('-')
			t.char(ranges[i+1])
		}
	}
	t.WriteByte(']')
}

func (t *translation) char(r rune) {
	switch {
	case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		t.WriteRune(r)
	case r <= 0xFFFF:
		fmt.Fprintf(t, `\u%04X`, r)
	default:
		fmt.Fprintf(t, `\U%08X`, r)
	}
}
