package sluicedb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// StreamConnector is the name of Stream.
const StreamConnector = "stream"

// Stream puts golden records on the append or change stream that a container names.
type Stream struct{ Pool *pgxpool.Pool }

// Spec implements connector.Connector.
func (Stream) Spec() connector.Spec {
	return connector.Spec{
		Name: StreamConnector, Title: "Sluice stream", ContainerKind: "stream",
		NoSinkReason:  "a pipeline copies one stream to another",
		Description:   "Puts golden records on a change stream, or their events on an append stream, for pipelines and connections to read.",
		Modes:         []connector.Mode{connector.Synchronized, connector.EventLog},
		Transactional: true, NeedsDeletes: true,
	}
}

// Locate implements connector.Connector.
func (Stream) Locate(connector.Settings) (string, error) { return "this server's streams", nil }

// Validate implements connector.Connector.
func (Stream) Validate(_ connector.Settings, container connector.Container) error {
	if container.Codes || container.Outgoing || container.Incoming {
		return fault.At(fault.Invalid("a stream carries no edges, and codes only as a mapping of Codes"), "edges")
	}
	var faults []error
	for i, column := range container.Columns {
		if column.Native != "" {
			_, err := schema.ParseType(column.Native)
			faults = append(faults, fault.At(err, "columns", i))
		}
	}
	return errors.Join(faults...)
}

// SchemaOf returns the schema of a stream that is made for a container.
func SchemaOf(container connector.Container) (spec schema.Spec) {
	for _, column := range container.Columns {
		spec.Fields = append(spec.Fields, schema.FieldSpec{Name: column.Name, Type: cmp.Or(column.Native, schema.TypeOf(column.Type).String())})
	}
	if container.Mode == connector.Synchronized {
		spec.PrimaryKey = []string{connector.ColumnID}
	}
	return spec
}

// Fits refuses a schema whose key or fields do not suit a container. It may lack fields.
func Fits(container connector.Container, s schema.Schema) error {
	if !slices.Equal(s.PrimaryKey, SchemaOf(container).PrimaryKey) {
		return fault.Invalid("a synchronized export needs a change stream whose primary key is Id, and an event log needs an append stream")
	}
	var faults []error
	for _, f := range s.Fields {
		i := columnIndex(container, f.Name)
		switch {
		case i < 0 && f.Kind == schema.Physical && f.Type.NotNull:
			faults = append(faults, fault.Invalid("field %q is NOT NULL, and nothing is exported under that name", f.Name))
		case i >= 0 && f.Kind != schema.Physical:
			faults = append(faults, fault.Invalid("field %q is %s, so nothing can be exported under that name", f.Name, f.Kind))
		case i >= 0 && !takes(f.Type, container.Columns[i]):
			faults = append(faults, fault.Invalid("field %q has type %s, and the exported one is %s", f.Name, f.Type, container.Columns[i].Type))
		}
	}
	return errors.Join(faults...)
}

// takes reports whether a field is meant for a column's values. A value that turns out too large is parked.
func takes(t schema.Type, column connector.Column) bool {
	have, want := t.ValueType(), schema.TypeOf(column.Type).ValueType()
	return column.Native != "" || have == want || have == column.Type || have == value.Text || have == value.Number && want == value.Integer
}

// Connect implements connector.Connector.
func (s Stream) Connect(context.Context, connector.Settings) (connector.Target, error) {
	return target{pool: s.Pool, write: s.write}, nil
}

func (s Stream) write(ctx context.Context, container connector.Container, rows []connector.Row, fence func(pgx.Tx) error) error {
	var log *streamlog.Log
	if err := s.Pool.QueryRow(ctx, "select "+streamlog.JSON("(select id from stream where name = $1)"), container.Name).Scan(&log); err != nil {
		return fault.Wrap(err, "look up the stream")
	}
	if log == nil {
		return fmt.Errorf("there is no append or change stream %q", container.Name)
	}
	fields := make([]schema.Field, len(container.Columns))
	for i, column := range container.Columns {
		var found bool
		fields[i], found = log.Schema.Field(column.Name)
		if !found {
			return fmt.Errorf("stream %q has no field %q", container.Name, column.Name)
		}
	}
	changes, err := convertRows(rows, func(row *connector.Row) (streamlog.Change, error) { return changeOf(log, fields, row) })
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if err := fence(tx); err != nil {
			return err
		}
		writer, err := log.Lock(ctx, tx)
		if err != nil {
			return err
		}
		return writer.Append(ctx, changes)
	})
}

func changeOf(log *streamlog.Log, fields []schema.Field, row *connector.Row) (streamlog.Change, error) {
	change := streamlog.Change{Op: schema.Create, Row: make(schema.Row, log.Schema.Width)}
	if log.Schema.IsChange() && row.Change == connector.Delete {
		change.Op = schema.Delete
	}
	for i, f := range fields {
		if !row.Values[i].Present {
			if f.Type.NotNull && change.Op != schema.Delete {
				return change, fmt.Errorf("field %q is NOT NULL, and has no value", f.Name)
			}
			continue
		}
		text, err := f.Type.Parse(row.Values[i].Text)
		if err != nil {
			return change, fmt.Errorf("field %q %w", f.Name, err)
		}
		change.Row[f.Slot] = value.Of(text)
	}
	return change, nil
}
