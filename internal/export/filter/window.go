package filter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	day = 24 * time.Hour
	// maxWindow is about a hundred years.
	maxWindow = 36_500 * day
)

var (
	lengthShape = regexp.MustCompile(`^([0-9]+) ?([smhd])$`)
	lengthUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day}
)

// Window is a rule whose verdict changes as time passes. It asks whether a field's value
// lies between two times, which are From and To after field.Now. A date does if any part of its day does.
type Window struct {
	Field    field.Field
	From, To time.Duration

	rule *rule
}

// Equal reports whether two windows have the same field and edges.
func (w Window) Equal(other Window) bool {
	return w.Field == other.Field && w.From == other.From && w.To == other.To
}

// Filter returns the filter that has this rule alone.
func (w Window) Filter() *Filter {
	return &Filter{root: w.rule, fields: []field.Field{w.Field, field.Now}}
}

// Windows returns the filter's rules whose verdicts change as time passes.
func (f *Filter) Windows() (windows []Window) {
	eachRule(f.root, func(r *rule) {
		if r.op.family == timing {
			windows = append(windows, Window{Field: r.source, From: r.from, To: r.to, rule: r})
		}
	})
	return windows
}

// within returns an operator whose window reaches from now into the past, for the direction -1, or into the future, for 1.
func within(name Op, direction time.Duration) operator {
	return operator{
		name: name, family: timing, fewest: 1, most: 1, negatable: true, direction: direction,
		test: isBetween,
		sql: func(r *rule, w sqlWriter, text string) string {
			// As a subquery, an edge is computed once for all rows that have the same time.
			edge := func(offset time.Duration) string {
				return "(select " + EdgeSQL(r.field.Type, "("+w.column(field.Now)+")::timestamptz", offset) + ")"
			}
			return text + " between " + edge(r.from) + " and " + edge(r.to)
		},
	}
}

// EdgeSQL returns the time that lies an offset after a timestamptz. It is a text that can be compared with a canonical
// date or, once its Z is trimmed, with a canonical datetime.
func EdgeSQL(t value.Type, now string, offset time.Duration) string {
	edge := fmt.Sprintf("(%s at time zone 'UTC') + %d * interval '1 second'", now, offset/time.Second)
	if t == value.Date {
		return "to_char(" + edge + ", 'YYYY-MM-DD')"
	}
	return `rtrim(rtrim(to_char(` + edge + `, 'YYYY-MM-DD"T"HH24:MI:SS.US'), '0'), '.')`
}

// readWindow reads the operand of a rule of the family timing.
func (r *rule) readWindow(operand string) error {
	parts := lengthShape.FindStringSubmatch(strings.TrimSpace(operand))
	if parts == nil {
		return fault.Invalid("%s is not a length of time; write a whole number and s, m, h or d, such as 30d", fault.Quote(operand))
	}
	count, err := strconv.ParseInt(parts[1], 10, 64)
	unit := lengthUnits[parts[2]]
	if err != nil || count == 0 || count > int64(maxWindow/unit) {
		return fault.Limit("a length of time is at least 1s and at most %dd", maxWindow/day)
	}
	reach := r.op.direction * time.Duration(count) * unit
	r.from, r.to = min(reach, 0), max(reach, 0)
	return nil
}

// at returns a rule of the family timing with the edges of its window, at one time, as its operands.
func (r *rule) at(now value.Value) *rule {
	instant, _ := value.ParseTime(now.Text) // field.Now is a canonical datetime.
	fixed := *r
	for _, offset := range []time.Duration{r.from, r.to} {
		edge := value.OfTime(instant.Add(offset)).Text
		if r.field.Type == value.Date {
			edge = edge[:len(time.DateOnly)]
		}
		fixed.operands = append(fixed.operands, edge)
	}
	return &fixed
}
