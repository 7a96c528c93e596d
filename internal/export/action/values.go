package action

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// convert returns canonical text of type from as a value of the field to.
func convert(text string, from value.Type, to field.Field) (value.Value, error) {
	var err error
	switch {
	case to.Name == field.EntityType && to.Type == value.Text:
		text, err = field.ParseTypeName(text)
		if err != nil {
			err = errors.New("is not an entity type such as /Customer") // The original quotes the value.
		}
	case from == to.Type || to.Type == value.Text:
	case to.Type == value.List && from != value.JSON:
		return value.OfList([]string{text}), nil
	default:
		text, err = (value.Input{Text: text, Type: from}).As(to.Type)
		if err != nil {
			err = fmt.Errorf("%w; the type of %s is %s", err, to.Name, to.Type)
		}
	}
	return value.Of(text), err
}

// checkConvertible refuses on save a conversion that would park every record.
func checkConvertible(from value.Type, to field.Field) error {
	family := func(t value.Type) value.Type {
		return cmp.Or(map[value.Type]value.Type{value.Integer: value.Number, value.Date: value.DateTime}[t], t)
	}
	holdsAnything := func(t value.Type) bool { return t == "" || t == value.Text || t == value.JSON }
	if holdsAnything(from) || holdsAnything(to.Type) || to.Type == value.List || family(from) == family(to.Type) {
		return nil
	}
	return fault.Invalid("a value of type %s does not fit %s, whose type is %s; write to a new key", from, to.Name, to.Type)
}

func isMissing(v value.Value, t value.Type) bool {
	return !v.Present || t == value.List && v.Text == "[]"
}

func (c *compiler) setValue(a *Action) (operation, error) {
	slot, err := c.destination(a.Field, value.Text)
	if err != nil {
		return nil, fault.At(err, "field")
	}
	v, err := convert(*a.Value, value.Text, slot.Field)
	if slot.Type == value.JSON {
		v.Text, err = value.Parse(value.JSON, *a.Value) // It is written as JSON, not a text to be quoted.
	}
	if err != nil {
		return nil, fault.At(fault.Invalid("%s %v", fault.Quote(*a.Value), err), "value")
	}
	overwrites := a.Type != AddValue
	return func(row []value.Value) error {
		if overwrites || isMissing(row[slot.Index], slot.Type) {
			row[slot.Index] = v
		}
		return nil
	}, nil
}

func (c *compiler) changeEntityType(a *Action) (operation, error) {
	return c.setValue(&Action{Type: SetValue, Field: field.EntityType, Value: a.Value})
}

func (c *compiler) deleteValue(a *Action) (operation, error) {
	slot, err := c.subject(a)
	if err != nil {
		return nil, err
	}
	c.noteHiding(DeleteValue, slot, nil)
	return func(row []value.Value) error {
		row[slot.Index] = value.Value{}
		return nil
	}, checkRemovable(slot)
}

func isRequired(slot field.Slot) bool {
	return slot.Name == field.EntityType || slot.Name == field.OriginEntityCode
}

func checkRemovable(slot field.Slot) error {
	if isRequired(slot) {
		return fault.At(fault.Invalid("every exported record needs its %s; mask, hash or set it instead", slot.Name), "field")
	}
	return nil
}

func (c *compiler) copyValue(a *Action) (operation, error) {
	from, fromErr := c.subject(a)
	to, toErr := c.destination(a.To, from.Type)
	moves := a.Type == MoveValue
	if fromErr == nil && moves {
		fromErr = checkRemovable(from)
	}
	if err := errors.Join(fromErr, fault.At(toErr, "to")); err != nil {
		return nil, err
	}
	if from.Index == to.Index {
		return nil, fault.At(fault.Invalid("%s is both the source and the destination", from.Name), "to")
	}
	if err := checkConvertible(from.Type, to.Field); err != nil {
		return nil, fault.At(err, "to")
	}
	c.noteCopy(from.Index, to.Index)
	return func(row []value.Value) error {
		if isMissing(row[from.Index], from.Type) {
			return nil
		}
		v, err := convert(row[from.Index].Text, from.Type, to.Field)
		if err != nil {
			return err
		}
		row[to.Index] = v
		if moves {
			row[from.Index] = value.Value{}
		}
		return nil
	}, nil
}

func (c *compiler) normalizeDate(a *Action) (operation, error) {
	slot, fieldErr := c.subject(a)
	if fieldErr == nil && (slot.Type == value.List || slot.Type == value.Boolean || isRequired(slot)) {
		fieldErr = fault.At(fault.Invalid("%s cannot hold a date; name a text, integer, date or datetime key", slot.Name), "field")
	}
	pattern, err := compileFormat(a.Format)
	if err := errors.Join(fieldErr, fault.At(err, "format")); err != nil {
		return nil, err
	}
	if c.conditional && slot.Type != value.DateTime {
		c.layout.Retype(slot.Index, value.Text)
	} else {
		c.layout.Retype(slot.Index, value.DateTime)
	}
	if slot.Type == value.Date || slot.Type == value.DateTime {
		pattern = nil // These are ISO already, and yyyy-dd-MM would misread them.
	}
	return func(row []value.Value) (err error) {
		row[slot.Index], err = readDate(strings.TrimSpace(row[slot.Index].Text), pattern)
		return err
	}, nil
}

func compileFormat(format string) (*datepattern.Pattern, error) {
	if format == "" {
		return nil, nil //nolint:nilnil // No pattern means ISO 8601.
	}
	pattern, err := datepattern.Compile(format)
	if err == nil && !pattern.HasYear() {
		err = fault.Invalid("date pattern %s has no year; write one such as dd/MM/yyyy", fault.Quote(format))
	}
	return pattern, err
}

// readDate tries the pattern, if there is one, and then ISO 8601. Empty text is null.
func readDate(text string, pattern *datepattern.Pattern) (value.Value, error) {
	if text == "" {
		return value.Value{}, nil
	}
	var patternErr error
	if pattern != nil {
		instant, err := pattern.Parse(text)
		if err == nil {
			return value.OfTime(instant), nil
		}
		patternErr = err
	}
	instant, err := value.ParseTime(text)
	switch {
	case err == nil:
		return value.OfTime(instant), nil
	case patternErr != nil:
		return value.Value{}, patternErr
	}
	return value.Value{}, fmt.Errorf("%w; give the action a format", err)
}

func (c *compiler) removeAllTags(*Action) (operation, error) {
	slot, err := c.layout.Slot(field.Tags)
	return func(row []value.Value) error {
		row[slot.Index] = value.OfList(nil)
		return nil
	}, err
}

// editList adds or removes a tag or an alias. Like a filter, it ignores letter case.
func (c *compiler) editList(a *Action) (operation, error) {
	name, item := field.Tags, *a.Value
	if a.Type == AddAlias || a.Type == RemoveAlias {
		name = field.Aliases
	}
	if strings.TrimSpace(item) == "" {
		return nil, fault.At(fault.Invalid("%s needs a value that is not blank", a.Type), "value")
	}
	slot, err := c.layout.Slot(name)
	adds, folded := a.Type == AddTag || a.Type == AddAlias, filter.Fold(item)
	isItem := func(other string) bool { return filter.Fold(other) == folded }
	return func(row []value.Value) error {
		items := row[slot.Index].Items()
		switch has := slices.ContainsFunc(items, isItem); {
		case has && !adds:
			row[slot.Index] = value.OfList(slices.DeleteFunc(items, isItem))
		case !has && adds:
			list := value.OfList(append(items, item))
			if len(list.Text) > MaxValueSize {
				return errTooLarge
			}
			row[slot.Index] = list
		}
		return nil
	}, err
}
