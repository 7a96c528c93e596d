package record

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// TellingLength is the length from which two texts are unlikely to be equal by chance.
const TellingLength = 4

// Link is a record that has had an edge to or from an erased one. Its JSON form is stored.
type Link struct {
	ID uuid.UUID `json:"id"`
	// SharedFields are those that hold one of the erased record's values.
	SharedFields []string `json:"shared_fields,omitempty"`
}

// Links returns up to limit of the linked records, those that share the most values first, and the number of all.
func (t *Traces) Links(ctx context.Context, tx pgx.Tx, limit int) (links []Link, count int64, err error) {
	linked := maps.Clone(t.linked)
	named, err := database.Collect(ctx, tx, pgx.RowTo[uuid.UUID], "select record_id from record_code where code = any($1) and removed_at is null", slices.Collect(maps.Keys(t.farEnds)))
	if err != nil {
		return nil, 0, fault.Wrap(err, "find linked records")
	}
	for _, id := range named {
		linked[id] = true
	}
	for code := range t.farEnds {
		linked[field.Code(code).ID()] = true
	}
	delete(linked, t.ID)
	links = []Link{}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(linked)), groupSize) {
		records, err := latest(ctx, tx, ids)
		if err != nil {
			return nil, 0, err
		}
		for _, r := range records {
			if !r.isErasure() {
				links, count = append(links, Link{ID: r.ID, SharedFields: t.sharedFields(r)}), count+1
			}
		}
		slices.SortFunc(links, func(a, b Link) int {
			return cmp.Or(cmp.Compare(len(b.SharedFields), len(a.SharedFields)), bytes.Compare(a.ID[:], b.ID[:]))
		})
		links = links[:min(len(links), limit)]
	}
	return links, count, nil
}

func (t *Traces) sharedFields(r *Record) (names []string) {
	check := func(name string, text *string) {
		if text != nil && t.Texts[*text] && (utf8.RuneCountInString(*text) >= TellingLength || *text == t.Code.Key()) {
			names = append(names, name)
		}
	}
	check(field.Name, r.Name)
	check(field.DisplayName, r.DisplayName)
	check(field.Description, r.Description)
	for _, key := range slices.Sorted(maps.Keys(r.Properties)) {
		check(key, new(r.Properties[key]))
	}
	return names
}

// Codes returns the origin codes of those of some records that have not been erased.
func Codes(ctx context.Context, q database.Querier, ids []uuid.UUID) (codes map[uuid.UUID]field.Code, err error) {
	err = q.QueryRow(ctx, "select json_object_agg(wanted.id, code) from unnest($1::uuid[]) wanted (id), lateral ("+latestVersion+") v where code <> ''", ids).Scan(&codes)
	return codes, fault.Wrap(err, "read records' codes")
}
