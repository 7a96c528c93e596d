package connectortest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// hasID tells an export stream's container from a data stream's.
func hasID(container connector.Container) bool {
	return slices.ContainsFunc(container.Columns, func(c connector.Column) bool { return c.Builtin && c.Name == connector.ColumnID })
}

func keyColumn(name string, valueType value.Type) connector.Column {
	return connector.Column{Name: name, Type: valueType, Key: true}
}

func decimalColumn(name string, precision, scale int) connector.Column {
	return connector.Column{Name: name, Type: value.Number, Precision: precision, Scale: scale}
}

// sinkTo starts on a new container with only these columns, as a data stream has.
func (s *stream) sinkTo(columns ...connector.Column) {
	s.container.Name, s.container.Columns, s.token, s.published = newName(), columns, "", model{}
}

// idColumn is a change stream's key, and an ordinary column of an append stream.
func (s *stream) idColumn() connector.Column {
	return connector.Column{Name: "id", Type: value.Integer, Key: !s.eventLog()}
}

// dataRow returns the next change of a data stream.
func (s *stream) dataRow(change connector.Change, values fields) connector.Row {
	s.position++
	row := connector.Row{Key: strconv.FormatInt(s.position, 10), Change: change, Position: s.position}
	if s.eventLog() {
		row.EventID = uuid.NewString()
	}
	builtin := fields{connector.ColumnChangeType: string(change), connector.ColumnSequence: row.Key, connector.ColumnEventID: row.EventID}
	var key []*string
	for _, column := range s.container.Columns {
		text, present := values[column.Name]
		if column.Builtin {
			text, present = builtin[column.Name]
		} else if column.Key && present {
			key = append(key, &text)
		} else if column.Key {
			key = append(key, nil)
		}
		row.Values = append(row.Values, value.Value{Text: text, Present: present})
	}
	if len(key) == 1 && key[0] != nil {
		row.Key = *key[0]
	} else if len(key) > 0 {
		list, err := json.Marshal(key)
		s.must(err)
		row.Key = string(list)
	}
	return row
}

func (s *stream) dataRows(change connector.Change, all ...fields) (rows []connector.Row) {
	for _, values := range all {
		rows = append(rows, s.dataRow(change, values))
	}
	return rows
}

// compareAsLists is compare for rows that have no Id, and may be equal.
func (s *stream) compareAsLists(container connector.Container, want model, found []Record) {
	s.t.Helper()
	lines := func(records []Record) (lines []string) {
		for _, record := range records {
			lines = append(lines, fmt.Sprintf("%q", canonical(s.t, container, record).Values))
		}
		slices.Sort(lines)
		return lines
	}
	require.Equal(s.t, lines(slices.Collect(maps.Values(want))), lines(found))
}
