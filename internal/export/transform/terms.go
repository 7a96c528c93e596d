package transform

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/export/filter"
)

// A spec can use terms in its filter and in the conditions of its actions. Each method here
// does to all of those what the method of the same name does to one filter.Node.

// ReplaceTerms returns a copy of the spec with its references replaced. Faults have their paths in the spec.
func (s Spec) ReplaceTerms(replace filter.Replacer) (Spec, error) {
	var faults []error
	replaced := s.mapFilters(func(n *filter.Node, path ...any) *filter.Node {
		n, err := n.ReplaceTerms(replace)
		faults = append(faults, fault.At(err, path...))
		return n
	})
	return replaced, errors.Join(faults...)
}

// Terms returns the spec's references, without those within its terms.
func (s Spec) Terms() []filter.Node {
	references := s.Filter.Terms()
	for _, a := range s.Actions {
		references = append(references, a.When.Terms()...)
	}
	return references
}

// AsWritten returns a copy of the spec whose references only name their terms.
func (s Spec) AsWritten() Spec {
	return s.mapFilters(func(n *filter.Node, _ ...any) *filter.Node { return n.AsWritten() })
}

// WithoutTerms returns a copy of the spec that has its terms' filters in their places.
func (s Spec) WithoutTerms() Spec {
	return s.mapFilters(func(n *filter.Node, _ ...any) *filter.Node { return n.WithoutTerms() })
}

func (s Spec) mapFilters(change func(n *filter.Node, path ...any) *filter.Node) Spec {
	s.Filter, s.Actions = change(s.Filter, "filter"), slices.Clone(s.Actions)
	for i := range s.Actions {
		s.Actions[i].When = change(s.Actions[i].When, "actions", i, "when")
	}
	return s
}
