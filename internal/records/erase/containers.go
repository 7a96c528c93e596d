package erase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// Why a copy is out of reach.
const (
	inFiles      = "Published files are not rewritten."
	sentAway     = "What was sent to an endpoint cannot be taken back."
	inEventLog   = "An event log keeps its events, and an appended row stays."
	inTopic      = "A topic keeps earlier messages until they are compacted or expire."
	inRecords    = "The sink has made other records of it, which keep their earlier versions. Erase those too."
	inSource     = "Delete it there too. A row that arrives again is erased once the records sink has refused it."
	inOtherRows  = "They have one of the record's values, but are not its own rows."
	inState      = "It has a word of the record's that may be another's too. Activating the pipeline with force discards its state."
	targetGone   = "The export target has been deleted, or leads elsewhere now."
	sinkGone     = "The sink has been deleted, or writes elsewhere now."
	leftBehind   = "The stream no longer writes here."
	inKeptCopy   = "Another stream has the name now. If it took over, it kept a copy, which Sluice never changes."
	inExisting   = "The table is someone else's. Where a row that Sluice has on its list stays, its mapped columns become null. Its key, its NOT NULL columns and its unmapped ones stay."
	inDefinition = "It names one of the record's values. Edit it, and Sluice purges its earlier versions."
)

// isReachable is the SQL for "the target of the copy c still leads to it".
const isReachable = "exists (select from target where id = c.target_id and location = c.location)"

// container is a table, index or other container that a stream has been set to write.
type container struct {
	connector.Container
	id                   int64
	streamID, streamName string
	targetID, targetName string
	spec                 connector.Spec
	// written says that the stream still writes it.
	reachable, written bool
	// filters have chosen its records, and matched says that one chose a version of the erased record.
	filters []*filter.Filter
	matched bool
	// borrowed are the related fields that its rows have had, and lent the erased record's values of them.
	borrowed []field.Field
	lent     map[field.Field][]string
	// reworked are those that actions have read or changed. lentSince is when the erased record was first created.
	reworked  []field.Field
	lentSince time.Time
	// found says that the record has been seen in it.
	found bool
}

func (c *container) isDataStream() bool { return c.spec.Name == sluicedb.StreamConnector }

type containers []*container

func (s *Service) containers(ctx context.Context, q database.Querier) (containers, error) {
	found, err := database.Collect(ctx, q, func(row pgx.CollectableRow) (*container, error) {
		c := container{lent: map[field.Field][]string{}}
		var selections []exportstream.Selection
		err := row.Scan(&c.id, &c.streamID, &c.streamName, &c.targetID, &c.targetName, &c.spec.Name, &c.Container, &selections, &c.reachable, &c.written)
		if err != nil {
			return nil, err
		}
		for _, spec := range s.targets.Specs() {
			if spec.Name == c.spec.Name {
				c.spec = spec
			}
		}
		for _, selection := range selections {
			compiled, err := filter.Compile(selection.Filter, field.NewCatalog(selection.Keys...).Lookup)
			if err != nil {
				return nil, fmt.Errorf("compile a filter that stream %s has had: %w", c.streamID, err)
			}
			c.filters, c.borrowed = append(c.filters, compiled.Own()), append(c.borrowed, selection.Borrowed...)
			c.reworked = append(c.reworked, selection.Reworked...)
		}
		return &c, nil
	}, `select c.id, stream_id, coalesce(s.name, stream_name), coalesce(t.id, ''), coalesce(t.name, target_name), c.connector, container, selections,
			`+isReachable+`, coalesce(s.place = c.place, false)
		from stream_copy c left join stream s on s.id = stream_id left join target t on t.id = c.target_id order by 3, c.id`)
	return found, fault.Wrap(err, "list the streams' containers")
}

// see takes note of a version of the record.
func (all containers) see(version *record.Record) {
	for _, c := range all {
		c.matched = c.matched || slices.ContainsFunc(c.filters, func(f *filter.Filter) bool { return f.Match(version.Value) })
		c.seeLent(version)
	}
}

// mayHold reports whether the container may have the record. Only the code of a pruned version is known, so in doubt it says yes.
func (c *container) mayHold(traces *record.Traces) bool {
	return c.matched || traces.Pruned && slices.ContainsFunc(c.filters, func(f *filter.Filter) bool {
		return f.MayMatch([]string{field.EntityType, field.OriginEntityCode}, (&record.Record{Code: traces.Code}).Value)
	})
}

// owners returns the owner marks of the streams that will send the record's deletion from their queues.
func (all containers) owners(traces *record.Traces) (owners []string) {
	for _, c := range all {
		if c.written && c.mayHold(traces) {
			owners = append(owners, c.Owner)
		}
	}
	return owners
}

// copies says what becomes of the record, and of the edges that name it, in each container that may have either.
// Data streams are listed by their own purge.
func (all containers) copies(traces *record.Traces) (copies []storedCopy) {
	for _, c := range all {
		holds, links := c.mayHold(traces), len(traces.Edges) > 0 && (c.Outgoing || c.Incoming)
		if !holds && !links || c.isDataStream() {
			continue
		}
		whole := storedCopy{Through: c.streamName, Place: fmt.Sprintf("%s %s in %s", c.spec.ContainerKind, c.Name, c.targetName)}
		if all.succeeded(c) {
			copies = append(copies, storedCopy{Through: whole.Through, Place: "the kept copy of " + whole.Place, Unreachable: inKeptCopy})
		}
		whole.Unreachable = c.outOfReach()
		if whole.Unreachable != "" {
			copies = append(copies, whole)
			continue
		}
		part := func(name string) storedCopy { return storedCopy{Through: whole.Through, Place: name + whole.Place} }
		whole.Container, whole.Absent = c.id, !c.found
		if holds {
			copies = append(copies, whole)
		} else if c.spec.EdgeChanges {
			edges := part("other records' edges in ")
			edges.Container, edges.Absent, edges.EdgesOnly = c.id, true, true
			copies = append(copies, edges)
		}
		if links && !c.spec.EdgeChanges {
			// Documents list their edges, so only the stream can set them right.
			edges := part("other records' edges in ")
			edges.Awaits = c.streamID
			if !c.written {
				edges.Unreachable = leftBehind
			}
			copies = append(copies, edges)
		}
		if c.IsExisting() {
			rest := part("the rest of its row in ")
			rest.Unreachable = inExisting
			copies = append(copies, rest)
		}
		if c.spec.NeedsDeletes {
			earlier := part("earlier versions in ")
			earlier.Unreachable = inTopic
			copies = append(copies, earlier)
		}
	}
	return copies
}

// succeeded reports whether the container's stream has left it, and another stream now writes a table or an index of that name.
func (all containers) succeeded(c *container) bool {
	return !c.written && c.spec.CanEmpty() && slices.ContainsFunc(all, func(later *container) bool {
		return later.id > c.id && !later.IsExisting() && later.streamID != c.streamID && later.Name == c.Name && later.targetID == c.targetID
	})
}

// outOfReach says why the record cannot be deleted from the container, or returns "".
func (c *container) outOfReach() string {
	switch {
	case c.spec.Scheduled || c.Mode == connector.EventLog || c.spec.NeedsDeletes && !c.written:
		return keptBy(c.spec, c.Mode)
	case !c.reachable:
		return targetGone
	}
	return ""
}

// keptBy says why a kind of container keeps what it has been sent.
func keptBy(spec connector.Spec, mode connector.Mode) string {
	switch {
	case spec.Scheduled:
		return inFiles
	case spec.Name == sluicedb.RecordsConnector:
		return inRecords
	case spec.NeedsDeletes:
		return inTopic
	case spec.CanEmpty() && mode == connector.EventLog:
		return inEventLog
	}
	return sentAway
}
