package run

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// payload is a parked item. It is whole, as its stream may drop the record before the retry.
type payload struct {
	// From is the feed's name.
	From string `json:"from"`
	// Record is the item as users see it, and Stored as the feed's statements do.
	Record json.RawMessage `json:"record"`
	Stored json.RawMessage `json:"stored"`
	Window bool            `json:"window,omitempty"`
	Order  int64           `json:"order"`
}

// parkingOf returns the parked record for a failure.
func parkingOf(f failure) (delivery.Parking, error) {
	var item struct {
		Position      int64
		WrittenAt     time.Time `json:"written_at"`
		Op            schema.Op
		Before, After []pgtype.Text
		Keys          json.RawMessage
	}
	if err := json.Unmarshal([]byte(f.item), &item); err != nil {
		return delivery.Parking{}, err
	}
	parking := delivery.Parking{Position: item.Position, Change: connector.Create, Reason: f.reason}
	stored := payload{From: f.feed.Name, Stored: json.RawMessage(f.item), Window: f.feed.Due != "", Order: f.order}
	if stored.Window {
		parking.Position, stored.Record = f.order, fmt.Appendf(nil, `{"values":%s}`, item.Keys)
	} else {
		entry := streamlog.Entry{WrittenAt: item.WrittenAt, Op: item.Op, Before: streamlog.RowOf(item.Before), After: streamlog.RowOf(item.After)}
		stored.Record = entry.AppendJSON(nil, f.feed.Input.Log.Schema)
	}
	switch item.Op {
	case schema.Update:
		parking.Change = connector.Update
	case schema.Delete:
		parking.Change = connector.Delete
	}
	parking.Key = fmt.Sprintf("%s@%d", label(f.feed), parking.Position)
	var err error
	parking.Payload, err = json.Marshal(stored)
	return parking, err
}

func parkingKey(f *plan.Feed, key string) string { return label(f) + ":" + key }

// label is the feed's name, if a parked record's key has room for it.
func label(f *plan.Feed) string {
	if len(f.Name) >= delivery.MaxParkingKey-streamlog.MaxKeyBytes-100 {
		return f.Input.Log.ID
	}
	return f.Name
}

// park adds the failures so far to the step. Unless f is nil, its positions in (after, until] have been read: where
// a record replaces the earlier ones of its key, those are no longer parked, so no retry can bring one back.
func (s *step) park(ctx context.Context, f *plan.Feed, after, until int64) error {
	failures := s.failures
	s.failures = nil
	type last struct {
		Key      string
		Position int64
	}
	keys := map[int64]*string{}
	supersedes := f != nil && f.Input.Supersedes()
	if supersedes && (s.turn.HasParked() || failures != nil) {
		lasts, err := database.Collect(ctx, s.tx, pgx.RowToStructByPos[last],
			"select "+f.Key+", max(position) from "+f.Input.Log.Entries("$1", "$2::bigint")+" e group by 1", after, until)
		if err != nil {
			return err
		}
		for _, l := range lasts {
			keys[l.Position], s.UnparkKeys = &l.Key, append(s.UnparkKeys, parkingKey(f, l.Key))
		}
	}
	for _, failed := range failures {
		parking, err := parkingOf(failed)
		if err != nil {
			return err
		}
		if key := keys[parking.Position]; key != nil {
			parking.Key = parkingKey(f, *key)
		} else if supersedes {
			continue
		}
		s.Park = append(s.Park, parking)
	}
	return nil
}

// retry applies parked items by the present plan, for as long as the pass has time.
func (s *step) retry(ctx context.Context, parked []delivery.Parking) error {
	for i, parking := range parked {
		if i > 0 && !s.hasTime() {
			break
		}
		var stored payload
		if err := json.Unmarshal(parking.Payload, &stored); err != nil {
			return err
		}
		reason, err := s.retryItem(ctx, stored)
		if err != nil {
			return err
		}
		if parking.Reason = reason; reason != "" {
			s.Park = append(s.Park, parking)
		} else {
			s.Unpark, s.Processed = append(s.Unpark, parking.ID), s.Processed+1
		}
	}
	return nil
}

func (s *step) retryItem(ctx context.Context, stored payload) (reason string, err error) {
	feeds := s.plan.Records
	if stored.Window {
		feeds = s.plan.Windows
	}
	i := slices.IndexFunc(feeds, func(f *plan.Feed) bool { return f.Name == stored.From })
	if i < 0 {
		return fmt.Sprintf("the pipeline no longer reads %q", stored.From), nil
	}
	var item struct{ Position int64 }
	if err := json.Unmarshal(stored.Stored, &item); err != nil {
		return "", err
	}
	// It keeps its old place in the order, so that it does not win over a newer row of its key.
	b := s.batch(feeds[i], item.Position-1, 1)
	b.Shift, b.Parked = stored.Order-item.Position, new(string(stored.Stored))
	cause, err := s.attempt(ctx, feeds[i], feeds[i].Retry, b)
	if cause != nil {
		return reasonOf(cause), err
	}
	return "", err
}
