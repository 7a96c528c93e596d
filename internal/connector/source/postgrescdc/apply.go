package postgrescdc

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/chunk"
)

// apply adds the changes that a message stands for.
func (f *follower) apply(ctx context.Context, message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.InsertMessage:
		if l, wanted := f.admit(m.RelationID); wanted {
			return f.write(ctx, l, opInsert, m.Tuple, nil)
		}
	case *pglogrepl.UpdateMessage:
		if l, wanted := f.admit(m.RelationID); wanted {
			return f.write(ctx, l, opUpdate, m.NewTuple, m.OldTuple)
		}
	case *pglogrepl.DeleteMessage:
		if l, wanted := f.admit(m.RelationID); wanted {
			row, _ := l.read(m.OldTuple, nil)
			f.delete(l, row)
		}
	case *pglogrepl.TruncateMessage:
		f.announced = nil // The relations announced for a truncate are whole tables, not partitions.
		for _, oid := range m.RelationIDs {
			if l, wanted := f.admit(oid); wanted {
				f.truncate(l)
			}
		}
	}
	return nil
}

// admit returns the layout for a change in the current transaction. The change is not wanted if its table fills no
// stream, or if an append stream gets it from its snapshot.
func (f *follower) admit(oid uint32) (l layout, wanted bool) {
	l, bound := f.layoutOf(oid)
	if !bound {
		return l, false
	}
	f.notePartitions(l)
	if f.isReading(l.table) {
		f.reading.await(f.transaction.Xid)
	}
	return l, l.keyed() || l.known.Read == nil && !l.known.Copied.has(f.transaction.BeginMessage)
}

// overtaken returns the table's chunk that waits for its mark, if the present transaction is newer than the chunk's rows.
func (f *follower) overtaken(t *table) *chunk.Window {
	if !f.isReading(t) || f.reading.window == nil || f.reading.snapshot.sees(f.transaction.Xid) {
		return nil
	}
	return f.reading.window
}

func (f *follower) emit(l layout, change source.Change) {
	if window := f.overtaken(l.table); window != nil {
		window.Overtake(change.Identity)
	}
	if change.Action == source.Reject && l.keyed() {
		l.known.doubt(change.Identity)
	}
	if change.Action == source.Reject && !l.keyed() {
		change.Identity = fmt.Sprintf("%s, change %d of the transaction at %s", l.label, f.transaction.messages, f.transaction.FinalLSN)
	}
	f.add(change)
}

func (f *follower) truncate(l layout) {
	if !l.keyed() {
		f.emit(l, l.reject(opTruncate, nil, l.appendOnly(opTruncate)))
		return
	}
	if window := f.overtaken(l.table); window != nil {
		window.OvertakeAll()
	}
	l.known.forgetDoubts()
	if l.known.Read == nil {
		l.known.Width = l.schema.Width
	}
	f.emit(l, source.Change{Action: source.Truncate, Binding: l.binding})
}

func (f *follower) delete(l layout, row texts) {
	if !l.keyed() {
		f.emit(l, l.reject(opDelete, row, l.appendOnly(opDelete)))
		return
	}
	change := l.change(source.Delete, row, nil)
	l.known.trust(change.Identity)
	f.emit(l, change)
}

func (f *follower) write(ctx context.Context, l layout, op operation, tuple, oldTuple *pglogrepl.TupleData) error {
	row, unsent := l.read(tuple, oldTuple)
	switch {
	case !l.keyed() && op == opUpdate:
		f.emit(l, l.reject(op, row, l.appendOnly(op)))
		return nil
	case !l.keyed():
		f.emit(l, l.change(source.Put, row, nil))
		return nil
	}

	change := l.change(source.Put, row, unsent)
	old, was := row, change.Identity
	if oldTuple != nil {
		old, _ = l.read(oldTuple, nil)
		was = l.identify(old)
	}
	// Unsent values can be taken from the stream only if its row is known to be right. A Reject needs all its values.
	reusable := change.Action == source.Put && !l.known.doubts(was) && l.streamHas(unsent)
	if was != change.Identity {
		if window := f.overtaken(l.table); window != nil {
			window.Overtake(was)
		}
		if departure := l.change(source.Delete, old, nil); !reusable || departure.Action == source.Reject {
			// Unlike Was, this clears what is parked under the old key.
			reusable = false
			f.delete(l, old)
		} else if !l.sameKey(departure.Row, change.Row) {
			change.Was = departure.Row
		}
	}
	if reusable || len(unsent) == 0 {
		l.known.trust(change.Identity)
		f.emit(l, change)
		return nil
	}

	// The table's row may be newer than this change, or be another row with the same key. So the row stays in doubt.
	l.known.doubt(change.Identity)
	if l.known.awaitsRead() {
		return nil // The read brings the row. Its key may not even fit the table as that is now.
	}
	current, err := f.lookUp(ctx, l.table, row)
	if err != nil {
		return err
	}
	if current == nil {
		f.emit(l, l.reject(opIncomplete, row, errIncomplete))
		return nil
	}
	row = slices.Clone(row)
	for _, field := range unsent {
		row[field] = current[field]
	}
	f.emit(l, l.change(source.Put, row, nil))
	return nil
}
