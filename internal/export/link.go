package export

import "slices"

// HiddenFields returns, by name, the fields that the feed's actions mask, hash or delete, and those that are hidden with them.
func (f *Feed) HiddenFields() []string {
	var names []string
	for _, hiding := range f.program.Hidings() {
		names = append(names, hiding.Source.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
