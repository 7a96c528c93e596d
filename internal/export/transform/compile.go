package transform

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// MaxFields is the most fields that a stream's actions and mappings can use.
// Each is a column of one query, and PostgreSQL allows 1,664.
const MaxFields = 1500

// mappedColumn is an exported column with the slot that it is taken from.
type mappedColumn struct {
	connector.Column
	source field.Slot
}

func (c Compiler) compile(d Definition, fields *field.Catalog) (*Feed, error) {
	layout := field.NewLayout(fields)
	f := &Feed{store: c.Store, pool: c.Pool, filter: d.Filter, fields: fields, actions: d.Actions, edgeChanges: d.EdgeChanges}
	f.selection.Owner = d.Owner
	var filterErr, actionErr, exportErr error
	f.selection.Filter, filterErr = filter.Compile(d.Filter, fields.Lookup)
	f.program, actionErr = action.Compile(d.Actions, layout, c.HashKey)
	actionSlots := len(layout.Slots())
	if d.Export != nil {
		exportErr = f.shape(d, layout)
	}
	if err := errors.Join(fault.At(filterErr, "filter"), fault.At(actionErr, "actions"), fault.At(exportErr, "export")); err != nil {
		return nil, err
	}
	slotOf := func(name string) int {
		slot, _ := layout.Slot(name) // Entity properties always exist.
		return slot.Index
	}
	f.code, f.entityType = slotOf(field.OriginEntityCode), slotOf(field.EntityType)
	if f.container.Codes {
		f.codes = slotOf(field.Codes)
	}
	var err error
	f.idCipher, err = newIDCipher(c.HashKey)
	if err != nil {
		return nil, err
	}
	f.conceal(d, layout, actionSlots, c.HashKey)
	f.container.IDForm, f.container.CodeForm = f.concealment.keyForms()
	if f.container.IsExisting() {
		f.container.Match.Hidden = f.hiddenColumns()
	}
	if c.Relink != nil && f.concealment != nil {
		f.relink = func(ctx context.Context, links []Link) error { return c.Relink(ctx, d, links) }
	}
	if len(layout.Slots()) > MaxFields {
		return nil, fault.Limit("the stream uses %d fields, and the limit is %d; split it in two", len(layout.Slots()), MaxFields)
	}
	for _, slot := range layout.Slots() {
		read := slot.Field
		read.Type = slot.Initial
		f.selection.Fields = append(f.selection.Fields, read)
		if slot.Stored != "" {
			f.stored = append(f.stored, read)
		}
		if slot.IsRelated() && slot.Index < actionSlots {
			f.reworked = append(f.reworked, read)
		}
		if slot.Via.Incoming {
			f.lists = append(f.lists, slot.Index)
		}
	}
	f.selection.Conditions = f.program.Windows()
	return f, nil
}

// shape works out the container and where each of its columns comes from.
func (f *Feed) shape(d Definition, layout *field.Layout) error {
	config := d.Export
	f.selection.Outgoing, f.selection.Incoming = config.has(Outgoing), config.has(Incoming)
	f.container = connector.Container{
		Name: config.Name, Owner: d.Owner, TakeOver: config.TakeOver, Mode: config.Mode,
		Outgoing: f.selection.Outgoing, Incoming: f.selection.Incoming,
		// In a database, edges are joined to records through their codes.
		Codes: config.Codes || d.EdgeChanges && len(config.Edges) > 0,
		Columns: slices.DeleteFunc(connector.BuiltinColumns(config.Mode), func(c connector.Column) bool {
			return slices.Contains(config.Omit, c.Name)
		}),
	}
	if len(config.MatchOn) > 0 { // Someone else's table gets no built-in columns and no edges, and its columns are never renamed.
		f.container.Columns, f.edgeChanges = nil, false
		f.container.Match = connector.Match{On: config.MatchOn, OnLeave: config.Leaving(), Insert: config.Inserts()}
	}
	if len(config.Mappings) > MaxFields {
		return fault.At(fault.Limit("%d mappings are more than the limit of %d; split the stream in two", len(config.Mappings), MaxFields), "mappings")
	}
	takenBy := map[string]string{}
	for _, column := range f.container.Columns {
		takenBy[column.Name] = "a built-in column"
	}
	var faults []error
	for i, mapping := range config.Mappings {
		column, err := mapping.resolve(layout)
		if other, taken := takenBy[column.Name]; err == nil && taken {
			err = fault.At(fault.Invalid("%s cannot be exported as %q, which is the name of %s; choose another", column.source.Name, column.Name, other), "name")
		}
		if err != nil {
			faults = append(faults, fault.At(err, "mappings", i))
			continue
		}
		takenBy[column.Name] = "the mapping of " + column.source.Name
		f.mapped = append(f.mapped, column)
		f.container.Columns = append(f.container.Columns, column.Column)
	}
	if faults == nil && len(f.container.Columns) == 0 && !f.container.IsExisting() {
		return fault.At(fault.Invalid("nothing is left to export; add a mapping"), "omit")
	}
	return errors.Join(faults...)
}

func (m Mapping) resolve(layout *field.Layout) (mappedColumn, error) {
	if strings.TrimSpace(m.Source) == "" {
		return mappedColumn{}, fault.At(fault.Invalid("this mapping has no source field; choose one, or remove the mapping"), "source")
	}
	source, err := layout.Slot(m.Source)
	if err != nil {
		return mappedColumn{}, fault.At(err, "source")
	}
	column := mappedColumn{Column: connector.Column{Name: source.Name, Type: source.Type}, source: source}
	if isTypedList(source.Field) {
		column.Type = value.JSON
	}
	if m.Name != nil {
		column.Name = *m.Name
	}
	if strings.TrimSpace(column.Name) == "" {
		return column, fault.At(fault.Invalid("the mapping of %s has an empty export name; give it one, or remove the mapping", source.Name), "name")
	}
	if err := value.CheckText(column.Name); err != nil {
		return column, fault.At(fault.Invalid("the name %s %v", fault.Quote(column.Name), err), "name")
	}
	if t, err := value.ParseType(m.Type); err == nil {
		column.Type = t
	} else {
		column.Native = m.Type
	}
	if !converts(source.Type, column.Type) {
		return column, fault.At(fault.Invalid("%s has type %s, so none of its values is of type %s", source.Name, source.Type, column.Type), "type")
	}
	return column, nil
}

// converts reports whether some value of one type is also one of another.
func converts(from, to value.Type) bool {
	both := func(types ...value.Type) bool { return slices.Contains(types, from) && slices.Contains(types, to) }
	either := func(t value.Type) bool { return from == t || to == t }
	return from == to || either(value.Text) || either(value.JSON) || both(value.Integer, value.Number) || both(value.Date, value.DateTime)
}

// InSpec moves faults about the feed's container, from a connector, to their paths in the spec.
func (f *Feed) InSpec(err error) error {
	faults := fault.List(err)
	if faults == nil {
		return err
	}
	moved := make([]error, len(faults))
	for i, e := range faults {
		path := e.Path
		if len(path) >= 2 && path[0] == "columns" {
			index, _ := strconv.Atoi(path[1])
			path = nil
			if index >= f.builtins() {
				path = []string{"mappings", strconv.Itoa(index - f.builtins())}
			}
		}
		moved[i] = &fault.Error{Code: e.Code, Path: append([]string{"export"}, path...), Message: e.Message}
	}
	return errors.Join(moved...)
}

func (f *Feed) builtins() int { return len(f.container.Columns) - len(f.mapped) }

// slotOf returns the slot that a column is taken from, or -1 for one that Sluice makes.
func (f *Feed) slotOf(column int) int {
	switch name := f.container.Columns[column].Name; {
	case column >= f.builtins():
		return f.mapped[column-f.builtins()].source.Index
	case name == connector.ColumnOriginEntityCode:
		return f.code
	case name == connector.ColumnEntityType:
		return f.entityType
	}
	return -1
}

func (f *Feed) slotNamed(name string) int {
	return slices.IndexFunc(f.selection.Fields, func(read field.Field) bool { return field.Fold(read.Name) == field.Fold(name) })
}

// Selection returns which records the feed reads, and what of them.
func (f *Feed) Selection() record.Selection { return f.selection }
