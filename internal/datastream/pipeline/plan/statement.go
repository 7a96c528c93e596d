package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The parameters of every statement, in the order of Batch.Args.
const (
	argAfter    = "$1::bigint"
	argUntil    = "$2::bigint"
	argShift    = "$3::bigint"
	argLatest   = "$4::text::timestamp"
	argParked   = "$5::text::jsonb"
	argResults  = "$6::bigint"
	argSeen     = "$7::text::timestamp"
	orderAtEnd  = "(" + argUntil + " + " + argShift + ")"
	ownSequence = "array[o]"
)

// Batch is what one statement takes from its feed.
type Batch struct {
	// After and Until bound an input's positions. Of closed windows, Until are taken.
	After, Until int64
	// Shift, added to a position, gives its order among all that the pipeline has taken.
	Shift int64
	// Latest is the greatest event time that the feed's input has had before, or nil.
	Latest *string
	// Parked is what Feed.Park gave, for a retry.
	Parked *string
	// Results is how many rows ResultTable has.
	Results int64
	// Seen, unless nil, keeps the batch from moving the watermark. It is then the greatest event time so far.
	Seen *string
}

// Args returns the parameters of a feed's statements.
func (b Batch) Args() []any {
	return []any{b.After, b.Until, b.Shift, b.Latest, b.Parked, b.Results, b.Seen}
}

// statement is the SQL for one batch of one feed, while it is being built. All its parts see the state as it was before.
type statement struct {
	plan *Plan
	feed *Feed
	// retry is set if the batch is one parked item.
	retry bool
	// withdraws is set if each item only takes back the row that its key has.
	withdraws bool
	// careful is set if rows that fail are parked, with the help of trials.
	careful bool
	trials  []trial
	erasure Erasure
	parts   []string
	// entries and changes are the relations of the feed's input, once they have been asked for.
	entries, changes string
	// late are relations with the order of each late record, and latest is the batch's greatest event time.
	late   []string
	latest string
}

func newStatement(p *Plan, f *Feed, retry bool) *statement {
	// PostgreSQL refuses a parameter that nothing mentions.
	arguments := "arguments as (select " + list(argAfter, argUntil, argShift, argLatest, argParked, argResults, argSeen) + ")"
	return &statement{plan: p, feed: f, retry: retry, parts: []string{arguments}, latest: "null"}
}

// with adds a query that runs once, and returns its name.
func (s *statement) with(format string, args ...any) string {
	name := fmt.Sprint("part", len(s.parts))
	s.parts = append(s.parts, name+" as materialized ("+fmt.Sprintf(format, args...)+")")
	return name
}

// store adds a change to a table of state.
func (s *statement) store(format string, args ...any) {
	if s.erasure != Probe {
		s.with(format, args...)
	}
}

// remove deletes the rows of a table whose ctids a query gives.
func (s *statement) remove(table, format string, args ...any) {
	s.store("delete from %s where ctid = any(array(%s))", table, fmt.Sprintf(format, args...))
}

func (s *statement) prefix() string { return strings.Join(s.parts, ",\n") }

// rows is a delta. Beside its operator's columns it has two more. w is the row's weight, which is negative for a row
// that is taken back. o is the order of the change that it belongs to. Rows with the same o take effect together.
type rows struct {
	// from is a relation with its alias.
	from string
	// sequence is a bigint[] that tells older rows from newer.
	sequence string
	computed map[*column]bool
	// statement is nil for rows that are only searched.
	statement *statement
	// parking is the SQL for the jsonb that a row is parked as, and failed has a relation for each set of rows that was.
	parking string
	failed  []string
}

func newRows(sequence, format string, args ...any) *rows {
	r := &rows{sequence: sequence, computed: map[*column]bool{}}
	r.wrap(format, args...)
	return r
}

// wrap makes a query the rows. OFFSET keeps PostgreSQL from merging it with the
// next, which would repeat its expressions or run them before their filters.
func (r *rows) wrap(format string, args ...any) {
	r.from = "(" + fmt.Sprintf(format, args...) + " offset 0) t"
}

// compute gives the rows those of the columns that they lack.
func (r *rows) compute(columns ...*column) {
	layers, fallible := map[int][]string{}, map[int][]string{}
	var add func(columns []*column)
	add = func(columns []*column) {
		for _, c := range columns {
			if c.definition == nil || r.computed[c] {
				continue
			}
			r.computed[c] = true
			add(c.needs)
			layers[c.depth] = append(layers[c.depth], c.definition.SQL+" as "+c.id)
			if c.Stored != "" && c.Stored != c.id {
				layers[c.depth] = append(layers[c.depth], c.definition.Stored+" as "+c.Stored)
			}
			if c.definition.Fallible {
				fallible[c.depth] = append(fallible[c.depth], c.definition.SQL)
			}
		}
	}
	add(columns)
	for _, depth := range slices.Sorted(maps.Keys(layers)) {
		r.sift(fallible[depth]...)
		r.wrap("select *, %s from %s", list(layers[depth]...), r.from)
	}
}

// filter tests conditions in their order, and computes what one needs only for the rows that those before it have left.
func (r *rows) filter(conditions []*column) {
	var tests []string
	canFail := false
	apply := func() {
		if tests != nil {
			// Within IS TRUE, the planner does not reorder them.
			test := "(" + strings.Join(tests, " is true and ") + " is true) is true"
			if canFail {
				r.sift(test)
			}
			r.wrap("select * from %s where %s", r.from, test)
		}
		tests, canFail = nil, false
	}
	isMissing := func(c *column) bool { return c.definition != nil && !r.computed[c] }
	for _, c := range conditions {
		sql, needs := c.SQL, []*column{c}
		if isMissing(c) && c.Unrepeatable == "" {
			sql, needs = c.definition.SQL, c.needs
		}
		if slices.ContainsFunc(needs, isMissing) {
			apply()
			r.compute(needs...)
		}
		tests, canFail = append(tests, sql), canFail || isMissing(c) && c.definition.Fallible
	}
	apply()
}

func list(items ...string) string { return strings.Join(items, ", ") }

func unionAll(queries []string) string { return strings.Join(queries, " union all ") }

func textArray(texts []string) string { return "array[" + list(texts...) + "]::text[]" }

func textsOf(columns []*column) string {
	return textArray(each(columns, func(c *column) string { return c.Text() }))
}

// digest returns a short text that is equal exactly for equal arrays of texts, nulls included.
func digest(array string) string { return "pipeline_digest((" + array + `)::text) collate "C"` }

func digestOf(columns []*column) string {
	return digest(textArray(each(columns, func(c *column) string { return c.Key() })))
}
