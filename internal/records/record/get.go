package record

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	// maxHeldBytes bounds the weight of the records that Get returns.
	maxHeldBytes = 64 << 20

	recordColumns = `v.record_id, v.code, v.position, v.version, v.kind = 'd', v.name, v.display_name, v.description,
		v.codes, v.tags, v.aliases, v.created_at, v.written_at, v.properties, v.edges`

	versionsSQL = "select " + recordColumns + " from record_version v where position = any($1) and kind <> 't' order by position"
)

// latestVersion is the newest put or delete of the record wanted.id.
var latestVersion = "select * " + versionsUpTo("wanted.id", strconv.FormatInt(math.MaxInt64, 10)) + " limit 1"

// versionsUpTo is the FROM, WHERE and ORDER BY of a record's puts and deletes v up to a position, newest first. Its arguments are SQL.
//
// Only the index by record can serve this spelling. With "record_id = id order by position desc", statistics that
// know of few records make the planner walk back through the whole log instead, once for each record.
func versionsUpTo(id, position string) string {
	return fmt.Sprintf(`from record_version v
		where v.record_id >= %[1]s and (v.record_id, v.position) <= (%[1]s, %[2]s) and v.kind <> 't'
		order by v.record_id desc, v.position desc`, id, position)
}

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

// CheckBatch refuses more records than one call takes.
func CheckBatch(count int) error {
	if count > MaxBatch {
		return fault.Limit("%d records are more than the %d that one batch takes; send several batches", count, MaxBatch)
	}
	return nil
}

// latest returns the newest version of each record that has one, deletions included.
func latest(ctx context.Context, q database.Querier, ids []uuid.UUID) (map[uuid.UUID]*Record, error) {
	records, _, err := latestUpTo(ctx, q, ids, math.MaxInt)
	return records, err
}

// latestUpTo is latest for as many of the first ids as it takes to reach a weight. It returns their number.
func latestUpTo(ctx context.Context, q database.Querier, ids []uuid.UUID, weight int) (_ map[uuid.UUID]*Record, count int, err error) {
	raw := make([][16]byte, 0, len(ids)) // pgx would send a uuid.UUID by way of its text.
	asked := make(map[uuid.UUID]bool, len(ids))
	for _, id := range ids {
		if !asked[id] {
			raw, asked[id] = append(raw, id), true
		}
	}
	records, more, err := database.CollectUpTo(ctx, q, weight, (*Record).weight, scanRecord,
		"select "+recordColumns+" from unnest($1::uuid[]) with ordinality wanted (id, n), lateral ("+latestVersion+") v order by n", raw)
	byID := make(map[uuid.UUID]*Record, len(records))
	for _, r := range records {
		byID[r.ID] = r
	}
	count = len(ids)
	if more {
		count = slices.Index(ids, records[len(records)-1].ID) + 1
		for count < len(ids) && byID[ids[count]] != nil {
			count++
		}
	}
	return byID, count, fault.Wrap(err, "read records")
}

// Head returns the position of the newest committed entry.
func Head(ctx context.Context, q database.Querier) (head int64, err error) {
	err = q.QueryRow(ctx, "select head from record_log").Scan(&head)
	return head, fault.Wrap(err, "read the record log's head")
}

// Head returns the position of the newest committed entry.
func (s *Store) Head(ctx context.Context) (int64, error) { return Head(ctx, s.pool) }

// Get returns the current version of each of the records that exist, unless they are too large to hold at once.
func (s *Store) Get(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*Record, error) {
	records, count, err := latestUpTo(ctx, s.pool, ids, maxHeldBytes)
	if count < len(ids) {
		return nil, fault.Limit("these records have more than the %d MiB that are read at once; ask for a smaller page (first)", maxHeldBytes>>20)
	}
	maps.DeleteFunc(records, func(_ uuid.UUID, r *Record) bool { return r.Deleted })
	return records, err
}

// Visit calls visit with the current version of each of the records that exist, however large they are.
func (s *Store) Visit(ctx context.Context, ids []uuid.UUID, visit func(*Record)) error {
	for len(ids) > 0 {
		records, count, err := latestUpTo(ctx, s.pool, ids, page.MaxBytes)
		if err != nil {
			return err
		}
		for _, r := range records {
			if !r.Deleted {
				visit(r)
			}
		}
		ids = ids[count:]
	}
	return nil
}

// Missing returns those of the codes that no record has, as its origin code or as a further one.
func (s *Store) Missing(ctx context.Context, codes []field.Code) ([]field.Code, error) {
	ids := make([][16]byte, len(codes))
	for i, code := range codes {
		ids[i] = code.ID()
	}
	found, err := database.Collect(ctx, s.pool, pgx.RowTo[field.Code], `
		select wanted.code from unnest($1::uuid[], $2::text[]) with ordinality wanted (id, code, n)
		where (select kind from (`+latestVersion+`) newest) is distinct from 'p'
			and not exists (select from record_code further where further.code = wanted.code collate "C" and removed_at is null offset 0)
		order by n`, ids, codes)
	return found, fault.Wrap(err, "look for missing records")
}

// Find returns the record for each reference: an Id, an origin code or a
// further code. The path of a fault is the reference's index.
func (s *Store) Find(ctx context.Context, references []string) ([]*Record, error) {
	return s.find(ctx, references, s.Get)
}

// FindCodes is Find for the records' origin codes alone.
func (s *Store) FindCodes(ctx context.Context, references []string) ([]field.Code, error) {
	records, err := s.find(ctx, references, func(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*Record, error) {
		byID := map[uuid.UUID]*Record{}
		rows, err := s.pool.Query(ctx, "select v.record_id, v.code from unnest($1::uuid[]) wanted (id), lateral ("+latestVersion+") v where v.kind = 'p'", ids)
		if err != nil {
			return nil, fault.Wrap(err, "find records by code")
		}
		var r Record
		_, err = pgx.ForEachRow(rows, []any{&r.ID, &r.Code}, func() error {
			byID[r.ID] = new(r)
			return nil
		})
		return byID, fault.Wrap(err, "find records by code")
	})
	codes := make([]field.Code, len(records))
	for i, r := range records {
		codes[i] = r.Code
	}
	return codes, err
}

func (s *Store) find(ctx context.Context, references []string, get func(context.Context, []uuid.UUID) (map[uuid.UUID]*Record, error)) ([]*Record, error) {
	if err := CheckBatch(len(references)); err != nil {
		return nil, err
	}
	ids, codes := make([]uuid.UUID, len(references)), make([]field.Code, len(references))
	for i, reference := range references {
		var err error
		ids[i], err = uuid.Parse(reference)
		if err == nil {
			continue
		}
		codes[i], err = field.ParseCode(reference)
		if err != nil {
			return nil, fault.At(err, i)
		}
		ids[i] = codes[i].ID()
	}
	var holders map[field.Code][]uuid.UUID
	err := s.pool.QueryRow(ctx, `select json_object_agg(code, ids) from (
		select code, array_agg(record_id) as ids from record_code where code = any($1) and removed_at is null group by code) found`, codes).Scan(&holders)
	if err != nil {
		return nil, fault.Wrap(err, "look up codes")
	}
	wanted := slices.Clone(ids)
	for _, others := range holders {
		wanted = append(wanted, others[0])
	}
	byID, err := get(ctx, wanted)
	if err != nil {
		return nil, err
	}
	records := make([]*Record, len(references))
	for i, reference := range references {
		others := holders[codes[i]]
		records[i] = byID[ids[i]]
		if records[i] == nil && len(others) > 1 {
			return nil, fault.At(fault.Conflict("several records have the code %s; use an origin code", fault.Quote(reference)), i)
		}
		if records[i] == nil && len(others) == 1 {
			records[i] = byID[others[0]]
		}
		if records[i] == nil {
			return nil, fault.At(fault.NotFound("no record has the code or Id %s", fault.Quote(reference)), i)
		}
	}
	return records, nil
}

// FindOne is Find for one reference. Its faults have no path.
func (s *Store) FindOne(ctx context.Context, reference string) (*Record, error) {
	records, err := s.Find(ctx, []string{reference})
	if faults := fault.List(err); faults != nil {
		return nil, &fault.Error{Code: faults[0].Code, Message: faults[0].Message}
	}
	if err != nil {
		return nil, err
	}
	return records[0], nil
}

// Versions returns the versions at the given positions, in log order.
func (s *Store) Versions(ctx context.Context, positions []int64) ([]*Record, error) {
	found, err := database.Collect(ctx, s.pool, scanRecord, versionsSQL, positions)
	return found, fault.Wrap(err, "read a record's versions")
}

// PageOfVersions is Versions, ending early if they are large. It then reports whether more follow.
func (s *Store) PageOfVersions(ctx context.Context, positions []int64) (_ []*Record, more bool, err error) {
	return database.CollectUpTo(ctx, s.pool, page.MaxBytes, (*Record).weight, scanRecord, versionsSQL, positions)
}

// Identity says which record, and which version of it, a log entry is about.
type Identity struct {
	Position int64
	ID       uuid.UUID
	Version  int64
}

// Identify returns the identities of the entries that have not been pruned, by position.
func (s *Store) Identify(ctx context.Context, positions []int64) (map[int64]*Identity, error) {
	identities, err := database.Collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[Identity],
		"select position, record_id, version from record_version where position = any($1)", positions)
	byPosition := make(map[int64]*Identity, len(identities))
	for _, identity := range identities {
		byPosition[identity.Position] = identity
	}
	return byPosition, fault.Wrap(err, "read the records at positions")
}

// Positions returns the PersistVersion of up to limit of a record's newest versions, by position.
func (s *Store) Positions(ctx context.Context, id uuid.UUID, limit int) (versions map[int64]int64, err error) {
	err = s.pool.QueryRow(ctx, "select json_object_agg(position, version) from (select position, version "+versionsUpTo("$1", "$2")+" limit $3) newest",
		id, int64(math.MaxInt64), limit).Scan(&versions)
	return versions, fault.Wrap(err, "read a record's positions")
}

// AllPositions returns the positions of all versions of some records.
func (s *Store) AllPositions(ctx context.Context, ids []string) ([]int64, error) {
	found, err := database.Collect(ctx, s.pool, pgx.RowTo[int64], "select position from record_version where record_id = any($1::text[]::uuid[]) and kind <> 't'", ids)
	return found, fault.Wrap(err, "read records' positions")
}

// History returns up to limit versions of a record from before a position, newest first.
// It ends early if they are large, and then reports whether more follow.
func (s *Store) History(ctx context.Context, id uuid.UUID, before int64, limit int) (_ []*Record, more bool, err error) {
	return database.CollectUpTo(ctx, s.pool, page.MaxBytes, (*Record).weight, scanRecord,
		"select "+recordColumns+" "+versionsUpTo("$1", "$2")+" limit $3", id, before-1, limit)
}
