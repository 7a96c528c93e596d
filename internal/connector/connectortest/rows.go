package connectortest

import (
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/records/field"
)

// columnName is the text column that a stream starts with.
const columnName = "name"

// fields are a row's mapped values, by column. The others are null.
type fields map[string]string

func named(name string) fields { return fields{columnName: name} }

func column(name string, valueType value.Type) connector.Column {
	return connector.Column{Name: name, Type: valueType}
}

// mapTo gives the container its built-in columns and these.
func (s *stream) mapTo(columns ...connector.Column) {
	s.container.Columns = append(connector.BuiltinColumns(s.container.Mode), columns...)
}

func (s *stream) exportEdgesAndCodes(on bool) {
	s.container.Codes, s.container.Outgoing, s.container.Incoming = on, on, on
}

func codeOf(key string) field.Code { return field.Code("/Customer#crm:" + key) }

// row returns the next change of the record with the given key in its code.
func (s *stream) row(change connector.Change, key string, mapped fields) connector.Row {
	s.position++
	code, position := codeOf(key), strconv.FormatInt(s.position, 10)
	row := connector.Row{Key: code.ID().String(), Change: change, Position: s.position}
	if s.eventLog() {
		row.EventID = uuid.NewString()
	}
	builtin := fields{
		connector.ColumnID:               row.Key,
		connector.ColumnPersistVersion:   position,
		connector.ColumnOriginEntityCode: string(code),
		connector.ColumnEntityType:       code.EntityType(),
		connector.ColumnTimestamp:        "2026-03-01T12:00:00.25Z",
		connector.ColumnChangeType:       string(change),
		connector.ColumnSequence:         position,
		connector.ColumnEventID:          row.EventID,
	}
	if change != connector.Delete {
		builtin[connector.ColumnPersistHash] = fmt.Sprintf("%024d", s.position)
		if s.container.Codes {
			row.Codes = []string{string(code)}
		}
	}
	for _, column := range s.container.Columns {
		source := mapped
		if column.Builtin {
			source = builtin
		}
		text, present := source[column.Name]
		row.Values = append(row.Values, value.Value{Text: text, Present: present})
	}
	return row
}

func (s *stream) insert(key string) connector.Row {
	return s.row(connector.Insert, key, named("first "+key))
}

func (s *stream) update(key, name string) connector.Row {
	return s.row(connector.Update, key, named(name))
}

func (s *stream) remove(key string) connector.Row { return s.row(connector.Delete, key, nil) }

// numbered returns a row for each key from 0 to n-1.
func numbered(n int, row func(key string) connector.Row) []connector.Row {
	rows := make([]connector.Row, n)
	for i := range rows {
		rows[i] = row(strconv.Itoa(i))
	}
	return rows
}

// edge returns an edge with the other record's key. Its ID is the same under every record.
func edge(other string, properties map[string]string) connector.Edge {
	const edgeType = "/Knows"
	return connector.Edge{
		ID: field.EdgeID(codeOf(""), edgeType, codeOf(other)).String(), Type: edgeType, Code: string(codeOf(other)), Properties: properties,
	}
}

// linked gives a row the same edges in both directions.
func linked(row connector.Row, edges ...connector.Edge) connector.Row {
	row.Outgoing.Present, row.Incoming.Present = edges, edges
	return row
}
