package transform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// distinctiveLength is the length from which a text does not turn up elsewhere by chance.
const distinctiveLength = 6

// leaks returns a warning for each mapped field that holds a hidden value in some of the first records,
// and for each that is hidden because it has turned out to be a copy. None repeats a value.
func (f *Feed) leaks(ctx context.Context) (warnings []string, err error) {
	c := f.concealment
	if c == nil || len(f.container.Columns) == 0 {
		return nil, nil
	}
	s, err := f.surveyOwn(ctx, f.pool)
	if err != nil {
		return nil, err
	}
	links, err := s.review(ctx, f.pool)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if link.Kind == LinkCopy && link.Standing != Refuted {
			warnings = append(warnings, link.String())
		}
	}
	for _, link := range slices.SortedFunc(maps.Keys(s.tallies), compareLinks) {
		column := slices.IndexFunc(f.mapped, func(m mappedColumn) bool { return m.source.Name == link.Name })
		isShown := func(secret string) bool { return !isCommon(secret) && (link.Kind == LinkCopy || !isIdentifier(secret)) }
		if column < 0 || link.Kind == LinkEdgeProperty || !s.matters(link) || linkSet(links).hides(link) ||
			!slices.ContainsFunc(slices.Collect(maps.Values(s.tallies[link].holding)), isShown) {
			continue
		}
		warning := fmt.Sprintf("%s is masked, but its value still goes out through the column %q in some records. Mask that too, unless they are equal by chance.",
			link.Field, f.mapped[column].Name)
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

// RefuseCopies returns a fault for each mapping of a reviewed feed that is a copy of a hidden field. Paths are those of the spec.
func (f *Feed) RefuseCopies() error {
	if f.concealment == nil {
		return nil
	}
	var faults []error
	for _, hidden := range f.concealment.fields {
		for _, column := range hidden.copies {
			name := f.mapped[column].source.Name
			cause := fmt.Sprintf("%s is a copy of %s, which is hidden", name, hidden.Name)
			if name == hidden.Name {
				cause = name + " is hidden only in a copy, and would itself go out in clear"
			}
			faults = append(faults, fault.At(fault.Invalid("%s; mask it too, leave it out, or name it in allow_clear", cause), "export", "mappings", column))
		}
	}
	return errors.Join(faults...)
}

func (c *Config) allowsClear(column mappedColumn) bool {
	return slices.ContainsFunc(c.AllowClear, column.isCalled)
}

// isCalled reports whether a name is that of the column or of its field.
func (c mappedColumn) isCalled(name string) bool {
	return name == c.Name || field.Fold(name) == field.Fold(c.source.Name)
}

// CheckAllowClear refuses the names in allow_clear that can have no effect, unless they are excused. Paths are those of the spec.
func (f *Feed) CheckAllowClear(names []string, isExcused func(name string) bool) error {
	var sources []string
	for _, column := range f.mapped {
		sources = append(sources, column.source.Name)
	}
	var faults []error
	for i, name := range names {
		var err error
		switch column := slices.IndexFunc(f.mapped, func(m mappedColumn) bool { return m.isCalled(name) }); {
		case isExcused(name):
		case column < 0:
			err = fault.Invalid("%s is not among the mapped fields%s", fault.Quote(name), fault.Suggest(name, sources))
		case isAlwaysHidden(sources[column]):
			err = fault.Invalid("a hidden value is always hidden in %s too; to send the value, remove the action that hides it", sources[column])
		}
		faults = append(faults, fault.At(err, "export", "allow_clear", i))
	}
	return errors.Join(faults...)
}
