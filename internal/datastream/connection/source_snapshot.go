package connection

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// snapshotState is a source's snapshot for one stream, between its Mark and its Sweep.
type snapshotState struct {
	// Since and Repeated are those of streamlog.Snapshot.
	Since    int64 `json:"since"`
	Repeated bool  `json:"repeated,omitempty"`
	// The rows of an append stream that it has parked have the numbers after RejectsBefore, up to LastReject.
	RejectsBefore int64 `json:"rejects_before,omitempty"`
	LastReject    int64 `json:"last_reject,omitempty"`
}

func (w *streamWriter) snapshot() streamlog.Snapshot {
	s := streamlog.Snapshot{ReaderID: w.readerID}
	if begun := w.state.Snapshots[w.log.ID]; begun != nil {
		s.Since, s.Repeated = begun.Since, begun.Repeated
	}
	return s
}

// mark begins a snapshot.
func (w *streamWriter) mark(ctx context.Context, tx pgx.Tx) error {
	if err := streamlog.ForgetSnapshot(ctx, tx, w.readerID, w.log.ID); err != nil {
		return err
	}
	interrupted := w.state.Snapshots[w.log.ID]
	begun := &snapshotState{Since: w.writer.Head(), RejectsBefore: w.state.Rejects}
	w.state.Snapshots[w.log.ID] = begun
	if w.log.Schema.IsChange() {
		w.unparkAll() // What was parked has gone from the source, or comes again.
		return nil
	}
	if interrupted == nil {
		return nil
	}
	retained, err := w.log.CanReplay(ctx, tx, interrupted.Since)
	if err != nil {
		return fmt.Errorf("look for the rows of an interrupted snapshot: %w", err)
	}
	if !retained {
		return &source.FatalError{Cause: fault.Conflict("a snapshot was interrupted, and its append stream no longer has the rows that it had stored, " +
			"so going on would repeat them; clear the stream, and activate the connection with --force")}
	}
	for number := interrupted.RejectsBefore + 1; number <= interrupted.LastReject; number++ {
		w.result.UnparkPositions = append(w.result.UnparkPositions, -number)
	}
	begun.Since, begun.Repeated = interrupted.Since, true
	return w.writer.Expect(ctx, w.snapshot())
}

// sweep ends a snapshot.
func (w *streamWriter) sweep(ctx context.Context, tx pgx.Tx) error {
	s := w.snapshot()
	delete(w.state.Snapshots, w.log.ID)
	var err error
	if w.log.Schema.IsChange() {
		err = w.deleteUnseen(ctx, tx, s)
	} else {
		err = w.reportUnmet(ctx, s)
	}
	if err != nil {
		return err
	}
	return streamlog.ForgetSnapshot(ctx, tx, w.readerID, w.log.ID)
}

// deleteUnseen deletes the rows that a snapshot did not have, unless they may be another writer's.
func (w *streamWriter) deleteUnseen(ctx context.Context, tx pgx.Tx, s streamlog.Snapshot) error {
	filledBefore := w.state.Again || w.state.Filled[w.log.ID]
	w.state.Filled[w.log.ID] = true
	var other string
	err := tx.QueryRow(ctx, `select coalesce(min(name), '') from lineage_edge join lineage_node on id = from_id
		where to_id = $1 and from_id <> $2 and (active or status = 'STREAMING')`, w.log.ID, w.readerID).Scan(&other)
	switch {
	case err != nil:
		return fmt.Errorf("look for the stream's other writers: %w", err)
	case other == "":
		return w.writer.Sweep(ctx, s)
	case filledBefore && s.Since > 0:
		w.report(fmt.Sprintf("the source was read again, but the rows that it no longer has were kept, as %q writes this stream too; "+
			"give each a stream of its own, and join those with a pipeline", other))
	}
	return nil
}

func (w *streamWriter) reportUnmet(ctx context.Context, s streamlog.Snapshot) error {
	unmet, err := w.writer.Unmet(ctx, s)
	if unmet > 0 {
		w.report(fmt.Sprintf("%d rows were changed or deleted in the source while its snapshot was interrupted, and an append stream cannot take them back; "+
			"clear it and activate the connection with --force, or dismiss this to leave it as it is", unmet))
	}
	return err
}

// report parks a record that says why the stream may differ from its source.
func (w *streamWriter) report(reason string) {
	w.track(source.Change{
		Action: source.Reject, Identity: "the snapshot for stream " + w.log.ID, Reason: reason, Payload: json.RawMessage(unstorable + "null}"),
	})
}
