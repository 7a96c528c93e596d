package file

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/sluice/sluice/internal/base/schedule"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/file/format"
	"github.com/sluice/sluice/internal/connector/sink/file/store"
)

// target is a connector.FileTarget.
type target struct {
	store    store.Store
	format   format.Format
	schedule schedule.Schedule
	names    namePattern
}

func (t *target) Check(ctx context.Context) error { return t.store.Check(ctx) }

func (t *target) Close() { t.store.Close() }

func (t *target) NextRun(after time.Time) time.Time { return t.schedule.Next(after) }

func (t *target) FileName(streamID string, container connector.Container, dataTime time.Time) (string, error) {
	return t.names.name(streamID, container, dataTime)
}

func (t *target) Refuse(container connector.Container, row *connector.Row) string {
	return t.format.Refuse(container, row)
}

func (t *target) Export(
	ctx context.Context, container connector.Container, runID, name string, batches iter.Seq2[[]connector.Row, error],
) (connector.File, error) {
	if err := checkFileName(name); err != nil {
		return connector.File{}, err
	}
	return t.store.Put(ctx, store.File{
		Name:        name,
		ContentType: t.format.ContentType(),
		Owner:       container.Owner,
		RunID:       runID,
		Replace:     container.Mode == connector.Synchronized && !t.names.unique(),
		Write:       func(out io.Writer) error { return t.format.Write(ctx, out, container, batches) },
	})
}
