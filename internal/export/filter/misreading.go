package filter

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// These match the spellings that an import can read, and that an ordering rule on a text cannot.
const (
	numberWithSeparators = `^ *[-+]?[0-9][0-9. ]*[,'][0-9][0-9.,']* *$`
	dateWithYearLast     = `^ *[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}(?: .*)?$`
)

// Misreading is a way in which an ordering rule can misjudge the values of a text key.
type Misreading struct {
	Key field.Field
	// Remedy is the type under which the key's values would be compared correctly.
	Remedy value.Type
	// Affected passes the records that have such a value.
	Affected *Filter
}

// Misreadings returns one for each text key that the filter orders.
func (f *Filter) Misreadings() ([]Misreading, error) {
	var found []Misreading
	for _, r := range f.orderingRules() {
		remedy, pattern := value.Date, dateWithYearLast
		if r.readAs == numberInText {
			remedy, pattern = value.Number, numberWithSeparators
		}
		isListed := func(m Misreading) bool { return m.Key == r.field && m.Remedy == remedy }
		if !r.field.IsKey() || r.field.Type != value.Text || slices.ContainsFunc(found, isListed) {
			continue
		}
		spelled := &Node{Field: r.source.Name, Op: Matches, Value: Operands{pattern}, CaseSensitive: true}
		affected, err := Compile(spelled, func(string) (field.Field, error) { return r.source, nil })
		if err != nil {
			return nil, err
		}
		found = append(found, Misreading{Key: r.field, Remedy: remedy, Affected: affected})
	}
	return found, nil
}

func (f *Filter) orderingRules() (rules []*rule) {
	eachRule(f.root, func(r *rule) {
		if r.op.family == ordering {
			rules = append(rules, r)
		}
	})
	return rules
}
