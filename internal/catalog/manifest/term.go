package manifest

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/term"
)

type termSpec struct {
	Filter *filter.Node `yaml:"filter"`
}

func (s *Service) applyTerm(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec termSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	t, outcome, err := s.terms.Apply(ctx, tx, term.Input{Name: d.Metadata.Name, Description: d.Metadata.Description, Filter: spec.Filter})
	if err == nil {
		result.ID, result.Outcome = t.ID, outcome
	}
	return err
}

// orderTerms moves the terms' documents to the end, each after those that it uses.
func orderTerms(documents []*document) (ordered []*document, err error) {
	var terms termOrder
	byName := map[string]*document{}
	for _, d := range documents {
		if d.Kind != kindTerm {
			ordered = append(ordered, d)
			continue
		}
		var spec termSpec
		_ = decode(&d.Spec, &spec) // What is misshapen is reported when the document is applied.
		terms.add(d.Metadata.Name, spec.Filter)
		byName[d.Metadata.Name] = d
	}
	names, cycle := terms.sorted()
	if cycle != nil {
		return nil, byName[cycle[0]].locate(fault.At(term.Cycle(cycle), "spec", "filter"))
	}
	for _, name := range names {
		ordered = append(ordered, byName[name])
	}
	return ordered, nil
}

// termsToPrint lists a term before those that use it, as the kinds themselves are listed.
func (s *Service) termsToPrint(ctx context.Context) (documents []printable, err error) {
	all, err := s.terms.All(ctx)
	var terms termOrder
	byName := map[string]printable{}
	for _, t := range all {
		terms.add(t.Name, t.Filter)
		byName[t.Name] = printable{Metadata: metadata{ID: t.ID, Name: t.Name, Description: t.Description}, Spec: termSpec{t.Filter}}
	}
	names, _ := terms.sorted() // Saved terms have no cycle.
	for _, name := range names {
		documents = append(documents, byName[name])
	}
	return documents, err
}

// termOrder sorts terms by what they use.
type termOrder struct {
	names []string
	uses  map[string][]filter.Node
}

func (o *termOrder) add(name string, f *filter.Node) {
	if o.uses == nil {
		o.uses = map[string][]filter.Node{}
	}
	o.names, o.uses[name] = append(o.names, name), f.Terms()
}

// sorted returns the names, each after those that it uses. If some terms use each other, it returns those as the cycle.
func (o *termOrder) sorted() (names, cycle []string) {
	placed := map[string]bool{}
	var place func(name string, users []string)
	place = func(name string, users []string) {
		uses, added := o.uses[name]
		if !added || placed[name] || cycle != nil {
			return
		}
		if i := slices.Index(users, name); i >= 0 {
			cycle = slices.Clone(users[i:])
			return
		}
		for _, reference := range uses {
			place(*reference.Term, append(users, name))
		}
		placed[name], names = true, append(names, name)
	}
	for _, name := range o.names {
		place(name, nil)
	}
	return names, cycle
}
