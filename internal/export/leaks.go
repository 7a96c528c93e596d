package export

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/field"
	"github.com/sluice/sluice/internal/value"
)

const (
	// leakSample is how many records Leaks looks at.
	leakSample = 500
	// distinctiveLength is the length from which a text does not turn up elsewhere by chance.
	distinctiveLength = 6
)

// Leaks returns a warning for each way in which a masked or hashed value still
// goes out, judging by the first of the selected records. None repeats a value.
func (f *Feed) Leaks(ctx context.Context) ([]string, error) {
	hidden := f.program.Hidden()
	if len(hidden) == 0 || len(f.container.Columns) == 0 {
		return nil, nil
	}
	head, err := f.store.Head(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := f.store.Collect(ctx, f.selection, head, 0, leakSample)
	if err != nil {
		return nil, err
	}
	type leak struct{ field, exit string }
	found, certain, masked := map[leak]int{}, map[leak]bool{}, map[string]int{}
	rows := f.newRowMaker(len(entries))
	for i := range entries {
		stored := slices.Clone(entries[i].Values)
		row := connector.Row{Change: connector.Insert}
		if rows.fill(&row, &entries[i]) != nil {
			continue
		}
		exits := f.exits(&row, field.Code(stored[f.code].Text))
		for _, slot := range hidden {
			if entries[i].Values[slot.Index] == stored[slot.Index] && slices.ContainsFunc(f.mapped, func(c mappedColumn) bool { return c.source.Index == slot.Index }) {
				continue // A condition spared this record.
			}
			for _, secret := range textsOf(slot.Stored, stored[slot.Index]) {
				masked[slot.Name]++
				for exit, text := range exits {
					if l := (leak{slot.Name, exit}); strings.Contains(strings.ToLower(text), strings.ToLower(secret)) {
						found[l]++
						certain[l] = certain[l] || len(secret) >= distinctiveLength
					}
				}
			}
		}
	}
	var warnings []string
	for l, count := range found {
		if certain[l] || 2*count > masked[l.field] {
			warnings = append(warnings, fmt.Sprintf("%s is masked, but its value still goes out through %s.", l.field, l.exit))
		}
	}
	slices.Sort(warnings)
	return warnings, nil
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
