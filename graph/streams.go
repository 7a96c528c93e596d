package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/transform"
)

type (
	streamFields struct{ s *Services }
	exportFields struct{ s *Services }
)

func (r root) Stream() generated.StreamResolver { return streamFields(r) }
func (r root) Export() generated.ExportResolver { return exportFields(r) }

func (q query) Stream(ctx context.Context, id string) (*model.Stream, error) {
	st, err := orNull(q.s.Streams.Get(ctx, id))
	return one(st, model.Streams), err
}

func streamID(st *stream.Stream) string { return st.ID }

// asPeers makes the streams of all the lists that fetch returns peers of each other.
func asPeers(fetch func(context.Context, []string) (map[string][]*stream.Stream, error)) func(context.Context, []string) (map[string][]model.Stream, error) {
	return func(ctx context.Context, keys []string) (map[string][]model.Stream, error) {
		lists, err := fetch(ctx, keys)
		order := slices.Collect(maps.Keys(lists))
		all := model.Streams(slices.Concat(mapSlice(order, func(key string) []*stream.Stream { return lists[key] })...)...)
		peers := map[string][]model.Stream{}
		for _, key := range order {
			peers[key], all = all[:len(lists[key])], all[len(lists[key]):]
		}
		return peers, err
	}
}

func (f streamFields) Folder(ctx context.Context, st *model.Stream) (*model.Folder, error) {
	if st.FolderID == "" {
		return nil, nil
	}
	folders, err := loader.Load(ctx, st.Peers, "folders", func(ctx context.Context, _ []*stream.Stream) ([]model.Folder, error) {
		return query(f).Folders(ctx)
	})
	if i := slices.IndexFunc(folders, func(folder model.Folder) bool { return folder.ID == st.FolderID }); i >= 0 {
		return &folders[i], nil
	}
	return nil, err
}

func (streamFields) Actions(_ context.Context, st *model.Stream) ([]model.Action, error) {
	return mapSlice(st.Definition.Actions, func(a action.Action) model.Action {
		return model.Action{
			Type: a.Type, Field: model.Optional(a.Field), To: model.Optional(a.To), Value: a.Value,
			Find: model.Optional(a.Find), Pattern: model.Optional(a.Pattern), Replacement: a.Replacement,
			KeepFirst: model.Optional(a.KeepFirst), KeepLast: model.Optional(a.KeepLast),
			Format: model.Optional(a.Format), Expression: model.Optional(a.Expression), When: model.FilterObject(a.When),
		}
	}), nil
}

func (f streamFields) Warnings(ctx context.Context, st *model.Stream) ([]string, error) {
	return f.s.Exports.Warnings(ctx, st.Stream)
}

func (f streamFields) UnmappedKeys(ctx context.Context, st *model.Stream) ([]string, error) {
	return f.s.Exports.UnmappedKeys(ctx, st.Stream)
}

func (f exportFields) Target(ctx context.Context, e *model.Export) (*model.Target, error) {
	return streamFields(f).target(ctx, &e.Stream)
}

func (exportFields) Mappings(_ context.Context, e *model.Export) ([]model.Mapping, error) {
	return mapSlice(e.Mappings, func(m transform.Mapping) model.Mapping {
		return model.Mapping{Source: m.Source, Name: *m.Name, Type: model.Optional(m.Type)}
	}), nil
}

// target returns nil for a stream that has none.
func (f streamFields) target(ctx context.Context, st *model.Stream) (*model.Target, error) {
	return targetOf(ctx, f.s, st.Peers, st.Stream, (*stream.Stream).TargetID)
}

func targetOf[T any](ctx context.Context, s *Services, peers *loader.Peers[T], row T, id func(T) string) (*model.Target, error) {
	byID, err := loader.ByKey(ctx, peers, "target", id, func(ctx context.Context, ids []string) (map[string]*model.Target, error) {
		targets, err := s.Targets.OfStreams(ctx, ids)
		return asPeersByKey(targets, model.Targets), err
	})
	return byID[id(row)], err
}

func (f streamFields) TargetActions(ctx context.Context, st *model.Stream) ([]connector.Action, error) {
	t, err := f.target(ctx, st)
	if t == nil {
		return nil, err
	}
	return t.Spec.Actions, nil
}

func (f streamFields) allProgress(ctx context.Context, st *model.Stream) (map[string]*delivery.Progress, error) {
	return loader.ByKey(ctx, st.Peers, "progress", streamID, f.s.Streams.Progress)
}

// progress is empty, and not nil, for a stream that has just been deleted.
func (f streamFields) progress(ctx context.Context, st *model.Stream) (*delivery.Progress, error) {
	byID, err := f.allProgress(ctx, st)
	return cmp.Or(byID[st.ID], &delivery.Progress{}), err
}

func (f streamFields) backlog(ctx context.Context, st *model.Stream) (delivery.Backlog, error) {
	byID, err := loader.Load(ctx, st.Peers, "backlog", func(ctx context.Context, _ []*stream.Stream) (map[string]delivery.Backlog, error) {
		progress, err := f.allProgress(ctx, st)
		if err != nil {
			return nil, err
		}
		return f.s.Streams.Backlogs(ctx, slices.Collect(maps.Values(progress)))
	})
	return byID[st.ID], err
}

func (f streamFields) Indicators(ctx context.Context, st *model.Stream) ([]stream.Indicator, error) {
	progress, err := f.progress(ctx, st)
	return st.Stream.Indicators(progress), err
}

func (f streamFields) NotExportingReason(ctx context.Context, st *model.Stream) (*string, error) {
	progress, err := f.progress(ctx, st)
	return st.Stream.NotExportingReason(progress), err
}

func (f streamFields) Exported(ctx context.Context, st *model.Stream) (int64, error) {
	progress, err := f.progress(ctx, st)
	return progress.Exported, err
}

func (f streamFields) Failed(ctx context.Context, st *model.Stream) (int64, error) {
	progress, err := f.progress(ctx, st)
	return progress.Parked, err
}

func (f streamFields) NextRunAt(ctx context.Context, st *model.Stream) (*time.Time, error) {
	if st.Status != stream.Streaming {
		return nil, nil
	}
	progress, err := f.progress(ctx, st)
	return progress.NextRun, err
}

func (f streamFields) Backlog(ctx context.Context, st *model.Stream) (int64, error) {
	backlog, err := f.backlog(ctx, st)
	return backlog.Items, err
}

func (f streamFields) LagSeconds(ctx context.Context, st *model.Stream) (float64, error) {
	backlog, err := f.backlog(ctx, st)
	return backlog.Lag.Seconds(), err
}
