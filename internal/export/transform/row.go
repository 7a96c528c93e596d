package transform

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// persistHashBytes gives PersistHash its 24 characters.
	persistHashBytes  = 12
	rowsPerAllocation = 64
	// valueOverhead is the size of a value.Value, which a null takes as well.
	valueOverhead = 24
	// maxRowBytes bounds what actions and mappings make of a record, as each can repeat its largest value.
	maxRowBytes = 16 << 20
)

// rowMaker makes the rows of one page, with few allocations.
type rowMaker struct {
	*Feed
	timestamp value.Value
	values    []value.Value // Cut up among the rows.
	made      int
	hashed    []byte
	// concealer is nil unless the feed hides something. survey, if set, is shown each row.
	concealer *concealer
	survey    *survey
}

func (f *Feed) newRowMaker() *rowMaker {
	m := &rowMaker{Feed: f, timestamp: value.OfTime(time.Now().Truncate(time.Microsecond))}
	if c := f.concealment; c != nil {
		m.concealer = &concealer{concealment: c, feed: f, secrets: make([][]string, len(c.fields))}
	}
	return m
}

// runActions changes the entry's values, and returns the origin code that the actions were given.
func (m *rowMaker) runActions(entry *record.Entry) (field.Code, error) {
	if m.concealer == nil {
		code := field.Code(entry.Values[m.code].Text)
		return code, m.program.Run(entry.Values)
	}
	err := m.concealer.run(entry, m.survey)
	return field.Code(m.concealer.stored[m.code].Text), err
}

// fill gives a row, whose Change is set, all but its incoming edges. It changes the entry's values. An error has none of them.
func (m *rowMaker) fill(row *connector.Row, entry *record.Entry) error {
	width := len(m.container.Columns)
	if m.made++; len(m.values) < width {
		m.values = make([]value.Value, width*min(m.made, rowsPerAllocation))
	}
	row.Values, m.values = m.values[:width:width], m.values[width:]
	row.Key = m.KeyOf(entry.ID)
	slots := entry.Values
	code := field.Code(slots[m.code].Text)
	if err := m.checkLists(entry); err != nil && row.Change != connector.Delete {
		return err
	}
	givenCode, err := m.runActions(entry)
	if row.Change == connector.Delete {
		if err != nil || code == "" {
			// The deletion must go out, and these two may have been meant to be masked, or have been erased.
			slots[m.code], slots[m.entityType] = value.Of(action.Masked), value.Of(action.Masked)
		}
		m.fillBuiltins(row, entry, value.Value{})
		return nil
	}
	if err != nil {
		return err
	}
	mapped := row.Values[m.builtins():]
	for i := range m.mapped {
		mapped[i], err = m.mapped[i].take(slots)
		if err != nil {
			return err
		}
	}
	if m.survey != nil {
		m.survey.seeColumns(m.concealer, mapped)
	}
	if m.concealer != nil {
		m.concealer.hideCopies(mapped)
	}
	if size := RowBytes(mapped); size > maxRowBytes {
		return fmt.Errorf("its columns have %d bytes, and an exported row has at most %d MiB", size, maxRowBytes>>20)
	}
	if m.container.Codes {
		row.Codes = exportedCodes(slots[m.codes].Items(), givenCode, slots[m.code].Text)
	}
	if m.container.Outgoing {
		row.Outgoing = m.outgoing(code, row.Change, entry)
	}
	m.fillBuiltins(row, entry, m.persistHash(row, entry, code))
	return nil
}

// RowBytes is about the memory that a row's values take.
func RowBytes(values []value.Value) int {
	size := valueOverhead * len(values)
	for i := range values {
		size += len(values[i].Text)
	}
	return size
}

// entryOf returns a version as the feed's selection would read it.
func (f *Feed) entryOf(r *record.Record) *record.Entry {
	entry := &record.Entry{ID: r.ID.String(), Version: strconv.FormatInt(r.Version, 10), TooLong: f.tooLongIn(r.Value)}
	for _, read := range f.selection.Fields {
		entry.Values = append(entry.Values, r.Value(read))
	}
	if f.container.Outgoing {
		entry.Edges = r.Edges
	}
	return entry
}

// rowOf returns the row of a version, or nil if there is no version or it makes none.
func (f *Feed) rowOf(r *record.Record) *connector.Row {
	row := &connector.Row{Change: connector.Insert}
	if r == nil || f.newRowMaker().fill(row, f.entryOf(r)) != nil {
		return nil
	}
	return row
}

func (c *mappedColumn) take(slots []value.Value) (value.Value, error) {
	v := slots[c.source.Index]
	if !v.Present || c.Type == c.source.Type {
		return v, nil
	}
	if isTypedList(c.source.Field) {
		v.Text = typedList(v, c.source.Via.FarType)
	}
	text, err := value.Input{Text: v.Text, Type: c.source.Type}.As(c.Type)
	if err != nil {
		return v, fmt.Errorf("column %q has type %s, and the value of %s %w", c.Name, c.Type, c.source.Name, err)
	}
	return value.Of(text), nil
}

// exportedCodes lists the origin code as the actions left it, so that masking it there masks it here.
func exportedCodes(codes []string, stored field.Code, exported string) []string {
	if len(codes) == 0 {
		return nil
	}
	if codes[0] == string(stored) {
		codes[0] = exported
	}
	further := slices.DeleteFunc(codes[1:], func(code string) bool { return code == codes[0] })
	slices.Sort(further)
	return codes[:1+len(slices.Compact(further))] // Masking makes codes equal.
}

func (m *rowMaker) fillBuiltins(row *connector.Row, entry *record.Entry, persistHash value.Value) {
	for i := range m.builtins() {
		switch m.container.Columns[i].Name {
		case connector.ColumnID:
			row.Values[i] = value.Of(row.Key)
		case connector.ColumnPersistVersion:
			row.Values[i] = value.Of(entry.Version)
		case connector.ColumnPersistHash:
			row.Values[i] = persistHash
		case connector.ColumnOriginEntityCode:
			row.Values[i] = entry.Values[m.code]
		case connector.ColumnEntityType:
			row.Values[i] = entry.Values[m.entityType]
		case connector.ColumnTimestamp:
			row.Values[i] = m.timestamp
		}
	}
}

// persistHash covers the exported copy alone, so it tells nothing about what was
// masked or left out, and need not be a cryptographic hash.
func (m *rowMaker) persistHash(row *connector.Row, entry *record.Entry, code field.Code) value.Value {
	m.hashed = m.hashed[:0]
	add := func(v value.Value) {
		length := uint64(0)
		if v.Present {
			length = uint64(len(v.Text)) + 1
		}
		m.hashed = append(binary.AppendUvarint(m.hashed, length), v.Text...)
	}
	for i := range m.builtins() {
		switch m.container.Columns[i].Name {
		case connector.ColumnOriginEntityCode:
			add(entry.Values[m.code])
		case connector.ColumnEntityType:
			add(entry.Values[m.entityType])
		}
	}
	for _, v := range row.Values[m.builtins():] {
		add(v)
	}
	for _, code := range row.Codes {
		add(value.Of(code))
	}
	edges := make([]connector.Edge, len(entry.Edges))
	for i, edge := range entry.Edges {
		edges[i] = connector.Edge{Type: edge.Type, Code: string(edge.To), Properties: edge.Properties}
	}
	if m.concealment.changesEdges() {
		m.concealment.hideOutgoing(edges, code)
	}
	for i := range edges {
		m.hashed = connector.AppendEdges(m.hashed, edges[i:i+1], "To")
	}
	sum := xxh3.Hash128(m.hashed).Bytes()
	return value.Of(hex.EncodeToString(sum[:persistHashBytes]))
}
