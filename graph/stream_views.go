package graph

import (
	"context"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

type (
	logLineFields      struct{ s *Services }
	parkedRecordFields struct{ s *Services }
	exportRunFields    struct{}
)

func (r root) LogLine() generated.LogLineResolver           { return logLineFields(r) }
func (r root) ParkedRecord() generated.ParkedRecordResolver { return parkedRecordFields(r) }
func (root) ExportRun() generated.ExportRunResolver         { return exportRunFields{} }

func (f streamFields) Data(ctx context.Context, st *model.Stream, first int, after *string) (*model.DataConnection, error) {
	data, err := f.s.Exports.Data(ctx, st.Stream, pageOf(first, after))
	if err != nil {
		return nil, err
	}
	changeType := slices.IndexFunc(data.Columns, func(c connector.Column) bool { return c.Builtin && c.Name == connector.ColumnChangeType })
	return &model.DataConnection{Columns: data.Columns, PageInfo: data.PageInfo, Nodes: mapSlice(data.Nodes, func(item delivery.Item) model.DataRow {
		if changeType >= 0 && item.Values != nil {
			item.Values[changeType] = value.Of(string(item.Change))
		}
		return model.DataRow{RecordID: item.Key, Error: model.Optional(item.Failure), Values: mapSlice(item.Values, textOf)}
	})}, nil
}

func (f streamFields) Log(ctx context.Context, st *model.Stream, where *delivery.LogFilter, first int, after *string) (*model.LogConnection, error) {
	return logConnection(f.s.Streams.Log(ctx, st.Resource(), orZero(where), pageOf(first, after)))
}

func logConnection(lines page.Page[stream.LogLine], err error) (*model.LogConnection, error) {
	return &model.LogConnection{Nodes: model.LogLines(lines.Nodes), PageInfo: lines.PageInfo}, err
}

func (f logLineFields) Record(ctx context.Context, line *model.LogLine) (*model.Record, error) {
	return storedRecord(ctx, f.s, line.Peers, line.LogLine, func(line stream.LogLine) uuid.UUID { return orZero(line.Version).ID })
}

// storedRecord returns the record that a row is about, or nil.
func storedRecord[T any](ctx context.Context, s *Services, peers *loader.Peers[T], row T, id func(T) uuid.UUID) (*model.Record, error) {
	byID, err := loader.ByKey(ctx, peers, "record", id, func(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*model.Record, error) {
		records, err := s.Records.Get(ctx, ids)
		return asPeersByKey(records, model.Records), err
	})
	return byID[id(row)], err
}

func (f streamFields) ParkedRecords(ctx context.Context, st *model.Stream, first int, after *string) (*model.ParkedRecordConnection, error) {
	return parkedConnection(f.s.Streams.Parked(ctx, st.ID, pageOf(first, after)))
}

func parkedConnection(parked page.Page[*delivery.Parked], err error) (*model.ParkedRecordConnection, error) {
	return &model.ParkedRecordConnection{Nodes: model.ParkedRecords(parked.Nodes), PageInfo: parked.PageInfo}, err
}

func (parkedRecordFields) ID(_ context.Context, p *model.ParkedRecord) (string, error) {
	return strconv.FormatInt(p.ID, 10), nil
}

func (f parkedRecordFields) Record(ctx context.Context, p *model.ParkedRecord) (*model.Record, error) {
	return storedRecord(ctx, f.s, p.Peers, p.Parked, func(p *delivery.Parked) uuid.UUID {
		id, _ := uuid.Parse(p.Key) // Any other key names no record.
		return id
	})
}

func (m mutation) RetryParkedRecords(ctx context.Context, st string, ids []string) (*model.ParkedPayload, error) {
	return parkedPayload(m.s.Flows.RetryParked(ctx, access.KindStream, st, parkedIDs(ids)))
}

func (m mutation) DismissParkedRecords(ctx context.Context, st string, ids []string) (*model.ParkedPayload, error) {
	return parkedPayload(m.s.Flows.DismissParked(ctx, access.KindStream, st, parkedIDs(ids)))
}

// parkedIDs keeps nil, which means all. An id that is no number becomes 0, which nothing has.
func parkedIDs(ids []string) []int64 {
	if ids == nil {
		return nil
	}
	return mapSlice(ids, func(id string) int64 {
		number, _ := strconv.ParseInt(id, 10, 64)
		return number
	})
}

func parkedPayload(count int64, err error) (*model.ParkedPayload, error) {
	refused, err := refusals(err)
	return &model.ParkedPayload{Count: count, UserErrors: refused}, err
}

func (f streamFields) ExportRuns(ctx context.Context, st *model.Stream, first int, after *string) (*model.ExportRunConnection, error) {
	return runConnection(f.s.Streams.Runs(ctx, st.ID, pageOf(first, after)))
}

func runConnection(runs page.Page[*delivery.Run], err error) (*model.ExportRunConnection, error) {
	return &model.ExportRunConnection{Nodes: values(runs.Nodes), PageInfo: runs.PageInfo}, err
}

func (exportRunFields) ID(_ context.Context, run *delivery.Run) (string, error) {
	return strconv.FormatInt(run.ID, 10), nil
}
