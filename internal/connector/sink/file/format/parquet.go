package format

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// A row group stays in memory until it is complete. This is its size there, mostly compressed.
	rowGroupBytes = 16 << 20
	// Each column buffers one unfinished page and a chunk of finished ones, so both sizes are small.
	pageBytes, chunkBytes = 64 << 10, 16 << 10
	// Values are handed to the writer when they amount to this.
	handOverBytes = 128 << 10
	// valueOverhead is counted for each value, null too, so that narrow rows are handed over as well.
	valueOverhead = 8
)

// Definition levels. A list that is present has one more for each element.
const (
	levelNull = iota
	levelPresent
	levelElement
)

type parquetColumn struct {
	name string
	parquetType
	index   int
	pending []parquet.Value
}

type parquetEncoder struct {
	writer  *parquet.GenericWriter[any]
	columns []parquetColumn // The container's, then the members.
	members []member
	scratch []byte

	arena        arena
	pendingBytes int
	groupStart   int64
}

// orderedGroup is a parquet.Group that does not sort its fields by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquet(out io.Writer, container connector.Container) (*parquetEncoder, error) {
	e := &parquetEncoder{members: membersOf(container)}
	columns := append([]connector.Column(nil), container.Columns...)
	for _, member := range e.members {
		columns = append(columns, member.Column)
	}
	root := orderedGroup{Group: parquet.Group{}}
	for i, column := range columns {
		t, err := parquetTypeOf(column)
		if err != nil {
			return nil, err
		}
		node := parquet.Optional(t.node())
		root.Group[column.Name] = node
		root.fields = append(root.fields, parquet.Group{column.Name: node}.Fields()...)
		e.columns = append(e.columns, parquetColumn{name: column.Name, parquetType: t, index: i})
	}
	// Plain encoding, Snappy and the first page version are what every reader knows.
	// Statistics are off, as they would copy long values into page headers, whose size readers limit.
	e.writer = parquet.NewGenericWriter[any](out, parquet.NewSchema("record", root),
		parquet.DefaultEncoding(&parquet.Plain), parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false), parquet.PageBufferSize(pageBytes), parquet.ColumnPageBuffers(parquet.NewChunkBufferPool(chunkBytes)))
	return e, nil
}

func (e *parquetEncoder) add(row *connector.Row) error {
	for i, v := range row.Values {
		if err := e.addValue(&e.columns[i], v); err != nil {
			return err
		}
	}
	for i, member := range e.members {
		e.scratch = member.appendText(e.scratch[:0], row)
		if err := e.addValue(&e.columns[len(row.Values)+i], value.Of(string(e.scratch))); err != nil {
			return err
		}
	}
	if e.pendingBytes < handOverBytes {
		return nil
	}
	if err := e.handOver(); err != nil || e.writer.Size()-e.groupStart < rowGroupBytes {
		return err
	}
	err := e.writer.Flush()
	e.groupStart = e.writer.Size()
	return err
}

func (e *parquetEncoder) addValue(c *parquetColumn, v value.Value) error {
	e.pendingBytes += len(v.Text) + valueOverhead
	switch {
	case !v.Present:
		c.pending = append(c.pending, parquet.NullValue().Level(0, levelNull, c.index))
	case c.base == value.List:
		items := v.Items()
		if len(items) == 0 {
			c.pending = append(c.pending, parquet.NullValue().Level(0, levelPresent, c.index))
		}
		for i, item := range items {
			c.pending = append(c.pending, e.arena.text(item).Level(min(i, 1), levelElement, c.index))
		}
	default:
		scalar, ok := c.scalar(v.Text, &e.arena)
		if !ok {
			return fmt.Errorf("column %q has a value that does not fit its type", c.name)
		}
		c.pending = append(c.pending, scalar.Level(0, levelPresent, c.index))
	}
	return nil
}

func (e *parquetEncoder) handOver() error {
	for i, writer := range e.writer.ColumnWriters() {
		c := &e.columns[i]
		if len(c.pending) == 0 {
			continue
		}
		if _, err := writer.WriteRowValues(c.pending); err != nil {
			return err
		}
		c.pending = c.pending[:0]
	}
	e.arena, e.pendingBytes = e.arena[:0], 0
	return nil
}

func (e *parquetEncoder) finish() error {
	if err := e.handOver(); err != nil {
		return err
	}
	return e.writer.Close()
}
