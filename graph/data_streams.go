package graph

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/datastream/typedstream"
	"github.com/sluice/sluice/internal/delivery"
)

// editData applies what an input says of an append or change stream, if anything.
func editData(in *stream.Input, spec *schema.Spec, retentionSeconds *int64, partitions *int) {
	if spec == nil && retentionSeconds == nil && partitions == nil {
		return
	}
	in.Data = cmp.Or(in.Data, &stream.DataSpec{})
	setIfGiven(&in.Data.Schema, spec)
	in.Data.RetentionSeconds, in.Data.Partitions = cmp.Or(retentionSeconds, in.Data.RetentionSeconds), cmp.Or(partitions, in.Data.Partitions)
}

func (m mutation) CloneStream(ctx context.Context, id string, name *string) (*model.StreamPayload, error) {
	return streamPayload(m.s.TypedStreams.Clone(ctx, id, orZero(name)))
}

func (m mutation) ClearStream(ctx context.Context, id string, confirm bool) (*model.StreamPayload, error) {
	return streamPayload(m.s.TypedStreams.Clear(catalog.Confirm(ctx, confirm), id))
}

// seconds reads a time to wait. It caps the time at twice the longest wait, so it cannot overflow but is still too long.
func seconds(count float64) time.Duration {
	return time.Duration(min(count, 2*delivery.MaxWait.Seconds()) * float64(time.Second))
}

func (r subscription) StreamPreview(ctx context.Context, id string, start streamlog.Start, count int, timeoutSeconds float64) (<-chan *typedstream.PreviewEvent, error) {
	next, err := r.s.TypedStreams.Preview(ctx, id, typedstream.Preview{Start: start, Count: count, Timeout: seconds(timeoutSeconds)})
	return r.previewEvents(ctx, next, err)
}

func (r subscription) previewEvents(ctx context.Context, next func() (*typedstream.PreviewEvent, error), err error) (<-chan *typedstream.PreviewEvent, error) {
	if err == nil {
		err = r.s.Monitor.AdmitPreview(ctx)
	}
	if err != nil {
		return nil, err
	}
	return events(ctx, next, func(event *typedstream.PreviewEvent) *typedstream.PreviewEvent { return event }), nil
}

// streamsOf returns the streams that any of the peers refers to, by id, as peers of each other.
func streamsOf[T any](ctx context.Context, s *Services, peers *loader.Peers[T], ids func(T) []string) (map[string]*model.Stream, error) {
	return loader.Load(ctx, peers, "streams", func(ctx context.Context, rows []T) (map[string]*model.Stream, error) {
		streams, err := s.Streams.ByID(ctx, slices.Concat(mapSlice(rows, ids)...))
		return asPeersByKey(streams, model.Streams), err
	})
}
