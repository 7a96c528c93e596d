package connection

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// sourceWriter stores what a source hands over.
type sourceWriter struct {
	job  *delivery.Job
	logs []*streamlog.Log
	// home identifies Sluice's database; see sourceState.Home.
	home string
	// failure is the last error of store. It is kept because a source may wrap or replace it.
	failure error
}

func (sw *sourceWriter) state() (state sourceState, err error) {
	state.Snapshots, state.Filled = map[string]*snapshotState{}, map[string]bool{}
	err = json.Unmarshal(sw.job.State, &state)
	return state, err
}

func (sw *sourceWriter) store(ctx context.Context, batch source.Batch) error {
	sw.failure = sw.commit(ctx, batch, delivery.Result{Warning: batch.Warning, Unfinished: batch.Reading, CatchingUp: batch.Reading || batch.CatchingUp})
	return sw.failure
}

// commit stores a batch, and with it what the caller has put into result.
func (sw *sourceWriter) commit(ctx context.Context, batch source.Batch, result delivery.Result) error {
	state, err := sw.state()
	if err != nil {
		return err
	}
	if batch.State != nil {
		state.Source, state.ReadAt, state.Home = batch.State, time.Now(), sw.home
	}
	if batch.NewColumns != nil {
		state.NewColumns = batch.NewColumns
	}
	byBinding := map[int][]source.Change{}
	for _, change := range batch.Changes {
		byBinding[change.Binding] = append(byBinding[change.Binding], change)
	}
	// Two connections that share streams must lock them in the same order.
	bindings := slices.SortedFunc(maps.Keys(byBinding), func(a, b int) int { return cmp.Compare(sw.logs[a].ID, sw.logs[b].ID) })
	return sw.job.Commit(ctx, func(tx pgx.Tx) (delivery.Result, error) {
		if err := sw.listStreams(ctx, tx, &state, &result); err != nil {
			return result, err
		}
		for _, binding := range bindings {
			log := sw.logs[binding]
			w := &streamWriter{
				readerID: sw.job.ID, number: int64(slices.Index(state.Streams, log.ID)), log: log, result: &result, state: &state, hasParked: sw.job.HasParked(),
				canLookUp: batch.CanLookUp,
			}
			if err := w.write(ctx, tx, byBinding[binding]); err != nil {
				return result, err
			}
		}
		result.State = catalog.JSON(state)
		return result, nil
	})
}

// listStreams gives each of the connection's streams a number, which is its index in the state's list, and forgets removed streams.
func (sw *sourceWriter) listStreams(ctx context.Context, tx pgx.Tx, state *sourceState, result *delivery.Result) error {
	for number, id := range state.Streams {
		if id == "" || slices.ContainsFunc(sw.logs, func(log *streamlog.Log) bool { return log.ID == id }) {
			continue
		}
		if err := streamlog.ForgetSnapshot(ctx, tx, sw.job.ID, id); err != nil {
			return err
		}
		delete(state.Snapshots, id)
		state.Streams[number] = ""
		result.UnparkPositions = append(result.UnparkPositions, int64(number))
	}
	for _, log := range sw.logs {
		if !slices.Contains(state.Streams, log.ID) {
			state.Streams = append(state.Streams, log.ID)
		}
	}
	return nil
}

// unstorable starts the payload of a parked row that was decoded but could not be stored. Retrying it does not help.
const unstorable = `{"unstorable":`

// retry stores the parked records that a user wants tried again, and parks anew those that still do not fit.
func (sw *sourceWriter) retry(ctx context.Context, q database.Querier, decode func(json.RawMessage) ([]source.Change, error)) error {
	for {
		parked, err := sw.job.Retries(ctx, q)
		if err != nil || len(parked) == 0 {
			return err
		}
		var batch source.Batch
		var result delivery.Result
		for _, p := range parked {
			var decoded []source.Change
			err := errors.New(p.Reason)
			if !bytes.HasPrefix(p.Payload, []byte(unstorable)) {
				decoded, err = decode(p.Payload)
			}
			if err != nil {
				p.Reason = err.Error()
				result.Park = append(result.Park, p)
				continue
			}
			batch.Changes, result.Unpark = append(batch.Changes, decoded...), append(result.Unpark, p.ID)
		}
		if err := sw.commit(ctx, batch, result); err != nil {
			return err
		}
	}
}

// streamWriter stores a batch's changes to one stream.
type streamWriter struct {
	readerID string
	// number is the stream's index in sourceState.Streams.
	number    int64
	log       *streamlog.Log
	writer    *streamlog.Writer
	result    *delivery.Result
	state     *sourceState
	hasParked bool
	// canLookUp is source.Batch.CanLookUp.
	canLookUp bool
	// rejects has the rows of a change stream that this batch is to park, by identity. A later change of a row removes it.
	rejects map[string]delivery.Parking
}

func (w *streamWriter) write(ctx context.Context, tx pgx.Tx, changes []source.Change) (err error) {
	w.writer, err = w.log.Lock(ctx, tx)
	if err != nil {
		return err
	}
	w.rejects = map[string]delivery.Parking{}
	changes, err = w.withoutErased(ctx, changes)
	began := w.writer.Head()
	for len(changes) > 0 && err == nil {
		count := 1
		switch changes[0].Action {
		case source.Mark:
			err = w.mark(ctx, tx)
		case source.Sweep:
			err = w.sweep(ctx, tx)
		case source.Truncate:
			w.unparkAll()
			_, err = w.writer.DeleteUpTo(ctx, w.writer.Head())
		default:
			count = countRows(changes)
			err = w.writeRows(ctx, tx, changes[:count])
		}
		changes = changes[count:]
	}
	for _, identity := range slices.Sorted(maps.Keys(w.rejects)) {
		w.result.Park = append(w.result.Park, w.rejects[identity])
	}
	w.result.Exported += w.writer.Head() - began
	return err
}

// countRows returns how many leading changes can be written together. Snapshot rows and log changes are written apart.
func countRows(changes []source.Change) int {
	var ofSnapshot, ofLog bool
	for i, change := range changes {
		switch change.Action {
		case source.Snapshot:
			ofSnapshot = true
		case source.Put, source.Delete:
			ofLog = true
		case source.Mark, source.Sweep, source.Truncate:
			return i
		}
		if ofSnapshot && ofLog {
			return i
		}
	}
	return len(changes)
}

// unparkAll removes all the parked records of a change stream.
func (w *streamWriter) unparkAll() {
	w.result.UnparkPositions = append(w.result.UnparkPositions, w.number)
	clear(w.rejects)
}

var ops = map[source.Action]schema.Op{source.Put: schema.Create, source.Snapshot: schema.Read, source.Delete: schema.Delete}

func (w *streamWriter) writeRows(ctx context.Context, tx pgx.Tx, changes []source.Change) error {
	known, err := w.lastRows(ctx, changes)
	if err != nil {
		return err
	}
	if err := w.forgetOutdated(ctx, tx, changes, known); err != nil {
		return err
	}
	rows := make([]streamlog.Change, 0, len(changes))
	add := func(op schema.Op, row schema.Row) {
		rows = append(rows, streamlog.Change{Op: op, Row: row})
		if known != nil && op == schema.Delete {
			delete(known, w.log.KeyOf(row))
		} else if known != nil {
			known[w.log.KeyOf(row)] = row
		}
	}
	w.result.Ingested += int64(len(changes))
	for _, change := range changes {
		if len(change.Unchanged) > 0 && w.rejects[delivery.ParkingKey(change.Identity)].Key != "" {
			delete(known, w.log.KeyOf(formerKey(&change)))
		}
		if change.Action != source.Reject {
			err := w.complete(&change, known)
			if errors.Is(err, errMissingRow) && w.canLookUp {
				return &source.MissingRowError{Binding: change.Binding}
			}
			if err != nil {
				change.Action, change.Reason = source.Reject, err.Error()
				change.Payload = append(w.log.Schema.AppendJSON([]byte(unstorable), change.Row), '}')
			}
		}
		if change.Was != nil && w.log.CheckKey(change.Was) == nil {
			add(schema.Delete, change.Was)
		}
		w.track(change)
		if change.Action != source.Reject {
			w.result.Processed++
			add(ops[change.Action], change.Row)
		}
	}
	if len(rows) > 0 && rows[0].Op == schema.Read {
		return w.writer.AppendSnapshot(ctx, w.snapshot(), rows)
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
func (w *streamWriter) lastRows(ctx context.Context, changes []source.Change) (map[string]schema.Row, error) {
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

// forgetOutdated takes out of known the rows whose last change was parked by an earlier batch. The stream has older values for those.
func (w *streamWriter) forgetOutdated(ctx context.Context, tx pgx.Tx, changes []source.Change, known map[string]schema.Row) error {
	if known == nil {
		return nil
	}
	rowKeys := map[string]string{}
	for i := range changes {
		if len(changes[i].Unchanged) > 0 {
			rowKeys[delivery.ParkingKey(changes[i].Identity)] = w.log.KeyOf(formerKey(&changes[i]))
		}
	}
	parked, err := database.Collect(ctx, tx, pgx.RowTo[string], `select wanted from unnest($2::text[]) wanted
		where exists (select from parked where reader_id = $1 and key = wanted and position = $3 offset 0)`,
		w.readerID, slices.Collect(maps.Keys(rowKeys)), w.number)
	if err != nil {
		return fmt.Errorf("look for parked rows: %w", err)
	}
	for _, key := range parked {
		if !slices.Contains(w.result.UnparkKeys, key) && !slices.Contains(w.result.UnparkPositions, w.number) {
			delete(known, rowKeys[key])
		}
	}
	return nil
}

var errMissingRow = errors.New("the source left out large values that did not change, and the stream does not have the row's last version to take them from; " +
	"write the row again in the source with REPLICA IDENTITY FULL, or force an activation")

// complete fills in a change's unchanged values, and checks that it can be stored.
func (w *streamWriter) complete(change *source.Change, known map[string]schema.Row) error {
	if len(change.Unchanged) > 0 {
		last := known[w.log.KeyOf(formerKey(change))]
		if slices.Max(change.Unchanged) >= len(last) {
			return errMissingRow
		}
		for _, slot := range change.Unchanged {
			change.Row[slot] = last.At(slot)
		}
	}
	return w.log.CheckKey(change.Row)
}

// track parks a reject. In a change stream, any change replaces the record that was parked under its identity.
// A parked record's position is then the stream's number. In an append stream, each gets a negative position of its own.
func (w *streamWriter) track(change source.Change) {
	if change.Action != source.Reject && !w.hasParked && len(w.rejects) == 0 {
		return
	}
	key := delivery.ParkingKey(change.Identity)
	parking := delivery.Parking{Key: key, Position: w.number, Change: connector.Insert, Reason: change.Reason, Payload: change.Payload}
	switch keyed := w.log.Schema.IsChange(); {
	case change.Action == source.Reject && keyed:
		w.rejects[key] = parking
	case change.Action == source.Reject:
		w.state.Rejects++
		parking.Position = -w.state.Rejects
		if begun := w.state.Snapshots[w.log.ID]; begun != nil {
			begun.LastReject = w.state.Rejects
		}
		w.result.Park = append(w.result.Park, parking)
	case keyed:
		delete(w.rejects, key)
		w.result.UnparkKeys = append(w.result.UnparkKeys, key)
	}
}
