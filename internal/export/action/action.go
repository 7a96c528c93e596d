// Package action changes the exported copy of a record: it masks, hashes, sets,
// moves and tidies values. Actions are compiled once for a stream, against the
// slots of a field.Layout, and then run on each row.
package action

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action/expression"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// Type says what an action does.
type Type string

// The types of action.
const (
	Mask             Type = "mask"
	Hash             Type = "hash"
	SetValue         Type = "set_value"
	AddValue         Type = "add_value"
	DeleteValue      Type = "delete_value"
	CopyValue        Type = "copy_value"
	MoveValue        Type = "move_value"
	Replace          Type = "replace"
	RegexReplace     Type = "regex_replace"
	Lower            Type = "lower"
	Upper            Type = "upper"
	Title            Type = "title"
	Camel            Type = "camel"
	Trim             Type = "trim"
	RemoveLineBreaks Type = "remove_line_breaks"
	NormalizeDate    Type = "normalize_date"
	AddTag           Type = "add_tag"
	RemoveTag        Type = "remove_tag"
	RemoveAllTags    Type = "remove_all_tags"
	AddAlias         Type = "add_alias"
	RemoveAlias      Type = "remove_alias"
	ChangeEntityType Type = "change_entity_type"
	Expression       Type = "expression"
)

// Types lists every type of action.
var Types = []Type{
	Mask, Hash, SetValue, AddValue, DeleteValue, CopyValue, MoveValue, Replace, RegexReplace,
	Lower, Upper, Title, Camel, Trim, RemoveLineBreaks, NormalizeDate,
	AddTag, RemoveTag, RemoveAllTags, AddAlias, RemoveAlias, ChangeEntityType, Expression,
}

// Action is one step, as it is written and stored. Type.Parameters says which of its fields apply.
type Action struct {
	Type        Type         `json:"type" yaml:"type"`
	Field       string       `json:"field,omitempty" yaml:"field,omitempty"`
	To          string       `json:"to,omitempty" yaml:"to,omitempty"`
	Value       *string      `json:"value,omitempty" yaml:"value,omitempty"`
	Find        string       `json:"find,omitempty" yaml:"find,omitempty"`
	Pattern     string       `json:"pattern,omitempty" yaml:"pattern,omitempty"`
	Replacement *string      `json:"replacement,omitempty" yaml:"replacement,omitempty"`
	KeepFirst   int          `json:"keep_first,omitempty" yaml:"keep_first,omitempty"`
	KeepLast    int          `json:"keep_last,omitempty" yaml:"keep_last,omitempty"`
	Format      string       `json:"format,omitempty" yaml:"format,omitempty"`
	Expression  string       `json:"expression,omitempty" yaml:"expression,omitempty"`
	When        *filter.Node `json:"when,omitempty" yaml:"when,omitempty"`
}

// kind is what one type of action takes, and how it is compiled.
type kind struct {
	required, optional string // Parameters, between spaces.
	build              func(*compiler, *Action) (operation, error)
}

var kinds = map[Type]kind{
	Mask:             {"field", "keep_first keep_last", (*compiler).mask},
	Hash:             {"field", "", (*compiler).hash},
	SetValue:         {"field value", "", (*compiler).setValue},
	AddValue:         {"field value", "", (*compiler).setValue},
	DeleteValue:      {"field", "", (*compiler).deleteValue},
	CopyValue:        {"field to", "", (*compiler).copyValue},
	MoveValue:        {"field to", "", (*compiler).copyValue},
	Replace:          {"field find replacement", "", (*compiler).replace},
	RegexReplace:     {"field pattern replacement", "", (*compiler).regexReplace},
	Lower:            {"field", "", plainEdit(expression.Lower)},
	Upper:            {"field", "", plainEdit(expression.Upper)},
	Title:            {"field", "", plainEdit(title)},
	Camel:            {"field", "", plainEdit(camel)},
	Trim:             {"field", "", plainEdit(strings.TrimSpace)},
	RemoveLineBreaks: {"field", "replacement", (*compiler).removeLineBreaks},
	NormalizeDate:    {"field", "format", (*compiler).normalizeDate},
	AddTag:           {"value", "", (*compiler).editList},
	RemoveTag:        {"value", "", (*compiler).editList},
	RemoveAllTags:    {"", "", (*compiler).removeAllTags},
	AddAlias:         {"value", "", (*compiler).editList},
	RemoveAlias:      {"value", "", (*compiler).editList},
	ChangeEntityType: {"value", "", (*compiler).changeEntityType},
	Expression:       {"field expression", "", (*compiler).expression},
}

// Parameters returns the YAML names of what t needs and of what else it takes. Every action also takes when.
func (t Type) Parameters() (required, optional []string) {
	return strings.Fields(kinds[t].required), strings.Fields(kinds[t].optional)
}

// Writes reports whether the action names a field as one that it changes.
func (a *Action) Writes(name string) bool {
	return field.Fold(a.To) == field.Fold(name) || a.Type != CopyValue && field.Fold(a.Field) == field.Fold(name)
}

type parameter struct {
	name  string
	given bool
	text  string
}

func (a *Action) parameters() []parameter {
	text := func(name, text string) parameter { return parameter{name, text != "", text} }
	mayBeEmpty := func(name string, text *string) parameter {
		if text == nil {
			return parameter{name: name}
		}
		return parameter{name, true, *text}
	}
	return []parameter{
		text("field", a.Field), text("to", a.To), mayBeEmpty("value", a.Value), text("find", a.Find),
		text("pattern", a.Pattern), mayBeEmpty("replacement", a.Replacement),
		{name: "keep_first", given: a.KeepFirst != 0}, {name: "keep_last", given: a.KeepLast != 0},
		text("format", a.Format), text("expression", a.Expression),
	}
}

// check refuses an unknown type, and parameters that are missing, foreign to the type or not storable.
func (a *Action) check() error {
	if !slices.Contains(Types, a.Type) {
		return fault.At(unknownType(a.Type), "type")
	}
	required, optional := a.Type.Parameters()
	taken := slices.Concat(required, optional, []string{"when"})
	var faults []error
	for _, p := range a.parameters() {
		var err error
		switch textErr := value.CheckText(p.text); {
		case !p.given && slices.Contains(required, p.name):
			err = fault.Invalid("%s needs the parameter %s", a.Type, p.name)
		case p.given && !slices.Contains(taken, p.name):
			err = fault.Invalid("%s does not take %s; it takes %s", a.Type, p.name, strings.Join(taken, ", "))
		case len(p.text) > MaxValueSize:
			err = fault.Limit("%s %v", p.name, errTooLarge)
		case textErr != nil:
			err = fault.Invalid("%s %v", p.name, textErr)
		}
		faults = append(faults, fault.At(err, p.name))
	}
	return errors.Join(faults...)
}

func unknownType(t Type) error {
	names := make([]string, len(Types))
	for i, known := range Types {
		names[i] = string(known)
	}
	hint := fault.Suggest(string(t), names)
	if hint == "" {
		hint = "; use one of " + strings.Join(names, ", ")
	}
	return fault.Invalid("unknown action %s%s", fault.Quote(string(t)), hint)
}
