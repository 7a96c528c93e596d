package run

import (
	"bytes"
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

// payload is a parked item. It holds the whole record, because the stream may drop that before the retry.
type payload struct {
	// From is the feed's name.
	From string `json:"from"`
	// Record is the item as users see it, and Stored as the feed's statements do.
	Record json.RawMessage `json:"record"`
	Stored json.RawMessage `json:"stored"`
	Window bool            `json:"window,omitempty"`
	Order  int64           `json:"order"`
	// ID is set for a row, as opposed to a whole item. Root names the feed that can give it again, unless it is late.
	ID   json.RawMessage `json:"id,omitempty"`
	Root string          `json:"root,omitempty"`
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
		parking.Key = fmt.Sprintf("%s@%d", f.feed.Name, parking.Position)
	} else {
		entry := streamlog.Entry{WrittenAt: item.WrittenAt, Op: item.Op, Before: streamlog.RowOf(item.Before), After: streamlog.RowOf(item.After)}
		stored.Record = entry.AppendJSON(nil, f.feed.Input.Log.Schema)
		parking.Key = fmt.Sprintf("%s@%d", f.feed.Input.Label(), parking.Position)
	}
	switch item.Op {
	case schema.Update:
		parking.Change = connector.Update
	case schema.Delete:
		parking.Change = connector.Delete
	}
	var err error
	parking.Payload, err = json.Marshal(stored)
	return parking, err
}

func parkingKey(f *plan.Feed, key string) string { return f.Input.Label() + ":" + key }

// park adds the failures so far to the commit. If f is not nil, its positions in (after, until] have just been read.
// A record that replaces the earlier ones of its key unparks them, so that no retry can bring an old one back.
func (c *commit) park(ctx context.Context, f *plan.Feed, after, until int64) error {
	failures := c.failures
	c.failures = nil
	type last struct {
		Key      string
		Position int64
	}
	keys := map[int64]*string{}
	supersedes := f != nil && f.Input.Supersedes()
	if supersedes && (c.job.HasParked() || failures != nil) {
		lasts, err := database.Collect(ctx, c.tx, pgx.RowToStructByPos[last],
			"select "+f.Key+", max(position) from "+f.Input.Log.Entries("$1", "$2::bigint")+" e group by 1", after, until)
		if err != nil {
			return err
		}
		for _, l := range lasts {
			keys[l.Position], c.UnparkKeys = &l.Key, append(c.UnparkKeys, parkingKey(f, l.Key))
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
		c.Park = append(c.Park, parking)
	}
	return nil
}

// retry applies parked items by the present plan, for as long as the pass has time.
func (c *commit) retry(ctx context.Context, parked []delivery.Parking) error {
	for i, parking := range parked {
		if i > 0 && !c.hasTime() {
			break
		}
		var stored payload
		if err := json.Unmarshal(parking.Payload, &stored); err != nil {
			return err
		}
		retry := c.retryItem
		if stored.ID != nil {
			retry = c.retryRow
		}
		reason, err := retry(ctx, parking, stored)
		if err != nil {
			return err
		}
		parking.Reason = reason
		if reason != "" {
			c.Park = append(c.Park, parking)
		} else {
			c.Unpark, c.Processed = append(c.Unpark, parking.ID), c.Processed+1
		}
	}
	return nil
}

func (c *commit) retryItem(ctx context.Context, _ delivery.Parking, stored payload) (reason string, err error) {
	feeds := c.plan.Records
	if stored.Window {
		feeds = c.plan.Windows
	}
	i := slices.IndexFunc(feeds, func(f *plan.Feed) bool { return f.Name == stored.From })
	if i < 0 {
		return fmt.Sprintf("the pipeline no longer reads %q", stored.From), nil
	}
	var item struct{ Position int64 }
	if err := json.Unmarshal(stored.Stored, &item); err != nil {
		return "", err
	}
	// The item keeps its original order, so that it cannot overwrite a newer row of its key.
	b := c.batch(feeds[i], item.Position-1, 1)
	b.Shift, b.Parked = stored.Order-item.Position, new(string(stored.Stored))
	cause, err := c.attempt(ctx, feeds[i], feeds[i].Retry(), b)
	return reasonOf(cause), err
}

// retryRow computes a parked row again, from the operator that made it. If it fails again, the careful statement parks it anew.
func (c *commit) retryRow(ctx context.Context, parking delivery.Parking, stored payload) (reason string, err error) {
	if stored.Root == "" {
		return parking.Reason, nil
	}
	i := slices.IndexFunc(c.plan.Roots, func(f *plan.Feed) bool { return f.Name == stored.Root })
	if i < 0 {
		return "the pipeline no longer has the part that gave this row", nil
	}
	root := c.plan.Roots[i]
	b := c.batch(root, 0, 1)
	if c.plan.Retracts {
		c.state.Order++
	} else {
		b.Shift = stored.Order - b.Until // An upsert keeps its original order.
	}
	b.Parked = new(fmt.Sprintf(`{"copies": %d, %s`, parking.Copies, bytes.TrimPrefix(parking.Payload, []byte("{"))))
	cause, err := c.attempt(ctx, root, root.Retry(), b)
	return reasonOf(cause), err
}

// parkRows adds the rows in plan.FailureTable to the commit.
func (c *commit) parkRows(ctx context.Context) error {
	if !c.mayPark {
		return nil
	}
	var rows, records int64
	err := c.tx.QueryRow(ctx, `select count(*), count(distinct key) filter (where copies > 0)
		from (select key, sum(copies) as copies from `+plan.FailureTable+" group by key, position) f", pgx.QueryExecModeExec).Scan(&rows, &records)
	if err != nil {
		return fmt.Errorf("count the rows that failed: %w", err)
	}
	if rows > 0 {
		c.ParkRows, c.Processed = plan.FailureTable, max(0, c.Processed-records)
	}
	return nil
}
