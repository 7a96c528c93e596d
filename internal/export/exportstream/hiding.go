package exportstream

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/field"
)

// reviewEdit looks for an edited stream's hidden values in other fields, and refuses the mappings that are copies of them.
// It also refuses a filter that would misjudge the stored values.
// Its findings are links (transform.Link): each names another place that holds a hidden value.
// An edit that does not change what is exported keeps its links, and is never refused here. Sluice's own edits are all of that kind.
func (s *Service) reviewEdit(ctx context.Context, tx *catalog.Tx, before, after transform.Definition, feed *transform.Feed) (transform.Definition, *transform.Feed, error) {
	if before.Export != nil && catalog.Same(content(before.Spec), content(after.Spec)) {
		return after, feed, nil
	}
	// A user is saving the stream and can decide, so a copy that Sluice has hidden by itself is checked again.
	after.Links = slices.DeleteFunc(slices.Clone(after.Links), func(link transform.Link) bool {
		return link.Kind == transform.LinkCopy && link.Standing != transform.Refuted
	})
	after, feed, err := s.compiler.Review(ctx, tx, after)
	if err != nil {
		return after, nil, err
	}
	if err := feed.RefuseMisreadings(ctx, tx); err != nil {
		return after, nil, err
	}
	return after, feed, feed.RefuseCopies()
}

// passOnAllowClear updates allow_clear in the stream's reader. An edit of only that setting does not give the reader a new definition.
func (s *Service) passOnAllowClear(tx *catalog.Tx, old *stream.Stream, after *transform.Config) {
	if before := old.Definition.Export; before != nil && !slices.Equal(before.AllowClear, after.AllowClear) {
		tx.BeforeCommit(func(ctx context.Context) error {
			return s.controls.Amend(ctx, tx, old.ID, []string{"export", "allow_clear"}, catalog.JSON(after.AllowClear))
		})
	}
}

// checkAllowClear refuses names in allow_clear that have no effect. Names that were there before pass, so that
// a mapping can be removed without its name. With auto-select any key passes, as no record may have it yet.
func checkAllowClear(feed *transform.Feed, before, in transform.Spec, fields *field.Catalog) error {
	return feed.CheckAllowClear(in.Export.AllowClear, func(name string) bool {
		key, _ := fields.Find(name)
		return slices.Contains(content(before).Export.AllowClear, name) || in.Export.AutoSelect && key.IsKey()
	})
}

// Relink implements transform.Compiler.Relink. It stores the links that a stream's reader has found, and restarts the reader.
// The stream's version stays, as no user has edited it.
func (s *Service) Relink(ctx context.Context, reading transform.Definition, links []transform.Link) error {
	ctx = access.AsSluice(ctx)
	return s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		found, err := stream.Query(ctx, tx, "id = $1", strings.TrimPrefix(reading.Owner, s.installationID+"/"))
		if err != nil || len(found) == 0 {
			return err
		}
		st := found[0]
		var present transform.Definition
		if err := tx.QueryRow(ctx, "select coalesce(definition, '{}') from reader where id = $1", st.ID).Scan(&present); err != nil {
			return err
		}
		progress, err := s.progress(ctx, tx, st)
		if err != nil || !progress.HasQueue() || !catalog.Same(reading, present) {
			return err // The reader has been stopped or redefined meanwhile.
		}
		// If they differ, an edit is waiting for the queue. The edit then sends the queue, and finds its own links.
		if catalog.Same(output(reading), output(st.Definition)) {
			if err := s.saveLinks(ctx, tx, st, links); err != nil {
				return err
			}
		}
		assignment, err := s.assignment(ctx, tx, st)
		if err != nil {
			return err
		}
		return s.controls.RestartWithholding(ctx, tx, st.ID, assignment, reading.Export.Mode == connector.EventLog)
	})
}

func (s *Service) saveLinks(ctx context.Context, tx *catalog.Tx, st *stream.Stream, links []transform.Link) error {
	before := st.Definition.Links
	if err := st.SaveLinks(ctx, tx, links); err != nil {
		return err
	}
	var sentences []string
	for _, link := range links {
		if !slices.Contains(before, link) {
			sentences = append(sentences, link.String())
		}
	}
	message := strings.Join(append(sentences, "The stream is reprocessed."), " ")
	if err := delivery.Note(ctx, tx, st.ID, delivery.SeverityWarning, delivery.AreaTarget, message); err != nil {
		return err
	}
	type hidden struct {
		Links []transform.Link `json:"also_hidden"`
	}
	return access.Audit(ctx, tx, st.Resource(), "reprocess", hidden{before}, hidden{links})
}

// FeedToShow returns the feed that makes a stream's rows as they will be sent. A stream that is not sending has not seen
// the newest records, so they are checked here for more values to hide. A stream without a target gets the built-in columns.
func (s *Service) FeedToShow(ctx context.Context, st *stream.Stream) (*transform.Feed, error) {
	definition := st.Definition
	if definition.Export == nil {
		definition.Export = &transform.Config{Mode: connector.Synchronized}
	}
	feed, err := s.compiler.Feed(definition)
	if err == nil && (st.Definition.Export == nil || st.Status != stream.Streaming) {
		_, feed, err = s.compiler.Review(ctx, s.pool, definition)
	}
	if err != nil {
		return nil, err
	}
	return feed.Present(), nil
}
