package erase

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/record"
)

// erased stands in for a value.
const erased = "[erased]"

// redactor replaces texts in messages, as they are and as messages quote them. An action or a pipeline may have changed their case.
func redactor(texts map[string]bool) *strings.Replacer {
	var pairs []string
	// A replacer prefers the earlier of two texts that start at one place.
	for _, text := range slices.SortedFunc(maps.Keys(texts), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if pairs = append(pairs, fault.Quote(text), `"`+erased+`"`); utf8.RuneCountInString(text) >= record.TellingLength {
			pairs = append(pairs, text, erased, strings.ToUpper(text), erased, strings.ToLower(text), erased)
		}
	}
	return strings.NewReplacer(pairs...)
}
