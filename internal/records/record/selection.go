package record

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// Selection says which records to read, and what of them. The database applies
// the filter and picks the fields, so nothing else leaves it.
type Selection struct {
	// Filter may be nil, for every record.
	Filter *filter.Filter
	// Fields become Entry.Values.
	Fields []field.Field
	// Conditions are time rules outside the filter. A record changes when one of them gives another verdict.
	Conditions []filter.Window
	// Present has time rules go by the present time, and not by the log's clock. It is for showing records as they are now.
	Present bool
	// Outgoing asks for Entry.Edges. Incoming asks for Entry.Codes, and for the
	// entries that only change incoming edges.
	Outgoing, Incoming bool
	// Owner marks the reader, which gets the deletion of an erased record only if that names it.
	Owner string
	// Each, if set, is given each entry instead of Page.Entries, while the database
	// is producing the next. It must do no I/O, and not keep the entry's Values.
	Each func(*Entry)
}

// Entry is a selected record, at one position of the log.
type Entry struct {
	Position int64
	ID       string
	// Version is PersistVersion, in decimal.
	Version string
	// Values and Edges come from the new version if it Matches, and else from the old one.
	Values []value.Value
	Edges  []Edge
	// Codes has the origin code and then the further codes.
	Codes []string

	// Matches and Matched are the filter's verdicts on the new version and the
	// old one. In a snapshot only Matches is set.
	Matches, Matched bool
	// IsNew says that the record did not exist before this entry.
	IsNew bool
	// PreviousEdges are the old version's.
	PreviousEdges []Edge
	// AllEdges says that other edges than before may now end at the record, so that EdgesAt does not tell of all changes.
	AllEdges bool
	// EdgesAt, unless 0, is the position at which incoming edges changed with this entry.
	EdgesAt int64

	// Subject is set in a fan-out, where Position is that of another record's entry or a tick. It is the position of this record's version.
	Subject int64
	// Unsure says that the record may have been selected before, whatever Matched says.
	Unsure bool
	// AfterErasure says that the record may have borrowed from one that has just been erased.
	AfterErasure bool
	// TooLong names a list that the filter has read, and found past its limits.
	TooLong string
}

// query builds one statement for a selection.
type query struct {
	Selection
	args database.Args
	// unpaged reads on however large the entries are, for an Each that keeps nothing.
	unpaged bool
	// pageStart, if set, is the SQL for "the entry e is in the first part of this page of a snapshot".
	pageStart string
	// longLists has the spans in which a list is known to be too long, by the Id of its record.
	longLists map[field.Field]map[string][]span
}

// matches is the SQL for "the version with this alias is a record that the filter selects at a position".
//
// With "kind = 'p'", statistics that know of many touches make the planner read the index by record, which leaves those out. It would
// then sort the rest of the log for each page.
func (q *query) matches(alias, at string) string {
	condition := alias + ".kind is not distinct from 'p'"
	if q.Filter == nil || q.Filter.IsEmpty() {
		return condition
	}
	return "(" + condition + " and " + q.passes(q.Filter, alias, at) + ")"
}

func (q *query) passes(f *filter.Filter, alias, at string) string {
	return f.SQL(func(read field.Field) string { return q.read(alias, at, read) }, q.args.Bind)
}

// literal is the SQL for a position that a statement may turn out not to use, which a parameter must be.
func literal(position int64) string { return strconv.FormatInt(position, 10) + "::bigint" }

// current is the SQL for "v lies after a position, matches, and was its record's
// current version at position at". Versions before the first superseded one need
// no test. OFFSET 0 keeps the test an index probe: as a join, with the stale
// statistics that follow an import, it can be planned as a quadratic loop.
func (q *query) current(after, at int64) string {
	return fmt.Sprintf(`v.position > %[1]s and v.position <= %[2]s and %[3]s and (
		v.position < coalesce((select previous from record_version where previous > %[1]s and kind <> 't' order by previous limit 1), %[2]s + 1)
		or not exists (select from record_version n where n.previous = v.position and n.kind <> 't' and n.position <= %[2]s offset 0))`,
		q.args.Bind(after)+"::bigint", q.args.Bind(at)+"::bigint", q.matches("v", literal(at)))
}

// column is the SQL for an own field's canonical text or, for a list, its jsonb.
func (q *query) column(alias string, f field.Field) string {
	switch f.Name {
	case field.EntityType:
		return alias + ".entity_type"
	case field.OriginEntityCode:
		return alias + ".code"
	case field.Name, field.Description, field.Tags, field.Aliases:
		return alias + "." + strings.ToLower(f.Name)
	case field.DisplayName:
		return fmt.Sprintf("coalesce(%[1]s.display_name, %[1]s.name)", alias)
	case field.Codes:
		return allCodes(alias)
	case field.CreatedDate:
		return timeText(alias + ".created_at")
	case field.ModifiedDate:
		return timeText(alias + ".written_at")
	}
	return "(" + alias + ".properties ->> " + q.args.Bind(f.Name) + "::text)"
}

func timeText(instant string) string {
	return `(rtrim(rtrim(to_char(` + instant + `, 'YYYY-MM-DD"T"HH24:MI:SS.US'), '0'), '.') || 'Z')`
}

func allCodes(alias string) string {
	return fmt.Sprintf("(jsonb_build_array(%[1]s.code) || coalesce(%[1]s.codes, '[]'))", alias)
}

// The columns that every read starts with, before the selection's fields.
const (
	colPosition = iota
	colID
	colVersion
	colFlags
	colEdgesAt
	colEdges
	colPreviousEdges
	colCodes
	colFields
)

// The columns that follow the fields of an indirect selection.
const (
	colTooLong = iota
	colSubject
	indirectColumns
)

// The bits of colFlags.
const (
	flagMatches = 1 << iota
	flagMatched
	flagNew
	flagAllEdges
	flagUnsure
	flagAfterErasure
)

// documentColumns are those of record_version that fields are read from.
var documentColumns = []string{
	"code", "entity_type", "name", "display_name", "description", "codes", "tags", "aliases", "created_at", "written_at", "edges",
}

// unpacked is the SQL for a document's properties, to be selected once in a
// subquery. A large document is stored compressed, and would otherwise be
// decompressed again for each field.
func unpacked(properties string) string { return "(" + properties + ") || '{}'::jsonb as properties" }

// project wraps a subquery in the list of columns that scanEntries reads. The
// subquery has position, record_id, version, flags, edges_at, previous_edges,
// properties and documentColumns, and ends in LIMIT or OFFSET. at is the position that its values are read at.
func (q *query) project(subquery string, at int64) string {
	return q.columnsOf(subquery, literal(at), "null") + " order by position"
}

// columnsOf is project without an order. at and subject are SQL, in which the subquery is d.
func (q *query) columnsOf(subquery, at, subject string) string {
	columns := []string{"position", "record_id", "version", "flags", "edges_at", "null", "null", "null"}
	if q.Outgoing {
		columns[colEdges], columns[colPreviousEdges] = "edges", "previous_edges"
	}
	if q.Incoming {
		columns[colCodes] = allCodes("d")
	}
	from := " from (" + subquery + ") d"
	var borrowed borrowing
	if q.IsIndirect() {
		borrowed = q.borrow("d", at)
		from += ", lateral (select " + borrowed.sql + " as texts offset 0) borrowed"
	}
	for _, f := range q.Fields {
		if f.IsRelated() {
			columns = append(columns, fmt.Sprintf("borrowed.texts[%d]", borrowed.indexes[f]))
		} else {
			columns = append(columns, q.read("d", at, f))
		}
	}
	if q.IsIndirect() {
		columns = append(columns, "borrowed.texts[1]", subject)
	}
	return "select " + strings.Join(columns, ", ") + from
}

// currentColumns starts the subquery of project for versions v that stand alone.
func currentColumns() string {
	return fmt.Sprintf("select v.position, v.record_id, v.version, %d as flags, null as edges_at, null as previous_edges, %s, v.%s",
		flagMatches, unpacked("v.properties"), strings.Join(documentColumns, ", v."))
}

// between is the SQL for "the entry e is in (after, until]".
func (q *query) between(after, until int64) string {
	return fmt.Sprintf("e.position > %s and e.position <= %s", q.args.Bind(after), q.args.Bind(until))
}

// changes is the FROM and WHERE of the entries e that meet a condition and concern
// the selection. p is the version before, and verdict has the filter's verdicts.
func (q *query) changes(among string) string {
	touches := "e.kind <> 't'"
	if q.Incoming {
		touches = "true"
	}
	return fmt.Sprintf(`from record_version e
		left join lateral (select * from record_version where position = e.previous offset 0) p on true
		cross join lateral (select %s as put, coalesce(%s or %s = any(e.erased_for), false) as matched offset 0) verdict
		where %s and %s and (verdict.put or verdict.matched)`,
		q.matches("e", "e.position"), q.matches("p", "e.position - 1"), q.args.Bind(q.Owner), among, touches)
}

// changeColumns starts the subquery of project for changes. Its arguments are SQL, and flags are set besides the usual ones.
func changeColumns(position, edgesAt, flags string) string {
	either := func(column string) string {
		return fmt.Sprintf("case when verdict.put then e.%[1]s else p.%[1]s end", column)
	}
	columns := fmt.Sprintf(`select %s as position, e.record_id, e.version, %s as edges_at, p.edges as previous_edges,
		((verdict.put or e.kind = 't')::int * %d + verdict.matched::int * %d + (p.kind is distinct from 'p')::int * %d
			+ (verdict.put and e.codes is distinct from p.codes)::int * %d) | (%s) as flags, %s`,
		position, edgesAt, flagMatches, flagMatched, flagNew, flagAllEdges, flags, unpacked(either("properties")))
	for _, column := range documentColumns {
		columns += ", " + either(column) + " as " + column
	}
	return columns
}
