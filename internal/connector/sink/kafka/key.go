package kafka

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// messageKeys returns a function that builds a row's message key. For a data stream, the key is a JSON object of its key columns,
// or nil if it has none. Otherwise it is the row's Key. The function is not safe for concurrent use.
func messageKeys(container connector.Container) func(*connector.Row) []byte {
	var keyColumns []int
	for i, column := range container.Columns {
		if column.Key && !column.Builtin || slices.Contains(container.PartitionKey, column.Name) {
			keyColumns = append(keyColumns, i)
		}
	}
	switch {
	case len(keyColumns) > 0:
		// Sort by name, so that reordering the fields does not change a row's key. Its tombstone must have the same key.
		slices.SortFunc(keyColumns, func(a, b int) int { return strings.Compare(container.Columns[a].Name, container.Columns[b].Name) })
		var keyed connector.Container
		for _, column := range keyColumns {
			keyed.Columns = append(keyed.Columns, container.Columns[column])
		}
		documents, key := connector.NewDocuments(keyed), connector.Row{Values: make([]value.Value, len(keyColumns))}
		return func(row *connector.Row) []byte {
			for i, column := range keyColumns {
				key.Values[i] = row.Values[column]
			}
			return documents.Append(nil, &key)
		}
	case slices.ContainsFunc(container.Columns, func(c connector.Column) bool { return c.Key }):
		return func(row *connector.Row) []byte { return []byte(row.Key) }
	}
	return func(*connector.Row) []byte { return nil }
}
