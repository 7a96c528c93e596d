// Package transform turns golden records into the rows that an export stream
// sends: it filters them, runs the actions and applies the mappings.
package transform

import (
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// Spec is what a user says about an export stream. Its JSON form is stored, and its YAML form is a manifest's.
type Spec struct {
	Filter  *filter.Node    `json:"filter,omitempty"  yaml:"filter,omitempty"`
	Actions []action.Action `json:"actions,omitempty" yaml:"actions,omitempty"`
	// Export is nil for a stream without a target.
	Export *Config `json:"export,omitempty" yaml:"export,omitempty"`
}

// Direction is the side of an edge that the exported record is on.
type Direction string

// The directions.
const (
	Outgoing Direction = "outgoing"
	Incoming Direction = "incoming"
)

// Config says where and how a stream sends.
type Config struct {
	// Target is an id or a name as given, and an id as stored.
	Target   string         `json:"target"             yaml:"target"`
	Name     string         `json:"name"               yaml:"name,omitempty"`
	Mode     connector.Mode `json:"mode"               yaml:"mode,omitempty"`
	Edges    []Direction    `json:"edges,omitempty"    yaml:"edges,omitempty,flow"`
	Codes    bool           `json:"codes,omitempty"    yaml:"codes,omitempty"`
	Omit     []string       `json:"omit,omitempty"     yaml:"omit,omitempty,flow"`
	Mappings []Mapping      `json:"mappings,omitempty" yaml:"mappings,omitempty"`
	// AutoSelect is a request: saving turns it into mappings, so that a later key never goes out unasked.
	AutoSelect bool `json:"-" yaml:"auto_select,omitempty"`
	// KeepHistory is true if it is nil. As stored, it is nil or false.
	KeepHistory *bool `json:"keep_history,omitempty" yaml:"keep_history,omitempty"`
	TakeOver    bool  `json:"take_over,omitempty"    yaml:"take_over,omitempty"`
	// MatchOn has export names. It is set for a table that someone else owns, and only then do OnLeave and Insert count.
	MatchOn []string          `json:"match_on,omitempty" yaml:"match_on,omitempty,flow"`
	OnLeave connector.OnLeave `json:"on_leave,omitempty" yaml:"on_leave,omitempty"`
	// Insert is true if it is nil. As stored, it is nil or false.
	Insert *bool `json:"insert,omitempty" yaml:"insert,omitempty"`
	// AllowClear names the mapped fields that may go out although they are copies of a hidden one.
	AllowClear []string `json:"allow_clear,omitempty" yaml:"allow_clear,omitempty,flow"`
}

// DiscardsHistory reports whether the user has asked for an event log to be emptied when it is reprocessed.
func (c *Config) DiscardsHistory() bool { return c.KeepHistory != nil && !*c.KeepHistory }

// KeepsHistory reports whether this is an event log that keeps its events when it is reprocessed.
func (c *Config) KeepsHistory() bool { return c.Mode == connector.EventLog && !c.DiscardsHistory() }

// Mapping exports one field.
type Mapping struct {
	Source string `json:"source" yaml:"source"`
	// Name is the source's own if it is nil. It is never nil as stored.
	Name *string `json:"name" yaml:"name,omitempty"`
	// Type is one of value.KeyTypes, a type in the target's own terms, or "".
	Type string `json:"type,omitempty" yaml:"type,omitempty"`
}

func (c *Config) has(direction Direction) bool { return slices.Contains(c.Edges, direction) }

// Definition is a checked Spec with all that it depends on, so that it compiles
// the same whatever changes later. Its JSON form is stored.
type Definition struct {
	Spec
	// Owner marks the stream's container.
	Owner string `json:"owner"`
	// Keys are the vocabulary keys that it reads, with the types that they had, by name.
	Keys []field.Field `json:"keys,omitempty"`
	// Links say where else the values are that its actions hide. They are sorted.
	Links []Link `json:"links,omitempty"`
	// AutoSelected says that auto-select has chosen these mappings.
	AutoSelected bool `json:"auto_selected,omitempty"`
	// EdgeChanges is the connector's Spec.EdgeChanges.
	EdgeChanges bool `json:"edge_changes,omitempty"`
}
