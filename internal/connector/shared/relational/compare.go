package relational

import (
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// RecordColumn returns the index of the column that holds the record's Id.
func (t Table) RecordColumn() int {
	return slices.IndexFunc(t.Columns, func(c connector.Column) bool { return c.Name == t.Key[0] })
}

// Comparison implements connector.Comparer's Compare for SQL targets. It sees the tables' rows one at a time, and keeps none in
// memory.
type Comparison struct {
	rows    []connector.Row
	indexes map[string]int
	held    []heldRecord
}

type heldRecord struct {
	// hasRow is about the records table, and hasAny about all of them.
	hasRow, hasAny bool
	fields         []string
}

// NewComparison starts a comparison with rows.
func NewComparison(rows []connector.Row) *Comparison {
	c := &Comparison{rows: rows, indexes: make(map[string]int, len(rows)), held: make([]heldRecord, len(rows))}
	for i := range rows {
		c.indexes[rows[i].Key] = i
	}
	return c
}

// Keys returns the Ids whose rows each table is to be asked for.
func (c *Comparison) Keys() []string {
	keys := make([]string, len(c.rows))
	for i := range c.rows {
		keys[i] = c.rows[i].Key
	}
	return keys
}

// Cells is a row as read: a text for each of its table's columns, or nil for null.
// Ids are in lower case, and truth values are true and false.
type Cells [][]byte

// Table compares one table. read must call see for each of the table's rows that belongs to one of Keys. stored returns the text
// that a column of the records table would store for a canonical text.
func (c *Comparison) Table(t Table, stored func(column int, text string) string, read func(see func(Cells)) error) error {
	recordColumn := t.RecordColumn()
	each := func(see func(index int, cells Cells)) error {
		return read(func(cells Cells) {
			if index, asked := c.indexes[string(cells[recordColumn])]; asked {
				c.held[index].hasAny = true
				see(index, cells)
			}
		})
	}
	if t.Part == Records {
		return each(func(index int, cells Cells) { c.compareRecord(t, stored, index, cells) })
	}

	// lacking counts, for each expected row, how many copies of it have not been seen yet.
	type sideRow struct {
		index int
		cells string
	}
	lacking := map[sideRow]int{}
	var joined []byte
	for _, values := range t.Changes(c.rows).Rows {
		joined = joined[:0]
		for _, v := range values {
			joined = appendCell(joined, v.Text, v.Present)
		}
		lacking[sideRow{c.indexes[values[recordColumn].Text], string(joined)}]++
	}
	err := each(func(index int, cells Cells) {
		joined = joined[:0]
		for _, cell := range cells {
			joined = appendCell(joined, cell, cell != nil)
		}
		if row := (sideRow{index, string(joined)}); lacking[row] > 0 {
			lacking[row]--
		} else {
			c.differs(index, string(t.Part))
		}
	})
	for row, count := range lacking {
		if count > 0 {
			c.differs(row.index, string(t.Part))
		}
	}
	return err
}

func appendCell[T string | []byte](dst []byte, text T, present bool) []byte {
	if !present {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(text))+1), text...)
}

func (c *Comparison) compareRecord(t Table, stored func(int, string) string, index int, cells Cells) {
	if c.held[index].hasRow { // Someone has dropped the primary key.
		c.differs(index, t.Key[0])
	}
	c.held[index].hasRow = true
	if c.rows[index].Change == connector.Delete {
		return
	}
	for i, want := range c.rows[index].Values {
		column, cell := &t.Columns[i], cells[i]
		switch {
		case column.Builtin && column.Name == connector.ColumnTimestamp:
		case want.Present != (cell != nil):
			c.differs(index, column.Name)
		case want.Text != string(cell) && !same(column.Type, want.Text, stored(i, want.Text), string(cell)):
			c.differs(index, column.Name)
		}
	}
}

// same is connector.SameValue, but accepts a time that was truncated to its column's precision.
func same(t value.Type, canonical, stored, held string) bool {
	if t == value.DateTime && stored != canonical {
		canonical, _ = value.Parse(t, stored) // It is a time with fewer digits.
	}
	return connector.SameValue(t, canonical, held)
}

func (c *Comparison) differs(index int, field string) {
	if held := &c.held[index]; !slices.Contains(held.fields, field) {
		held.fields = append(held.fields, field)
	}
}

// Differences is the result, once every table has been compared.
func (c *Comparison) Differences() (differences []connector.Difference) {
	for i, held := range c.held {
		switch wanted := c.rows[i].Change != connector.Delete; {
		case !wanted && held.hasAny:
			differences = append(differences, connector.Difference{Index: i, Kind: connector.Extra})
		case wanted && !held.hasRow:
			differences = append(differences, connector.Difference{Index: i, Kind: connector.Missing})
		case wanted && held.fields != nil:
			differences = append(differences, connector.Difference{Index: i, Kind: connector.Different, Fields: held.fields})
		}
	}
	return differences
}

// KeyPage returns the keys and the next cursor for connector.Comparer's Keys, given Ids that were read in order up to limit.
func KeyPage(keys []string, limit int) (_ []string, next string) {
	if len(keys) == limit {
		next = keys[limit-1]
	}
	return keys, next
}

// Holds returns connector.ErrLost unless all of the container's tables exist and belong to its owner.
func (c *Checkpoint) Holds(container connector.Container) error {
	for _, table := range Tables(container) {
		if !c.Owns(container, table.Name) {
			return connector.ErrLost
		}
	}
	return nil
}
