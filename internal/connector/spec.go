package connector

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// Spec declares a connector once, for validation, the API, forms and the docs.
type Spec struct {
	// Name is how definitions refer to the connector: "postgres".
	Name        string
	Title       string
	Description string
	// ContainerKind is what this connector calls a container, such as "table".
	ContainerKind string
	Modes         []Mode
	Settings      []Setting
	Actions       []Action

	// Transactional targets commit a batch and its Fence together, or neither.
	Transactional bool
	// EdgeChanges targets keep edges as rows of their own, and get Edges.Partial.
	EdgeChanges bool
	// NeedsDeletes targets cannot be emptied. A synchronized load ends with a
	// Delete, through Stage, for each key that was sent before and not again.
	NeedsDeletes bool
	// OptionalBuiltins lets a stream leave built-in columns out.
	OptionalBuiltins bool
	// FixedTypes targets cannot change the type of a column that they have.
	FixedTypes bool
	// InfiniteTimes targets take the texts infinity and -infinity for a date or a datetime.
	InfiniteTimes bool
	// Verifiable targets can be read back, and are a Comparer.
	Verifiable bool
	// ExistingTables targets can write to tables that someone else owns, and are a Matcher.
	ExistingTables bool
	// Scheduled connectors make a FileTarget.
	Scheduled bool

	// The rest is for source and sink connections.

	// Internal connectors have no settings that lead to another system.
	Internal bool
	// OneStream sources fill one stream, from a topic or table that their settings name. Every sink has one stream.
	OneStream bool
	// IgnoresUnknownFields sources leave out, without a word, what the stream has no field for.
	IgnoresUnknownFields bool
	// NameSetting is the property that names a sink's container: "table". It is "" if there is nothing to name.
	NameSetting string
	// KeyedMessages sinks let the user choose the fields in a message's key.
	KeyedMessages bool
	// WritesRecords sinks make golden records.
	WritesRecords bool
	// NoSinkReason says why the connector serves only export streams, if it does.
	NoSinkReason string
	// Aliases has the setting for each of Decodable's names that differs from it.
	Aliases map[string]string
}

// Respeller is a Connector whose sinks take properties of Decodable's that are more than an alias of a setting.
type Respeller interface {
	// Respell replaces those properties with settings. A fault's path is a property's name.
	Respell(properties Settings) error
}

// Action is something that a user can ask of a stream with this kind of target.
type Action struct{ Name, Title, Description string }

// RunExport is the action of Scheduled connectors.
var RunExport = Action{
	Name:        "run-export",
	Title:       "Run Export",
	Description: "Writes a file now, also when the stream is paused, and leaves the schedule as it is.",
}

// SettingKind says how a setting's text is read.
type SettingKind string

// The kinds of setting.
const (
	KindText      SettingKind = "text"
	KindMultiline SettingKind = "multiline"
	KindURL       SettingKind = "url" // Its password and secret query parameters are treated as secrets.
	KindInteger   SettingKind = "integer"
	KindBoolean   SettingKind = "boolean"
	KindChoice    SettingKind = "choice"
)

// Setting is one property of a target.
type Setting struct {
	// Name is in snake case.
	Name     string
	Title    string
	Help     string
	Kind     SettingKind
	Choices  []string
	Default  string
	Required bool
	// Secret settings are never returned or logged.
	Secret bool
	// Advanced settings are folded away in forms.
	Advanced bool
}

// Settings are a target's properties, by name.
type Settings map[string]string

// Take removes a setting, and returns its text.
func (s Settings) Take(name string) string {
	text := s[name]
	delete(s, name)
	return text
}

// Int returns a resolved KindInteger setting, or 0 if it is unset.
func (s Settings) Int(name string) int {
	n, _ := strconv.Atoi(s[name])
	return n
}

// Bool returns a resolved KindBoolean setting.
func (s Settings) Bool(name string) bool { return s[name] == "true" }

// List returns the items of a setting, trimmed and without empty ones.
func (s Settings) List(name, separator string) (items []string) {
	for item := range strings.SplitSeq(s[name], separator) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Either reads a setting that has two names. It refuses different texts under the two.
func (s Settings) Either(name, other string) (string, error) {
	text := cmp.Or(s[name], s[other])
	if s[other] != "" && s[other] != text {
		return text, fault.At(fault.Invalid("this is another name for %s, which says otherwise; remove one of the two", name), other)
	}
	return text, nil
}

// Resolve checks given against the declared settings and fills in defaults. An
// empty text counts as unset. A fault's path is the setting's name.
func (s Spec) Resolve(given Settings) (Settings, error) {
	resolved := Settings{}
	var names []string
	var faults []error
	for _, setting := range s.Settings {
		names = append(names, setting.Name)
		text, err := setting.resolve(given[setting.Name])
		faults = append(faults, fault.At(err, setting.Name))
		if text != "" {
			resolved[setting.Name] = text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			hint := fault.Suggest(name, names)
			if hint == "" {
				hint = "; it has " + strings.Join(names, ", ")
			}
			faults = append(faults, fault.At(fault.Invalid("the %s connector has no setting %s%s", s.Name, fault.Quote(name), hint), name))
		}
	}
	return resolved, errors.Join(faults...)
}

func (s Setting) resolve(text string) (string, error) {
	if text == "" {
		if s.Required && s.Default == "" {
			return "", fault.Invalid("this setting is required. %s", s.Help)
		}
		return s.Default, nil
	}
	choices := s.Choices
	switch s.Kind {
	case KindInteger:
		if _, err := strconv.Atoi(text); err != nil {
			return "", fault.Invalid("%s is not a whole number", fault.Quote(text))
		}
	case KindBoolean:
		choices = []string{"true", "false"}
		fallthrough
	case KindChoice:
		text = strings.ToLower(text)
		if !slices.Contains(choices, text) {
			return "", fault.Invalid("%s is not one of %s", fault.Quote(text), strings.Join(choices, ", "))
		}
	case KindText, KindMultiline, KindURL:
	}
	return text, nil
}
