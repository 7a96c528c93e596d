package erase

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/records/record"
)

// redactor replaces texts in messages, as they are and as messages quote them. An action or a pipeline may have changed their case.
func redactor(texts map[string]bool) *strings.Replacer {
	var pairs []string
	// A replacer prefers the earlier of two texts that start at one place.
	for _, text := range slices.SortedFunc(maps.Keys(texts), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, fault.Quote(text), `"`+catalog.Erased+`"`)
		if utf8.RuneCountInString(text) >= record.TellingLength {
			pairs = append(pairs, text, catalog.Erased, strings.ToUpper(text), catalog.Erased, strings.ToLower(text), catalog.Erased)
		}
	}
	return strings.NewReplacer(pairs...)
}
