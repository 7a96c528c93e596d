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
	// Output is nil for a sample.
	Output *streamlog.Log
	// Retracts is set if the result's rows change.
	Retracts bool
	// Direct is set if the plan has no state, and writes its output without ResultTable.
	Direct bool
	// Seeds is set if the result may have a row before there is any input. An empty batch brings it out.
	Seeds bool
	// Tables are its state, and Fingerprint is equal for plans that can take over each other's.
	Tables      []Table
	Fingerprint string
	// Written is the table of the keys that it has in a change stream, with the order of their last writes.
	// Its name depends only on the pipeline and the stream, so that it can outlast the rest.
	Written *Table

	// output is nil for a sample.
	output   *output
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

// Feed is something whose items set changes going: an input's records, or the groups of windows that close.
type Feed struct {
	Name string
	// Input is the stream, or the one whose watermark closes the windows.
	Input *Input
	// Apply takes a batch, and Retry one parked item.
	Apply, Retry Statement
	// Key is the SQL for the key of an input's entry, or null.
	Key string
	// Park gives an item as JSON: the entry at Until or, taking it from the state, the first closed group.
	Park string
	// Due counts the closed groups, up to Until.
	Due string

	held *held
}

// Statement is a query and its common table expressions, with the parameters of a Batch. In a Direct plan it is a datalog.Query.
// Otherwise it fills ResultTable and gives the number of those rows, the number of late records, and the greatest event time so far.
type Statement struct{ With, Select string }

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
	for _, f := range slices.Concat(p.Records, p.Windows) {
		f.Apply, f.Retry = newStatement(p, f, false).finish(result, end), newStatement(p, f, true).finish(result, end)
		park, due := newStatement(p, f, false), newStatement(p, f, false)
		if f.held == nil {
			f.Park = Statement{park.prefix(), "select to_jsonb(e)::text from " + f.Input.Log.Entries(argAfter, argUntil) + " e"}.SQL()
			continue
		}
		closed := f.held.take(park)
		f.Park = Statement{park.prefix(), "select (to_jsonb(g) - 'address')::text from " + closed + " g"}.SQL()
		f.Due = Statement{due.prefix(), fmt.Sprintf("select count(*) from (select from %s where %s limit %s) g", f.held.table, f.held.due(), argUntil)}.SQL()
	}
}

func (s *statement) finish(result *relation, end ending) Statement {
	r, stored, late := result.delta(s), "0", "0"
	if s.plan.Direct && s.erasure == 0 {
		changes, ordinal := end(s, r), "sequence"
		if r.sequence == ownSequence {
			ordinal = "o"
		}
		return Statement{s.prefix(), "select " + ordinal + " as ordinal, op, fields from " + changes + " c"}
	}
	if r != nil && s.erasure.onlyVisits() {
		r.wrap("select * from %s where w <> 0", r.from)
	}
	if r != nil {
		// Of what happens at once, deletes come first.
		stored = "(select count(*) from " + s.with("insert into %s select %s + row_number() over (order by o, op desc, sequence), o, op, fields from %s c returning 1",
			ResultTable, argResults, end(s, r)) + ")"
	}
	if s.late != nil {
		late = "(select count(distinct o) from (" + unionAll(s.late) + ") late)"
	}
	return Statement{s.prefix(), fmt.Sprintf("select %s::bigint, %s::bigint, greatest(%s, %s)::text", stored, late, argLatest, s.latest)}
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
		// The rows of one key are put together by giving them one place in the order.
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
