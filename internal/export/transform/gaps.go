package transform

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// gapSearchTime bounds the search for a record that has a field. If it runs out, nothing is said.
	gapSearchTime = 3 * time.Second
	// maxGaps is how many fields get a warning each, and gapSample how many records are read at a time.
	maxGaps   = 10
	gapSample = 100
)

// Warnings says what a user should look at: hidden values that still go out, values that the filter misjudges, and columns that
// would be empty. It quotes no record's values.
func (f *Feed) Warnings(ctx context.Context) ([]string, error) {
	warnings, err := f.leaks(ctx)
	if err != nil {
		return nil, err
	}
	misread, err := f.warnOfMisreadings(ctx)
	if err != nil {
		return nil, err
	}
	warnings = append(warnings, misread...)
	gaps, err := f.gaps(ctx)
	if err != nil {
		return nil, fmt.Errorf("look for fields that no record has: %w", err)
	}
	for _, gap := range gaps[:min(len(gaps), maxGaps)] {
		advice, err := f.adviceOn(ctx, gap)
		if err != nil {
			return nil, fmt.Errorf("look for a related field that has values: %w", err)
		}
		warnings = append(warnings, fmt.Sprintf("No matching record has %s, so its column is empty.%s", gap.Name, advice))
	}
	if len(gaps) > maxGaps {
		warnings = append(warnings, fmt.Sprintf("No matching record has %d more of the mapped fields.", len(gaps)-maxGaps))
	}
	return warnings, nil
}

// gaps returns the mapped keys and related fields that none of the matching records has. It returns none if no record matches.
func (f *Feed) gaps(ctx context.Context) ([]field.Field, error) {
	var gaps []field.Field
	for _, column := range f.mapped {
		read := f.selection.Fields[column.source.Index]
		if (read.IsKey() || read.IsRelated()) && !f.fills(read) && !slices.Contains(gaps, read) {
			gaps = append(gaps, read)
		}
	}
	at, err := f.store.Head(ctx)
	selected, deadline := 0, time.Now().Add(gapSearchTime)
	for after := int64(0); err == nil && after < at && len(gaps) > 0; {
		if time.Now().After(deadline) {
			return nil, nil
		}
		selection := record.Selection{Filter: f.selection.Filter, Fields: gaps, Present: true}
		limit := 1 // The first record usually has them all.
		if selected > 0 {
			selection.Filter, limit = filter.Both(selection.Filter, f.havingAny(gaps)), gapSample
		}
		var page record.Page
		page, err = f.store.Snapshot(ctx, selection, at, after, limit)
		gaps, selected, after = lacking(gaps, page.Entries), selected+len(page.Entries), page.Next
	}
	if selected == 0 {
		return nil, err
	}
	return gaps, err
}

// fills reports whether an action can give a field a value that the record lacks.
func (f *Feed) fills(read field.Field) bool {
	return slices.ContainsFunc(f.actions, func(a action.Action) bool {
		return a.Writes(read.Name) && (a.To != "" || a.Value != nil || a.Type == action.Expression)
	})
}

func (f *Feed) havingAny(fields []field.Field) *filter.Filter {
	var rules filter.Node
	for _, read := range fields {
		rules.Any = append(rules.Any, filter.Node{Field: read.Name, Op: filter.Exists})
	}
	compiled, err := filter.Compile(&rules, f.fields.Lookup)
	if err != nil { // There are more fields than a filter takes.
		return &filter.Filter{}
	}
	return compiled
}

// lacking returns those of the fields that none of the entries has a value of.
func lacking(fields []field.Field, entries []record.Entry) (lacked []field.Field) {
	for i, read := range fields {
		if !slices.ContainsFunc(entries, func(entry record.Entry) bool { return entry.Values[i].Present }) {
			lacked = append(lacked, read)
		}
	}
	return lacked
}

// adviceOn suggests a related field that borrows the same field, if some of the first matching records have a value of it.
func (f *Feed) adviceOn(ctx context.Context, gap field.Field) (string, error) {
	edgeTypes, err := record.EdgeTypes(ctx, f.pool)
	if err != nil {
		return "", err
	}
	selection := record.Selection{Filter: f.selection.Filter}
	for _, edgeType := range edgeTypes {
		selection.Fields = append(selection.Fields, edgeType.Related([]field.Field{gap.Far()})...)
	}
	if selection.Fields == nil {
		return "", nil
	}
	advice := ""
	selection.Each = func(entry *record.Entry) {
		if i := slices.IndexFunc(entry.Values, func(v value.Value) bool { return v.Present }); i >= 0 && advice == "" {
			advice = fmt.Sprintf(" Related records have it: map %s.", selection.Fields[i].Name)
		}
	}
	err = record.Sample(ctx, f.pool, selection, gapSample)
	return advice, err
}
