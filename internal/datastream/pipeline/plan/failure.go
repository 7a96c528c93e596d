package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// PostgreSQL fails a whole statement for one row that cannot be computed. Each statement therefore has a careful form, which
// tries every fallible expression on each row first. A row that fails leaves the delta and goes to FailureTable with its weight.
// The same row fails again when it is taken back, so the weights cancel and the row is no longer parked.

// FailureTable is a temporary table that gathers the rows which a transaction parks and unparks.
const (
	FailureTable       = "pg_temp.pipeline_failure"
	CreateFailureTable = `create temporary table if not exists pipeline_failure (ordinal bigint, key text collate "C", position bigint,
		change text, reason text, payload json, copies bigint, has_gaps boolean) on commit delete rows`
)

const lateReason = "it is late: the watermark had passed its time, so the results for that time lack it"

// root is an operator at which rows arise: a source, a join, a grouping or a LAG. A parked row is stored as
// its root gave it. A retry gives it again from there, so that no other part of the query sees it twice.
type root struct {
	feed *Feed
}

// newRoot declares a root. clock is the input whose watermark its rows carry, or nil.
func (p *Plan) newRoot(name string, clock *Input) root {
	if clock == nil {
		clock = p.Inputs[0]
	}
	f := &Feed{Name: name, Input: clock, isRoot: true}
	p.Roots = append(p.Roots, f)
	return root{f}
}

// parkedRow and parkedCopies are the SQL for what a root stored of the row that is retried, and for its weight.
const (
	parkedRow    = "(" + argParked + " -> 'stored')"
	parkedCopies = "(" + argParked + " ->> 'copies')::bigint"
)

// describe makes r the rows of the root. stored is the SQL for the jsonb from which it can give a row again, and
// record for the jsonb that users see.
func (at root) describe(s *statement, r *rows, stored, record string) *rows {
	r.statement = s
	r.parking = fmt.Sprintf("jsonb_build_object('root', %s, 'id', md5((%s)::text), 'stored', %[2]s, 'record', %s)", flinksql.Quote(at.feed.Name), stored, record)
	return r
}

// Label is what the keys of an input's parked records start with: its name, if a key has room for that.
func (in *Input) Label() string {
	if len(in.Name) >= delivery.MaxParkingKey-streamlog.MaxKeyBytes-100 {
		return in.Log.ID
	}
	return in.Name
}

// spreadBy notes that each row is one of several that an operator has made of a root's row. ordinal is the SQL for
// its number among them, and name stands for the operator. A retry keeps only the row that was parked.
func (r *rows) spreadBy(name, ordinal string) {
	r.parking += fmt.Sprintf(" || jsonb_build_object(%s, %s)", flinksql.Quote(name), ordinal)
	if r.statement.feed.isRoot && r.statement.retry {
		r.wrap("select * from %s where coalesce((%s ->> %s)::bigint = %s, true)", r.from, argParked, flinksql.Quote(name), ordinal)
	}
}

// sift, in a careful statement, parks the rows for which one of the expressions fails.
func (r *rows) sift(expressions ...string) {
	s := r.statement
	if s == nil || !s.careful || len(expressions) == 0 {
		return
	}
	reason := fmt.Sprint("failure", len(s.parts))
	tried := s.with("select *, %s(t) as %s from %s", s.trial(expressions), reason, r.from)
	failed := fmt.Sprintf("(select * from %s where %s is not null) t", tried, reason)
	s.park(fmt.Sprintf("select o, w, %s as reason, %s as parking from %s where w <> 0", reason, r.parking, failed))
	r.failed = append(r.failed, failed)
	r.wrap("select * from %s where %s is null", tried, reason)
}

// trial declares a function that evaluates expressions for a row, and gives the message of their error or null.
func (s *statement) trial(expressions []string) string {
	name := fmt.Sprint("pg_temp.pipeline_trial", len(s.trials))
	evaluated := list(expressions...)
	columns := each(columnsIn(evaluated), func(column string) string { return "tried_row." + column })
	// OFFSET hides the row's values from the planner, which would fold them and run branches that the row does not take.
	body := `begin
		perform ` + evaluated + ` from (select ` + list(columns...) + ` offset 0) t;
		return null;
	exception when data_exception or sqlstate '54000' then
		return sqlerrm;
	end`
	s.trials = append(s.trials, trial{name, body})
	return name
}

var (
	sqlLiteral = regexp.MustCompile(`'[^']*'`)
	// columnName matches a name from binder.newName, perhaps with a suffix.
	columnName = regexp.MustCompile(`\b[a-z]\d+(_[a-z]+)?\b`)
)

// columnsIn returns the columns that some SQL reads. PL/pgSQL can take the fields of an untyped record only by name.
func columnsIn(sql string) []string {
	names := columnName.FindAllString(sqlLiteral.ReplaceAllString(sql, "''"), -1)
	slices.Sort(names)
	return slices.Compact(names)
}

type trial struct{ name, body string }

// trialsSQL returns the commands that create the statement's functions, and those that drop them.
func (s *statement) trialsSQL() (setup, cleanup string) {
	if !s.careful {
		return "", ""
	}
	commands := []string{CreateFailureTable}
	for _, t := range s.trials {
		commands = append(commands, fmt.Sprintf("create function %s(tried_row record) returns text language plpgsql as %s", t.name, flinksql.Quote(t.body)))
		cleanup += "drop function " + t.name + ";"
	}
	return strings.Join(commands, ";"), cleanup
}

// park adds the rows of a query of o, w, reason and parking to FailureTable. The position tells apart those with one key.
// Where the result changes, a row that is dismissed is remembered as missing until it is taken back.
func (s *statement) park(query string) {
	s.store(`insert into %s select o, coalesce(parking ->> 'key', 'row ' || left(id, 12)), ('x' || left(id, 16))::bit(64)::bigint,
			coalesce(parking ->> 'change', 'Create'), reason, (parking || jsonb_build_object('order', o))::json, w,
			%t and parking ->> 'root' is not null
		from (select *, md5((parking - '{stored,record,change,key,entry,from}'::text[])::text) as id from (%s) f) f`, FailureTable, s.plan.Retracts, query)
}

// lateness is a select list that marks the rows which meet a condition as late, for parkLate.
func (r *rows) lateness(condition string) string {
	return fmt.Sprintf("coalesce(%s, false) as is_late, case when %[1]s then %s end as late_parking", condition, r.parking)
}

// parkLate parks one row for each record that has late ones in a relation. Nothing takes it back, and it
// has no root, as a retry would repeat it in the windows for which it came in time.
func (s *statement) parkLate(relation string) {
	if s.erasure != 0 {
		return
	}
	s.park(fmt.Sprintf(`select distinct on (o) o, 1 as w, %s as reason, late_parking || jsonb_build_object('root', null, 'id', o,
			'key', late_parking -> 'entry', 'change', case when w < 0 then '"Delete"' else late_parking -> 'change' end) as parking
		from %s l where is_late order by o, l.w desc`, flinksql.Quote(lateReason), relation))
}

// jsonObject is the SQL for a jsonb object of names and values in turn. A function takes at most 100 arguments.
func jsonObject(pairs ...string) string {
	var parts []string
	for chunk := range slices.Chunk(pairs, 100) {
		parts = append(parts, "jsonb_build_object("+list(chunk...)+")")
	}
	return "(" + strings.Join(parts, " || ") + ")"
}
