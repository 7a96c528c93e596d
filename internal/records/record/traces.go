package record

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// Traces is all that the log has of one record.
type Traces struct {
	ID uuid.UUID
	// Code is "" if the log has nothing but an erasure.
	Code field.Code
	// Versions counts those that are kept, and Pruned says that there were earlier ones.
	Versions int64
	Pruned   bool
	// Texts has its values, names and codes, and the properties of its edges at either end.
	Texts map[string]bool
	// Codes has those of its codes, present or past, that name no other record.
	Codes []string
	// Edges has the Ids of its edges at either end, present or past.
	Edges map[uuid.UUID]bool
	// Hops has those that lead to it from other records.
	Hops map[field.Hop]bool

	visit  func(*Record)
	latest *Record
	// head is the position up to which the log has been read.
	head         int64
	furtherCodes map[string]bool
	// mentions are the positions of other records' versions with an edge to it, and linked those records.
	mentions []int64
	linked   map[uuid.UUID]bool
	// farEnds are the codes that its own edges have named.
	farEnds map[string]bool
}

// Locate is FindOne for a record that may have been deleted or erased. It returns its Id.
func (s *Store) Locate(ctx context.Context, reference string) (uuid.UUID, error) {
	id, err := ParseID(reference)
	if err != nil {
		return id, err
	}
	if found, err := latest(ctx, s.pool, []uuid.UUID{id}); err != nil || found[id] != nil {
		return id, err
	}
	r, err := s.FindOne(ctx, reference)
	if err != nil {
		return id, err
	}
	return r.ID, nil
}

// ParseID reads an Id, or an origin code as its Id.
func ParseID(reference string) (uuid.UUID, error) {
	if id, err := uuid.Parse(reference); err == nil {
		return id, nil
	}
	code, err := field.ParseCode(reference)
	return code.ID(), err
}

// Trace reads the whole log for a record, without holding up writers. visit gets each of
// its versions that is no deletion, now and, for those written meanwhile, during Erase.
func Trace(ctx context.Context, tx pgx.Tx, id uuid.UUID, visit func(*Record)) (*Traces, error) {
	t := newTraces(id, visit)
	if err := t.catchUp(ctx, tx); err != nil {
		return nil, err
	}
	if t.latest == nil {
		return nil, fault.NotFound("no record has the Id %s", id)
	}
	return t, nil
}

// TraceVersions is the part of Trace that reads only the record's own versions.
func TraceVersions(ctx context.Context, q database.Querier, id uuid.UUID, visit func(*Record)) (*Traces, error) {
	t := newTraces(id, visit)
	return t, t.readVersions(ctx, q, 0, math.MaxInt64)
}

func newTraces(id uuid.UUID, visit func(*Record)) *Traces {
	return &Traces{
		ID: id, visit: visit, Texts: map[string]bool{}, Edges: map[uuid.UUID]bool{}, Hops: map[field.Hop]bool{},
		furtherCodes: map[string]bool{}, linked: map[uuid.UUID]bool{}, farEnds: map[string]bool{},
	}
}

// catchUp reads what has been written since the last reading.
func (t *Traces) catchUp(ctx context.Context, tx pgx.Tx) error {
	head, err := Head(ctx, tx)
	if err != nil {
		return err
	}
	after, codes := t.head, t.Codes
	if err := t.readVersions(ctx, tx, after, head); err != nil || t.Code == "" {
		return err
	}
	if err := t.readCodes(ctx, tx); err != nil {
		return err
	}
	t.head = head
	if !slices.Equal(codes, t.Codes) {
		after, t.mentions = 0, nil
	}
	return t.readMentions(ctx, tx, after, head)
}

func (t *Traces) readVersions(ctx context.Context, q database.Querier, after, until int64) error {
	rows, err := q.Query(ctx, "select "+recordColumns+` from record_version v
		where record_id = $1 and kind <> 't' and position > $2 and position <= $3 order by position`, t.ID, after, until)
	if err != nil {
		return fault.Wrap(err, "read a record's versions")
	}
	defer rows.Close()
	for rows.Next() {
		r, err := scanRecord(rows)
		if err != nil {
			return err
		}
		if t.latest == nil {
			t.Pruned = r.Version > 1 && !r.isErasure()
		}
		t.latest = r
		if !r.isErasure() {
			t.add(r)
		}
	}
	return fault.Wrap(rows.Err(), "read a record's versions")
}

func (t *Traces) add(r *Record) {
	t.Code, t.Versions = r.Code, t.Versions+1
	t.note(slices.Concat([]string{string(r.Code), r.Code.Key()}, r.Tags, r.Aliases, slices.Collect(maps.Values(r.Properties)))...)
	for _, text := range []*string{r.Name, r.DisplayName, r.Description} {
		if text != nil {
			t.note(*text)
		}
	}
	for _, code := range r.Codes {
		t.furtherCodes[code] = true
		t.note(code, field.Code(code).Key())
	}
	for _, edge := range r.Edges {
		t.addEdge(r.Code, edge)
		t.farEnds[string(edge.To)] = true
	}
	if !r.Deleted {
		t.visit(r)
	}
}

func (t *Traces) addEdge(from field.Code, edge Edge) {
	t.Edges[field.EdgeID(from, edge.Type, edge.To)] = true
	t.Hops[field.Hop{EdgeType: edge.Type, Incoming: from == t.Code}] = true
	t.note(slices.Collect(maps.Values(edge.Properties))...)
}

func (t *Traces) note(texts ...string) {
	for _, text := range texts {
		if text != "" {
			t.Texts[text] = true
		}
	}
}

func (t *Traces) readCodes(ctx context.Context, tx pgx.Tx) error {
	codes := slices.Sorted(maps.Keys(t.furtherCodes))
	ids := make([]uuid.UUID, len(codes))
	for i, code := range codes {
		ids[i] = field.Code(code).ID()
	}
	own, err := database.Collect(ctx, tx, pgx.RowTo[string], `select code from unnest($2::text[], $3::uuid[]) with ordinality wanted (code, id, n)
		where not exists (select from record_code where code = wanted.code and record_id <> $1 and removed_at is null)
			and not exists (select from (`+latestVersion+`) v where kind = 'p') order by n`, t.ID, codes, ids)
	t.Codes = append([]string{string(t.Code)}, own...)
	return fault.Wrap(err, "read a record's codes")
}

// readMentions reads the versions themselves, as they have to be rewritten.
func (t *Traces) readMentions(ctx context.Context, tx pgx.Tx, after, until int64) error {
	rows, err := tx.Query(ctx, `select position, record_id, code, edge from record_version, jsonb_array_elements(edges) edge
		where position > $1 and position <= $2 and edges is not null and record_id <> $3 and edge ->> 'to' = any($4)`, after, until, t.ID, t.Codes)
	if err != nil {
		return fault.Wrap(err, "find edges to a record")
	}
	var from Record
	var edge Edge
	_, err = pgx.ForEachRow(rows, []any{&from.Position, &from.ID, &from.Code, &edge}, func() error {
		t.mentions, t.linked[from.ID] = append(t.mentions, from.Position), true
		t.addEdge(from.Code, edge)
		return nil
	})
	return fault.Wrap(err, "find edges to a record")
}

// Shared returns those of the texts that a version of another record has as a value, a name or a code.
func (t *Traces) Shared(ctx context.Context, tx pgx.Tx, texts []string) ([]string, error) {
	found, err := database.Collect(ctx, tx, pgx.RowTo[string], `select text from unnest($2::text[]) text where exists (
		select from record_version v where record_id <> $1 and (text in (code, entity_type, name, display_name, description)
			or codes ? text or tags ? text or aliases ? text or jsonb_path_exists(properties, '$.* ? (@ == $text)', jsonb_build_object('text', text)))
		offset 0)`, t.ID, texts)
	return found, fault.Wrap(err, "find values that other records have")
}
