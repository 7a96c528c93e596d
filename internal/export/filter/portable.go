package filter

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
)

// PostgreSQL compiles a pattern to an automaton with an arc for each pair of
// characters that can follow each other and each kind of character that the
// pattern tells apart. It gives up at about two million arcs.
const (
	maxRepeat     = 255 // PostgreSQL's own limit.
	maxPositions  = 2000
	maxRanges     = 8000 // \pL alone has about 700.
	maxArcs       = 300_000
	maxAnchors    = 64
	maxAdjacent   = 16 // Anchors that follow each other without a character cost exponentially.
	maxBoundaries = 8  // Each \b multiplies the arcs around it.
)

// chain counts the positions that a part can start and end with, and the pairs that can follow each other.
type chain struct{ first, last, pairs, total int }

var single = chain{first: 1, last: 1, total: 1}

func (a chain) or(b chain) chain {
	return chain{a.first + b.first, a.last + b.last, a.pairs + b.pairs, a.total + b.total}
}

func (a chain) then(b chain, aOptional, bOptional bool) chain {
	both := a.or(b)
	both.pairs += a.last * b.first
	if !aOptional {
		both.first = a.first
	}
	if !bOptional {
		both.last = b.last
	}
	return both
}

// extent estimates a part of that automaton, with its repetitions written out.
type extent struct {
	optional     bool // It can match without consuming a character.
	all, anchors chain
	boundaries   int
}

var nothing = extent{optional: true}

func (a extent) or(b extent) extent {
	return extent{a.optional || b.optional, a.all.or(b.all), a.anchors.or(b.anchors), a.boundaries + b.boundaries}
}

func (a extent) then(b extent) extent {
	return extent{
		a.optional && b.optional, a.all.then(b.all, a.optional, b.optional),
		a.anchors.then(b.anchors, a.optional, b.optional), a.boundaries + b.boundaries,
	}
}

// checkPortable refuses a pattern that PostgreSQL would read otherwise, or find too complex.
func checkPortable(tree *syntax.Regexp) error {
	s := survey{edges: map[rune]bool{}}
	e := s.measure(tree)
	switch arcs := (e.all.first + e.all.pairs + e.all.last) * (len(s.edges) + 2); {
	case s.err != nil:
		return s.err
	case e.boundaries > maxBoundaries:
		return fault.Limit(`a pattern has at most %d of \b and \B, counting repetitions`, maxBoundaries)
	case e.anchors.total > maxAnchors:
		return fault.Limit("a pattern has at most %d anchors, counting repetitions", maxAnchors)
	case e.anchors.pairs > maxAdjacent:
		return fault.Limit(`too many anchors (^, $, \b) in this pattern can follow each other; split it into several rules`)
	case e.all.total > maxPositions || s.ranges > maxRanges || arcs*(1+e.boundaries) > maxArcs:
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
	character := extent{all: single}
	anchor := extent{optional: true, all: single, anchors: single}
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
	case body.optional && body.anchors.total > 0 && most != 1:
		s.err = fault.Invalid(`a pattern cannot repeat an anchor (^, $, \b) without a character; move it out of the repetition`)
		return nothing
	}
	total := nothing
	if most < 0 {
		total = body.or(nothing)
		total.all.pairs += body.all.last * body.all.first
		total.anchors.pairs += body.anchors.last * body.anchors.first
	}
	for range most - fewest {
		total = body.then(total).or(nothing)
	}
	for range fewest {
		total = body.then(total)
	}
	return total
}
