package stream

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/export/term"
)

// Saved is a definition that a stream has had.
type Saved struct {
	// Stream has no status. Its definition names the target, so that a target which was deleted and created again is found.
	Stream
	SavedAt  time.Time
	UserName string
}

// keepDefinition adds the stream, as tx has it, to its history. log is nil for an export stream.
func keepDefinition(ctx context.Context, tx pgx.Tx, id string, log *streamlog.Log) error {
	_, err := tx.Exec(ctx, `insert into stream_definition (stream_id, version, user_name, name, type, description, folder, target_name, definition, data_log)
		select id, version, $2, name, type, description, coalesce((select name from folder where id = s.folder_id), ''),
			(select name from target where id = s.target_id), definition, $3
		from stream s where id = $1`, id, access.From(ctx).Name, log)
	return fault.Wrap(err, "add to a stream's history")
}

func savedDefinitions(ctx context.Context, q database.Querier, id string, upTo, limit int) ([]*Saved, error) {
	found, err := database.Collect(ctx, q, func(row pgx.CollectableRow) (*Saved, error) {
		saved := &Saved{Stream: Stream{ID: id}}
		var targetName *string
		err := row.Scan(&saved.Version, &saved.SavedAt, &saved.UserName, &saved.Name, &saved.Type, &saved.Description, &saved.FolderName,
			&saved.Definition, &saved.DataLog, &targetName)
		if err == nil && targetName != nil {
			saved.Definition.Export.Target = *targetName
		}
		return saved, err
	}, `select version, saved_at, user_name, name, type, description, folder, definition, data_log,
			coalesce((select name from target where id = definition -> 'export' ->> 'target'), target_name)
		from stream_definition where stream_id = $1 and version <= $2 order by version desc limit $3`, id, upTo, limit)
	return found, fault.Wrap(err, "read a stream's history")
}

// History returns a page of a stream's saved definitions, newest first.
func (s *Service) History(ctx context.Context, st *Stream, request page.Request) (page.Page[*Saved], error) {
	before := int32(math.MaxInt32)
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&before)); err != nil {
		return page.Page[*Saved]{}, err
	}
	history, err := savedDefinitions(ctx, s.pool, st.ID, int(max(before, 1))-1, request.First+1)
	return page.Of(request, history, func(saved *Saved) any { return saved.Version }), err
}

// Saved returns the definition that a stream had at a version.
func (s *Service) Saved(ctx context.Context, st *Stream, version int) (*Saved, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	found, err := savedDefinitions(ctx, s.pool, st.ID, min(max(version, 0), st.Version), 1)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || found[0].Version != version {
		return nil, fault.NotFound("stream %q has no version %d; its newest is %d", st.Name, version, st.Version)
	}
	return found[0], nil
}

// Restoration gives a stream the definition that it had at a version. Its name, description and folder stay.
type Restoration struct {
	// EditedTerms names the terms that have been edited since. The stream gets them as they are now, like all their other users.
	EditedTerms []string
	restored    Input
}

// Edit is the restoration as an edit for Update.
func (r *Restoration) Edit(in *Input) error {
	in.Spec, in.Data = r.restored.Spec, r.restored.Data
	return nil
}

// Restoring prepares a restoration, for a caller who may change the stream.
func (s *Service) Restoring(ctx context.Context, reference string, version int) (*Restoration, error) {
	st, err := ForChange(ctx, s.pool, reference)
	if err != nil {
		return nil, err
	}
	saved, err := s.Saved(ctx, st, version)
	if err != nil {
		return nil, fault.At(err, "version")
	}
	then := saved.Input()
	if saved.DataLog != nil {
		then.Data.Schema = saved.DataLog.Schema.RestoringSpec()
	}
	var terms term.Restorer
	then.Spec, err = saved.Definition.ReplaceTerms(terms.Replacer(ctx, s.pool))
	return &Restoration{EditedTerms: slices.Compact(slices.Sorted(slices.Values(terms.Edited))), restored: then}, err
}

// Restore saves an earlier definition as a stream's newest. expectedVersion may be nil.
func (s *Service) Restore(ctx context.Context, reference string, version int, expectedVersion *int) (*Stream, error) {
	r, err := s.Restoring(ctx, reference, version)
	if err != nil {
		return nil, err
	}
	return s.Change(ctx, reference, func(tx *catalog.Tx, old *Stream) error {
		in := old.Input()
		if err := errors.Join(catalog.CheckVersion(expectedVersion, old.Version), r.Edit(&in)); err != nil {
			return err
		}
		outcome, err := s.Save(ctx, tx, old, in)
		if err == nil && outcome == catalog.Unchanged && len(r.EditedTerms) > 0 {
			return fault.At(fault.Conflict("version %d differs only in the rules of term %q, which a stream cannot restore by itself; edit the term",
				version, r.EditedTerms[0]), "version")
		}
		return err
	})
}

// RedactHistory takes an erased record's values out of the saved definitions.
func RedactHistory(ctx context.Context, tx pgx.Tx, values []string) error {
	return catalog.Redact(ctx, tx, database.Column{Table: "stream_definition", Name: "definition", Where: "true"}, values)
}
