package action

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action/expression"
	"github.com/sluice/sluice/internal/records/field"
)

// edit applies change to a value's text, or to each element of a list, and
// leaves null alone. Any other type becomes text, which every canonical text
// already is, so a row whose condition skips the action needs no conversion.
func (c *compiler) edit(slot field.Slot, change func(string) (string, error)) operation {
	if slot.Type == value.List {
		change = eachElement(change)
	} else {
		c.layout.Retype(slot.Index, value.Text)
	}
	return func(row []value.Value) error {
		v := &row[slot.Index]
		if !v.Present {
			return nil
		}
		text, err := change(v.Text)
		if err != nil {
			return err
		}
		if outgrows(len(text), v.Text) {
			return errTooLarge
		}
		v.Text = text
		return nil
	}
}

// outgrows reports whether a result is too large. A value that was already above the limit may keep its size.
func outgrows(size int, original string) bool { return size > max(MaxValueSize, len(original)) }

func eachElement(change func(string) (string, error)) func(string) (string, error) {
	return func(list string) (string, error) {
		items, size := value.Of(list).Items(), 0
		for i, item := range items {
			changed, err := change(item)
			if err != nil {
				return "", err
			}
			size += len(changed)
			if outgrows(size, list) {
				return "", errTooLarge
			}
			items[i] = changed
		}
		return value.OfList(items).Text, nil
	}
}

func plainEdit(change func(string) string) func(*compiler, *Action) (operation, error) {
	return func(c *compiler, a *Action) (operation, error) {
		slot, err := c.subject(a)
		if err != nil {
			return nil, err
		}
		return c.edit(slot, func(text string) (string, error) { return change(text), nil }), nil
	}
}

func title(text string) string { return cases.Title(language.Und).String(text) }

func camel(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '_' || r == '-' })
	for i, word := range words {
		if i == 0 {
			words[i] = expression.Lower(word)
		} else {
			words[i] = title(word)
		}
	}
	return strings.Join(words, "")
}
