package connection

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// intake stores what a source hands over.
type intake struct {
	turn *delivery.Turn
	logs []*streamlog.Log
	// failure is the last error of store, which a source need not return as it is.
	failure error
}

func (in *intake) state() (state sourceState, err error) {
	state.Marks = map[int]int64{}
	err = json.Unmarshal(in.turn.State, &state)
	return state, err
}

func (in *intake) store(ctx context.Context, batch source.Batch) error {
	in.failure = in.commit(ctx, batch, delivery.Step{Warning: batch.Warning})
	return in.failure
}

// commit stores a batch, together with what step has already.
func (in *intake) commit(ctx context.Context, batch source.Batch, step delivery.Step) error {
	state, err := in.state()
	if err != nil {
		return err
	}
	if batch.State != nil {
		state.Source = batch.State
	}
	byBinding := map[int][]source.Change{}
	for _, change := range batch.Changes {
		byBinding[change.Binding] = append(byBinding[change.Binding], change)
	}
	// Two connections that share streams must lock them in the same order.
	bindings := slices.SortedFunc(maps.Keys(byBinding), func(a, b int) int { return cmp.Compare(in.logs[a].ID, in.logs[b].ID) })
	return in.turn.Commit(ctx, func(tx pgx.Tx) (delivery.Step, error) {
		for _, binding := range bindings {
			w := &bindingWriter{binding: binding, log: in.logs[binding], step: &step, state: &state, hasParked: in.turn.HasParked()}
			if err := w.write(ctx, tx, byBinding[binding]); err != nil {
				return step, err
			}
		}
		step.State = catalog.JSON(state)
		return step, nil
	})
}

// unstorable starts the payload of a row that was decoded and could not be stored, which no retry mends.
const unstorable = `{"unstorable":`

// retry stores the parked records that a user wants tried again, and parks anew those that still do not fit.
func (in *intake) retry(ctx context.Context, q database.Querier, decode func(json.RawMessage) ([]source.Change, error)) error {
	for {
		parked, err := in.turn.Retries(ctx, q)
		if err != nil || len(parked) == 0 {
			return err
		}
		var batch source.Batch
		var step delivery.Step
		for _, p := range parked {
			var decoded []source.Change
			if err = errors.New(p.Reason); !bytes.HasPrefix(p.Payload, []byte(unstorable)) {
				decoded, err = decode(p.Payload)
			}
			if err != nil {
				p.Reason = err.Error()
				step.Park = append(step.Park, p)
				continue
			}
			batch.Changes, step.Unpark = append(batch.Changes, decoded...), append(step.Unpark, p.ID)
		}
		if err := in.commit(ctx, batch, step); err != nil {
			return err
		}
	}
}

// bindingWriter stores a batch's changes to one stream.
type bindingWriter struct {
	binding   int
	log       *streamlog.Log
	writer    *streamlog.Writer
	step      *delivery.Step
	state     *sourceState
	hasParked bool
	// rejects are those of a change stream that no later change has cleared yet, by identity.
	rejects map[string]delivery.Parking
}

func (w *bindingWriter) write(ctx context.Context, tx pgx.Tx, changes []source.Change) (err error) {
	if w.writer, err = w.log.Lock(ctx, tx); err != nil {
		return err
	}
	w.rejects = map[string]delivery.Parking{}
	began := w.writer.Head()
	for len(changes) > 0 && err == nil {
		rows := slices.IndexFunc(changes, func(c source.Change) bool {
			return c.Action == source.Truncate || c.Action == source.Mark || c.Action == source.Sweep
		})
		if rows == 0 {
			changes, err = changes[1:], w.reset(ctx, changes[0].Action)
			continue
		}
		if rows < 0 {
			rows = len(changes)
		}
		changes, err = changes[rows:], w.writeRows(ctx, changes[:rows])
	}
	for _, identity := range slices.Sorted(maps.Keys(w.rejects)) {
		w.step.Park = append(w.step.Park, w.rejects[identity])
	}
	w.step.Exported += w.writer.Head() - began
	return err
}

// reset does one of the actions that concern every row.
func (w *bindingWriter) reset(ctx context.Context, action source.Action) (err error) {
	if action == source.Sweep {
		_, err = w.writer.DeleteUpTo(ctx, w.state.Marks[w.binding])
		delete(w.state.Marks, w.binding)
		return err
	}
	// What was parked has gone from the source, or comes again.
	w.step.UnparkPositions = append(w.step.UnparkPositions, int64(w.binding))
	clear(w.rejects)
	if action == source.Mark {
		w.state.Marks[w.binding] = w.writer.Head()
		return nil
	}
	_, err = w.writer.DeleteUpTo(ctx, w.writer.Head())
	return err
}

var ops = map[source.Action]schema.Op{source.Put: schema.Create, source.Snapshot: schema.Read, source.Delete: schema.Delete}

func (w *bindingWriter) writeRows(ctx context.Context, changes []source.Change) error {
	known, err := w.lastRows(ctx, changes)
	if err != nil {
		return err
	}
	rows := make([]streamlog.Change, 0, len(changes))
	add := func(op schema.Op, row schema.Row) {
		if rows = append(rows, streamlog.Change{Op: op, Row: row}); known != nil && op == schema.Delete {
			delete(known, w.log.KeyOf(row))
		} else if known != nil {
			known[w.log.KeyOf(row)] = row
		}
	}
	w.step.Ingested += int64(len(changes))
	for _, change := range changes {
		if change.Action != source.Reject {
			if err := w.complete(&change, known); err != nil {
				change.Action, change.Reason = source.Reject, err.Error()
				change.Payload = append(w.log.Schema.AppendJSON([]byte(unstorable), change.Row), '}')
			}
		}
		if change.Was != nil && w.log.CheckKey(change.Was) == nil {
			add(schema.Delete, change.Was)
		}
		if w.track(change); change.Action != source.Reject {
			w.step.Processed++
			add(ops[change.Action], change.Row)
		}
	}
	return w.writer.Append(ctx, rows)
}

// formerKey returns a row with the key that the stream knows a change's row by.
func formerKey(change *source.Change) schema.Row {
	if change.Was != nil {
		return change.Was
	}
	return change.Row
}

// lastRows returns, by key, the stored rows that changes take values from, or nil if none does.
func (w *bindingWriter) lastRows(ctx context.Context, changes []source.Change) (map[string]schema.Row, error) {
	var keys []streamlog.Change
	for i := range changes {
		if len(changes[i].Unchanged) > 0 {
			keys = append(keys, streamlog.Change{Row: formerKey(&changes[i])})
		}
	}
	if keys == nil {
		return nil, nil
	}
	rows, err := w.writer.LastRows(ctx, keys)
	known := map[string]schema.Row{}
	for i, row := range rows {
		known[w.log.KeyOf(keys[i].Row)] = row
	}
	return known, err
}

// complete fills in a change's unchanged values, and checks that it can be stored.
func (w *bindingWriter) complete(change *source.Change, known map[string]schema.Row) error {
	if len(change.Unchanged) > 0 {
		last := known[w.log.KeyOf(formerKey(change))]
		if last == nil {
			return errors.New("the source left out large values that did not change, and the stream has no earlier row to take them from; " +
				"write the row again in the source with REPLICA IDENTITY FULL, or force an activation")
		}
		for _, slot := range change.Unchanged {
			change.Row[slot] = last.At(slot)
		}
	}
	return w.log.CheckKey(change.Row)
}

// track parks a reject. In a change stream, any change takes the place of what was parked under its identity.
// There a parked record's position is its binding; in an append stream, where each stands alone, it is unique.
func (w *bindingWriter) track(change source.Change) {
	if change.Action != source.Reject && !w.hasParked && len(w.rejects) == 0 {
		return
	}
	key := delivery.ParkingKey(change.Identity)
	parking := delivery.Parking{Key: key, Position: int64(w.binding), Change: connector.Insert, Reason: change.Reason, Payload: change.Payload}
	switch keyed := w.log.Schema.IsChange(); {
	case change.Action == source.Reject && keyed:
		w.rejects[key] = parking
	case change.Action == source.Reject:
		w.state.Rejects++
		parking.Position = -w.state.Rejects
		w.step.Park = append(w.step.Park, parking)
	case keyed:
		delete(w.rejects, key)
		w.step.UnparkKeys = append(w.step.UnparkKeys, key)
	}
}
