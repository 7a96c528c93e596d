package transform

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
)

// Inserts reports whether a record without a row in an existing table gets one.
func (c *Config) Inserts() bool { return c.Insert == nil || *c.Insert }

// Leaving returns OnLeave, or its default.
func (c *Config) Leaving() connector.OnLeave { return cmp.Or(c.OnLeave, connector.LeaveDeleteOwn) }

// completeMatch is the part of complete that concerns existing tables. The container is checked against the connector later.
func (c *Config) completeMatch() error {
	c.OnLeave = connector.OnLeave(strings.ToLower(string(c.Leaving())))
	if c.Inserts() {
		c.Insert = nil
	}
	if len(c.MatchOn) > 0 {
		return nil
	}
	if c.OnLeave != connector.LeaveDeleteOwn || !c.Inserts() {
		return fault.At(fault.Invalid("on_leave and insert are for an existing table; name its key in match_on, or remove them"), "match_on")
	}
	c.MatchOn, c.OnLeave = nil, ""
	return nil
}

// hiddenColumns returns the container's Match.Hidden.
func (f *Feed) hiddenColumns() map[string]string {
	if f.concealment == nil {
		return nil
	}
	// ways describes how each field is hidden, by its folded name.
	ways := map[string]string{}
	for _, name := range f.HiddenFields() {
		ways[field.Fold(name)] = "hidden"
	}
	for _, hiding := range f.program.Hidings() {
		a := f.actions[hiding.Step]
		encoded, _ := json.Marshal(a) // It is stored as JSON.
		ways[field.Fold(a.Field)] += string(encoded)
	}
	for _, a := range f.actions {
		switch a.Type {
		case action.CopyValue, action.MoveValue:
			ways[field.Fold(a.To)] += ways[field.Fold(a.Field)]
		case action.Expression:
			for _, hidden := range f.concealment.fields {
				if name := field.Fold(hidden.Name); strings.Contains(field.Fold(a.Expression), name) {
					ways[field.Fold(a.Field)] += ways[name]
				}
			}
		default:
		}
	}
	columns := map[string]string{}
	for _, column := range f.mapped {
		if way := ways[field.Fold(column.source.Name)]; way != "" {
			columns[column.Name] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(way)))
		}
	}
	if len(columns) == 0 {
		return nil
	}
	return columns
}
