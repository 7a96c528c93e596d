package export

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/field"
	"github.com/sluice/sluice/internal/filter"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/value"
)

const (
	// leakSample is how many records Leaks looks at for each field.
	leakSample = 500
	// distinctiveLength is the length from which a text does not turn up elsewhere by chance.
	distinctiveLength = 6
)

// Leaks returns a warning for each way in which a masked or hashed value still
// goes out, judging by the first selected records that have it. None repeats a value.
func (f *Feed) Leaks(ctx context.Context) ([]string, error) {
	if len(f.container.Columns) == 0 {
		return nil, nil
	}
	var warnings []string
	for _, slot := range f.program.Hidden() {
		entries, err := f.sampleWith(ctx, slot.Name)
		if err != nil {
			return nil, err
		}
		exits := f.exitsOf(slot, entries)
		if (f.container.Outgoing || f.container.Incoming) && (slot.Name == field.OriginEntityCode || slot.Name == field.Codes) {
			exits = append(exits, "edges, which name records by their codes")
		}
		for _, exit := range exits {
			warnings = append(warnings, fmt.Sprintf("%s is masked, but its value still goes out through %s.", slot.Name, exit))
		}
	}
	return warnings, nil
}

func (f *Feed) sampleWith(ctx context.Context, name string) ([]record.Entry, error) {
	narrowed := filter.Node{Field: name, Op: filter.Exists}
	if f.filter != nil {
		narrowed = filter.Node{All: []filter.Node{narrowed, *f.filter}}
	}
	selection := f.selection
	if compiled, err := filter.Compile(&narrowed, f.fields.Lookup); err == nil { // A filter at its limits cannot be narrowed.
		selection.Filter = compiled
	}
	head, err := f.store.Head(ctx)
	if err != nil {
		return nil, err
	}
	return f.store.Collect(ctx, selection, head, 0, leakSample)
}

// exitsOf returns the exits through which the entries give a hidden slot's values away.
func (f *Feed) exitsOf(hidden field.Slot, entries []record.Entry) []string {
	isMapped := slices.ContainsFunc(f.mapped, func(c mappedColumn) bool { return c.source.Index == hidden.Index })
	found, certain, secrets := map[string]int{}, map[string]bool{}, 0
	rows := f.newRowMaker()
	for i := range entries {
		stored, code := entries[i].Values[hidden.Index], field.Code(entries[i].Values[f.code].Text)
		row := connector.Row{Change: connector.Insert}
		if rows.fill(&row, &entries[i]) != nil || isMapped && entries[i].Values[hidden.Index] == stored {
			continue // It is parked, or a condition spares it.
		}
		for _, secret := range textsOf(hidden.Stored, stored) {
			secrets++
			for exit, text := range f.exits(&row, code) {
				if strings.Contains(strings.ToLower(text), strings.ToLower(secret)) {
					found[exit]++
					certain[exit] = certain[exit] || len(secret) >= distinctiveLength
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(exit string) bool { return !certain[exit] && 2*found[exit] <= secrets })
}

func textsOf(t value.Type, v value.Value) []string {
	if t == value.List {
		return v.Items()
	}
	if v.Text == "" {
		return nil
	}
	return []string{v.Text}
}

// exits returns the texts that a row gives away, by how a warning names them.
func (f *Feed) exits(row *connector.Row, code field.Code) map[string]string {
	exits := map[string]string{}
	for i, column := range f.container.Columns {
		switch {
		case column.Builtin && column.Name == connector.ColumnID:
			exits["the Id, which anyone can compute from a guessed origin code"] = string(code)
		case !column.Builtin || column.Name == connector.ColumnOriginEntityCode:
			exits[fmt.Sprintf("the column %q", column.Name)] = row.Values[i].Text
		}
	}
	exits["the exported codes"] = strings.Join(row.Codes, "\n")
	for _, edge := range row.Outgoing.Present {
		exits["an edge of type "+edge.Type] += edge.Code + "\n" + strings.Join(slices.Collect(maps.Values(edge.Properties)), "\n")
	}
	return exits
}
