package sluicedb

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// RecordsConnector is the name of Records.
const RecordsConnector = "records"

// Records makes golden records of a stream's rows. It serves sink connections only.
type Records struct {
	Pool  *pgxpool.Pool
	Store *record.Store
}

// Spec implements connector.Connector.
func (Records) Spec() connector.Spec {
	text := func(name, title, help string) connector.Setting {
		return connector.Setting{Name: name, Title: title, Help: help, Kind: connector.KindText}
	}
	entityType := text("entity_type", "Entity type", "The records' type, such as /Customer.")
	entityType.Required = true
	return connector.Spec{
		Name: RecordsConnector, Title: "Golden records", ContainerKind: "set of records",
		Internal: true, WritesRecords: true,
		Description: "Makes a golden record of each row, and deletes it with the row.",
		Modes:       []connector.Mode{connector.Synchronized, connector.EventLog},
		Settings: []connector.Setting{
			entityType,
			text("key", "Key fields", "For an append stream, the fields that identify a record, separated by commas. A change stream has its primary key."),
			text("name", "Name field", "The field that gives a record its name."),
			text("origin", "Origin", "The origin in the records' codes; import by default."),
			text("vocabulary", "Vocabulary", "The prefix of the keys; by default the type in lower case."),
			text("edges", "Edges", "FIELD=/EdgeType:/FarType for each field that holds another record's key, separated by commas."),
		},
		Transactional: true, NeedsDeletes: true,
	}
}

func naming(settings connector.Settings) (field.Naming, error) {
	n, err := field.NewNaming(settings["entity_type"], settings["origin"], settings["vocabulary"])
	for _, e := range fault.List(err) {
		if e.Path[0] == "entityType" {
			e.Path = []string{"entity_type"}
		}
	}
	return n, err
}

// Locate implements connector.Connector. Every setting affects the records, so all are part of the location.
func (Records) Locate(settings connector.Settings) (string, error) {
	n, err := naming(settings)
	return fmt.Sprintf("%s#%s as %s %q", n.EntityType, n.Origin, n.Vocabulary, []string{settings["key"], settings["name"], settings["edges"]}), err
}

// Validate implements connector.Connector.
func (Records) Validate(settings connector.Settings, container connector.Container) error {
	_, err := newRecordMapper(settings, container)
	return err
}

// Connect implements connector.Connector.
func (r Records) Connect(_ context.Context, settings connector.Settings) (connector.Target, error) {
	return target{pool: r.Pool, write: func(ctx context.Context, container connector.Container, rows []connector.Row, fence func(pgx.Tx) error) error {
		mapper, err := newRecordMapper(settings, container)
		if err != nil {
			return err
		}
		writes, err := convertRows(rows, mapper.write)
		if err != nil {
			return err
		}
		return refusalsOf(r.Store.WriteFenced(ctx, writes, func(tx pgx.Tx) error {
			if err := fence(tx); err != nil {
				return err
			}
			return r.Store.Remember(ctx, tx, mapper.recipe())
		}))
	}}, nil
}

// refusalsOf turns the store's faults, whose paths start with a write's index, into refused rows.
func refusalsOf(err error) error {
	var refused []connector.Refusal
	for _, e := range fault.List(err) {
		if len(e.Path) == 0 {
			return err
		}
		index, _ := strconv.Atoi(e.Path[0])
		refused = append(refused, connector.Refusal{Index: index, Reason: e.Message})
	}
	if refused == nil {
		return err
	}
	return &connector.RefusedError{Rows: refused}
}
