package pattern

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// writer writes a regular expression in PostgreSQL's syntax.
type writer struct {
	strings.Builder
	// captured are the nodes that capture. With split, one in the main sequence does so in pieces, which are counted.
	captured []*syntax.Regexp
	split    bool
	pieces   int
}

func write(tree *syntax.Regexp, captured ...*syntax.Regexp) string {
	w := writer{captured: captured}
	w.node(tree)
	return w.String()
}

// spanning writes a pattern that takes in the text before and after the first match too.
func (w *writer) spanning(tree *syntax.Regexp) string {
	w.WriteString("^.*?")
	w.sequence(tree, false)
	w.WriteString(".*$")
	return w.String()
}

// sequence writes the main sequence, whose parts are pieces of a captured group if within is set.
func (w *writer) sequence(n *syntax.Regexp, within bool) {
	wanted := slices.Contains(w.captured, n)
	switch opens := n.Op == syntax.OpConcat || n.Op == syntax.OpCapture && !isLookaround(n); {
	case opens && (w.split || !wanted):
		for _, sub := range n.Sub {
			w.sequence(sub, within || wanted)
		}
	case within || wanted && w.split:
		w.pieces++
		w.enclose("(", n)
	default:
		w.node(n)
	}
}

func (w *writer) enclose(opening string, n *syntax.Regexp) {
	w.WriteString(opening)
	w.node(n)
	w.WriteByte(')')
}

var fixed = map[syntax.Op]string{
	syntax.OpNoMatch:        `(?!)`,
	syntax.OpEmptyMatch:     `(?:)`,
	syntax.OpAnyChar:        `.`,
	syntax.OpAnyCharNotNL:   `[^\n\r\u0085\u2028\u2029]`,
	syntax.OpBeginLine:      `(?<![^\n])`,
	syntax.OpEndLine:        `(?![^\r\n])`,
	syntax.OpBeginText:      `^`,
	syntax.OpEndText:        `$`,
	syntax.OpWordBoundary:   `\y`,
	syntax.OpNoWordBoundary: `\Y`,
}

func (w *writer) node(n *syntax.Regexp) {
	switch n.Op {
	case syntax.OpLiteral:
		w.literal(n)
	case syntax.OpCharClass:
		w.class(n.Rune)
	case syntax.OpCapture:
		if isLookaround(n) {
			w.enclose(lookarounds[n.Name], n.Sub[0])
		} else if slices.Contains(w.captured, n) {
			w.enclose("(", n.Sub[0])
		} else {
			w.node(n.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range n.Sub {
			w.node(sub)
		}
	case syntax.OpAlternate:
		for i, sub := range n.Sub {
			w.WriteString(map[bool]string{true: "(?:", false: "|"}[i == 0])
			w.node(sub)
		}
		w.WriteByte(')')
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		w.repeat(n)
	default:
		if n.Op == syntax.OpEndText && n.Flags&syntax.WasDollar != 0 {
			w.WriteString(`(?=\r?\n?$)`) // Java's $ also matches before a last line break.
		} else {
			w.WriteString(fixed[n.Op])
		}
	}
}

func (w *writer) repeat(n *syntax.Regexp) {
	w.enclose("(?:", n.Sub[0])
	switch {
	case n.Op != syntax.OpRepeat:
		w.WriteString(map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[n.Op])
	case n.Min == n.Max:
		fmt.Fprintf(w, "{%d}", n.Min)
	case n.Max < 0:
		fmt.Fprintf(w, "{%d,}", n.Min)
	default:
		fmt.Fprintf(w, "{%d,%d}", n.Min, n.Max)
	}
	if isReluctant(n) {
		w.WriteByte('?')
	}
}

func (w *writer) literal(n *syntax.Regexp) {
	for _, r := range n.Rune {
		if n.Flags&syntax.FoldCase == 0 || unicode.SimpleFold(r) == r {
			w.WriteString(escape(r))
			continue
		}
		w.WriteString("[" + escape(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			w.WriteString(escape(other))
		}
		w.WriteByte(']')
	}
}

// class writes ranges, which are pairs of ends in order.
func (w *writer) class(ranges []rune) {
	switch last := len(ranges) - 1; {
	case last < 0:
		w.WriteString(fixed[syntax.OpNoMatch])
		return
	case last > 1 && ranges[0] == 0 && ranges[last] == unicode.MaxRune:
		w.WriteString("[^")
		for i := 1; i < last; i += 2 {
			w.span(ranges[i]+1, ranges[i+1]-1)
		}
	default:
		w.WriteByte('[')
		for i := 0; i < last; i += 2 {
			w.span(ranges[i], ranges[i+1])
		}
	}
	w.WriteByte(']')
}

func (w *writer) span(low, high rune) {
	w.WriteString(escape(low))
	if high > low {
		w.WriteString("-" + escape(high))
	}
}

// escape returns a character as a regular expression, within a class or outside one.
func escape(r rune) string {
	switch {
	case r == ' ' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		return string(r)
	case ' ' < r && r < unicode.MaxASCII:
		return `\` + string(r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}
