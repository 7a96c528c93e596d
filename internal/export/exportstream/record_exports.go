package exportstream

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/record"
)

// historyDepth is how many of a record's versions are looked for in the streams' logs.
const historyDepth = 200

// RecordExport is the last time that a stream exported a record.
type RecordExport struct {
	Stream         *stream.Stream
	PersistVersion int64
	// Change and ExportedAt are zero if the stream's log does not have the export.
	Change     connector.Change
	ExportedAt time.Time
}

// ExportsOf returns the streaming and paused streams that have exported a record, by name.
func (s *Service) ExportsOf(ctx context.Context, r *record.Record) ([]*RecordExport, error) {
	streams, err := s.streams.Matching(ctx, "status in ('STREAMING', 'PAUSED')")
	if err != nil {
		return nil, err
	}
	versions, err := s.store.Positions(ctx, r.ID, historyDepth)
	if err != nil {
		return nil, err
	}
	deliveries, err := s.reports.Deliveries(ctx, slices.Collect(maps.Keys(versions)))
	if err != nil {
		return nil, err
	}
	past := map[string][]string{} // By the key that streams give the record.
	var exports []*RecordExport
	for _, st := range streams {
		var export *RecordExport
		if i := slices.IndexFunc(deliveries, func(d delivery.Delivery) bool { return d.ReaderID == st.ID }); i >= 0 {
			d := deliveries[i]
			export = &RecordExport{Stream: st, Change: d.Change, PersistVersion: versions[d.Position], ExportedAt: d.At}
		}
		// The log lacks old exports, retries and the rows of files. But if a stream selects a version and is past it, it has sent it.
		if (export == nil || export.PersistVersion < r.Version) && !r.Deleted && st.Type == stream.Export {
			feed, err := s.compiler.Feed(st.Definition)
			if err != nil {
				return nil, err
			}
			key := feed.KeyOf(r.ID.String())
			if _, asked := past[key]; !asked {
				past[key], err = s.reports.ReadersPast(ctx, r.Position, key)
				if err != nil {
					return nil, err
				}
			}
			whole, err := s.store.Borrow(ctx, r, feed.Selection().Related())
			if err != nil {
				return nil, err
			}
			if slices.Contains(past[key], st.ID) && feed.Selection().Filter.Match(whole.Value) {
				export = &RecordExport{Stream: st, PersistVersion: r.Version}
			}
		}
		if export != nil {
			exports = append(exports, export)
		}
	}
	return exports, nil
}
