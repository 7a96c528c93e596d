package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer/table"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/records/spelling"
)

// column is a column of the file with the key that it fills.
type column struct {
	rule
	// key has no type if the column's cells are to decide it.
	key   field.Field
	isNew bool
	// unusable says why the header cannot name a key.
	unusable error
	spelling *spelling.Column
	// textIsJSON says that a json key's text cells hold JSON, as the file cannot nest values.
	textIsJSON bool

	// inferred is the type that holds all of the cells so far. mixedAt is the first line that widened it.
	inferred value.Type
	mixedAt  int64
	// pointZeroAt is the first line where the column names a record by a text such as 42.0. pointZeros are such texts that are yet to be looked up.
	pointZeroAt int64
	pointZeros  []string
	// farEnds has an entry for each edge that the column gives, by an option or by a remembered rule.
	farEnds []*farEnds
}

func (p *plan) newColumn(header string, layout *table.Layout) *column {
	c := &column{textIsJSON: !p.reading.Format.IsJSON()}
	if r := p.rules[table.Fold(header)]; r != nil {
		c.rule = *r
	}
	c.column = header
	var isKnown bool
	c.key, isKnown = p.catalog.Find(p.keyName(header))
	if !isKnown {
		c.key, c.isNew = field.Field{Name: p.keyName(header), Type: cmp.Or(c.dataType, c.patternType())}, true
		c.unusable = field.CheckKeyName(c.key.Name)
	}
	c.spelling = spelling.NewColumn(spelling.Options{
		DecimalSeparator: p.decimal, DoubtPoint: layout.Delimiter == ';', DatePatterns: c.patterns,
	})
	return c
}

// read returns a cell's value as the store will take it, or null.
func (c *column) read(cell table.Cell, nulls map[string]bool) (value.Input, error) {
	if c.unusable != nil {
		return value.Input{}, c.unusable
	}
	if cell.IsNull() || len(nulls) > 0 && cell.Type != value.JSON && nulls[strings.TrimSpace(cell.Text)] {
		return value.Input{}, nil
	}
	err := table.CheckText(cell.Text)
	if cell.Fault != "" {
		err = errors.New(cell.Fault)
	}
	in := cell.Input
	switch t := c.key.Type; {
	case err != nil:
	case t == "" || t == value.Text || t == value.JSON && (cell.Type != value.Text || !c.textIsJSON):
		// An untyped, text or JSON key holds any value that is valid for the cell's own type.
		if cell.Type != value.Text && (cell.Type != value.Number || !value.IsCanonical(value.Number, cell.Text)) {
			in.Text, err = value.Parse(cell.Type, cell.Text)
		}
	case strings.TrimSpace(cell.Text) == "":
		return value.Input{}, nil
	default:
		return c.convert(cell)
	}
	if err != nil {
		return value.Input{}, fmt.Errorf("%s %w", fault.Quote(cell.Text), err)
	}
	return in, nil
}

func (c *column) convert(cell table.Cell) (in value.Input, err error) {
	in.Type = c.key.Type
	if day, found := cell.ShownDate(); found && in.Type == value.Date {
		cell.Text = day
	}
	if cell.Type == value.Number && (in.Type == value.Number || in.Type == value.Integer) {
		in.Text, err = value.Parse(in.Type, cell.Text) // Its point is in no doubt.
	} else {
		in.Text, err = c.spelling.Parse(in.Type, cell.Text)
	}
	if err != nil {
		return value.Input{}, record.Misfit(c.key, cell.Text, errors.New(strings.ReplaceAll(err.Error(), "COLUMN=", c.column+"=")))
	}
	return in, nil
}

// observe widens the inferred type so that it loses nothing of the value.
func (c *column) observe(in value.Input, line int64) {
	if in.Type == value.Text && (c.keyPart > 0 || len(c.farEnds) > 0) && endsInPointZero(in.Text) {
		c.pointZeroAt = cmp.Or(c.pointZeroAt, line)
		if c.dataType != value.Text && len(c.pointZeros) < lookupBatch {
			c.pointZeros = append(c.pointZeros, strings.Clone(in.Text))
		}
	}
	switch t := in.Type; {
	case c.key.Type != "" || t == "" || t == c.inferred:
	case c.inferred == "":
		c.inferred = t
	case isTime(t) && isTime(c.inferred):
		c.inferred = value.DateTime
	case t == value.JSON || c.inferred == value.JSON:
		c.inferred, c.mixedAt = value.JSON, cmp.Or(c.mixedAt, line)
	default:
		c.inferred, c.mixedAt = value.Text, cmp.Or(c.mixedAt, line)
	}
}

func isTime(t value.Type) bool { return t == value.Date || t == value.DateTime }
