package stream

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/export/transform"
)

// These change what Sluice keeps up to date by itself. Unlike Save, they make no new version of the stream.

// SetStatus stores a status. A reason marks a stop that nobody asked for, and the stream then remembers the status to go back to.
func SetStatus(ctx context.Context, tx pgx.Tx, id string, status Status, reason *string) error {
	_, err := tx.Exec(ctx, `update stream set status = $2, status_reason = $3, resume_to = case when $3::text is not null then status end
		where id = $1`, id, status, reason)
	return fault.Wrap(err, "store a stream's status")
}

// StayStopped keeps a stream that Sluice has stopped from going back to its earlier status.
func StayStopped(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := tx.Exec(ctx, "update stream set resume_to = null where id = $1", id)
	return fault.Wrap(err, "keep a stream stopped")
}

// DeclareExecution stores the stream's ExecutionDeclared.
func DeclareExecution(ctx context.Context, tx pgx.Tx, id string, declared bool) error {
	_, err := tx.Exec(ctx, "update stream set execution_declared = $2 where id = $1 and execution_declared <> $2", id, declared)
	return fault.Wrap(err, "store whether a file starts a stream")
}

// SavePlace stores the location and name of the stream's container, after its target's settings have changed.
func (d *Draft) SavePlace(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, "update stream set place = $2 where id = $1", d.ID, d.Place)
	return fault.Wrap(err, "store a stream's place")
}

// SaveLinks stores which fields give away a hidden one.
func (st *Stream) SaveLinks(ctx context.Context, tx pgx.Tx, links []transform.Link) error {
	st.Definition.Links = links
	_, err := tx.Exec(ctx, "update stream set definition = $2 where id = $1", st.ID, st.Definition)
	return fault.Wrap(err, "store a stream's definition")
}
