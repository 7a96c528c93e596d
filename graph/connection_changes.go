package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

func connectionPayload(c *connection.Connection, err error) (*model.ConnectionPayload, error) {
	refused, err := refusals(err)
	return &model.ConnectionPayload{Connection: one(c, model.Connections), UserErrors: refused}, err
}

func savedConnectionPayload(saved *connection.Saved, err error) (*model.ConnectionPayload, error) {
	refused, err := inputRefusals(err)
	return &model.ConnectionPayload{Connection: one(orZero(saved).Connection, model.Connections), Notices: orZero(saved).Notices, UserErrors: refused}, err
}

func (m mutation) CreateConnection(ctx context.Context, input model.CreateConnectionInput) (*model.ConnectionPayload, error) {
	in := connection.Input{
		Name: input.Name, Description: orZero(input.Description), Type: orZero(input.Type), Connector: orZero(input.Connector),
		Properties: byName(input.Properties), Target: orZero(input.Target), Schema: input.Schema,
		Streams: mapSlice(input.StreamMappings, func(m model.StreamMappingInput) connection.Mapping {
			return connection.Mapping{Stream: m.Stream, Resource: byName(m.Resource)}
		}),
	}
	if input.Stream != nil {
		if len(in.Streams) > 0 {
			return savedConnectionPayload(nil, fault.At(fault.Invalid("give a stream or stream mappings, not both"), "stream"))
		}
		in.Streams = []connection.Mapping{{Stream: *input.Stream}}
	}
	if st := input.NewStream; st != nil {
		in.NewStream = &stream.Input{Name: st.Name, Description: orZero(st.Description), Folder: orZero(st.Folder)}
	}
	return savedConnectionPayload(m.s.Connections.Create(ctx, in))
}

func (m mutation) UpdateConnection(ctx context.Context, id string, input model.UpdateConnectionInput) (*model.ConnectionPayload, error) {
	ctx = catalog.Confirm(ctx, input.Confirm)
	return savedConnectionPayload(m.s.Connections.Update(ctx, id, input.ExpectedVersion, byName(input.Properties), func(in *connection.Input) {
		setIfGiven(&in.Name, input.Name)
		setIfGiven(&in.Description, input.Description)
		in.Schema = input.Schema
		if input.Stream != nil {
			in.Streams = []connection.Mapping{{Stream: *input.Stream, Resource: in.Streams[0].Resource}}
		}
	}))
}

func (m mutation) DeleteConnection(ctx context.Context, id string, force bool) (*model.DeletePayload, error) {
	c, notices, err := m.s.Connections.Delete(ctx, id, force)
	payload, err := deletePayload(orZero(c).ID, err)
	payload.Notices = notices
	return payload, err
}

func (m mutation) ActivateConnection(ctx context.Context, id string, start *streamlog.Start, force, confirm bool) (*model.ConnectionPayload, error) {
	saved, err := m.s.Connections.Activate(catalog.Confirm(ctx, confirm), id, connection.Activation{Start: orZero(start), Force: force})
	payload, err := connectionPayload(orZero(saved).Connection, err)
	payload.Notices = orZero(saved).Notices
	return payload, err
}

func (m mutation) DeactivateConnection(ctx context.Context, id string) (*model.ConnectionPayload, error) {
	return connectionPayload(m.s.Connections.Deactivate(ctx, id))
}

func (m mutation) AwaitConnection(ctx context.Context, id string, timeoutSeconds float64, strict bool) (*model.ConnectionPayload, error) {
	return connectionPayload(whileAllowed(ctx, m.s, func(ctx context.Context) (*connection.Connection, error) {
		return m.s.Connections.Await(ctx, id, seconds(timeoutSeconds), strict)
	}))
}

func (m mutation) RunConnectionExport(ctx context.Context, id string) (*model.StreamActionPayload, error) {
	return runPayload(m.s.Connections.RunExport(ctx, id))
}

func (m mutation) ScanSource(ctx context.Context, input model.ScanInput) (*model.ScanPayload, error) {
	found, err := m.s.Connections.Scan(ctx, input.Connector, byName(input.Properties))
	refused, err := inputRefusals(err)
	return &model.ScanPayload{UserErrors: refused, Resources: mapSlice(found, func(b source.Binding) model.ScannedResource {
		return model.ScannedResource{Resource: model.Pairs(b.Resource), Schema: *model.SchemaOf(b.Schema)}
	})}, err
}
