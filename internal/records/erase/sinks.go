package erase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/delivery"
)

// owedEntries are those that an erasure has written to a log, in (after, until], and that a sink has to get.
type owedEntries struct {
	sinkID, logID string
	after, until  int64
	// mirrors is set if they can be sent beside the sink's queue.
	mirrors bool
}

// sink is a sink connection that has a position in its stream.
type sink struct {
	*connection.Connection
	container connector.Container
	// had is false if the sink has never read a row of the record.
	had bool
}

// tellSinks takes the record out of what a stream's sinks keep, and lists their copies.
func (p *streamPurge) tellSinks(ctx context.Context, d *dataStream) error {
	if !d.mayHaveHeld {
		return nil
	}
	attached, err := p.connections.AttachedTo(ctx, p.tx, d.ID, connection.Sink)
	if err != nil {
		return err
	}
	for _, c := range attached {
		if err := p.tellSink(ctx, d, &sink{Connection: c}); err != nil {
			return fmt.Errorf("sink %q: %w", c.Name, err)
		}
	}
	return p.listFormerSinks(ctx, d)
}

func (p *streamPurge) tellSink(ctx context.Context, d *dataStream, k *sink) error {
	if err := p.purger.StopReading(ctx, p.tx, k.ID); err != nil {
		return err
	}
	// A write that has been announced may have reached the target. An entry 'r' may stand for earlier ones that were read.
	var definition json.RawMessage
	err := p.tx.QueryRow(ctx, `select definition, $2 or exists (select from reader_step where reader_id = r.id)
			or exists (select from `+d.MarkedEntries()+` e
				where (position <= r.position or op = 'r') and position > coalesce((definition ->> 'since')::bigint, 0))
		from reader r where id = $1 and position is not null`, k.ID, d.Pruned).Scan(&definition, &k.had)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fault.Wrap(err, "read a sink")
	}
	feed, err := p.connections.Feed(definition)
	if err != nil {
		return err
	}
	k.container = feed.Container()
	if err := delivery.ForgetParked(ctx, p.tx, k.ID, delivery.ParkedChoice{Keys: d.MarkedKeys()}); err != nil {
		return err
	}
	if err := p.unparkOrphans(ctx, d, k.ID); err != nil {
		return err
	}
	return p.listSink(ctx, d, k)
}

func (p *streamPurge) listSink(ctx context.Context, d *dataStream, k *sink) error {
	spec, isMaker := k.Connector.Spec, slices.Contains(d.makers, k.Name)
	whole := storedCopy{Through: k.Name, Place: spec.ContainerKind + " " + k.container.Name}
	if spec.Name == sluicedb.RecordsConnector {
		whole.Place = "golden records"
	} else if !spec.Scheduled && !spec.NeedsDeletes && !spec.CanEmpty() {
		whole.Place = spec.ContainerKind // An endpoint has no name but its address, which may be a secret.
	}
	owed := owedEntries{sinkID: k.ID, logID: d.ID, mirrors: k.container.Mode == connector.Synchronized && !spec.Scheduled}
	owed.after, owed.until = d.Written()

	if owed.mirrors && owed.until > owed.after {
		p.owed = append(p.owed, owed)
		p.copies = append(p.copies, storedCopy{Through: whole.Through, Place: whole.Place, Sink: k.ID, Absent: !k.had})
	}
	if k.had && k.container.IsExisting() {
		p.copies = append(p.copies, storedCopy{Through: k.Name, Place: "the rest of its row in " + whole.Place, Unreachable: inExisting})
	}
	if k.had && !isMaker && (!owed.mirrors || spec.NeedsDeletes) {
		whole.Unreachable = keptBy(spec, k.container.Mode)
		if owed.mirrors {
			whole.Place = "earlier versions in " + whole.Place
		}
		p.copies = append(p.copies, whole)
	}
	if k.container.Mode == connector.Synchronized || !k.had {
		return nil
	}
	// An event log gets its Delete events through its queue.
	var waits bool
	err := p.tx.QueryRow(ctx, "select exists (select from erasure_tombstone where log_id = $1 and position > $2 and position <= $3)",
		d.ID, owed.after, owed.until).Scan(&waits)
	if waits {
		p.owed = append(p.owed, owed)
		p.copies = append(p.copies, storedCopy{Through: k.Name, Place: "the deleted key in stream " + d.name, Sink: k.ID})
	}
	return fault.Wrap(err, "read the erased keys")
}

// listFormerSinks lists what sinks have written before they were deleted or sent elsewhere. Only the audit log remembers that.
func (p *streamPurge) listFormerSinks(ctx context.Context, d *dataStream) error {
	names, err := database.Collect(ctx, p.tx, pgx.RowTo[string], `select distinct resource_name from audit a
		where kind = 'connection' and before ->> 'type' = 'SINK' and before @> jsonb_build_object('streams', jsonb_build_array(jsonb_build_object('stream', $1::text)))
			and (after is null or before -> 'target' is distinct from after -> 'target' or before -> 'streams' <> after -> 'streams'
				or exists (select from unnest($2::text[]) setting where before -> 'properties' -> setting <> after -> 'properties' -> setting))
			and exists (select from audit where kind = a.kind and resource_id = a.resource_id and id < a.id and action = 'activate' offset 0)
		order by 1`, d.ID, p.connections.NameSettings())
	for _, name := range names {
		p.copies = append(p.copies, storedCopy{Through: name, Place: "what was written earlier from stream " + d.name, Unreachable: sinkGone})
	}
	return fault.Wrap(err, "find former sinks")
}
