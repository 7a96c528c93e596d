package verify

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

const (
	keysPerPage = 10_000
	// A job starts with a small page, as the size of the records is not known yet.
	firstPageRows = 1000
	maxPageRows   = 10_000
)

// scan looks for suspects until the job's deadline, and decides on them.
func (j *job) scan(ctx context.Context) (done bool, err error) {
	if !j.cursor.KeysDone {
		err = j.scanKeys(ctx)
	}
	if err == nil && j.cursor.KeysDone && j.cursor.ParkedAfter == "" {
		err = j.decide(ctx)
		if err == nil {
			err = j.scanRecords(ctx)
		}
	}
	if err == nil {
		err = j.decide(ctx)
	}
	if err != nil || !j.cursor.KeysDone || j.cursor.After < *j.position {
		return false, err
	}
	return j.clearParked(ctx)
}

// overlap reads each page while the one before is used. It stops after the last page, or at the job's deadline.
func overlap[P any](ctx context.Context, j *job, read func(context.Context) (page P, last bool, err error), use func(P) error) error {
	pages := make(chan P)
	stop := make(chan struct{})
	var reading errgroup.Group
	reading.Go(func() error {
		defer close(pages)
		for {
			// The read goes on if a use fails, as cancelling it would cost its connection.
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			page, last, err := read(ctx)
			if cancel(); err != nil {
				return err
			}
			select {
			case pages <- page:
			case <-stop:
				return nil
			}
			if last || time.Now().After(j.deadline) {
				return nil
			}
		}
	})
	for page := range pages {
		err := use(page)
		if err == nil && len(j.suspects) >= suspectsPerLoan {
			err = j.decide(ctx)
		}
		if err != nil {
			close(stop)
			_ = reading.Wait()
			return err
		}
	}
	return reading.Wait()
}

// isID reports whether a key can be a record's. A target that does not type its keys may hold others.
func isID(key string) bool { return value.IsCanonical(value.UUID, key) }

// scanKeys adds to the suspects the keys that the target has and the snapshot does not.
func (j *job) scanKeys(ctx context.Context) error {
	type keyPage struct {
		keys []string
		next string
	}
	after := j.cursor.KeysAfter
	return overlap(ctx, j, func(ctx context.Context) (page keyPage, last bool, err error) {
		page.keys, page.next, err = j.target.Keys(ctx, j.container, after, keysPerPage)
		after = page.next
		return page, after == "", err
	}, func(page keyPage) error {
		before, ids := len(j.suspects), page.keys[:0]
		for _, key := range page.keys {
			if isID(key) {
				ids = append(ids, j.feed.RecordID(key))
			} else {
				j.suspects = append(j.suspects, key)
			}
		}
		unselected, err := j.store.Unselected(ctx, j.feed.Selection(), *j.position, ids)
		for _, id := range unselected {
			j.suspects = append(j.suspects, j.feed.KeyOf(id))
		}
		j.counts.Checked += int64(len(j.suspects) - before)
		j.cursor.KeysAfter, j.cursor.KeysDone = page.next, page.next == ""
		return err
	})
}

// scanRecords adds to the suspects the records that are missing or different in the target. It goes
// in the order of the log, which is also the order in which a load has written them.
func (j *job) scanRecords(ctx context.Context) error {
	at, after, limit, most := *j.position, j.cursor.After, firstPageRows, maxPageRows
	return overlap(ctx, j, func(ctx context.Context) (delivery.Page, bool, error) {
		page, err := j.feed.Snapshot(ctx, at, after, limit)
		if page.Full { // Rows read past a full page are wasted.
			most = max(len(page.Items)*7/8, 1)
		}
		after, limit = page.Next, min(2*limit, most)
		return page, after >= at, err
	}, func(page delivery.Page) error {
		rows := make([]connector.Row, 0, len(page.Items))
		for i := range page.Items {
			if item := &page.Items[i]; item.Failure == "" {
				rows = append(rows, item.Row)
			} else {
				j.suspects = append(j.suspects, item.Key)
			}
		}
		differences, err := j.compare(ctx, rows)
		for _, difference := range differences {
			j.suspects = append(j.suspects, rows[difference.Index].Key)
		}
		j.counts.Checked, j.cursor.After = j.counts.Checked+int64(len(page.Items)), page.Next
		return err
	})
}

func (j *job) compare(ctx context.Context, rows []connector.Row) ([]connector.Difference, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return j.target.Compare(ctx, j.container, rows)
}
