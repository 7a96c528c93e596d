package postgres

import (
	"fmt"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

const (
	// maxKeyBytes is the room in an index entry. PostgreSQL takes a longer key only if it happens to compress well.
	maxKeyBytes = 2696
	// maxSideKeyBytes is what is left for a code or a property's name, beside three UUIDs and the text's length.
	maxSideKeyBytes = maxKeyBytes - 3*16 - 4
)

var _ connector.Screener = Connector{}

// Screen implements connector.Screener.
func (Connector) Screen(_ connector.Settings, container connector.Container) func(*connector.Row) string {
	tables, err := new(target).tables(container)
	return func(row *connector.Row) string {
		if err != nil {
			return err.Error()
		}
		return misfit(tables, row)
	}
}

// misfit says why a container's tables cannot hold a row unchanged, or returns "".
func misfit(tables []table, row *connector.Row) string {
	if tables[0].Mode == connector.Synchronized && row.Change == connector.Delete {
		return ""
	}
	reason := tables[0].misfitOfValues(row)
	for i := 1; reason == "" && i < len(tables); i++ {
		if tables[i].longestSideKey(row) > maxSideKeyBytes {
			reason = fmt.Sprintf("a code or a property's name is longer than the %d bytes that fit in the key of table %q", maxSideKeyBytes, tables[i].live)
		}
	}
	return reason
}

func (t *table) misfitOfValues(row *connector.Row) string {
	keyBytes := 0
	for i, v := range row.Values {
		column, columnType := &t.Columns[i], t.types[i]
		switch {
		case !v.Present && column.Key && column.Builtin:
			return fmt.Sprintf("the key column %q needs a value", column.Name)
		case !v.Present:
		case !columnType.fits(v.Text):
			return fmt.Sprintf("the value of column %q does not fit in %s", column.Name, columnType)
		case !column.Key:
		case !columnType.holdsKey(v.Text):
			return fmt.Sprintf("the time in the key column %q is finer than the microseconds that PostgreSQL keeps", column.Name)
		case family(columnType.base) == typeText:
			keyBytes += 4 + len(v.Text)
			if keyBytes > maxKeyBytes {
				return fmt.Sprintf("the value of column %q takes the key past the %d bytes that PostgreSQL allows", column.Name, maxKeyBytes)
			}
		}
	}
	return ""
}

// longestSideKey returns the length of the longest text that a row puts into a side table's key.
func (t *table) longestSideKey(row *connector.Row) (longest int) {
	var edges []connector.Edge
	switch t.Part {
	case relational.Codes:
		for _, code := range row.Codes {
			longest = max(longest, len(code))
		}
	case relational.OutgoingProperties:
		edges = row.Outgoing.Present
	case relational.IncomingProperties:
		edges = row.Incoming.Present
	}
	for _, edge := range edges {
		for name := range edge.Properties {
			longest = max(longest, len(name))
		}
	}
	return longest
}
