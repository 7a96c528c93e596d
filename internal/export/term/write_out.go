package term

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export/filter"
)

// MaxBytes bounds what terms add to one definition, as JSON. A term counts each time that it is used.
const MaxBytes = 1 << 20

// WriteOut returns the replacer that writes out the terms of one definition, as they are now. It checks no access.
func WriteOut(ctx context.Context, q database.Querier) filter.Replacer {
	return newWriter(q).replacer(ctx)
}

// writer writes out the terms of one definition.
type writer struct {
	q database.Querier
	// found has the terms that have been read, by what they were looked up with.
	found map[string]*Term
	// within has the terms that are being written out, outermost first.
	within []*Term
	bytes  int
}

func newWriter(q database.Querier) *writer { return &writer{q: q, found: map[string]*Term{}} }

func (w *writer) replacer(ctx context.Context) filter.Replacer {
	return func(reference filter.Node) (filter.Node, error) {
		if !reference.IsBareReference() {
			return reference, fault.Invalid("a term stands alone; to combine it with rules, list them all under all or any")
		}
		t, err := w.find(ctx, reference)
		if err != nil {
			return reference, err
		}
		written, err := w.filterOf(ctx, t)
		if err != nil {
			for _, problem := range fault.List(err) {
				problem.Path = nil // It leads into the term, and not into what the user has written.
			}
			return reference, err
		}
		return filter.Node{Term: &t.Name, TermID: t.ID, All: []filter.Node{*written}}, nil
	}
}

// filterOf returns a term's filter with its own terms written out.
func (w *writer) filterOf(ctx context.Context, t *Term) (*filter.Node, error) {
	if i := slices.IndexFunc(w.within, func(outer *Term) bool { return outer.ID == t.ID }); i >= 0 {
		var names []string
		for _, outer := range w.within[i:] {
			names = append(names, outer.Name)
		}
		return nil, Cycle(names)
	}
	w.bytes += len(catalog.JSON(t.Filter))
	if w.bytes > MaxBytes {
		return nil, fault.Limit("written out, the terms of one definition have at most %d MiB, and a term counts each time that it is used", MaxBytes>>20)
	}
	w.within = append(w.within, t)
	defer func() { w.within = w.within[:len(w.within)-1] }()
	return t.Filter.ReplaceTerms(w.replacer(ctx))
}

// find goes by the id of a reference that has been stored. It goes by the name for a new one, and if that term has been deleted.
func (w *writer) find(ctx context.Context, reference filter.Node) (*Term, error) {
	if reference.TermID != "" {
		t, err := w.lookup(ctx, reference.TermID)
		if !fault.Has(err, fault.CodeNotFound) {
			return t, err
		}
	}
	if *reference.Term == "" {
		return nil, fault.Invalid("name the term to use")
	}
	return w.lookup(ctx, *reference.Term)
}

func (w *writer) lookup(ctx context.Context, reference string) (*Term, error) {
	if t := w.found[reference]; t != nil {
		return t, nil
	}
	t, err := catalog.Lookup(ctx, w.q, Table, query, reference)
	w.found[reference] = t
	return t, err
}

// Cycle is the fault of terms that each use the next, while the last uses the first.
func Cycle(names []string) error {
	return fault.Conflict("a term cannot use itself: %s → %s", strings.Join(names, " → "), names[0])
}
