package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// escape spells out the characters with which stored text could move a
// terminal's cursor, reorder a line or break a table.
func escape(text string) string {
	if !strings.ContainsFunc(text, isControl) {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	var escaped strings.Builder
	for _, r := range text {
		if isControl(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func isControl(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

// text returns an optional value as text, which is empty for nil.
func text[T any](value *T) string {
	if value == nil {
		return ""
	}
	if instant, ok := any(*value).(time.Time); ok {
		return timestamp(instant)
	}
	return fmt.Sprint(*value)
}

func timestamp(instant time.Time) string { return instant.UTC().Format(time.RFC3339) }

func number(n int64) string { return strconv.FormatInt(n, 10) }

// counted returns "1 record" or "2 records".
func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func texts[S ~string](values []S) []string {
	return mapped(values, func(value S) string { return string(value) })
}

func joined[S ~string](values []S) string { return strings.Join(texts(values), ", ") }

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// sortedRows returns a map as the rows of a section.
func sortedRows[V any](values map[string]V, show func(V) string) [][2]string {
	return mapped(slices.Sorted(maps.Keys(values)), func(name string) [2]string { return [2]string{name, show(values[name])} })
}
