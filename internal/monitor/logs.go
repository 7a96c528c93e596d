package monitor

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
)

const (
	// MaxPendingLines is how many lines wait for a slow subscriber before the oldest are dropped.
	MaxPendingLines = 5000
	// recordLines limits the lines about exported records that one poll sends, across all subscribers. A load produces them far
	// faster than they can be sent. Other log messages are not limited.
	recordLines = 3000
)

// LogUpdate is some lines of a stream's log.
type LogUpdate struct {
	// Lines are oldest first.
	Lines []stream.LogLine
	// Missed counts the lines that were left out since the last update.
	Missed int64
}

type logWatcher struct {
	about  access.Resource
	filter delivery.LogFilter
	// start gets the id of the entry that the watcher's new lines come after.
	start *mailbox[int64]
	box   *mailbox[LogUpdate]
	// log is how far the stream's log has been read. All watchers of the stream share it.
	log *tail
}

// WatchLog yields up to last of a stream's newest lines, and then new ones.
func (s *Service) WatchLog(ctx context.Context, reference string, filter delivery.LogFilter, last int) (Subscription[LogUpdate], error) {
	st, err := s.streams.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	if last < 0 || last > page.MaxSize {
		return nil, fault.At(fault.Limit("a subscription starts with 0 to %d lines, not %d", page.MaxSize, last), "last")
	}
	w := &logWatcher{about: st.Resource(), filter: filter, start: newMailbox[int64](), box: newMailbox[LogUpdate]()}
	if err := subscribe(ctx, s, s.logs, w); err != nil {
		return nil, err
	}
	started := false
	return func() (LogUpdate, error) {
		if !started {
			started = true
			return s.lastLines(ctx, w, last)
		}
		update, err := w.box.take(ctx)
		for i, line := range update.Lines {
			update.Lines[i] = line.For(ctx)
		}
		return update, err
	}, nil
}

func (s *Service) lastLines(ctx context.Context, w *logWatcher, last int) (LogUpdate, error) {
	newest, err := w.start.take(ctx)
	if err != nil || last == 0 {
		return LogUpdate{}, err
	}
	stored, err := s.reports.Log(ctx, w.about.ID, w.filter, delivery.LogCursor{Entry: newest + 1}, last)
	if err != nil {
		return LogUpdate{}, err
	}
	slices.Reverse(stored)
	lines, err := s.streams.Identify(ctx, stored)
	return LogUpdate{Lines: lines}, err
}

func (s *Service) greetLogs(ctx context.Context, newcomers, others []*logWatcher) error {
	ids := make([]string, len(newcomers))
	for i, w := range newcomers {
		ids[i] = w.about.ID
	}
	newest, err := s.reports.NewestLogEntries(ctx, ids)
	if err != nil {
		return err
	}
	logs := logsOf(others)
	for _, w := range newcomers {
		if logs[w.about.ID] == nil {
			logs[w.about.ID] = newTail()
			logs[w.about.ID].floor = newest[w.about.ID]
		}
		w.log = logs[w.about.ID]
		w.start.put(w.log.newest())
	}
	return nil
}

func logsOf(watchers []*logWatcher) map[string]*tail {
	logs := map[string]*tail{}
	for _, w := range watchers {
		logs[w.about.ID] = w.log
	}
	return logs
}

func (s *Service) pollLogs(ctx context.Context, watchers []*logWatcher) error {
	logs := logsOf(watchers)
	floors := make(map[string]int64, len(logs))
	var known []int64
	for id, log := range logs {
		known = append(known, log.known()...)
		floors[id] = log.floor
	}
	entries, err := s.reports.NewLogEntries(ctx, floors, known)
	if err != nil {
		return err
	}
	updates, err := s.expand(ctx, entries, shareOfRecordLines(watchers, entries))
	if err != nil {
		return err
	}
	for id, added := range entries {
		for _, entry := range added {
			logs[id].add(entry.ID)
		}
	}
	for _, w := range watchers {
		if added, exists := entries[w.about.ID]; exists {
			w.offer(added, updates)
		} else {
			w.box.close(deleted(w.about))
		}
	}
	return nil
}

func shareOfRecordLines(watchers []*logWatcher, entries map[string][]*delivery.LogEntry) int {
	takers := 0
	for _, w := range watchers {
		if slices.ContainsFunc(entries[w.about.ID], func(e *delivery.LogEntry) bool { return e.Packed != nil && w.filter.Admits(e) }) {
			takers++
		}
	}
	return max(recordLines/max(takers, 1), 1)
}

// expand returns the lines of each log entry, by the entry's id. It includes all messages, but at most share record lines for
// each stream, the newest.
func (s *Service) expand(ctx context.Context, entries map[string][]*delivery.LogEntry, share int) (map[int64]*LogUpdate, error) {
	updates := map[int64]*LogUpdate{}
	var stored []*delivery.LogLine
	for _, added := range entries {
		left := share
		for _, entry := range slices.Backward(added) {
			records := entry.Records()
			kept := min(records, left)
			left -= kept
			stored, updates[entry.ID] = append(stored, entry.Lines(kept)...), &LogUpdate{Missed: int64(records - kept)}
		}
	}
	if stored == nil {
		return updates, nil
	}
	lines, err := s.streams.Identify(ctx, stored)
	for _, line := range lines {
		update := updates[line.Cursor.Entry]
		update.Lines = append(update.Lines, line)
	}
	return updates, err
}

func (w *logWatcher) offer(entries []*delivery.LogEntry, updates map[int64]*LogUpdate) {
	if !slices.ContainsFunc(entries, w.filter.Admits) {
		return
	}
	w.box.fill(func(pending *LogUpdate) error {
		for _, entry := range entries {
			if w.filter.Admits(entry) {
				pending.Lines, pending.Missed = append(pending.Lines, updates[entry.ID].Lines...), pending.Missed+updates[entry.ID].Missed
			}
		}
		if excess := len(pending.Lines) - MaxPendingLines; excess > 0 {
			pending.Lines, pending.Missed = slices.Delete(pending.Lines, 0, excess), pending.Missed+int64(excess)
		}
		return nil
	})
}
