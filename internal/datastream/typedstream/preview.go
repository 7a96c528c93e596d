package typedstream

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

const (
	// MaxPreviewTime is the longest that a preview lasts.
	MaxPreviewTime  = 2 * time.Minute
	previewInterval = 100 * time.Millisecond
)

// Preview asks for a sample of records.
type Preview struct {
	Start   streamlog.Start
	Count   int
	Timeout time.Duration
}

// PreviewRecord is a sampled record. Position and Partition are nil unless it is stored.
type PreviewRecord struct {
	JSON      string
	Position  *int64
	Partition *int
}

// PreviewEnd is why a preview has ended by itself.
type PreviewEnd string

// The ends.
const (
	EndCount   PreviewEnd = "COUNT"
	EndTimeout PreviewEnd = "TIMEOUT"
)

// PreviewEvent is what a preview has seen since its last event. End is set in the last.
type PreviewEvent struct {
	Records []PreviewRecord
	End     *PreviewEnd
}

// Check refuses a caller who may not see records, and a preview past the limits.
func (p Preview) Check(ctx context.Context) error {
	if err := errors.Join(access.MayReadStreams(ctx), access.MayReadRecords(ctx)); err != nil {
		return err
	}
	if p.Count < 1 || p.Count > page.MaxSize {
		return fault.At(fault.Limit("a preview has 1 to %d records", page.MaxSize), "count")
	}
	if p.Timeout <= 0 || p.Timeout > MaxPreviewTime {
		return fault.At(fault.Limit("a preview lasts at most %s", MaxPreviewTime), "timeout_seconds")
	}
	return nil
}

// Events returns a function that waits for the preview's next event, and gives io.EOF after the
// last. The first comes at once. sample returns what is new, and need not keep to its limit.
func (p Preview) Events(ctx context.Context, sample func(limit int) ([]PreviewRecord, error)) func() (*PreviewEvent, error) {
	deadline, left := time.Now().Add(p.Timeout), p.Count
	var begun, ended bool
	return func() (*PreviewEvent, error) {
		for !ended {
			records, err := sample(left)
			if err != nil {
				return nil, err
			}
			event := &PreviewEvent{Records: records[:min(len(records), left)]}
			left -= len(event.Records)
			if left == 0 {
				event.End = new(EndCount)
			} else if !time.Now().Before(deadline) {
				event.End = new(EndTimeout)
			}
			ended = event.End != nil
			if ended || !begun || len(records) > 0 {
				begun = true
				return event, nil
			}
			select {
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			case <-time.After(min(previewInterval, time.Until(deadline))):
			}
		}
		return nil, io.EOF
	}
}

// Preview samples an append or change stream. It does not hold back retention.
func (s *Service) Preview(ctx context.Context, reference string, p Preview) (func() (*PreviewEvent, error), error) {
	if err := p.Check(ctx); err != nil {
		return nil, err
	}
	st, err := stream.LookupData(ctx, s.pool, reference)
	if err != nil {
		return nil, err
	}
	var after int64
	if p.Start == streamlog.Latest {
		after, err = st.DataLog.Head(ctx, s.pool)
		if err != nil {
			return nil, err
		}
	}
	return p.Events(ctx, func(limit int) ([]PreviewRecord, error) {
		entries, err := st.DataLog.Read(ctx, s.pool, after, limit)
		if err != nil {
			return nil, err
		}
		// Read after the entries, the schema has all of their fields.
		st, err = stream.LookupData(ctx, s.pool, st.ID)
		if err != nil {
			return nil, err
		}
		records := make([]PreviewRecord, len(entries))
		for i, e := range entries {
			records[i], after = PreviewRecord{string(e.AppendJSON(nil, st.DataLog.Schema)), &e.Position, &e.Partition}, e.Position
		}
		return records, nil
	}), nil
}
