package pattern

import (
	"regexp/syntax"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
)

// The limits of a regular expression. PostgreSQL sets the first, and would take too long to compile one past the second.
const (
	maxRepeat = 255
	maxSize   = 20_000
)

// Regexp is a regular expression in Java's syntax.
//
// Java takes the first match that backtracking finds. PostgreSQL takes the longest or the shortest, as the first
// quantifier prefers, and then divides it from left to right as each part prefers. The two agree on a sequence
// of parts if the match has to span the whole text, so where greedy and reluctant parts mix, it is made to.
type Regexp struct {
	tree *syntax.Regexp
	// groups are the capturing ones, in order.
	groups []*syntax.Regexp
}

// ParseRegexp reads a regular expression, and refuses by name what PostgreSQL cannot do.
func ParseRegexp(source string) (*Regexp, error) {
	tree, err := parseJava(source)
	if err != nil {
		return nil, err
	}
	r := &Regexp{tree: tree}
	has(tree, func(n *syntax.Regexp) bool {
		if n.Op == syntax.OpCapture && !isLookaround(n) {
			r.groups = append(r.groups, n)
		}
		return false
	})
	if has(tree, func(n *syntax.Regexp) bool { return n.Op == syntax.OpRepeat && max(n.Min, n.Max) > maxRepeat }) {
		return nil, fault.Limit("a count in a regular expression is at most %d", maxRepeat)
	}
	if size(tree) > maxSize {
		return nil, fault.Limit("the regular expression is too large")
	}
	return r, nil
}

// Test returns a pattern that tells whether, and where, a match starts.
func (r *Regexp) Test() string { return write(r.tree) }

// Every returns a pattern for finding one match after another. It captures one group, or none if that is 0.
func (r *Regexp) Every(group int) (string, error) {
	wanted, err := r.group(group)
	switch {
	case err != nil:
		return "", err
	case !has(r.tree, isReluctant):
		return write(r.tree, wanted...), nil
	case has(r.tree, isGreedy) || hidesReluctance(r.tree):
		return "", fault.Invalid("this function does not support a reluctant quantifier (such as .*?) together with a greedy one, " +
			"or within alternatives; say where it stops instead, as in [^,]*")
	}
	return "(?:" + write(r.tree, wanted...) + "){1,1}?", nil
}

// First returns a pattern for a group of the first match, or for all of it if that is 0. The result is the pattern's
// first group or, if inPieces, all its groups together. A pattern without groups gives the whole match.
func (r *Regexp) First(group int) (pattern string, inPieces bool, err error) {
	wanted, err := r.group(group)
	switch {
	case err != nil:
		return "", false, err
	case !has(r.tree, isReluctant):
		return write(r.tree, wanted...), false, nil
	case hidesReluctance(r.tree):
		return "", false, fault.Invalid("a reluctant quantifier (such as .*?) within alternatives or a repeated group is not supported; " +
			"say where it stops instead, as in [^,]*")
	case group == 0:
		wanted = []*syntax.Regexp{r.tree}
	}
	// A group has one preference for all of its length, so one in the main sequence is captured part by part.
	w := writer{captured: wanted, split: true}
	return w.spanning(r.tree), w.pieces > 0, nil
}

func (r *Regexp) group(n int) ([]*syntax.Regexp, error) {
	if n == 0 {
		return nil, nil
	}
	if n > len(r.groups) {
		return nil, fault.Invalid("the regular expression has no group %d", n)
	}
	return r.groups[n-1 : n], r.checkCapturable(r.groups[n-1 : n])
}

func (r *Regexp) checkCapturable(groups []*syntax.Regexp) error {
	isWanted := func(n *syntax.Regexp) bool { return slices.Contains(groups, n) }
	if has(r.tree, func(n *syntax.Regexp) bool {
		return (isLookaround(n) || n.Op == syntax.OpRepeat && n.Max == 0) && has(n, isWanted)
	}) {
		return fault.Invalid("capturing a group within a lookahead, a lookbehind or {0} is not supported")
	}
	return nil
}

// has reports whether a node, or one within it, passes a test. It goes from left to right.
func has(n *syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return test(n) || slices.ContainsFunc(n.Sub, func(sub *syntax.Regexp) bool { return has(sub, test) })
}

func isLookaround(n *syntax.Regexp) bool {
	return n.Op == syntax.OpCapture && lookarounds[n.Name] != ""
}

func varies(n *syntax.Regexp) bool {
	return n.Op == syntax.OpStar || n.Op == syntax.OpPlus || n.Op == syntax.OpQuest || n.Op == syntax.OpRepeat && n.Min != n.Max
}

func isReluctant(n *syntax.Regexp) bool { return varies(n) && n.Flags&syntax.NonGreedy != 0 }
func isGreedy(n *syntax.Regexp) bool    { return varies(n) && n.Flags&syntax.NonGreedy == 0 }

// hidesReluctance reports whether a reluctant quantifier lies within a part that would take the longest match all the same.
func hidesReluctance(tree *syntax.Regexp) bool {
	return has(tree, func(n *syntax.Regexp) bool {
		return (n.Op == syntax.OpAlternate || isGreedy(n)) && has(n, isReluctant)
	})
}

// size estimates the states and arcs of the automaton.
func size(n *syntax.Regexp) int {
	total := 1 + len(n.Rune)/2
	for _, sub := range n.Sub {
		total += size(sub)
	}
	if n.Op == syntax.OpRepeat {
		total *= max(n.Min, n.Max, 1)
	}
	return total
}
