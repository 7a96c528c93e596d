package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// WrittenInfix follows the prefix in the name of a table of written keys.
const WrittenInfix = "written_"

// output writes a result to a stream.
type output struct {
	*Plan
	result *relation
	// keys are the columns that fill the primary key.
	keys []*column
	// texts has the SQL for each slot (index into a schema.Row), and inKey says which are the key's.
	texts []string
	inKey []bool
	// fills has the result's column for each slot, or nil.
	fills []*column
	// rivals is set if several rows may compete for one key. It holds them all, and the output has the newest.
	rivals *bag
}

// Targets returns the fields of a stream that the result's columns fill, in order.
func (q *Query) Targets(s schema.Schema) []string {
	if q.Columns != nil {
		return each(q.Columns, func(c syntax.Ident) string { return c.Name })
	}
	return each(s.Physical(), func(f schema.Field) string { return f.Name })
}

// Write returns the plan that writes the result to fields of a stream, or a
// *syntax.Error if it does not fit them. The names of its tables start with prefix.
func (q *Query) Write(log *streamlog.Log, targets []string, prefix string) (_ *Plan, err error) {
	defer syntax.Recover(&err)
	result, definition := q.result, log.Schema
	o := &output{Plan: &Plan{Output: log, prefix: prefix}, result: result}
	o.texts, o.inKey = slices.Repeat([]string{"null"}, definition.Width), make([]bool, definition.Width)
	o.Plan.output, o.fills = o, make([]*column, definition.Width)
	isExact := true
	for i, target := range q.checkTargets(definition, targets) {
		f := result.fields[i]
		o.fills[target.Slot] = f.column
		assigned, err := flinksql.Assign(f.Expr, target.Name, target.Type)
		o.texts[target.Slot] = must(assigned, syntax.Locate(f, err)).Text()
		if slices.Contains(definition.PrimaryKey, target.Name) {
			o.keys, o.inKey[target.Slot] = append(o.keys, f.column), true
			isExact = isExact && keepsApart(f.Type, target.Type)
			checkKeyField(f)
		}
	}
	use(result.columns()...)
	reliedOn := o.keys
	switch {
	case !result.retracts:
	case !definition.IsChange():
		refuse(q.Into, "this query updates and deletes rows, so it needs a change stream, and %s is an append stream; "+
			"give that a primary key, or read changes as rows with TABLE(to_append(…))", fault.Quote(q.Into.Name))
	case isExact && q.binder.identifies(result, o.keys, false):
	case result.identified && !q.binder.identifies(result, o.keys, true):
		refuse(q.Into, "the primary key %q of %s does not tell the rows of this query apart; %s", definition.PrimaryKey, fault.Quote(q.Into.Name), q.keyAdvice())
	default:
		reliedOn = result.columns()
		o.rivals = &bag{table: o.table(fingerprint("rivals", targets), bagColumns+", primary key (key, id)"), rank: "sequence", order: "sequence"}
		o.index(o.rivals.table, "key, sequence")
	}
	// What takes a row back must find it as it was written. The other columns may change with an edit.
	rows := fingerprint(result.rely(reliedOn...), result.prepare(o.Plan))
	o.Formula = fingerprint(rows, each(o.fills, func(c *column) string {
		if c == nil {
			return ""
		}
		return c.origin
	})[:o.lastFilled()+1])
	if result.retracts {
		o.purposes = append(o.purposes, rows, fmt.Sprint(each(definition.KeyFields(), func(f schema.Field) string { return meaning(f.Type) })))
	}
	if definition.IsChange() {
		o.Written = &Table{Name: prefix + WrittenInfix + fingerprint(log.ID, definition.KeyIdentity()), Columns: `key text collate "C" primary key, o bigint not null`}
		o.purposes = append(o.purposes, o.Written.Name)
	}
	o.Direct = o.purposes == nil
	o.planRefreshes()
	o.write(result, o.end)
	return o.Plan, nil
}

// lastFilled returns the last slot that a column fills.
func (o *output) lastFilled() (last int) {
	for slot, c := range o.fills {
		if c != nil {
			last = slot
		}
	}
	return last
}

func (q *Query) checkTargets(s schema.Schema, targets []string) []schema.Field {
	stream := fault.Quote(q.Into.Name)
	if len(targets) != len(q.result.fields) {
		refuse(q.Into, "the query has %d columns, %q, which bind by position to %d fields of %s, %q", len(q.result.fields), q.Names(), len(targets), stream, targets)
	}
	fields := make([]schema.Field, len(targets))
	for i, name := range targets {
		var at syntax.Node = q.Into
		if q.Columns != nil {
			at = q.Columns[i]
		}
		fields[i], _ = s.Field(name)
		if fields[i].Kind != schema.Physical {
			refuse(at, "%s has no physical field %s%s", stream, fault.Quote(name), fault.Suggest(name, each(s.Physical(), func(f schema.Field) string { return f.Name })))
		}
		if slices.Contains(targets[:i], name) {
			refuse(at, "the field %s is listed twice", fault.Quote(name))
		}
	}
	for _, f := range s.Physical() {
		if f.Type.NotNull && !slices.Contains(targets, f.Name) {
			refuse(q.Into, "the field %s of %s is NOT NULL, and no column fills it", fault.Quote(f.Name), stream)
		}
	}
	return fields
}

// keepsApart reports whether different values stay different in a field, or fail.
func keepsApart(from, to schema.Type) bool {
	return to.Nullable().Holds(from.Nullable()) || family(from) == family(to) && (family(to) == schema.BigInt || family(to) == schema.Varchar)
}

func checkKeyField(f field) {
	if f.padded {
		refuse(f, "%s is null where a LEFT JOIN finds no partner, so it cannot be in the output's primary key; use COALESCE(%s, …)", fault.Quote(f.name), f.name)
	}
}

func (o *output) end(s *statement, r *rows) string {
	if o.Written == nil || s.erasure != 0 && !o.result.retracts {
		o.computeFields(r)
		return o.each(fmt.Sprintf("select o, %s as sequence, 'c' as op, %s as fields from %s", r.sequence, textArray(o.texts), r.from))
	}
	o.computeKey(r)
	keyless := len(r.failed)
	o.computeFields(r)
	failed, sequence := r.failed[keyless:], r.sequence
	r.wrap("select w, o, %s as sequence, %s as fields, output_key as key from %s", r.sequence, textArray(o.texts), r.from)
	r.sequence = "sequence"
	changes := o.changes(s, r)
	if o.result.retracts || s.retry || len(failed) == 0 {
		return o.record(s, changes)
	}
	// An upsert that fails deletes its key's earlier row, which would be stale.
	upserts := s.with("%s", changes)
	queries := []string{"select * from " + upserts}
	for _, from := range failed {
		queries = append(queries, fmt.Sprintf(`select output_key, o, %s, 'd', %s from %s
			where exists (select from %s where key = t.output_key offset 0) or exists (select from %s u where u.key = t.output_key and u.o < t.o)`,
			sequence, o.Output.KeyRow("output_key"), from, o.Written.Name, upserts))
	}
	return o.record(s, unionAll(queries))
}

// computeKey gives the rows the column output_key.
func (o *output) computeKey(r *rows) {
	r.compute(o.keys...)
	texts := slices.Clone(o.texts)
	for slot, inKey := range o.inKey {
		if !inKey {
			texts[slot] = "null"
		}
	}
	const keyFields = "k0_fields" // A trial finds it by this form.
	key := fmt.Sprintf("case when octet_length(%s) > %d then sql_fail(%s) else %[1]s end", o.Output.Key(keyFields), streamlog.MaxKeyBytes,
		flinksql.Quote(fmt.Sprintf("the output's primary key has more than %d bytes", streamlog.MaxKeyBytes)))
	r.sift(textArray(texts))
	r.wrap("select *, %s as %s from %s", textArray(texts), keyFields, r.from)
	r.sift(key)
	r.wrap("select *, %s as output_key from %s", key, r.from)
}

// computeFields leaves the rows for which the texts can be evaluated. Those that are taken back
// are computed too, as a row that failed when it came must fail again to be unparked.
func (o *output) computeFields(r *rows) {
	r.compute(o.result.columns()...)
	r.sift(textArray(o.texts))
}

// record notes the keys of a query of changes as written, and returns its rows.
func (o *output) record(s *statement, query string) string {
	changes := s.with("%s", query)
	last := s.with("select distinct on (key) key, o, op from %s order by key, o desc", changes)
	if o.result.retracts {
		s.remove(o.Written.Name, "select w.ctid from %s c, lateral (select ctid from %s where key = c.key offset 0) w where op = 'd'", last, o.Written.Name)
	}
	// A deleted upsert is remembered, so that the retry of an older one cannot bring the key back.
	s.store("insert into %s select key, o from %s where op = 'c' or %t on conflict (key) do update set o = excluded.o", o.Written.Name, last, !o.result.retracts)
	return changes
}

// changes returns a query of the upserts and deletes that a delta of keyed rows amounts to.
func (o *output) changes(s *statement, r *rows) string {
	switch {
	case o.rivals != nil:
		changes := o.rivals.rowChanges(s, r, "key", "fields", "true")
		o.rivals.save(s, changes)
		return fmt.Sprintf("select key, %[1]s as o, array[%[1]s] as sequence, case when fields is null then 'd' else 'c' end as op, any_fields as fields from %s c",
			orderAtEnd, o.rivals.first(changes, "desc"))
	case o.result.retracts:
		return "select distinct on (key, o) key, o, sequence, case when w > 0 then 'c' else 'd' end as op, fields from " + r.from + " order by key, o, w desc"
	case s.retry:
		return fmt.Sprintf("select key, o, sequence, 'c'::text as op, fields from %s where not exists (select from %s w where w.key = t.key and w.o > t.o offset 0)", r.from, o.Written.Name)
	}
	return "select key, o, sequence, 'c'::text as op, fields from " + r.from
}

// Sweep returns the statement that looks at up to $3 written keys after $1, which is null at first. Those last written at or
// before the order $2 are forgotten, and deleted through ResultTable. It gives the last key that it looked at, or null.
func (p *Plan) Sweep() string {
	return fmt.Sprintf(`with page as materialized (select ctid, * from %[1]s where $1::text is null or key > $1 order by key limit $3::bigint),
		stale as (delete from %[1]s where ctid = any(array(select ctid from page where o <= $2::bigint)) returning key),
		deletes as (insert into %[2]s select row_number() over (), 0, 'd', %[3]s from stale)
		select max(key) from page`, p.Written.Name, ResultTable, p.Output.KeyRow("key"))
}
