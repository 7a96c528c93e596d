package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
)

// bulkWidth is how many streams a bulk control works on at a time, so that one slow target does not hold up the rest.
const bulkWidth = 8

func streamPayload(st *stream.Stream, err error) (*model.StreamPayload, error) {
	refused, err := refusals(err)
	return &model.StreamPayload{Stream: one(st, model.Streams), UserErrors: refused}, err
}

func savedStreamPayload(st *stream.Stream, err error) (*model.StreamPayload, error) {
	refused, err := inputRefusals(err)
	return &model.StreamPayload{Stream: one(st, model.Streams), UserErrors: refused}, err
}

func (m mutation) CreateStream(ctx context.Context, input model.CreateStreamInput) (*model.StreamPayload, error) {
	in := stream.Input{
		Name: input.Name, Description: orZero(input.Description), Folder: orZero(input.Folder), Type: orZero(input.Type),
		Spec: transform.Spec{Filter: input.Filter, Actions: input.Actions, Export: input.Export},
	}
	editData(&in, input.Schema, input.RetentionSeconds, input.Partitions)
	return savedStreamPayload(m.s.Streams.Create(ctx, in))
}

func (m mutation) UpdateStream(ctx context.Context, id string, input model.UpdateStreamInput) (*model.StreamPayload, error) {
	st, err := m.s.Streams.Update(catalog.Confirm(ctx, input.Confirm), id, input.ExpectedVersion, streamEdit(input))
	return savedStreamPayload(st, inUpdateInput(err, input))
}

func streamEdit(input model.UpdateStreamInput) func(*stream.Input) error {
	return func(in *stream.Input) error {
		in.DropOldData = input.DropOldData
		setIfGiven(&in.Name, input.Name)
		patchText(&in.Description, input.Description)
		patchText(&in.Folder, input.Folder)
		patch(&in.Filter, input.Filter)
		patch(&in.Actions, input.Actions)
		patch(&in.Export, input.Export)
		editData(in, input.Schema, input.RetentionSeconds, input.Partitions)
		if input.Mappings.IsSet() {
			if in.Export == nil || input.Export.IsSet() {
				return fault.At(fault.Invalid("mappings alone can be changed only in a stored export configuration; give them within export"), "mappings")
			}
			in.Export.Mappings = input.Mappings.Value()
		}
		return nil
	}
}

// inUpdateInput moves the faults of mappings that were given alone to where they were given.
func inUpdateInput(err error, input model.UpdateStreamInput) error {
	for _, e := range fault.List(err) {
		if input.Mappings.IsSet() && len(e.Path) > 1 && e.Path[0] == "export" && e.Path[1] == "mappings" {
			e.Path = e.Path[1:]
		}
	}
	return err
}

func patch[T any](v *T, given graphql.Omittable[T]) {
	if given.IsSet() {
		*v = given.Value()
	}
}

func patchText(text *string, given graphql.Omittable[*string]) {
	if given.IsSet() {
		*text = orZero(given.Value())
	}
}

func (m mutation) DeleteStream(ctx context.Context, id string, dropData bool) (*model.DeletePayload, error) {
	st, err := m.s.Streams.Delete(ctx, id, dropData)
	return deletePayload(orZero(st).ID, err)
}

func (m mutation) DuplicateStream(ctx context.Context, id string, name *string) (*model.StreamPayload, error) {
	return streamPayload(m.s.Exports.Duplicate(ctx, id, orZero(name)))
}

func (m mutation) StartStream(ctx context.Context, id string) (*model.StreamPayload, error) {
	return streamPayload(m.s.Exports.Start(ctx, id))
}

func (m mutation) PauseStream(ctx context.Context, id string) (*model.StreamPayload, error) {
	return streamPayload(m.s.Exports.Pause(ctx, id))
}

func (m mutation) StopStream(ctx context.Context, id string) (*model.StreamPayload, error) {
	return streamPayload(m.s.Exports.Stop(ctx, id))
}

func (m mutation) ReprocessStream(ctx context.Context, id string, replaceHistory bool) (*model.StreamPayload, error) {
	return streamPayload(m.s.Exports.Reprocess(ctx, id, replaceHistory))
}

func (m mutation) StartStreams(ctx context.Context, ids []string) ([]model.StreamPayload, error) {
	return eachStream(ctx, ids, m.s.Exports.Start)
}

func (m mutation) StopStreams(ctx context.Context, ids []string) ([]model.StreamPayload, error) {
	return eachStream(ctx, ids, m.s.Exports.Stop)
}

// eachStream gives each stream its own result, a missing permission included.
func eachStream(ctx context.Context, ids []string, control func(context.Context, string) (*stream.Stream, error)) ([]model.StreamPayload, error) {
	if len(ids) > page.MaxSize {
		return nil, fault.At(fault.Limit("one call takes at most %d streams", page.MaxSize), "ids")
	}
	streams, payloads := make([]*stream.Stream, len(ids)), make([]model.StreamPayload, len(ids))
	var group errgroup.Group
	group.SetLimit(bulkWidth)
	for i, id := range ids {
		group.Go(func() (err error) {
			streams[i], err = control(ctx, id)
			if fault.List(err) != nil {
				payloads[i].UserErrors, err = userErrors(err), nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	changed := maps.Collect(slices.All(streams))
	maps.DeleteFunc(changed, func(_ int, st *stream.Stream) bool { return st == nil })
	for i, st := range asPeersByKey(changed, model.Streams) {
		payloads[i].Stream = st
	}
	return payloads, nil
}

func (m mutation) AwaitStream(ctx context.Context, id string, timeoutSeconds float64, strict bool) (*model.StreamPayload, error) {
	return streamPayload(whileAllowed(ctx, m.s, func(ctx context.Context) (*stream.Stream, error) {
		return m.s.Exports.Await(ctx, id, seconds(timeoutSeconds), strict)
	}))
}

func (m mutation) RunStreamAction(ctx context.Context, id, action string) (*model.StreamActionPayload, error) {
	return runPayload(m.s.Exports.RunAction(ctx, id, action))
}

func runPayload(run *delivery.Run, err error) (*model.StreamActionPayload, error) {
	refused, err := refusals(err)
	return &model.StreamActionPayload{ExportRun: run, UserErrors: refused}, err
}
