package exportstream

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/export/filter"
)

// usesTerms is the SQL for "the stream names one of the terms in $1".
const usesTerms = "term_ids && $1"

// MayEditUsers implements term.Streams.
func (s *Service) MayEditUsers(ctx context.Context, tx *catalog.Tx, termIDs []string) error {
	streams, err := stream.Query(ctx, tx, usesTerms+" order by name", termIDs)
	for _, st := range streams {
		err = errors.Join(err, access.RequireChange(ctx, tx, st.Resource()))
	}
	return err
}

// RewriteTerms implements term.Streams. Saving a stream writes its terms out anew.
func (s *Service) RewriteTerms(ctx context.Context, tx *catalog.Tx, termIDs []string) error {
	return eachStream(ctx, tx, func(st *stream.Stream) error {
		_, err := s.streams.Save(ctx, tx, st, st.Input())
		return err
	}, usesTerms, termIDs)
}

// ByTerm returns the streams that use each of the terms, also through other terms, by name.
func (s *Service) ByTerm(ctx context.Context, termIDs []string) (map[string][]*stream.Stream, error) {
	streams, err := s.streams.Matching(ctx, "term_ids <> '{}'")
	byTerm := map[string][]*stream.Stream{}
	for _, st := range streams {
		for _, reference := range filter.WithInnerTerms(st.Definition.Terms()) {
			if slices.Contains(termIDs, reference.TermID) {
				byTerm[reference.TermID] = append(byTerm[reference.TermID], st)
			}
		}
	}
	return byTerm, err
}
