package delivery

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Planners give meaning to readers' definitions. They are set before anything runs.
type Planners struct {
	// Exports are the sinks of the record log, and Sinks those of append and change streams.
	Exports, Sinks     Planner
	Sources, Pipelines Process
}

func (p *Planners) of(logID string) Planner {
	if logID == "" {
		return p.Exports
	}
	return p.Sinks
}

// Planner gives meaning to sinks' definitions.
type Planner interface {
	// Feed compiles a definition. It does no I/O.
	Feed(definition json.RawMessage) (Feed, error)
	// Open returns a target with its present settings.
	Open(ctx context.Context, targetID string) (Destination, error)
	// Settled reports whether the log is between imports, so that a file would not hold half of one.
	Settled(ctx context.Context) (bool, error)
}

// Destination is an open target.
type Destination struct {
	Target connector.Target
	Spec   connector.Spec
	// Release ends this use of Target.
	Release func()
}

// Feed is a log as one reader sees it: filtered and transformed. The same
// arguments give the same items, which is what makes a replay safe.
type Feed interface {
	// Container is the shape of the items. Its name is "" if there is no target.
	Container() connector.Container
	// Snapshot reads what was selected at position at, going on after a Page.Next.
	Snapshot(ctx context.Context, at, after int64, limit int) (Page, error)
	// Changes reads the changes in (after, until], going on after a Page.Next and its FanoutAfter.
	Changes(ctx context.Context, after int64, fanoutAfter string, until int64, limit int) (Page, error)
	// Current returns an item for each of the keys that was selected at position at.
	Current(ctx context.Context, at int64, keys []string) ([]Item, error)
	// Deletion returns the values of a synchronized Delete of which only the key is known.
	Deletion(key string) []value.Value
	// Remake makes a key's event at a position again, without the engine's columns. It returns
	// nil if the log no longer has it. now is the reader's position, which is kept from being pruned.
	Remake(ctx context.Context, key string, position, now int64) (*Item, error)
	// CountSnapshot and CountChanges return SQL for the number of items that the reads have in all.
	CountSnapshot(args *database.Args, at int64) string
	CountChanges(args *database.Args, after, until int64) string
}

// EditableFeed is a Feed of the record log. Its event logs go on through edits of its definition.
type EditableFeed interface {
	// Continues reports whether the events of an earlier feed have nothing that this one withholds or would type otherwise.
	Continues(earlier Feed) bool
	// DeleteEvents returns a Delete, as of position at, for each of the records.
	DeleteEvents(ctx context.Context, at int64, records []SentRecord) ([]Item, error)
}

// ClearableFeed is a Feed whose log can lose rows that the target keeps.
type ClearableFeed interface {
	// WasCleared reports whether that has happened since a user last started the sink.
	WasCleared(ctx context.Context) (bool, error)
}

// Expecter is a Feed that can prepare changes while its reader waits for its next job.
type Expecter interface {
	// Expect says that the next call of Changes will go on after a position.
	Expect(after int64)
}

// Page is a run of items in log order. It may be empty before the end.
type Page struct {
	Items []Item
	// Next is the position to go on after. At the end it is the read's upper bound.
	Next int64
	// FanoutAfter is set if the page ends among the many items that the entry after Next gives. It says where.
	FanoutAfter string
	// Full says that the page ended because of its size in bytes.
	Full bool
	// Unchanged counts the records that a Difference has compared and left out.
	Unchanged int
}

// Item is a row on its way to the target. The engine fills in its event columns.
type Item struct {
	connector.Row
	// Source is the position of the log entry that it was made from, or 0 for a Delete that a load has found to be due.
	Source int64
	// Subject is set if that entry is not the record's own, as when a related field changes. It is the position of the record's version.
	Subject int64
	// Unsure marks a Delete of a record that may never have been sent.
	Unsure bool
	// AfterErasure says that the record's earlier row may have the values of another record, which has been erased.
	AfterErasure bool
	// Failure says why it cannot be delivered, without any of its values. A feed
	// that could not make the row sets this and leaves Values nil.
	Failure string

	sequence int64
	// parkedID and parkedAt are the id and the position in parked of an event that is being retried.
	parkedID, parkedAt int64
}

// order is the item's position among the parked events of its key.
func (item *Item) order() int64 {
	if item.parkedID != 0 {
		return item.parkedAt
	}
	return item.Source
}
