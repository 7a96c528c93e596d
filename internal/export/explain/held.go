package explain

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// maxHeld is how many parked records a plan looks into.
const maxHeld = 1000

// heldInstead returns the version that the target has of each record that a synchronized stream has parked, by Id.
// It is nil if the target has none.
func (s *Service) heldInstead(ctx context.Context, streamID string, feed *transform.Feed) (map[string]*record.Record, error) {
	ids, err := s.reports.ParkedKeys(ctx, streamID, "", maxHeld)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	for i, key := range ids {
		ids[i] = feed.RecordID(key)
	}
	positions, err := s.store.AllPositions(ctx, ids)
	if err != nil {
		return nil, err
	}
	exported, err := s.reports.ExportsAmong(ctx, streamID, positions)
	if err != nil {
		return nil, err
	}
	identities, err := s.store.Identify(ctx, slices.Collect(maps.Keys(exported)))
	if err != nil {
		return nil, err
	}
	last := map[string]int64{}
	for position, identity := range identities {
		last[identity.ID.String()] = max(last[identity.ID.String()], position)
	}
	maps.DeleteFunc(last, func(_ string, position int64) bool { return exported[position] == connector.Delete })
	versions, err := s.store.Versions(ctx, slices.Collect(maps.Values(last)))
	held := make(map[string]*record.Record, len(ids))
	for _, id := range ids {
		held[id] = nil
	}
	for _, version := range versions {
		held[version.ID.String()] = version
	}
	return held, err
}
