package record

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// maxFaults is how many faulty writes of a batch are reported.
const maxFaults = 100

// partBytes bounds the weight of the versions that a transaction holds: those that it has read, and again those that it has made.
const partBytes = 32 << 20

// The kinds of log entry.
const (
	kindPut    = 'p'
	kindDelete = 'd'
	kindTouch  = 't'
)

// entry is a row of record_version on its way in.
type entry struct {
	*Record
	kind              byte
	previous, edgesAt *int64
}

// appender adds one transaction's entries to the log, holding its counter.
type appender struct {
	tx   pgx.Tx
	now  time.Time
	head int64
	// before and after hold the current versions of the written records, by Id.
	before, after map[uuid.UUID]*Record
	entries       []entry
	// merged is the weight of the records that the writes have left so far.
	merged int
}

// lockLog waits for the log's counter, which tx then keeps.
func (s *Store) lockLog(ctx context.Context, tx pgx.Tx) (*appender, *registry, error) {
	a := &appender{tx: tx, after: map[uuid.UUID]*Record{}}
	var stamp string
	err := tx.QueryRow(ctx, `with counter as (select head, vocabulary_stamp from record_log for update)
		select head, vocabulary_stamp::text, clock_timestamp() from counter`).Scan(&a.head, &stamp, &a.now)
	if err != nil {
		return nil, nil, fault.Wrap(err, "lock the record log")
	}
	known, err := s.vocabularyAt(ctx, tx, stamp)
	return a, &registry{stampedVocabulary: known, rulesByScope: map[string][]KeyRule{}}, err
}

// writeIn goes through a batch in parts, as small writes can change large records. A usual batch is one part.
func (s *Store) writeIn(ctx context.Context, tx pgx.Tx, b *Batch) ([]Outcome, error) {
	a, keys, err := s.lockLog(ctx, tx)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, 0, len(b.writes))
	for step := len(b.writes); len(outcomes) < len(b.writes); {
		from := len(outcomes)
		var count int
		a.before, count, err = b.newest(ctx, tx, a.head, from, min(from+step, len(b.writes)))
		if err != nil {
			return nil, err
		}
		outcomes, err = a.writePart(ctx, b, keys, outcomes, from+count)
		if err != nil {
			return nil, err
		}
		if count < step {
			step = count // What is asked for and does not fit is read in vain.
		} else {
			step *= 2
		}
	}
	return outcomes, keys.save(ctx, tx)
}

// writePart adds the outcomes of the batch's next writes, up to an index. Their records are in a.before.
func (a *appender) writePart(ctx context.Context, b *Batch, keys *registry, outcomes []Outcome, until int) ([]Outcome, error) {
	barred, err := barredAmong(ctx, a.tx, a.before)
	if err != nil {
		return nil, err
	}
	var faults []error
	for i, held := len(outcomes), 0; i < until && len(faults) < maxFaults; i++ {
		w, id := &b.writes[i], b.ids[i]
		next, err := merge(a.current(id), w, keys)
		if barred[id] && (next != nil || err != nil) {
			faults = append(faults, fault.At(Barred(id), i))
			continue
		}
		if err != nil {
			faults = append(faults, fault.At(fault.About(err, "record %s", w.Code), i))
			continue
		}
		outcomes = append(outcomes, a.add(id, w.Code, next))
		if next != nil {
			weight := next.weight()
			held, a.merged = held+weight, a.merged+weight
		}
		if b.bounded && a.merged > MaxBatchBytes {
			return nil, fault.Limit("the records, as each write leaves them, have more than the %d MiB that one batch takes; send several batches", MaxBatchBytes>>20)
		}
		if held < partBytes {
			continue
		}
		if faults != nil {
			break
		}
		if err := a.flush(ctx); err != nil {
			return nil, err
		}
		held = 0
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return outcomes, a.flush(ctx)
}

func (a *appender) current(id uuid.UUID) *Record {
	if r, ok := a.after[id]; ok {
		return r
	}
	return a.before[id]
}

// add makes next, or a deletion if it is nil, the record's version, unless that changes nothing.
func (a *appender) add(id uuid.UUID, code field.Code, next *Record) Outcome {
	stored := a.current(id)
	exists := stored != nil && !stored.Deleted
	e, outcome := entry{Record: next, kind: kindPut}, Updated
	switch {
	case next == nil && !exists, next != nil && exists && next.sameContent(stored):
		return Unchanged
	case next == nil:
		e, outcome = entry{Record: &Record{Deleted: true}, kind: kindDelete}, Deleted
	case exists:
		next.Created = stored.Created
	default:
		next.Created, outcome = a.now, Created
	}
	e.ID, e.Code, e.Version = id, code, 1
	if stored != nil {
		e.previous, e.Version = &stored.Position, stored.Version+1
	}
	a.push(e)
	a.after[id] = e.Record
	return outcome
}

func (a *appender) push(e entry) {
	a.head++
	e.Position, e.Modified = a.head, a.now
	a.entries = append(a.entries, e)
}

// pushMarker adds an entry that belongs to no record. It gives a position to a change that no version shows.
func (a *appender) pushMarker() { a.push(entry{Record: &Record{}, kind: kindTouch}) }

var entryColumns = []string{
	"position", "previous", "version", "edges_at", "written_at", "record_id", "kind", "code",
	"created_at", "entity_type", "name", "display_name", "description", "codes", "tags", "aliases", "edges", "properties",
}

func (a *appender) flush(ctx context.Context) error {
	if len(a.entries) == 0 {
		return nil
	}
	if err := a.indexCodes(ctx); err != nil {
		return err
	}
	if err := a.indexEdges(ctx); err != nil {
		return err
	}
	var row []any
	var properties []byte
	_, err := a.tx.CopyFrom(ctx, pgx.Identifier{"record_version"}, entryColumns, pgx.CopyFromSlice(len(a.entries), func(i int) ([]any, error) {
		e := a.entries[i]
		row = append(row[:0], e.Position, e.previous, e.Version, e.edgesAt, e.Modified, [16]byte(e.ID), e.kind, string(e.Code))
		if e.kind != kindPut {
			return append(row, make([]any, len(entryColumns)-len(row))...), nil
		}
		properties = appendProperties(properties[:0], e.Properties)
		return append(row, e.Created, e.Code.EntityType(), e.Name, e.DisplayName, e.Description,
			orNull(e.Codes), orNull(e.Tags), orNull(e.Aliases), orNull(storedEdges(e.Edges)), properties), nil
	}))
	if err != nil {
		return fault.Wrap(err, "append to the record log")
	}
	maps.Copy(a.before, a.after)
	first := a.entries[0].Position
	a.after, a.entries = map[uuid.UUID]*Record{}, nil
	_, err = a.tx.Exec(ctx, "with clock as (insert into record_clock values ($2, $3)) update record_log set head = $1", a.head, first, a.now)
	return fault.Wrap(err, "append to the record log")
}

func orNull[T any](list []T) any {
	if len(list) == 0 {
		return nil
	}
	return list
}

// appendProperties does not sort the keys, as encoding/json would: jsonb does that again.
func appendProperties(dst []byte, properties map[string]string) []byte {
	dst = append(dst, '{')
	for name, text := range properties {
		if len(dst) > 1 {
			dst = append(dst, ',')
		}
		dst = value.AppendJSONString(append(value.AppendJSONString(dst, name), ':'), text)
	}
	return append(dst, '}')
}
