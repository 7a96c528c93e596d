package record

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	// Fewer entries than minSharedScan are not worth sharing, as each reader's own statement costs more than reading them.
	minSharedScan = 500
	// scanReach is how far a scan goes ahead of the reader that asks, and back for others.
	scanReach = 8192
	// maxScanners and maxFound bound the memory, to about 25 MB.
	maxScanners = 128
	maxFound    = 1 << 20
	// A follower that has not read for this long, while others have scanned, is paused, failing or gone.
	followerPatience = time.Minute
	// Huge values, or too many fields among the filters, make a scan slow or fail. All then read alone for a while.
	scanPatience = 5 * time.Second
	scanRest     = time.Minute
)

// sharedScans lets readers with narrow filters share the work of passing over the log. One
// statement takes each entry apart once and finds every filter's positions. A reader then
// reads just those, with its filter again, so a scan may find too much, and never too little.
type sharedScans struct {
	// scanning is held for a scan, so that those who wait for it can use what it finds.
	scanning chan struct{}

	mu        sync.Mutex
	followers map[string]*follower // By Selection.Owner.
	failedAt  time.Time
}

// follower is a reader of changes. found has all positions in (from, to] that can concern its filter.
type follower struct {
	filter   *filter.Filter
	identity string
	from, to int64
	found    []int64
	// broad says that it takes so many entries that fetching them by their positions is slower than passing over all.
	broad bool
	// awaitedSince is when the first scan since its last read was planned, or zero.
	awaitedSince time.Time
}

func newSharedScans() *sharedScans {
	return &sharedScans{scanning: make(chan struct{}, 1), followers: map[string]*follower{}}
}

// identify returns a text that differs between filters that select differently.
func identify(f *filter.Filter) string {
	var args database.Args
	sql := f.SQL(func(f field.Field) string { return f.Name }, args.Bind)
	return fmt.Sprintf("%s %q", sql, []any(args))
}

// passed notes that a reader has read (after, next], in which count entries were its own.
func (s *sharedScans) passed(selection Selection, after, next int64, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if selection.Owner == "" || selection.Filter == nil || !selection.Filter.IsWorthSharing() {
		delete(s.followers, selection.Owner)
		return
	}
	f := s.follower(selection, after)
	if f == nil {
		f = &follower{filter: selection.Filter, identity: identify(selection.Filter)}
		s.followers[selection.Owner] = f
	}
	if next-after >= minSharedScan {
		f.broad = int64(count) > (next-after)/4
	}
	f.from, f.to, f.found, f.awaitedSince = next, max(f.to, next), slices.Clone(f.found[firstAfter(f.found, next):]), time.Time{}
}

// follower returns nil unless the reader goes on, with the same filter, within what has been
// scanned for it. It may have got there on another server. The caller has mu.
func (s *sharedScans) follower(selection Selection, after int64) *follower {
	f := s.followers[selection.Owner]
	if f == nil || after < f.from || after > f.to || selection.Filter == nil || f.identity != identify(selection.Filter) {
		return nil
	}
	f.from, f.found = after, f.found[firstAfter(f.found, after):]
	return f
}

func firstAfter(positions []int64, after int64) int {
	i, _ := slices.BinarySearch(positions, after+1)
	return i
}

// narrow returns the positions in (after, end] that can concern a selection, for an end up to
// until. They are nil if no other reader is near, and this one is to look at all up to until.
func (s *sharedScans) narrow(ctx context.Context, db database.Querier, selection Selection, after, until int64, limit int) (positions []int64, end int64, err error) {
	s.mu.Lock()
	f := s.follower(selection, after)
	shares := f != nil && !f.broad
	s.mu.Unlock()
	if !shares {
		return nil, until, nil
	}
	wantsMore := func() bool { return until-f.to >= minSharedScan && len(f.found) < limit }
	for more := true; more; {
		more, err = s.scanFor(ctx, db, f, until, wantsMore)
		if err != nil {
			return nil, 0, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	end = min(f.to, until)
	if f.from != after || end <= after {
		return nil, until, nil
	}
	return append([]int64{}, f.found[:firstAfter(f.found, end)]...), end, nil
}

// scanFor takes a follower, and those near it, one stretch further. It reports whether it did.
func (s *sharedScans) scanFor(ctx context.Context, db database.Querier, asking *follower, until int64, wanted func() bool) (bool, error) {
	s.mu.Lock()
	needed := wanted()
	s.mu.Unlock()
	if !needed {
		return false, nil
	}
	select {
	case s.scanning <- struct{}{}:
		defer func() { <-s.scanning }()
	case <-ctx.Done():
		return false, ctx.Err()
	}

	s.mu.Lock()
	needed, until = wanted() && time.Since(s.failedAt) > scanRest, min(until, asking.to+scanReach)
	party, after := s.near(asking, until)
	s.mu.Unlock()
	if !needed || len(party) == 1 {
		return false, nil
	}
	scanning, cancel := context.WithTimeout(ctx, scanPatience)
	defer cancel()
	found, err := scanTogether(scanning, db, party, after, until)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failedAt = time.Now()
		return false, nil // The reader's own statement fails too, if the fault is not the scan's.
	}
	for i, f := range party {
		f.found, f.to = append(f.found, found[i][firstAfter(found[i], f.to):]...), max(f.to, until)
	}
	return true, nil
}

// near returns the followers that a scan up to until would help, and the position to start it after. The caller has mu.
func (s *sharedScans) near(asking *follower, until int64) (party []*follower, after int64) {
	party, after = []*follower{asking}, asking.to
	held := 0
	for owner, f := range s.followers {
		if f.awaitedSince.IsZero() {
			f.awaitedSince = time.Now()
		}
		if f != asking && time.Since(f.awaitedSince) > followerPatience {
			delete(s.followers, owner)
			continue
		}
		held += len(f.found)
		if f != asking && !f.broad && f.to < until && f.to > asking.to-scanReach && len(party) < maxScanners {
			party = append(party, f)
			after = min(after, f.to)
		}
	}
	if held > maxFound {
		return party[:1], asking.to
	}
	return party, after
}

// scanTogether returns, for each follower, the ascending positions in (after, until] whose old or new version its filter selects.
func scanTogether(ctx context.Context, db database.Querier, party []*follower, after, until int64) ([][]int64, error) {
	q := &query{}
	columns, forms := map[string]string{}, []string{"entry", "erased", "put"}
	column := func(f field.Field) string {
		if columns[f.Name] == "" {
			columns[f.Name] = q.column("v", f)
		}
		return columns[f.Name]
	}
	share := func(form string) string {
		if !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
		return fmt.Sprintf("form%d", slices.Index(forms, form))
	}
	tests, found, targets := make([]string, len(party)), make([][]int64, len(party)), make([]any, len(party))
	for i, f := range party {
		tests[i] = fmt.Sprintf("array_agg(form0) filter (where form1 or form2 and %s)", f.filter.SharedSQL(column, q.args.Bind, share))
		targets[i] = &found[i]
	}
	names := make([]string, len(forms))
	for i, form := range forms {
		names[i] = share(form)
	}
	sql := fmt.Sprintf(`select %[1]s from (select %[2]s from (
			select entry, erased_for is not null as erased, kind = 'p' as put, %[4]s, %[5]s from (
				select e.position as entry, e.* from record_version e where %[6]s
				union all
				select e.position, p.* from record_version e, lateral (select * from record_version where position = e.previous offset 0) p
				where %[6]s and e.previous is not null) versions offset 0) v offset 0) forms (%[3]s)`,
		strings.Join(tests, ", "), strings.Join(forms, ", "), strings.Join(names, ", "), unpacked("properties"), strings.Join(documentColumns, ", "),
		q.between(after, until))
	if err := db.QueryRow(ctx, sql, q.args...).Scan(targets...); err != nil {
		return nil, err
	}
	for i := range found {
		slices.Sort(found[i])
		found[i] = slices.Compact(found[i])
	}
	return found, nil
}
