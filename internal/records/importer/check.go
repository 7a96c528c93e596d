package importer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer/table"
)

const (
	// MaxRows bounds the rows of a file, and with them the 8 bytes that are kept for each.
	MaxRows = 20_000_000
	// maxRepeatNotices is how many repeated keys are named.
	maxRepeatNotices = 20
)

// findings are what a check of the whole file leaves.
type findings struct {
	rows, bad int64
	// good and skipped have the codes of the rows that will and will not be stored.
	good, skipped codeSet
	// keyUnknownAt is the first bad row that names no record for certain, and paddedAt the first key with spaces around it.
	keyUnknownAt, paddedAt location
}

// check reads the whole file and stores nothing.
func (j *job) check(ctx context.Context) (*findings, error) {
	found, layout, err := j.checkRows(ctx)
	if err != nil {
		return nil, err
	}
	// A later row may have shown what an earlier 01/02/2024 means.
	readAgain := false
	for _, c := range j.columns {
		readAgain = c.spelling.Settle() || readAgain
	}
	if readAgain {
		found, layout, err = j.checkRows(ctx)
		if err != nil {
			return nil, err
		}
	}
	if found.bad > 0 && !j.SkipBadRows {
		return nil, fault.Invalid("nothing was stored, as the file has problems in %d of its %d rows; correct them, name the texts that mean no value "+
			"with --null, ignore the bad cells with --bad-cells null, or leave the rows out with --skip-bad-rows", found.bad, found.rows)
	}
	j.update(func(i *Import) { i.Skipped, i.Notices = found.bad, slices.Clone(layout.Notices) })
	j.noteColumns()
	j.noteRows(found)
	found.skipped.seal()
	if err := j.noteRepeats(ctx, &found.good); err != nil {
		return nil, err
	}
	return found, j.checkReferences(ctx, &found.good)
}

func (j *job) checkRows(ctx context.Context) (*findings, *table.Layout, error) {
	j.update(func(i *Import) { i.Problems, i.ProblemCount = nil, 0 })
	found := &findings{}
	layout, err := j.scan(ctx, func(row table.Row, m *mapped) error {
		found.rows++
		if found.rows > MaxRows {
			return fault.Limit("the file has more than the %d rows that an import takes; split it", MaxRows)
		}
		j.report(m.problems...)
		found.add(m)
		if !m.bad {
			j.observe(row, m)
		}
		return nil
	})
	j.update(func(i *Import) { i.Rows = found.rows })
	return found, layout, err
}

func (f *findings) add(m *mapped) {
	if m.bad {
		f.bad++
		f.skipped.add(m.write.Code)
		if m.keyUnknown {
			f.keyUnknownAt = cmp.Or(f.keyUnknownAt, m.location)
		}
		return
	}
	f.good.add(m.write.Code)
	if key := m.write.Code.Key(); strings.TrimSpace(key) != key {
		f.paddedAt = cmp.Or(f.paddedAt, m.location)
	}
}

// observe shows each column its value. The properties are in the order of the cells, less the ignored ones.
func (m *mapper) observe(row table.Row, out *mapped) {
	properties := out.write.Properties
	for _, cell := range row.Cells {
		if c := m.columns[cell.Column]; len(properties) > 0 && properties[0].Key == c.key.Name {
			c.observe(properties[0].Input, row.Line)
			for _, far := range c.farEnds {
				far.add(field.KeyPart(cell.Text, properties[0].Input), row.Line)
			}
			properties = properties[1:]
		}
	}
}

// newKeys returns the keys that the file brings. A JSON member that is always
// null has shown no type, and is left for a later file to register.
func (m *mapper) newKeys() (keys []field.Field) {
	for _, c := range m.columns {
		t := cmp.Or(c.key.Type, c.inferred)
		if t == "" && !m.reading.Format.IsJSON() {
			t = value.Text
		}
		if c.isNew && c.unusable == nil && t != "" {
			keys = append(keys, field.Field{Name: c.key.Name, Type: t})
		}
	}
	return keys
}

func (j *job) noteColumns() {
	for _, c := range j.columns {
		if c.mixedAt > 0 {
			j.note("Column %s mixes types from line %d on, so its key has type %s, which holds them all.", fault.Quote(c.column), c.mixedAt, c.inferred)
		}
		if c.pointZeroAt > 0 {
			j.note("Column %s has keys that end in .0, the first on line %d. As text, 42.0 and 42 name different records; in an integer column they name the same.",
				fault.Quote(c.column), c.pointZeroAt)
		}
		if inferred := c.spelling.Inferred(); inferred != "" {
			j.note("In column %s %s, as its other values show.", fault.Quote(c.column), inferred)
		}
	}
	for _, column := range j.missingColumns() {
		j.note("An option names %s, but no object has that member.", fault.Quote(column))
	}
}

func (j *job) noteRows(found *findings) {
	if found.rows == 0 {
		j.note("The file has no rows of data.")
	}
	if found.paddedAt.line > 0 {
		j.note("Some keys start or end with a space, the first on %s. The space is a part of the key.", found.paddedAt)
	}
}

// noteRepeats names the first repeated keys. The set holds no lines, so it reads the file again until it has them.
func (j *job) noteRepeats(ctx context.Context, codes *codeSet) error {
	repeats := codes.seal()
	if repeats == 0 {
		return nil
	}
	firstAt := map[field.Code]location{}
	var named int64
	_, err := j.scan(ctx, func(_ table.Row, m *mapped) error {
		code := m.write.Code
		switch first, tracked := firstAt[code]; {
		case m.bad || codes.count(code) < 2:
		case !tracked && len(firstAt) < maxRepeatNotices:
			firstAt[code] = m.location
		case first.line > 0:
			j.note("The key %s is on %s and again on %s. The rows apply in that order.", fault.Quote(code.Key()), first, m.location)
			firstAt[code] = location{}
			named++
			if named == min(repeats, maxRepeatNotices) {
				return errEnough
			}
		}
		return nil
	})
	if repeats > named {
		j.note("In all, %d rows repeat the key of an earlier row.", repeats)
	}
	return err
}
