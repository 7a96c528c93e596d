package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// ResultTable is a temporary table that gathers a transaction's result, so that the output is locked only to copy it.
const (
	ResultTable       = "pg_temp.pipeline_result"
	CreateResultTable = `create temporary table if not exists pipeline_result (ordinal bigint, o bigint, op text, fields text[]) on commit delete rows`
)

// Plan is the SQL that runs a query.
type Plan struct {
	Inputs []*Input
	// Records has the feed of each input, and Windows that of each grouping by windows and each LAG, after those that it reads.
	Records, Windows []*Feed
	// Roots has a feed for each operator that can give a parked row again.
	Roots []*Feed
	// Refreshes, unless nil, together give all the result's rows from the state.
	Refreshes []*Refresh
	// Output is nil for a sample.
	Output *streamlog.Log
	// Retracts is set if the result's rows change.
	Retracts bool
	// Direct is set if the plan has no state, and writes its output without ResultTable.
	Direct bool
	// Seeds is set if the result may have a row before there is any input. An empty batch writes that row.
	Seeds bool
	// Tables are its state, and Fingerprint is equal for plans that can take over each other's.
	Tables      []Table
	Fingerprint string
	// Formula is equal for plans that make the same output of the same state.
	Formula string
	// Written is the table of the keys that it has in a change stream, with the order of their last writes.
	// Its name depends only on the pipeline and the stream, so that it can outlast the rest.
	Written *Table

	// output is nil for a sample.
	output   *output
	result   *relation
	end      ending
	prefix   string
	purposes []string
	// repeats is set if a row can have a weight above 1.
	repeats bool
}

// Table is a table of state.
type Table struct {
	Name, Columns string
	// Indexes are lists of columns.
	Indexes []string
	// Extremes are the columns that hold a group's MIN or MAX.
	Extremes []string
}

// Feed is a source of changes for the query. Its items are an input's records, or the groups of windows that close.
type Feed struct {
	Name string
	// Input is the stream that the feed reads or, for windows, the stream whose watermark closes them.
	Input *Input
	// Apply takes a batch. It fails if one row does.
	Apply Statement
	// Key is the SQL for the key of an input's entry, or null.
	Key string
	// Park gives an item as JSON: the entry at Until or, taking it from the state, the first closed group.
	Park string
	// Due counts the closed groups, up to Until.
	Due string

	plan *Plan
	held *held
	// isRoot is set if the items are not an input's or a held table's, but rows that an operator gives again.
	isRoot bool
	// refresh is set if they are a page of its state. refreshes is then the operator's own feed.
	refresh   *Refresh
	refreshes *Feed
}

// Careful returns Apply in the form that parks the rows which fail.
func (f *Feed) Careful() Statement { return f.statement(false, true) }

// Retry returns the careful statement that takes one parked item.
func (f *Feed) Retry() Statement { return f.statement(true, true) }

// Withdraw returns the statement that takes back the row of a parked record's key. It reports false if the input is not read by key.
func (f *Feed) Withdraw() (Statement, bool) { return f.withdraw(true) }

// WithdrawCleared is Withdraw for the keys of a batch of a change stream's records that were cleared before they had been read.
func (f *Feed) WithdrawCleared() (Statement, bool) {
	if !f.Input.Log.Schema.IsChange() {
		return Statement{}, false
	}
	return f.withdraw(false)
}

func (f *Feed) withdraw(isParked bool) (Statement, bool) {
	if f.held != nil || f.isRoot || f.Input.Applied == "" {
		return Statement{}, false
	}
	s := newStatement(f.plan, f, isParked)
	s.careful, s.withdraws = true, true
	return s.finish(), true
}

func (f *Feed) statement(retry, careful bool) Statement {
	s := newStatement(f.plan, f, retry)
	s.careful = careful
	return s.finish()
}

// Statement is a query and its common table expressions, with the parameters of a Batch. In a Direct plan it is a streamlog.Query.
// Otherwise it fills ResultTable and gives the number of those rows, the number of late records, and the greatest event time so far.
type Statement struct {
	With, Select string
	// Setup and Cleanup are the commands to run before and after a careful statement.
	Setup, Cleanup string
}

// SQL puts the two together.
func (s Statement) SQL() string { return "with " + s.With + "\n" + s.Select }

// table declares a table of state, and returns its name.
func (p *Plan) table(purpose, columns string) string {
	name := fmt.Sprint(p.prefix, len(p.Tables)+1)
	p.Tables, p.purposes = append(p.Tables, Table{Name: name, Columns: columns}), append(p.purposes, purpose)
	return name
}

func (p *Plan) declared(table string) *Table {
	return &p.Tables[slices.IndexFunc(p.Tables, func(t Table) bool { return t.Name == table })]
}

func (p *Plan) index(table, columns string) {
	t := p.declared(table)
	t.Indexes = append(t.Indexes, columns)
}

// ending turns a result's delta into a relation of o, sequence, op and fields.
type ending func(s *statement, r *rows) string

// write writes the statements of a plan that is prepared.
func (p *Plan) write(result *relation, end ending) {
	p.Retracts, p.Fingerprint = result.retracts, fingerprint(p.purposes)
	p.Records = each(p.Inputs, func(in *Input) *Feed { return &Feed{Name: in.Name, Input: in, Key: in.Key()} })
	p.result, p.end = result, end
	for _, f := range p.Roots {
		f.plan = p
	}
	for _, refresh := range p.Refreshes {
		refresh.write(p)
	}
	for _, f := range slices.Concat(p.Records, p.Windows) {
		f.plan = p
		f.Apply = f.statement(false, false)
		park, due := newStatement(p, f, false), newStatement(p, f, false)
		if f.held == nil {
			f.Park = Statement{With: park.prefix(), Select: "select to_jsonb(e)::text from " + f.Input.Log.Entries(argAfter, argUntil) + " e"}.SQL()
			continue
		}
		closed := f.held.take(park)
		f.Park = Statement{With: park.prefix(), Select: "select (to_jsonb(g) - 'address')::text from " + closed + " g"}.SQL()
		f.Due = Statement{With: due.prefix(), Select: fmt.Sprintf("select count(*) from (select from %s where %s limit %s) g", f.held.table, f.held.due(), argUntil)}.SQL()
	}
}

func (s *statement) finish() Statement {
	finished := Statement{Select: s.query()}
	finished.With = s.prefix()
	finished.Setup, finished.Cleanup = s.trialsSQL()
	return finished
}

func (s *statement) query() string {
	r, stored, late := s.plan.result.delta(s), "0", "0"
	if s.plan.Direct && s.erasure == 0 {
		changes, ordinal := s.plan.end(s, r), "sequence"
		if r.sequence == ownSequence {
			ordinal = "o"
		}
		return "select " + ordinal + " as ordinal, op, fields from " + changes + " c"
	}
	if r != nil && s.erasure.onlyVisits() {
		r.wrap("select * from %s where w <> 0", r.from)
	}
	changes := ""
	if r != nil {
		changes = s.plan.end(s, r)
	} else if s.feed.refresh != nil {
		changes = s.plan.output.refreshedRivals(s, s.feed.refresh.page())
	}
	if changes != "" {
		// Of what happens at once, deletes come first.
		stored = "(select count(*) from " + s.with("insert into %s select %s + row_number() over (order by o, op desc, sequence), o, op, fields from %s c returning 1",
			ResultTable, argResults, changes) + ")"
	}
	if s.late != nil {
		late = "(select count(distinct o) from (" + unionAll(s.late) + ") late)"
	}
	return fmt.Sprintf("select %s::bigint, %s::bigint, greatest(%s)::text", stored, late, list(argLatest, argSeen, s.latest))
}

// each repeats the rows of a query as often as their weights say.
func (p *Plan) each(query string) string {
	if p.repeats {
		query += ", generate_series(1, abs(w))"
	}
	return "(" + query + ")"
}

// Sample returns the plan that puts the result's own columns into ResultTable, and is not meant to last. The names of its
// tables start with prefix. key has the indexes of the columns under which a delete is followed by the row that replaces it.
func (q *Query) Sample(prefix string) (_ *Plan, key []int, err error) {
	defer syntax.Recover(&err)
	p, columns := &Plan{prefix: prefix}, q.result.columns()
	use(columns...)
	q.result.prepare(p)
	key, isKeyed := q.binder.key(q.result, true)
	p.write(q.result, func(_ *statement, r *rows) string {
		r.compute(columns...)
		if !q.result.retracts {
			return p.each(fmt.Sprintf("select o, %s as sequence, 'c' as op, %s as fields from %s", r.sequence, textsOf(columns), r.from))
		}
		// The rows of one key are put together by giving them the same order.
		keyTexts := textArray(each(key, func(i int) string { return fmt.Sprintf("fields[%d]", i+1) }))
		return p.each(fmt.Sprintf(`select dense_rank() over (order by o, %s) as o, sequence, case when w > 0 then 'c' else 'd' end as op, fields
			from (select o, min(sequence) as sequence, fields, sum(w)::bigint as w from (select o, w, %s as sequence, %s as fields from %s) c
				group by o, fields having sum(w) <> 0) c`, keyTexts, r.sequence, textsOf(columns), r.from))
	})
	if isKeyed && key == nil {
		key = []int{}
	}
	return p, key, nil
}
