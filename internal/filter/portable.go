package filter

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/fault"
)

// PostgreSQL compiles a pattern to an automaton with an arc for each pair of
// characters that can follow each other and each kind of character that the
// pattern tells apart. It gives up at about two million arcs.
const (
	maxRepeat     = 255 // PostgreSQL's own limit.
	maxPositions  = 2000
	maxRanges     = 8000 // \pL alone has about 700.
	maxArcs       = 300_000
	maxAssertions = 64
	maxBoundaries = 8 // Each \b multiplies the arcs around it.
)

// extent estimates a part of that automaton, with its repetitions written out.
type extent struct {
	optional    bool // It can match without consuming a character.
	first, last int  // The positions that it can start and end with.
	pairs       int  // The pairs of positions that can follow each other.

	positions, assertions, boundaries int
}

var nothing = extent{optional: true}

func (a extent) or(b extent) extent {
	return extent{
		a.optional || b.optional, a.first + b.first, a.last + b.last, a.pairs + b.pairs,
		a.positions + b.positions, a.assertions + b.assertions, a.boundaries + b.boundaries,
	}
}

func (a extent) then(b extent) extent {
	both := a.or(b)
	both.optional = a.optional && b.optional
	both.pairs += a.last * b.first
	if !a.optional {
		both.first = a.first
	}
	if !b.optional {
		both.last = b.last
	}
	return both
}

// checkPortable refuses a pattern that PostgreSQL would read otherwise, or find too complex.
func checkPortable(tree *syntax.Regexp) error {
	s := survey{edges: map[rune]bool{}}
	e := s.measure(tree)
	switch arcs := (e.first + e.pairs + e.last) * (len(s.edges) + 2); {
	case s.err != nil:
		return s.err
	case e.boundaries > maxBoundaries:
		return fault.Limit(`a pattern has at most %d of \b and \B, counting repetitions`, maxBoundaries)
	case e.assertions > maxAssertions:
		return fault.Limit("a pattern has at most %d anchors, counting repetitions", maxAssertions)
	case e.positions > maxPositions || s.ranges > maxRanges || arcs*(1+e.boundaries) > maxArcs:
		return fault.Limit("this pattern is too complex; lower its repeat counts, or split it into several rules")
	}
	return nil
}

type survey struct {
	edges  map[rune]bool // Where ranges of characters start and end.
	ranges int
	err    error
}

// measure cannot overflow: the parser refuses nested repeat counts whose product is above 1,000.
func (s *survey) measure(re *syntax.Regexp) extent {
	character := extent{first: 1, last: 1, positions: 1}
	anchor := extent{optional: true, first: 1, last: 1, positions: 1, assertions: 1}
	total := nothing
	switch re.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		if slices.ContainsFunc(re.Rune, func(r rune) bool { return !utf8.ValidRune(r) }) {
			s.err = fault.Invalid(`a surrogate such as \x{D800} is not a character; write the character's own code point`)
		}
		for _, r := range re.Rune {
			s.edges[r], total = true, total.then(character)
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			total = total.then(s.measure(sub))
		}
	case syntax.OpAlternate:
		total = extent{}
		for _, sub := range re.Sub {
			total = total.or(s.measure(sub))
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return s.repeat(re)
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		anchor.boundaries = 1
		return anchor
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine:
		return anchor
	default:
		s.ranges += len(re.Rune) / 2
		for _, r := range re.Rune {
			s.edges[r] = true
		}
		return character
	}
	return total
}

func (s *survey) repeat(re *syntax.Regexp) extent {
	body := s.measure(re.Sub[0])
	fewest, most := bounds(re)
	switch {
	case max(fewest, most) > maxRepeat:
		s.err = fault.Limit("a repeat count in a pattern is at most %d", maxRepeat)
		return nothing
	case body.optional && body.assertions > 0 && most != 1:
		s.err = fault.Invalid(`a pattern cannot repeat an anchor (^, $, \b) without a character; move it out of the repetition`)
		return nothing
	}
	total := nothing
	if most < 0 {
		total = body.or(nothing)
		total.pairs += body.last * body.first
	}
	for range most - fewest {
		total = body.then(total).or(nothing)
	}
	for range fewest {
		total = body.then(total)
	}
	return total
}
