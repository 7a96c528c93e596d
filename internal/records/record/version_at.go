package record

import (
	"context"

	"github.com/sluice/sluice/internal/base/fault"
)

// VersionsAt returns the PersistVersion that each of the records had at a pinned position, deleted ones too, by Id.
func (s *Store) VersionsAt(ctx context.Context, at int64, ids []string) (versions map[string]int64, err error) {
	err = s.pool.QueryRow(ctx, `select json_object_agg(id, version) from unnest($1::text[]::uuid[]) wanted (id), lateral (
		select version from record_version where record_id = wanted.id and kind <> 't' and position <= $2 order by position desc limit 1) v`,
		ids, at).Scan(&versions)
	return versions, fault.Wrap(err, "read records' version numbers")
}
