// Package relational is what SQL connectors share, whatever their dialect: the
// tables that hold a container, and what a batch does to each of them.
package relational

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Part identifies one of a container's tables. The table's name is the container's name followed by the Part.
type Part string

// The parts.
const (
	Records            Part = ""
	Codes              Part = "Codes"
	OutgoingEdges      Part = "OutgoingEdges"
	OutgoingProperties Part = "OutgoingEdgeProperties"
	IncomingEdges      Part = "IncomingEdges"
	IncomingProperties Part = "IncomingEdgeProperties"
)

// Parts lists every part that a container can have.
var Parts = []Part{Records, Codes, OutgoingEdges, OutgoingProperties, IncomingEdges, IncomingProperties}

// Of returns the name of this part's table.
func (p Part) Of(container string) string { return container + string(p) }

// The columns of side tables, besides Id, ChangeType and EventId.
const (
	ColumnEntityID = "EntityId"
	ColumnCode     = "Code"
	ColumnIsOrigin = "IsDataPartOriginEntityCode"
	ColumnEdgeType = "EdgeType"
	ColumnToCode   = "ToCode"
	ColumnFromCode = "FromCode"
	ColumnEdgeID   = "EdgeId"
	ColumnKeyName  = "KeyName"
	ColumnValue    = "Value"
)

// Table is one of a container's tables.
type Table struct {
	Part    Part
	Name    string
	Mode    connector.Mode
	Columns []connector.Column
	// Key is the primary key. A side table's starts with EntityId, so that it
	// also finds a record's rows. An append stream's table has none.
	Key []string
	// KeyForm changes whenever the same rows get different key values, as when Ids become encrypted.
	KeyForm string
}

// Tables returns the container's tables, the records' first.
func Tables(container connector.Container) []Table {
	records := Table{Name: container.Name, Mode: container.Mode, Columns: container.Columns, KeyForm: container.IDForm}
	for _, column := range container.Columns {
		if column.Key {
			records.Key = append(records.Key, column.Name)
		}
	}
	tables := []Table{records}

	entityID := connector.Column{Name: ColumnEntityID, Type: value.UUID, Key: true}
	if container.Codes {
		tables = append(tables, sideTable(container, Codes, entityID,
			connector.Column{Name: ColumnCode, Type: value.Text, Key: true},
			connector.Column{Name: ColumnIsOrigin, Type: value.Boolean}))
	}
	addDirection := func(edges, properties Part, otherEnd string) {
		tables = append(tables,
			sideTable(container, edges,
				connector.Column{Name: connector.ColumnID, Type: value.UUID, Key: true}, entityID,
				connector.Column{Name: ColumnEdgeType, Type: value.Text},
				connector.Column{Name: otherEnd, Type: value.Text}),
			sideTable(container, properties,
				connector.Column{Name: ColumnEdgeID, Type: value.UUID, Key: true}, entityID,
				connector.Column{Name: ColumnKeyName, Type: value.Text, Key: true},
				connector.Column{Name: ColumnValue, Type: value.Text}))
	}
	if container.Outgoing {
		addDirection(OutgoingEdges, OutgoingProperties, ColumnToCode)
	}
	if container.Incoming {
		addDirection(IncomingEdges, IncomingProperties, ColumnFromCode)
	}
	return tables
}

func sideTable(container connector.Container, part Part, columns ...connector.Column) Table {
	if container.Mode == connector.EventLog {
		columns = append(columns,
			connector.Column{Name: connector.ColumnChangeType, Type: value.Text},
			connector.Column{Name: connector.ColumnEventID, Type: value.UUID, Key: true})
	}
	key := []string{ColumnEntityID}
	for i, column := range columns {
		columns[i].Builtin = true
		if column.Key && !slices.Contains(key, column.Name) {
			key = append(key, column.Name)
		}
	}
	return Table{Part: part, Name: part.Of(container.Name), Mode: container.Mode, Columns: columns, Key: key, KeyForm: container.IDForm + container.CodeForm}
}
