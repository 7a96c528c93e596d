package delivery

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// deliver writes each item to the target or parks it, and then moves the cursor to next.
func (w *batchWorker) deliver(ctx context.Context, pending []Item, next outcome) error {
	parked, err := w.parkedAmong(ctx, pending, next.Batch.Retry)
	if err != nil {
		return err
	}
	if w.synchronized() && len(parked) > 0 {
		// The changes that were parked with a record never reached the target, so it needs its whole row.
		err := w.refresh(ctx, pending, next.reach(), func(item *Item) bool { return (item.Incoming.Partial || item.OnlyFills) && parked.has(item.Key) })
		if err != nil {
			return err
		}
	}
	var delivered []Item
	w.loading = w.cursor.Phase == phaseLoad
	for {
		removals := w.removalsAfterErasure(pending)
		pending, err = w.parkFailed(ctx, pending, parked)
		if err != nil {
			return err
		}
		pending = append(pending, removals...)
		wave, rest := w.nextWave(pending)
		result := w.outcomeOf(next, parked, delivered, wave)
		if len(wave) > 0 {
			err = w.write(ctx, wave, &result)
		}
		refused, isRefusal := errors.AsType[*connector.RefusedError](err)
		switch {
		case isRefusal:
			for _, refusal := range refused.Rows {
				wave[refusal.Index].Failure = refusal.Reason
			}
		case err != nil:
			return err
		case len(rest) == 0:
			return w.settle(ctx, result)
		}
		if isRefusal && w.destination.Spec.Transactional {
			continue
		}
		pending = nil
		for _, item := range wave {
			if item.Failure == "" {
				delivered = append(delivered, item)
			} else {
				pending = append(pending, item)
			}
		}
		pending, next.Wrote = append(pending, rest...), true
	}
}

// removalsAfterErasure deletes the rows that may have an erased record's values and cannot be replaced. Their records stay parked.
// In a table that someone else owns, a parked record's row stays.
func (w *batchWorker) removalsAfterErasure(items []Item) (removals []Item) {
	for i := range items {
		if item := &items[i]; item.AfterErasure && item.Failure != "" && item.Change != connector.Delete && w.synchronized() && !w.container.IsExisting() {
			removal := w.deletion(item.Key, item.Position)
			removal.Source, removal.Subject = item.Source, item.Subject
			removals = append(removals, removal)
		}
	}
	return removals
}

// nextWave splits off the items that can go in one write. A target without transactions may refuse
// one event and take the next, so it gets only one event of each record in a write.
func (w *batchWorker) nextWave(items []Item) (wave, rest []Item) {
	if w.destination.Spec.Transactional || w.synchronized() {
		return items, nil
	}
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		if seen[item.Key] {
			rest = append(rest, item)
		} else {
			seen[item.Key] = true
			wave = append(wave, item)
		}
	}
	return wave, rest
}

// outcomeOf returns what next becomes if the target takes wave, as it has taken delivered.
func (w *batchWorker) outcomeOf(next outcome, parked parkedKeys, delivered, wave []Item) outcome {
	if len(delivered) > 0 {
		wave = slices.Concat(delivered, wave)
	}
	next.Exported += int64(len(wave))
	next.Batch.pack(wave)
	if w.tracksKeys() {
		next.Deleted = deletedKeys(wave)
	}
	for i := range wave {
		if id := wave[i].parkedID; id != 0 {
			next.Unparked = append(next.Unparked, id)
		} else if earlier, ok := parked[wave[i].Key]; ok && w.synchronized() {
			next.Unparked = append(next.Unparked, earlier.id)
		}
	}
	return next
}

func (w *batchWorker) write(ctx context.Context, items []Item, next *outcome) error {
	return w.attempt(ctx, next, func(fence connector.Fence) error {
		// This commit waits for the disk, which makes the announcement durable too. So its Sequence numbers are not reused after a crash.
		if err := w.rememberSent(ctx, w.pool, items, false); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		batch := connector.Batch{Fence: fence, Rows: rowsOf(items), Overwrite: next.Batch.Retry && w.synchronized()}
		if w.cursor.Phase == phaseLive {
			return w.target.Write(ctx, w.container, batch)
		}
		return w.target.Stage(ctx, w.container, w.load(), batch)
	})
}

// refresh replaces the chosen items with their records' whole state at a position.
func (w *batchWorker) refresh(ctx context.Context, items []Item, at int64, chosen func(*Item) bool) error {
	var keys []string
	indexes := map[string]int{}
	for i := range items {
		if key := items[i].Key; chosen(&items[i]) {
			keys, indexes[key] = append(keys, key), i
			items[i] = Item{Row: w.deletion(key, at).Row, AfterErasure: items[i].AfterErasure}
		}
	}
	if keys == nil {
		return nil
	}
	current, err := w.feed.Current(ctx, at, keys)
	for _, item := range current {
		item.AfterErasure = items[indexes[item.Key]].AfterErasure
		items[indexes[item.Key]] = item
	}
	return err
}
