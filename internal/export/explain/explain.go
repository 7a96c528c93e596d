package explain

import (
	"context"
	"fmt"
	"math"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// versionsAtOnce bounds the memory for looking through a record's queued versions.
const versionsAtOnce = 20

// State is how far a record has come in a stream.
type State string

// The states.
const (
	Delivered State = "DELIVERED"
	Queued    State = "QUEUED"
	Parked    State = "PARKED"
	NotSent   State = "NOT_SENT"
)

// Explanation is what an export stream makes of a record.
type Explanation struct {
	RecordID uuid.UUID
	*transform.Explanation
	State  State
	Detail string
	// Withheld says that the caller cannot read records, and sees only values that go out masked.
	Withheld bool
}

// Explain says why a stream does or does not send a record as it is now, as what, and whether it has.
func (s *Service) Explain(ctx context.Context, streamReference, recordReference string) (*Explanation, error) {
	st, err := s.streams.Get(ctx, streamReference)
	if err != nil {
		return nil, fault.At(err, "stream")
	}
	if st.Type != stream.Export {
		return nil, fault.At(fault.Invalid("%q is not an export stream, so it carries no golden records", st.Name), "stream")
	}
	r, err := s.store.FindOne(ctx, recordReference)
	if err != nil {
		return nil, fault.At(err, "record")
	}
	feed, err := s.exports.FeedToShow(ctx, st)
	if err != nil {
		return nil, err
	}
	r, err = s.store.Borrow(ctx, r, feed.Selection().Related())
	if err != nil {
		return nil, err
	}
	x := &Explanation{RecordID: r.ID, Withheld: access.MayReadRecords(ctx) != nil}
	x.Explanation = feed.Explain(r, x.Withheld)
	standing, err := s.reports.Standing(ctx, st.ID, feed.KeyOf(r.ID.String()), r.Position)
	if err != nil {
		return nil, err
	}
	var queued queuedChange
	if standing.Position != nil {
		queued, err = s.queued(ctx, feed, r, x.Matches, *standing.Position)
		if err != nil {
			return nil, err
		}
	}
	x.State, x.Detail = x.delivery(st, r, standing, queued)
	return x, nil
}

// queuedChange is what a stream has yet to send of a record.
type queuedChange struct {
	// behind says that the record has changed since the stream's position. leaving says that it no longer matches, and that its deletion is in the queue.
	behind, leaving bool
}

func (s *Service) queued(ctx context.Context, feed *transform.Feed, r *record.Record, matches bool, position int64) (queued queuedChange, err error) {
	queued.behind = position < r.Position
	switch {
	case feed.Selection().IsIndirect():
		selected, differs, err := feed.Lag(ctx, r, position)
		return queuedChange{behind: queued.behind || differs || selected != matches, leaving: selected && !matches}, err
	case !matches:
		queued.leaving, err = s.matchedSince(ctx, feed, r, position)
	}
	return queued, err
}

// matchedSince reports whether the feed selected the record at a position, or at any later one.
func (s *Service) matchedSince(ctx context.Context, feed *transform.Feed, r *record.Record, position int64) (bool, error) {
	for before := int64(math.MaxInt64); ; {
		versions, _, err := s.store.History(ctx, r.ID, before, versionsAtOnce)
		if err != nil || len(versions) == 0 {
			return false, err
		}
		for _, v := range versions {
			if matched := !v.Deleted && feed.Selection().Filter.Match(v.Value); matched || v.Position <= position {
				return matched, nil
			}
			before = v.Position
		}
	}
}

// delivery sets the record's state.
func (x *Explanation) delivery(st *stream.Stream, r *record.Record, at *delivery.Standing, queued queuedChange) (State, string) {
	behind, leaving := queued.behind, queued.leaving
	config := st.Definition.Export
	isExisting := config != nil && config.MatchOn != nil
	// In a mirror a later version takes the place of a parked one. In an event log it waits behind it.
	superseded := behind && (x.Matches || leaving) && st.TargetID() != "" && st.Definition.Export.Mode == connector.Synchronized
	switch {
	case at.Parked != nil && !superseded && !at.Dismissed:
		if x.Withheld {
			return Parked, "It is parked. " + access.Withheld
		}
		return Parked, "It is parked: " + *at.Parked
	case !x.Matches && !leaving && isExisting:
		return NotSent, fmt.Sprintf("It does not pass the filter. If it did before, on_leave (%s) has decided what became of its row.", config.OnLeave)
	case !x.Matches && !leaving:
		return NotSent, "It does not pass the filter."
	case at.Position == nil:
		return NotSent, fmt.Sprintf("The stream is %s, and neither queues nor sends.", st.Status)
	case leaving:
		return Queued, "It no longer passes the filter, and its deletion " + waitsFor(st, at)
	case behind || at.Loading:
		return Queued, fmt.Sprintf("Version %d %s", r.Version, waitsFor(st, at))
	case at.Dismissed || x.Failure != "":
		return NotSent, "It was parked and then dismissed. Its next version is tried again."
	case isExisting && !config.Inserts():
		return Delivered, fmt.Sprintf("The target has taken version %d, if the table has a row with its key. The stream inserts none.", r.Version)
	}
	return Delivered, fmt.Sprintf("The target has taken version %d.", r.Version)
}

func waitsFor(st *stream.Stream, at *delivery.Standing) string {
	switch {
	case st.TargetID() == "":
		return "waits for the stream to get an export target."
	case st.Status != stream.Streaming:
		return fmt.Sprintf("waits for the stream, which is %s, to be started.", st.Status)
	case at.LastError != "":
		return "waits, as the last attempt to write to the target failed."
	case at.Scheduled:
		return "waits for the next file."
	case at.Loading:
		return "waits for the load to be completed."
	}
	return "waits for its turn."
}
