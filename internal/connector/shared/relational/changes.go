package relational

import (
	"maps"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Changes is what a batch does to one table: first Deletions, then Rows.
type Changes struct {
	// Deletions is empty in an event log. A load, which starts from nothing, may skip it.
	Deletions []Deletion
	// Rows have a value for each of the table's columns. A synchronized Records table may already hold their keys, so it needs an
	// upsert.
	Rows [][]value.Value
}

// Deletion removes the rows that match any of Keys.
type Deletion struct {
	// Columns are the table's Key, or a prefix of it.
	Columns []string
	// Keys have a value for each of Columns. There is at least one.
	Keys [][]value.Value
}

// Changes returns what rows do to the table. It shares their values.
func (t Table) Changes(rows []connector.Row) Changes {
	c := collector{table: t}
	c.rows = make([][]value.Value, 0, len(rows))
	for i := range rows {
		c.collect(&rows[i])
	}
	changes := Changes{Rows: c.rows}
	for _, keys := range [][][]value.Value{c.records, c.edges} {
		if len(keys) > 0 {
			changes.Deletions = append(changes.Deletions, Deletion{Columns: t.Key[:len(keys[0])], Keys: keys})
		}
	}
	return changes
}

type collector struct {
	table Table
	rows  [][]value.Value
	// records and edges are the keys to delete: a row's key, or a record's Id and an edge's.
	records, edges [][]value.Value
}

func (c *collector) collect(row *connector.Row) {
	if c.table.Mode == connector.Synchronized && row.Change == connector.Delete {
		c.deleteRecord(row)
		return
	}
	switch c.table.Part {
	case Records:
		c.rows = append(c.rows, row.Values)
	case Codes:
		c.deleteRecord(row)
		for i, code := range row.Codes {
			c.add(row, row.Change, row.Key, code, strconv.FormatBool(i == 0))
		}
	case OutgoingEdges, OutgoingProperties:
		c.collectEdges(row, row.Outgoing)
	case IncomingEdges, IncomingProperties:
		c.collectEdges(row, row.Incoming)
	}
}

func (c *collector) collectEdges(row *connector.Row, edges connector.Edges) {
	if !edges.Partial {
		c.deleteRecord(row)
	}
	for _, edge := range edges.Removed {
		if c.table.Mode == connector.EventLog {
			c.addEdge(row, connector.Delete, edge)
		}
		c.deleteEdge(row, edge)
	}
	for _, edge := range edges.Present {
		if edges.Partial {
			c.deleteEdge(row, edge) // It may have lost a property.
		}
		c.addEdge(row, row.Change, edge)
	}
}

func (c *collector) addEdge(row *connector.Row, change connector.Change, edge connector.Edge) {
	if c.table.Part == OutgoingEdges || c.table.Part == IncomingEdges {
		c.add(row, change, edge.ID, row.Key, edge.Type, edge.Code)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(edge.Properties)) {
		c.add(row, change, edge.ID, row.Key, name, edge.Properties[name])
	}
}

func (c *collector) add(row *connector.Row, change connector.Change, texts ...string) {
	values := make([]value.Value, 0, len(c.table.Columns))
	for _, text := range texts {
		values = append(values, value.Of(text))
	}
	if c.table.Mode == connector.EventLog {
		values = append(values, value.Of(string(change)), value.Of(row.EventID))
	}
	c.rows = append(c.rows, values)
}

func (c *collector) deleteRecord(row *connector.Row) {
	if c.table.Mode != connector.Synchronized {
		return
	}
	if c.table.Part != Records {
		c.records = append(c.records, []value.Value{value.Of(row.Key)})
		return
	}
	key := make([]value.Value, 0, len(c.table.Key))
	for i := range c.table.Columns {
		if c.table.Columns[i].Key {
			key = append(key, row.Values[i])
		}
	}
	c.records = append(c.records, key)
}

func (c *collector) deleteEdge(row *connector.Row, edge connector.Edge) {
	if c.table.Mode == connector.Synchronized {
		c.edges = append(c.edges, []value.Value{value.Of(row.Key), value.Of(edge.ID)})
	}
}
