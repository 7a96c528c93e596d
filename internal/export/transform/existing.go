package transform

import (
	"cmp"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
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
