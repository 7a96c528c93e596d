package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer/table"
	"github.com/sluice/sluice/internal/records/record"
)

// location is where a row is in its file.
type location struct{ line, object int64 }

func (p location) String() string {
	if p.object > 0 {
		return fmt.Sprintf("line %d (object %d)", p.line, p.object)
	}
	return fmt.Sprintf("line %d", p.line)
}

func (p location) problem(column, message string) Problem {
	if p.object > 0 {
		message = fmt.Sprintf("object %d: %s", p.object, message)
	}
	return Problem{Line: p.line, Column: value.Storable(column), Message: value.Storable(message)}
}

// mapped is a row as a write. A bad row's write has only its Code, if that is known.
type mapped struct {
	location
	write    record.Write
	size     int
	problems []Problem
	bad      bool
	// keyUnknown says that the row is too malformed to tell which record it is.
	keyUnknown bool
}

func (m *mapped) refuse(column, message string) {
	m.problems, m.bad = append(m.problems, m.problem(column, message)), true
}

// mapper turns rows into writes. It keeps its columns from one reading of the file to the next.
type mapper struct {
	*plan
	columns  []*column
	keyParts []string
	// keyRules are the rules for names and edges that will hold for the records, the remembered ones included.
	keyRules []record.KeyRule
	// erased has the Ids of the records that cannot be written.
	erased map[uuid.UUID]bool
}

func (m *mapper) addColumns(layout *table.Layout) {
	for _, header := range layout.Columns[min(len(m.columns), len(layout.Columns)):] {
		c := m.newColumn(header, layout)
		c.farEnds = m.farEndsOf(c)
		m.columns = append(m.columns, c)
	}
}

// recipe returns the keys that give the records their codes, names and edges.
func (p *plan) recipe() record.Recipe {
	recipe := record.Recipe{Naming: field.Naming{EntityType: p.EntityType, Origin: p.Origin, Vocabulary: p.Vocabulary}}
	for _, r := range p.named {
		key := p.keyName(r.column)
		if r.keyPart > 0 {
			recipe.CodeKeys = append(recipe.CodeKeys, key)
		}
		if r.isName {
			recipe.Rules = append(recipe.Rules, record.KeyRule{Key: key})
		}
		for _, edge := range r.edges {
			recipe.Rules = append(recipe.Rules, record.KeyRule{Key: key, EdgeType: edge.Type, FarScope: edge.Scope()})
		}
	}
	for _, column := range p.Forget {
		recipe.Forget = append(recipe.Forget, p.keyName(strings.TrimSpace(column)))
	}
	return recipe
}

// mapRow reports every problem of the row, and depends on no other row. It puts the properties into spare, if they fit.
func (m *mapper) mapRow(row table.Row, spare []record.Property) mapped {
	out := mapped{location: location{row.Line, row.Object}}
	if row.Fault != "" {
		out.refuse("", row.Fault)
		out.write.Code = m.leadingKey(row)
		out.keyUnknown = out.write.Code == ""
		return out
	}
	m.keyParts = append(m.keyParts[:0], make([]string, len(m.Key))...)
	out.write.Properties = slices.Grow(spare[:0], len(row.Cells))
	for _, cell := range row.Cells {
		m.mapCell(cell, &out)
	}
	out.write.Code = m.code(&out)
	if out.size > record.MaxRecordBytes {
		out.refuse("", fmt.Sprintf("the row's %d bytes are more than the %d that a record can have", out.size, record.MaxRecordBytes))
	}
	if m.Snapshot && !m.KeepExisting {
		out.write.ClearVocabulary = m.Vocabulary
	}
	return out
}

func (m *mapper) mapCell(cell table.Cell, out *mapped) {
	c, w := m.columns[cell.Column], &out.write
	in, err := c.read(cell, m.nulls)
	var edges []record.Edge
	if err == nil && len(c.farEnds) > 0 {
		edges, err = c.edgesTo(field.KeyPart(cell.Text, in), in.Type)
	}
	switch {
	case err != nil && (!m.NullBadCells || c.keyPart > 0 || c.unusable != nil):
		out.refuse(c.column, err.Error())
		out.keyUnknown = out.keyUnknown || c.keyPart > 0
		in = cell.Input // A bad key is not to be reported as an empty one too.
	case err != nil:
		out.problems = append(out.problems, out.problem(c.column, err.Error()+" (the cell is left out, and a stored value stays)"))
		w.KeepKeys = append(w.KeepKeys, c.key.Name)
		return
	}
	if c.keyPart > 0 {
		m.keyParts[c.keyPart-1] = field.KeyPart(cell.Text, in)
	}
	if in.IsNull() && m.KeepExisting {
		if len(c.farEnds) > 0 {
			w.KeepKeys = append(w.KeepKeys, c.key.Name) // Another column may clear the edges of its type.
		}
		return
	}
	w.Properties, w.Edges = append(w.Properties, record.Property{Key: c.key.Name, Input: in, Written: cell.Text}), append(w.Edges, edges...)
	if !in.IsNull() {
		out.size += len(c.key.Name) + len(in.Text)
	}
	if c.isName {
		w.Name = &value.Value{Text: in.Text, Present: !in.IsNull()}
		out.size += len(in.Text)
	}
	for _, edge := range c.edges {
		w.ClearEdgeTypes = append(w.ClearEdgeTypes, edge.Type)
	}
	for _, edge := range edges {
		out.size += len(edge.Type) + len(edge.To)
	}
}

// edgesTo returns the edges that the options ask for. The store makes those of remembered rules, so they are only checked.
func (c *column) edgesTo(key string, t value.Type) (edges []record.Edge, err error) {
	if strings.TrimSpace(key) == "" {
		return nil, nil
	}
	if t == value.JSON {
		return nil, fault.Invalid("%s is not the key of one record, so no edge can lead to it", fault.Quote(key))
	}
	for _, far := range c.farEnds {
		to, err := field.ParseCode(far.FarScope + ":" + key)
		if err != nil {
			return nil, err
		}
		if !far.isRemembered {
			edges = append(edges, record.Edge{Type: far.EdgeType, To: to})
		}
	}
	return edges, nil
}

// code makes the row's origin code of keyParts, or refuses the row.
func (m *mapper) code(out *mapped) field.Code {
	if empty := slices.IndexFunc(m.keyParts, func(part string) bool { return strings.TrimSpace(part) == "" }); empty >= 0 {
		out.refuse(m.Key[empty], "the key is empty or missing; every row needs one")
		return ""
	}
	code, err := field.NewCode(m.EntityType, m.Origin, field.JoinKey(m.keyParts))
	if err != nil && !out.bad {
		out.refuse(m.Key[0], err.Error())
	}
	return code
}

// leadingKey returns the code of a malformed row whose key is its first cell, which nothing can have shifted.
func (m *mapper) leadingKey(row table.Row) field.Code {
	if len(m.Key) > 1 || len(row.Cells) == 0 || m.columns[0].keyPart == 0 {
		return ""
	}
	if leading := m.mapRow(table.Row{Cells: row.Cells[:1]}, nil); !leading.keyUnknown {
		return leading.write.Code
	}
	return ""
}
