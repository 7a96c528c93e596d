package kafka

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// messageKeys returns what makes the keys of a container's messages: a JSON object of a data stream's
// key columns, nothing for an append stream without a partition key, and otherwise the row's Key.
func messageKeys(container connector.Container) func(*connector.Row) []byte {
	var places []int
	for i, column := range container.Columns {
		if column.Key && !column.Builtin || slices.Contains(container.PartitionKey, column.Name) {
			places = append(places, i)
		}
	}
	switch {
	case len(places) > 0:
		// By name, so that a row keeps its key, and its tombstone finds it, when the fields are reordered.
		slices.SortFunc(places, func(a, b int) int { return strings.Compare(container.Columns[a].Name, container.Columns[b].Name) })
		var keyed connector.Container
		for _, place := range places {
			keyed.Columns = append(keyed.Columns, container.Columns[place])
		}
		documents, key := connector.NewDocuments(keyed), connector.Row{Values: make([]value.Value, len(places))}
		return func(row *connector.Row) []byte {
			for i, place := range places {
				key.Values[i] = row.Values[place]
			}
			return documents.Append(nil, &key)
		}
	case slices.ContainsFunc(container.Columns, func(c connector.Column) bool { return c.Key }):
		return func(row *connector.Row) []byte { return []byte(row.Key) }
	}
	return func(*connector.Row) []byte { return nil }
}
