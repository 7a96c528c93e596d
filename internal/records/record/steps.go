package record

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// For an indirect selection, one entry of the log can change many records: those that borrow from its record, and those
// whose time has come. That is its fan-out. It is worked out by each reader, so a write costs the same however many there are.
//
// Such a selection's changes are read in two statements. The first lists steps, which say only whom an entry may concern.
// The second compares each of those records before and after.

// OwnStep is where a fan-out stands once the entry's own record is done, which comes first. The others follow by Id.
const OwnStep = "00000000-0000-0000-0000-000000000000"

const ownStepSQL = "'" + OwnStep + "'::uuid"

// step is a record that the entry at a position may concern.
type step struct {
	Position int64
	// Since is the position to compare with.
	Since int64
	// ID is zero for the entry's own record.
	ID [16]byte
	// Forced is set for a record that may have borrowed from an erased one, so that no comparison can tell.
	Forced bool
	// Written is the Id of the entry's own record.
	Written [16]byte
}

// Steps is a run of steps in log order.
type Steps struct {
	list []step
	// Next is the last position that the steps complete. FanoutAfter, unless empty, is the Id up to which they cover the one after it.
	Next        int64
	FanoutAfter string

	after int64
}

// Steps lists up to limit of the steps in (after, until]. It leaves out those of the first position up to fanoutAfter.
func (s *Store) Steps(ctx context.Context, selection Selection, after int64, fanoutAfter string, until int64, limit int) (Steps, error) {
	q := &query{Selection: selection}
	until = min(until, after+int64(limit))
	sql := q.steps(after, fanoutAfter, until, fmt.Sprint("limit ", limit+1))
	list, err := database.Collect(ctx, s.pool, pgx.RowToStructByPos[step], sql, q.args...)
	if err != nil {
		return Steps{}, fault.Wrap(err, "find the records that changes concern")
	}
	steps := Steps{list: list, Next: until, after: after}
	if len(list) > limit {
		return steps.first(limit), nil
	}
	return steps, nil
}

// first returns some of the steps, and not all.
func (s Steps) first(count int) Steps {
	last, following := s.list[count-1], s.list[count]
	s.list, s.Next, s.FanoutAfter = s.list[:count], following.Position-1, ""
	if following.Position == last.Position {
		s.FanoutAfter = uuid.UUID(last.ID).String()
	}
	return s
}

// FirstHalf returns half of two or more steps.
func (s Steps) FirstHalf() Steps { return s.first(len(s.list) / 2) }

// Merged returns the steps with only the last of each record's, which then stands for the others. It reports whether there were any such.
// It is for a reader that needs only the latest state. Its entries must be delivered all together.
//
// No step is merged across an entry of the record itself. That entry goes by the state just before it, which the target must have.
func (s Steps) Merged() (_ Steps, merged bool) {
	list, last := slices.Clone(s.list), map[[16]byte]int{}
	for i := range list {
		if list[i].ID == uuid.Nil {
			delete(last, list[i].Written)
			continue
		}
		if earlier, seen := last[list[i].ID]; seen {
			list[i].Since, list[i].Forced = list[earlier].Since, list[i].Forced || list[earlier].Forced
			list[earlier].Position, merged = 0, true
		}
		last[list[i].ID] = i
	}
	s.list = slices.DeleteFunc(list, func(dropped step) bool { return dropped.Position == 0 })
	return s, merged
}

// ReadSteps reads an entry for each step that changes what is selected. It stops early if they are large, which Page.Bytes then shows.
func (s *Store) ReadSteps(ctx context.Context, selection Selection, steps Steps) (Page, error) {
	q := &query{Selection: selection}
	if len(steps.list) == 0 {
		return Page{Next: steps.Next}, checkKept(ctx, s.pool, steps.after)
	}
	if err := q.findLongLists(ctx, s.pool, steps.list); err != nil {
		return Page{}, err
	}
	var positions, since []int64
	var ids [][16]byte
	var forced []bool
	for _, one := range steps.list {
		positions, since, ids, forced = append(positions, one.Position), append(since, one.Since), append(ids, one.ID), append(forced, one.Forced)
	}
	given := fmt.Sprintf("unnest(%s::bigint[], %s::bigint[], %s::uuid[], %s::boolean[]) with ordinality s (position, since, id, forced, n)",
		q.args.Bind(positions), q.args.Bind(since), q.args.Bind(ids), q.args.Bind(forced))
	sql := q.columnsOf(q.stepChanges(given), "d.at", "d.subject") + " where " + q.hasChanged() + " order by n"
	return q.page(ctx, s.pool, sql, steps.after, steps.Next, 0)
}

// steps selects the columns of step. limit is a LIMIT clause or "".
//
// It goes through the positions and not the entries, as an erasure may have removed the entry at which the clock moved.
func (q *query) steps(after int64, fanoutAfter string, until int64, limit string) string {
	fanout := fanoutQuery{query: q, limit: limit}
	touches := "e.kind <> 't'"
	if q.Incoming {
		touches = "e.previous is not null or " + touches
	}
	return fmt.Sprintf(`select s.position, s.position - 1 as since, near.id, near.forced, coalesce(e.record_id, %[4]s) as written
		from generate_series(%[1]s::bigint + 1, %[2]s::bigint) with ordinality s (position, n)
		cross join lateral (select case when n = 1 then nullif(%[3]s::text, '')::uuid end as id) done
		left join lateral (select * from record_version where position = s.position offset 0) e on true
		left join lateral (select * from record_version where position = e.previous and e.kind <> 't' offset 0) p on true
		cross join lateral (
			select %[4]s as id, false as forced where done.id is null and (%[5]s)
			union all
			(select id, bool_or(forced) from (%[6]s) found (id, forced)
			where id > coalesce(done.id, %[4]s) and id is distinct from e.record_id group by id order by id %[7]s)
		) near order by n %[7]s`,
		q.args.Bind(after), q.args.Bind(until), q.args.Bind(fanoutAfter), ownStepSQL, touches, strings.Join(fanout.sources(), " union all "), limit)
}

// fanoutQuery writes the queries for the records that the entry e at s.position may concern. p is the version before e.
// Each query selects an Id and step.Forced.
type fanoutQuery struct {
	*query
	limit string
}

func (q fanoutQuery) sources() (sources []string) {
	related := q.Related()
	for _, hop := range hopsOf(related) {
		sources = append(sources, q.borrowersOfEntry(hop, farFields(related, hop)), q.borrowersOfErased(hop))
	}
	for _, window := range q.Windows() {
		near := "select crossed.record_id"
		if window.Field.IsRelated() {
			near = q.leadingTo(window.Field.Via.Hop, allCodes("crossed"), "crossed.edges")
		}
		sources = append(sources, fmt.Sprintf(`select near.id, false from (
				select now, %s as before from record_clock where position = s.position offset 0
			) tick, lateral (%s) crossed, lateral (%s) near (id) where crossed.position < s.position`,
			clockAt("s.position - 1"), q.crossing(window), near))
	}
	return sources
}

// borrowersOfEntry finds nothing unless the entry changes a borrowed field, or the records that borrow it.
func (q fanoutQuery) borrowersOfEntry(hop field.Hop, far []field.Field) string {
	lent := func(alias string) string {
		parts := []string{alias + ".kind is not distinct from 'p'", alias + ".codes"}
		if hop.Incoming {
			parts = []string{alias + ".edges"}
		}
		for _, f := range far {
			parts = append(parts, q.column(alias, f))
		}
		return "row(" + strings.Join(parts, ", ") + ")"
	}
	near := q.leadingTo(hop, allCodes("e")+" || coalesce(p.codes, '[]')", "coalesce(e.edges, '[]') || coalesce(p.edges, '[]')")
	changes := lent("e") + " is distinct from " + lent("p")
	if hop.Incoming { // A record without any of the values is in no list, wherever its edges lead.
		var present []string
		for _, f := range far {
			present = append(present, q.column("e", f)+" is not null", q.column("p", f)+" is not null")
		}
		changes += " and (" + strings.Join(present, " or ") + ")"
	}
	return fmt.Sprintf("select id, false from (%s) near (id) where e.kind <> 't' and %s", near, changes)
}

// leadingTo selects the Ids of the records from which a hop may lead to one that has some codes and edges.
func (q fanoutQuery) leadingTo(hop field.Hop, codes, edges string) string {
	if hop.Incoming {
		return fmt.Sprintf("select holder.id from jsonb_array_elements(%s) edge, lateral (%s) holder (id) where edge ->> 'type' = %s::text",
			edges, holdersOfEdge, q.args.Bind(hop.EdgeType))
	}
	return fmt.Sprintf(`select from_id from (select distinct jsonb_array_elements_text(%s)) wanted (code), lateral (
		%s and from_id > coalesce(done.id, %s) and from_id is distinct from e.record_id order by from_id %s offset 0) edge`,
		codes, q.edgesTo("wanted.code", "s.position", hop), ownStepSQL, q.limit)
}

func (q fanoutQuery) borrowersOfErased(hop field.Hop) string {
	return fmt.Sprintf(`(select record_id, true from record_unlinked where e.record_id = %[1]s
		and position = s.position and edge_type = %[2]s::text and incoming = %[3]t and record_id > coalesce(done.id, %[1]s) order by record_id %[4]s)`,
		ownStepSQL, q.args.Bind(hop.EdgeType), hop.Incoming, q.limit)
}

// stepChanges is the subquery of columnsOf for a relation s of steps, which are numbered by n. It has these columns too:
// since; at, the position of the values; subject, for Entry.Subject; and certain, for an entry that is due whatever it borrows.
func (q *query) stepChanges(steps string) string {
	const own = "s.id = " + ownStepSQL
	// A merged step is sent whatever it finds, as the target may have got a state in between from a write that was not settled.
	const merged = "s.since < s.position - 1"
	mayHaveMatched := "false"
	if q.Filter != nil && !q.Filter.IsOwn() {
		mayHaveMatched = fmt.Sprintf("p.kind = 'p' and (s.forced or %s and %s)", merged, q.passes(q.Filter.Own(), "p", "s.since"))
	}
	// An erasure goes to each reader whose other rules the record has passed.
	flags := fmt.Sprintf("s.forced::int * %d + (s.forced or %s or e.erased_for is not null)::int * %d", flagAllEdges|flagAfterErasure, merged, flagUnsure)
	return fmt.Sprintf(`%[1]s, s.n, s.since, case when verdict.put then s.position else s.since end as at,
			case when not %[2]s then e.position end as subject, %[2]s or s.forced or %[3]s or verdict.put <> verdict.matched as certain
		from %[4]s
		cross join lateral (
			select * from record_version where %[2]s and position = s.position
			union all
			select * from (select * %[5]s limit 1) v where not %[2]s
		) e
		left join lateral (select * from record_version
			where position = case when %[2]s or e.kind = 'd' and s.forced then e.previous else e.position end offset 0) p on true
		cross join lateral (select %[6]s as put, coalesce(%[7]s or %[2]s and %[8]s = any(e.erased_for), false) as matched offset 0) verdict
		where verdict.put or verdict.matched or %[9]s
		order by s.n offset 0`,
		changeColumns("s.position", "case when "+own+" then e.edges_at end", flags), own, merged, steps, versionsUpTo("s.id", "s.position"),
		q.matches("e", "s.position"), q.matches("p", "s.since"), q.args.Bind(q.Owner), mayHaveMatched)
}

// hasChanged is the condition for a row d of stepChanges to be an entry.
func (q *query) hasChanged() string {
	return "d.certain or borrowed.texts is distinct from " + q.borrow("d", "d.since").sql
}

// countSteps counts what ReadSteps would return of unmerged steps. It reads no lists, which would take as long as sending them.
func (q *query) countSteps(after, until int64) string {
	steps := "(select *, 0 as n from (" + q.steps(after, "", until, "") + ") listed) s"
	if len(lists(q.Related())) == 0 {
		return fmt.Sprintf("(select count(*) from (%s) d, lateral (select %s as texts) borrowed where %s)", q.stepChanges(steps), q.borrow("d", "d.at").sql, q.hasChanged())
	}
	if q.FiltersByList() {
		q.Filter = q.Filter.Own()
	}
	return "(select count(*) from (" + q.stepChanges(steps) + ") d)"
}

// Concerned returns those of the Ids that the fan-out of an entry in (after, until] may reach.
func (s *Store) Concerned(ctx context.Context, selection Selection, after, until int64, ids []string) ([]string, error) {
	if !selection.IsIndirect() || until <= after {
		return nil, nil
	}
	q := &query{Selection: selection}
	sql := fmt.Sprintf("select distinct id::text from (%s offset 0) listed where id = any(%s::text[]::uuid[])", q.steps(after, "", until, ""), q.args.Bind(ids))
	found, err := database.Collect(ctx, s.pool, pgx.RowTo[string], sql, q.args...)
	return found, fault.Wrap(err, "find the records that changes concern")
}
