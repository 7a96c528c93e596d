package record

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/field"
)

const (
	// latestVersion is the newest put or delete of the record wanted.id.
	latestVersion = `select * from record_version where record_id = wanted.id and kind <> 't' order by position desc limit 1`

	recordColumns = `v.record_id, v.code, v.position, v.version, v.kind = 'd', v.name, v.display_name, v.description,
		v.codes, v.tags, v.aliases, v.created_at, v.written_at, v.properties, v.edges`
)

func scanRecord(row pgx.CollectableRow) (*Record, error) {
	var r Record
	var created *time.Time
	err := row.Scan((*[16]byte)(&r.ID), &r.Code, &r.Position, &r.Version, &r.Deleted, &r.Name, &r.DisplayName, &r.Description,
		&r.Codes, &r.Tags, &r.Aliases, &created, &r.Modified, &r.Properties, &r.Edges)
	if created != nil {
		r.Created = *created
	}
	return &r, err
}

// latest returns the newest version of each record that has one, deletions included.
func latest(ctx context.Context, q database.Querier, ids []uuid.UUID) (map[uuid.UUID]*Record, error) {
	raw := make([][16]byte, len(ids)) // pgx would send a uuid.UUID by way of its text.
	for i, id := range ids {
		raw[i] = id
	}
	records, err := database.Collect(ctx, q, scanRecord,
		"select "+recordColumns+" from unnest($1::uuid[]) wanted (id), lateral ("+latestVersion+") v", raw)
	byID := make(map[uuid.UUID]*Record, len(records))
	for _, r := range records {
		byID[r.ID] = r
	}
	return byID, err
}

// Head returns the position of the newest committed entry.
func Head(ctx context.Context, q database.Querier) (head int64, err error) {
	err = q.QueryRow(ctx, "select head from record_log").Scan(&head)
	return head, err
}

// Head returns the position of the newest committed entry.
func (s *Store) Head(ctx context.Context) (int64, error) { return Head(ctx, s.pool) }

// Get returns the current version of each of the records that exist.
func (s *Store) Get(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*Record, error) {
	records, err := latest(ctx, s.pool, ids)
	for id, r := range records {
		if r.Deleted {
			delete(records, id)
		}
	}
	return records, err
}

// Find returns the record with an Id, an origin code or a further code.
func (s *Store) Find(ctx context.Context, reference string) (*Record, error) {
	ids, err := s.candidates(ctx, reference)
	if err != nil {
		return nil, err
	}
	records, err := s.Get(ctx, ids)
	if err != nil {
		return nil, err
	}
	if r := records[ids[0]]; r != nil {
		return r, nil
	}
	if len(records) > 1 {
		return nil, fault.Conflict("several records have the code %s; use an origin code", fault.Quote(reference))
	}
	for _, r := range records {
		return r, nil
	}
	return nil, fault.NotFound("no record has the code or Id %s", fault.Quote(reference))
}

// candidates returns the Id that reference is or derives, then those of records with it as a further code.
func (s *Store) candidates(ctx context.Context, reference string) ([]uuid.UUID, error) {
	if id, err := uuid.Parse(reference); err == nil {
		return []uuid.UUID{id}, nil
	}
	code, err := field.ParseCode(reference)
	if err != nil {
		return nil, err
	}
	others, err := database.Collect(ctx, s.pool, pgx.RowTo[uuid.UUID], "select record_id from record_code where code = $1 limit 2", code)
	return append([]uuid.UUID{code.ID()}, others...), err
}

// Versions returns the versions at the given positions, in log order. For an
// entry without a document it is the version that the entry refers to.
func (s *Store) Versions(ctx context.Context, positions []int64) ([]*Record, error) {
	return database.Collect(ctx, s.pool, scanRecord, "select "+recordColumns+` from record_version e
		join record_version v on v.position = case e.kind when 't' then e.previous else e.position end
		where e.position = any($1) order by e.position`, positions)
}

// History returns up to limit versions of a record from before a position, newest first.
func (s *Store) History(ctx context.Context, id uuid.UUID, before int64, limit int) ([]*Record, error) {
	return database.Collect(ctx, s.pool, scanRecord, "select "+recordColumns+` from record_version v
		where record_id = $1 and kind <> 't' and position < $2 order by position desc limit $3`, id, before, limit)
}
