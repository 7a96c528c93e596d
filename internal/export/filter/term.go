package filter

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
)

// A filter with terms has three forms. As written, a reference only names its term. Written out, it also holds the term's
// filter, so it compiles without a look-up. Without terms, each reference has given way to that filter.

// Replacer returns what takes the place of a reference to a term.
type Replacer func(reference Node) (Node, error)

// ReplaceTerms returns a copy of n, which may be nil, with its references replaced. It leaves those within terms to replace.
func (n *Node) ReplaceTerms(replace Replacer) (*Node, error) {
	if n == nil {
		return nil, nil
	}
	if n.Term != nil {
		replaced, err := replace(*n)
		return &replaced, fault.At(err, "term")
	}
	copied := *n
	var allErr, anyErr error
	copied.All, allErr = replaceInMembers(n.All, replace)
	copied.Any, anyErr = replaceInMembers(n.Any, replace)
	return &copied, errors.Join(fault.At(allErr, "all"), fault.At(anyErr, "any"))
}

func replaceInMembers(members []Node, replace Replacer) ([]Node, error) {
	members = slices.Clone(members)
	for i := range members {
		member, err := members[i].ReplaceTerms(replace)
		if err != nil {
			return nil, fault.At(err, i)
		}
		members[i] = *member
	}
	return members, nil
}

// Terms returns the references in n, which may be nil, without those within its terms.
func (n *Node) Terms() (references []Node) {
	switch {
	case n == nil:
		return nil
	case n.Term != nil:
		return []Node{*n}
	}
	for _, member := range slices.Concat(n.All, n.Any) {
		references = append(references, member.Terms()...)
	}
	return references
}

// IsBareReference reports whether a reference has nothing but its term.
func (n *Node) IsBareReference() bool { return !n.isGroup() && !n.isRule() }

// TermFilter returns the filter of a term that is written out.
func (n *Node) TermFilter() *Node { return &n.All[0] }

// AsWritten returns a copy of n, which may be nil, whose references only name their terms.
func (n *Node) AsWritten() *Node {
	written, _ := n.ReplaceTerms(func(reference Node) (Node, error) { // This replacer never fails.
		return Node{Term: reference.Term, TermID: reference.TermID}, nil
	})
	return written
}

// WithoutTerms returns a copy of n, which may be nil, that has its terms' filters in their places. They must be written out.
func (n *Node) WithoutTerms() *Node {
	plain, _ := n.ReplaceTerms(func(reference Node) (Node, error) { // This replacer never fails.
		return *reference.TermFilter().WithoutTerms(), nil
	})
	return plain
}

// TermIDs returns the ids of the references' terms, each once. The result is never nil.
func TermIDs(references []Node) []string {
	ids := make([]string, len(references))
	for i, reference := range references {
		ids[i] = reference.TermID
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// WithInnerTerms adds the references within written-out terms, at any depth. Each term occurs once, after those that it uses.
func WithInnerTerms(references []Node) (all []Node) {
	seen := map[string]bool{}
	var add func([]Node)
	add = func(references []Node) {
		for _, reference := range references {
			if !seen[reference.TermID] {
				seen[reference.TermID] = true
				add(reference.TermFilter().Terms())
				all = append(all, reference)
			}
		}
	}
	add(references)
	return all
}

// term compiles a term as a group of one. The user has not written its rules here, so their faults are reported at the reference.
func (c *compiler) term(n *Node, depth int) (condition, error) {
	if n.IsBareReference() {
		return nil, fault.At(fault.Invalid("a term cannot be used here"), "term")
	}
	compiled, err := c.node(&Node{All: n.All}, depth)
	for _, problem := range fault.List(err) {
		problem.Path = []string{"term"}
	}
	return compiled, fault.About(err, "term %q", *n.Term)
}
