package record

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// This file has the SQL for related fields. Each expression reads the log as it was at a position, so that loads,
// changes and verifications agree. Its arguments near and at are SQL: the alias of a version, and that position.

// maxCommonBytes bounds what ofCommonFarRecord keeps of one far record.
const maxCommonBytes = 2000

// holdersOfEdge lists the Ids of the records that may have the code at which a stored edge ends.
const holdersOfEdge = `select (edge ->> 'id')::uuid union all select record_id from record_code where code = edge ->> 'to'`

// IsIndirect reports whether the selection depends on more than each record's own version: on related fields, or on time.
func (s Selection) IsIndirect() bool { return len(s.Related())+len(s.Windows()) > 0 }

// Related returns the related fields that the selection reads or filters by.
func (s Selection) Related() (related []field.Field) {
	for _, f := range slices.Concat(s.Fields, s.filterFields()) {
		if f.IsRelated() && !slices.Contains(related, f) {
			related = append(related, f)
		}
	}
	return related
}

func (s Selection) filterFields() []field.Field {
	if s.Filter == nil {
		return nil
	}
	return s.Filter.Fields()
}

// FiltersByList reports whether the filter reads a related field that follows incoming edges.
func (s Selection) FiltersByList() bool { return len(lists(s.filterFields())) > 0 }

func lists(fields []field.Field) []field.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field.Field) bool { return !f.Via.Incoming })
}

// farFields returns the fields that some related ones borrow by a hop.
func farFields(related []field.Field, hop field.Hop) (far []field.Field) {
	for _, f := range related {
		if f.Via.Hop == hop {
			far = append(far, f.Far())
		}
	}
	return far
}

func hopsOf(fields []field.Field) (hops []field.Hop) {
	for _, f := range fields {
		if f.IsRelated() && !slices.Contains(hops, f.Via.Hop) {
			hops = append(hops, f.Via.Hop)
		}
	}
	return hops
}

// read is column for any field.
func (q *query) read(near, at string, f field.Field) string {
	switch {
	case f == field.Now:
		return "(select " + timeText("now") + " from (select " + q.clock(at) + " as now) clock)"
	case f.Via.Incoming:
		return q.incomingList(near, at, f)
	case f.IsRelated():
		return q.ofFarRecord(near, at, f.Via.Hop, q.column("far", f.Far()))
	}
	return q.column(near, f)
}

// ofFarRecord is an expression over far: the record at the end of the first edge of a type, by code, that has one.
// The record with that origin code comes before those that have it as a further code. Stored edges are sorted already.
func (q *query) ofFarRecord(near, at string, hop field.Hop, expression string) string {
	return fmt.Sprintf(`(select %s from jsonb_array_elements(%s.edges) edge, lateral (
			select * from (select * %s limit 1) v where kind = 'p'
			union all
			(select v.* from record_code held, lateral (select * %s limit 1) v
			where held.code = edge ->> 'to' and v.codes ? held.code order by v.code limit 1)
		) far where edge ->> 'type' = %s::text limit 1)`,
		expression, near, versionsUpTo("(edge ->> 'id')::uuid", at), versionsUpTo("held.record_id", at), q.args.Bind(hop.EdgeType))
}

// ofCommonFarRecord is a short cut to ofFarRecord for an array of some texts, or null where it does not apply.
//
// Many records of a page often have the same far record. Those of the page's first versions are looked up once, and kept in one
// object. PostgreSQL would keep such a cache by itself only with statistics that it cannot have.
func (q *query) ofCommonFarRecord(near, at string, hop field.Hop, texts []string) string {
	if q.pageStart == "" {
		return "null"
	}
	edgeType := q.args.Bind(map[string]string{"type": hop.EdgeType})
	firstFarID := func(alias string) string {
		return fmt.Sprintf("(jsonb_path_query_first(%s.edges, '$[*] ? (@.type == $type).id', %s::jsonb) #>> '{}')", alias, edgeType)
	}
	kept := make([]string, len(texts))
	for i := range texts {
		kept[i] = fmt.Sprint("hit ->> ", i)
	}
	return fmt.Sprintf(`(select array[%s] from (select (
			select jsonb_object_agg(common.id, lent.texts)
			from (select distinct %s as id from record_version e where %s) common,
				lateral (select to_jsonb(array[%s]) as texts from (select * %s limit 1) far where kind = 'p' offset 0) lent
			where pg_column_size(lent.texts) < %d
		) -> %s as hit offset 0) cached where hit is not null)`,
		strings.Join(kept, ", "), firstFarID("e"), q.pageStart, strings.Join(texts, ", "), versionsUpTo("common.id::uuid", at), maxCommonBytes, firstFarID(near))
}

// listOf is incomingList for the far records whose version far meets a condition.
//
// The index of edges only finds candidates, and each one's version decides. A record with edges to several of near's codes counts for the first.
func (q *query) listOf(near, at string, f field.Field, condition string) string {
	return fmt.Sprintf(`(select case when count(*) > %[1]d or max(bytes) > %[2]d then '%[3]s'::jsonb
			else jsonb_agg(item order by code) filter (where bytes <= %[2]d) end
		from (select code, item, sum(octet_length(item)) over (rows unbounded preceding) as bytes from (
			select far.code, %[4]s as item
			from jsonb_array_elements_text(%[5]s) wanted (code), lateral (%[6]s offset 0) candidate, lateral (select * %[7]s limit 1) far
			where %[9]s and wanted.code = (select edge ->> 'to' from jsonb_array_elements(far.edges) edge
				where edge ->> 'type' = %[8]s::text and %[5]s ? (edge ->> 'to') limit 1)
			offset 0) found where item is not null limit %[1]d + 1) listed)`,
		field.MaxListValues, field.MaxListBytes, field.TooLong, q.column("far", f.Far()), allCodes(near),
		q.edgesTo("wanted.code", at, f.Via.Hop), versionsUpTo("candidate.from_id", at), q.args.Bind(f.Via.EdgeType), condition)
}

// edgesTo selects from_id for each edge to a code that its record may have had at a position.
func (q *query) edgesTo(code, at string, hop field.Hop) string {
	return fmt.Sprintf("select from_id from record_edge where type = %s::text and to_code = %s and held_from <= %[3]s and (held_until <= %[3]s) is not true",
		q.args.Bind(hop.EdgeType), code, at)
}

// borrowing is all that an entry has from outside its own version, as one array of texts. Two positions can then be compared at once.
type borrowing struct {
	sql string
	// indexes has each related field's place in the array. The first place has Entry.TooLong.
	indexes map[field.Field]int
}

func (q *query) borrow(near, at string) borrowing {
	b := borrowing{indexes: map[field.Field]int{}}
	parts := []string{"array[" + q.tooLongInFilter(near, at) + "]"}
	for _, hop := range hopsOf(q.Fields) {
		var texts []string
		for _, f := range q.Fields {
			if f.Via.Hop != hop || b.indexes[f] != 0 {
				continue
			}
			b.indexes[f] = len(b.indexes) + 2
			if hop.Incoming {
				texts = append(texts, q.incomingList(near, at, f)+"::text")
			} else {
				texts = append(texts, q.column("far", f.Far())+"::text")
			}
		}
		part := "array[" + strings.Join(texts, ", ") + "]"
		if !hop.Incoming {
			nulls := strings.Join(slices.Repeat([]string{"null"}, len(texts)), ",")
			part = fmt.Sprintf("coalesce(%s, %s, '{%s}')", q.ofCommonFarRecord(near, at, hop, texts), q.ofFarRecord(near, at, hop, part), nulls)
		}
		parts = append(parts, part)
	}
	for _, window := range q.Conditions {
		parts = append(parts, "array["+q.passes(window.Filter(), near, at)+"::text]")
	}
	b.sql = "(" + strings.Join(parts, " || ") + ")"
	return b
}

// tooLongInFilter is the name of a list that only the filter reads and that is too long, or null.
func (q *query) tooLongInFilter(near, at string) string {
	names := []string{"null::text"}
	for _, f := range lists(q.filterFields()) {
		if !slices.Contains(q.Fields, f) {
			names = append(names, fmt.Sprintf("case when %s = '%s' then %s::text end", q.incomingList(near, at, f), field.TooLong, q.args.Bind(f.Name)))
		}
	}
	return "coalesce(" + strings.Join(names, ", ") + ")"
}

// Borrow returns a copy of a record's version whose Value knows some related fields, as they are now.
func (s *Store) Borrow(ctx context.Context, r *Record, related []field.Field) (*Record, error) {
	if len(related) == 0 {
		return r, nil
	}
	head, err := s.Head(ctx)
	if err != nil {
		return nil, err
	}
	page, err := s.At(ctx, Selection{Fields: related}, head, 0, []string{r.ID.String()})
	whole := *r
	whole.borrowed = map[string]value.Value{}
	for _, entry := range page.Entries {
		for i, f := range related {
			whole.borrowed[f.Name] = entry.Values[i]
		}
	}
	return &whole, err
}
