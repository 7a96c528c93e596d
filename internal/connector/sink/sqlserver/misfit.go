package sqlserver

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// keyCollation tells texts apart by their code points, trailing spaces aside.
	keyCollation = "Latin1_General_BIN2"
	maxKeyBytes  = 900

	needsValue = "needs a value"
)

var _ connector.Screener = Connector{}

// Screen implements connector.Screener.
func (Connector) Screen(_ connector.Settings, container connector.Container) func(*connector.Row) string {
	tables, err := new(target).tables(container)
	if err != nil {
		return func(*connector.Row) string { return err.Error() }
	}
	return screen(tables)
}

// screen returns a function that says why the tables cannot hold a row unchanged, or "".
func screen(tables []table) func(*connector.Row) string {
	if tables[0].mayGetNullKeys() {
		tables = append([]table{tables[0].withNullKeys()}, tables[1:]...)
	}
	return func(row *connector.Row) string {
		for _, table := range tables {
			if reason := table.misfit([]connector.Row{*row}); reason != "" {
				return reason
			}
		}
		return ""
	}
}

func (t table) misfit(rows []connector.Row) string {
	for _, row := range t.changes(rows).Rows {
		c, problem := misfit(t.columns, row)
		if problem == needsValue {
			return fmt.Sprintf("column %q of table %q %s", c.name, t.name, problem)
		} else if problem != "" {
			return fmt.Sprintf("the value of column %q of table %q %s", c.name, t.name, problem)
		}
	}
	return ""
}

// misfit returns the first column that cannot hold its value, and the end of a sentence about it.
func misfit(columns []column, row []value.Value) (_ *column, problem string) {
	keyBytes := 0
	for i, v := range row {
		switch c := &columns[i]; {
		case !v.Present && c.notNull:
			return c, needsValue
		case !v.Present:
		case !c.columnType.fits(v.Text):
			return c, "does not fit in " + c.columnType.String()
		case !c.inKey:
		case c.columnType.isText() && strings.HasSuffix(v.Text, " "):
			return c, "ends in a space, which SQL Server ignores in a key"
		case c.columnType.isTime() && c.columnType.cuts(v.Text):
			return c, "is too fine a time for a key of " + c.columnType.String()
		default:
			keyBytes += c.columnType.bytes(v.Text)
			if keyBytes > maxKeyBytes {
				return c, fmt.Sprintf("takes the key past the %d bytes that SQL Server allows", maxKeyBytes)
			}
		}
	}
	return nil, ""
}

// cuts reports whether the type drops digits of a canonical time.
func (t columnType) cuts(text string) bool {
	_, fraction, _ := strings.Cut(strings.TrimSuffix(text, "Z"), ".")
	return len(fraction) > t.scale
}

// bytes is the room that a value takes in a key.
func (t columnType) bytes(text string) int {
	switch t.base {
	case typeNVarchar:
		return 2 * utf16Length(text)
	case typeVarchar:
		return len(text)
	}
	return (t.fixedBits() + 7) / 8
}

func fit(columns []column, row []value.Value) bool {
	_, problem := misfit(columns, row)
	return problem == ""
}
