package delivery

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// A job starts with a small batch, as the size of the records is not known yet.
	firstBatchRows = 2000
	maxBatchRows   = 10_000
)

// readAhead yields the pages in (after, until]. It reads and transforms the
// next page while the caller writes the last, so at most two are in memory.
func (w *worker) readAhead(ctx context.Context, after, until int64, read func(ctx context.Context, after int64, limit int) (Page, error)) iter.Seq2[Page, error] {
	type result struct {
		page Page
		err  error
	}
	return func(yield func(Page, error) bool) {
		results, stop := make(chan result), make(chan struct{})
		go func() {
			defer close(results)
			for after < until {
				page, err := w.readPage(ctx, after, read)
				select {
				case results <- result{page, err}:
				case <-stop:
					return
				}
				if err != nil {
					return
				}
				after = page.Next
			}
		}()
		// A read in progress is waited for: cancelling it would cost its connection.
		defer func() {
			close(stop)
			for range results {
			}
		}()
		for r := range results {
			if !yield(r.page, r.err) {
				return
			}
		}
	}
}

// readPage keeps the row limit near what fills a page, since rows read past a full page are wasted.
func (w *worker) readPage(ctx context.Context, after int64, read func(context.Context, int64, int) (Page, error)) (page Page, err error) {
	defer w.recoverAs(&err)
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	page, err = read(ctx, after, w.batchRows)
	if page.Full {
		w.maxRows = max((len(page.Items)+page.Unchanged)*7/8, 1)
	}
	w.batchRows = min(2*w.batchRows, w.maxRows)
	return page, err
}

// advance counts items into a cursor and, in an event log, gives them their event
// columns. These follow from the cursor and the log alone, so a replay repeats them.
func (w *worker) advance(c cursor, items []Item) cursor {
	c.Seen += int64(len(items))
	if w.synchronized() {
		return c
	}
	for i := range items {
		item := &items[i]
		c.Sequence++
		name := binary.BigEndian.AppendUint64(nil, uint64(item.Source))
		if item.Source == 0 || item.Subject != 0 {
			name = append(name, item.Key...)
		}
		item.sequence, item.EventID = c.Sequence, uuid.NewSHA1(w.Generation, name).String()
		w.setEventColumns(item)
	}
	return c
}

// setEventColumns leaves Sequence as it is if the item does not know its own.
func (w *worker) setEventColumns(item *Item) {
	if item.Values == nil {
		return
	}
	set(item.Values, w.builtin(connector.ColumnChangeType), string(item.Change))
	set(item.Values, w.builtin(connector.ColumnEventID), item.EventID)
	if item.sequence != 0 {
		set(item.Values, w.builtin(connector.ColumnSequence), strconv.FormatInt(item.sequence, 10))
	}
}

// builtin returns the index of a built-in column, or -1 if the stream leaves it out.
func (w *worker) builtin(name string) int {
	for i := 0; i < len(w.container.Columns) && w.container.Columns[i].Builtin; i++ {
		if w.container.Columns[i].Name == name {
			return i
		}
	}
	return -1
}

func set(values []value.Value, index int, text string) {
	if index >= 0 {
		values[index] = value.Of(text)
	}
}

// deletion is the synchronized Delete of a record of which only the key is known.
func (w *worker) deletion(key string, at int64) Item {
	return Item{Row: connector.Row{Key: key, Change: connector.Delete, Position: at, Values: w.feed.Deletion(key)}}
}

func keysOf(items []Item) []string {
	keys := make([]string, len(items))
	for i := range items {
		keys[i] = items[i].Key
	}
	return keys
}

func rowsOf(items []Item) []connector.Row {
	rows := make([]connector.Row, len(items))
	for i := range items {
		rows[i] = items[i].Row
	}
	return rows
}

// collapse keeps the last item of each key, with the edge changes of those before it.
func collapse(items []Item) []Item {
	last := make(map[string]int, len(items))
	for i := range items {
		if earlier, ok := last[items[i].Key]; ok {
			items[i].Outgoing = combine(items[earlier].Outgoing, items[i].Outgoing)
			items[i].Incoming = combine(items[earlier].Incoming, items[i].Incoming)
			items[i].AfterErasure = items[i].AfterErasure || items[earlier].AfterErasure
		}
		last[items[i].Key] = i
	}
	kept := items[:0]
	for i, item := range items {
		if last[item.Key] == i {
			kept = append(kept, item)
		}
	}
	return kept
}

// combine returns the edges that have the effect of earlier and then later.
func combine(earlier, later connector.Edges) connector.Edges {
	if !later.Partial {
		return later
	}
	changed := map[string]bool{}
	for _, edge := range slices.Concat(later.Present, later.Removed) {
		changed[edge.ID] = true
	}
	isChanged := func(edge connector.Edge) bool { return changed[edge.ID] }
	earlier.Present = append(slices.DeleteFunc(earlier.Present, isChanged), later.Present...)
	if earlier.Partial {
		earlier.Removed = append(slices.DeleteFunc(earlier.Removed, isChanged), later.Removed...)
	}
	return earlier
}
