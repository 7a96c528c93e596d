package exportstream

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/export/transform"
)

// Edit is what a change would make of an export stream.
type Edit struct {
	// Before is nil for a stream that the change creates. If the stream had no target, it has the last definition that had one.
	Before, After *stream.Stream
	// Target and TargetBefore are nil where there is none.
	Target, TargetBefore *target.Target
	// Redefined says that it would send something else, and Moves that its container would have another name or address.
	Redefined, Moves bool
	// HoldsEvents says that the stream has been writing an event log under the name that its container would have.
	HoldsEvents bool
	// Load is its next load.
	Load connector.Load
	// MaySendDifference says that the container is known to hold what was sent, so that the load need not repeat it.
	MaySendDifference bool
}

// Differs reports whether the stream would send something else, or elsewhere.
func (e Edit) Differs() bool { return e.Redefined || e.Moves }

// NeverStarted reports whether the stream has not been started before the change, which may start it.
func (e Edit) NeverStarted() bool { return e.Before == nil || e.Before.Status == stream.New }

// Rehearse makes a change and rolls it back. The change returns the ids of the streams that it names.
// Rehearse returns an edit for each export stream among them, and for each other one that the change affects, by name.
func (s *Service) Rehearse(ctx context.Context, change func(*catalog.Tx) ([]string, error)) (edits []Edit, err error) {
	err = s.catalog.Rehearse(ctx, func(tx *catalog.Tx) error {
		before, placesBefore, err := exportStreams(ctx, tx)
		if err != nil {
			return err
		}
		named, err := change(tx)
		// Dependent streams are updated at the end of a change, so this must run after them.
		tx.BeforeCommit(func(ctx context.Context) error {
			after, places, err := exportStreams(ctx, tx)
			edits = nil
			for _, st := range after {
				edit := Edit{After: st}
				if i := slices.IndexFunc(before, func(old *stream.Stream) bool { return old.ID == st.ID }); i >= 0 {
					edit.Before, edit.Moves = before[i], placesBefore[st.ID] != places[st.ID]
				}
				edit.Redefined = edit.Before == nil || !catalog.Same(output(edit.Before.Definition), output(st.Definition))
				if edit.Differs() || slices.Contains(named, st.ID) {
					if err := s.completeEdit(ctx, tx, &edit); err != nil {
						return err
					}
					edits = append(edits, edit)
				}
			}
			return err
		})
		return err
	})
	return edits, err
}

// completeEdit adds what can be read only before the change is taken back.
func (s *Service) completeEdit(ctx context.Context, tx *catalog.Tx, edit *Edit) (err error) {
	edit.Load, err = s.reports.NextLoad(ctx, tx, edit.After.ID)
	if err != nil {
		return err
	}
	edit.MaySendDifference, err = s.reports.MaySendDifference(ctx, tx, edit.After.ID)
	if err != nil {
		return err
	}
	if edit.After.TargetID() != "" {
		mode, err := s.publishedMode(ctx, tx, edit.After)
		if err != nil {
			return err
		}
		edit.HoldsEvents = mode == connector.EventLog
	}
	edit.Target, err = s.targetOf(ctx, tx, edit.After)
	if err != nil || edit.Before == nil {
		return err
	}
	if edit.Before.TargetID() != "" {
		edit.TargetBefore, err = s.targetOf(ctx, tx, edit.Before)
		return err
	}
	if edit.Target == nil || edit.NeverStarted() {
		return nil
	}
	// Compare with the last definition that had a target. Otherwise a mask that was removed in between would go unnoticed.
	last, err := database.Collect(ctx, tx, pgx.RowTo[transform.Definition], `select definition from stream_definition
		where stream_id = $1 and version < $2 and definition ? 'export' order by version desc limit 1`, edit.After.ID, edit.Before.Version)
	if len(last) > 0 {
		edit.Before.Definition = last[0]
		edit.Moves = last[0].Export.Target != edit.Target.ID || last[0].Export.Name != edit.After.Definition.Export.Name
	}
	return fault.Wrap(err, "read an earlier definition")
}

func exportStreams(ctx context.Context, tx *catalog.Tx) (streams []*stream.Stream, places map[string]uuid.UUID, err error) {
	streams, err = stream.Query(ctx, tx, "type = $1 order by name", stream.Export)
	if err == nil {
		err = tx.QueryRow(ctx, "select json_object_agg(id, place) from stream where place is not null").Scan(&places)
	}
	return streams, places, err
}

// UpdateIn is Update as part of a larger change. It returns the stream as it was.
func (s *Service) UpdateIn(ctx context.Context, tx *catalog.Tx, reference string, expectedVersion *int, edit func(*stream.Input) error) (*stream.Stream, error) {
	old, err := stream.ForChange(ctx, tx, reference)
	if err != nil {
		return nil, err
	}
	return old, s.streams.Edit(ctx, tx, old, expectedVersion, edit)
}
