package postgrescdc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/chunk"
)

// setLockTimeout keeps a transaction from waiting for a table, while other tables' changes and other sessions wait for it.
const setLockTimeout = "set local lock_timeout = '500ms'"

// These say why a table cannot be read just now.
var (
	errBusy    = errors.New("the table is locked, or has a transaction to wait for")
	errAltered = errors.New("the table has been altered since the last inspection")
)

// reading is the read of one table. Other tables that are due wait, and their changes flow meanwhile.
type reading struct {
	table *table
	// awaited has the transactions that must have ended before the next chunk is read. It is nil until the read begins.
	// It starts with those that are writing to the table, as the log may lack their changes or have them in an old format.
	// Transactions from the log are added, because the log shows a commit before queries see it.
	awaited map[uint32]bool
	size    int
	// retryAt is when to try again after errBusy.
	retryAt time.Time

	// window is nil unless a chunk, which was read in snapshot, waits for the log to reach mark.
	window   *chunk.Window
	snapshot snapshot
	mark     pglogrepl.LSN
}

func (r *reading) await(xid uint32) {
	// What the last chunk saw, the next one sees. So a long backlog adds nothing.
	if r.awaited != nil && (r.window == nil || !r.snapshot.sees(xid)) {
		r.awaited[xid] = true
	}
}

// covers reports whether a snapshot sees every awaited transaction, and stops awaiting those that it does.
func (r *reading) covers(s snapshot) bool {
	maps.DeleteFunc(r.awaited, func(xid uint32, _ bool) bool { return s.sees(xid) })
	return len(r.awaited) == 0
}

func (r *run) isReading(t *table) bool { return r.reading != nil && r.reading.table == t }

// chooseRead begins a read that is due, unless one is under way.
func (r *run) chooseRead() {
	index := slices.IndexFunc(r.tables, func(t *table) bool { return r.state.of(t) != nil && r.state.of(t).Read != nil })
	if r.reading == nil && index >= 0 {
		r.reading = &reading{table: r.tables[index], size: chunk.FirstSize}
	}
}

// read advances the reads that are due. It does so only between the log's transactions.
func (f *follower) read(ctx context.Context) error {
	for f.reading != nil && f.transaction == nil {
		var err error
		switch r := f.reading; {
		case r.window != nil && f.state.Position >= r.mark:
			err = f.closeWindow(ctx, r)
		case r.window != nil || time.Now().Before(r.retryAt):
			return nil
		default:
			err = f.readNext(ctx, r)
			if errors.Is(err, errBusy) || errors.Is(err, errAltered) {
				r.retryAt = time.Now().Add(readInterval)
			}
		}
		switch {
		case errors.Is(err, errBusy):
			return nil
		case errors.Is(err, errAltered):
			return f.reinspect(ctx)
		case err != nil:
			return err
		}
	}
	return nil
}

// readNext opens the window of a change stream's next chunk, or fills an append stream.
func (f *follower) readNext(ctx context.Context, r *reading) error {
	if r.awaited == nil {
		writers, err := writersOf(ctx, f.conn, r.table.relation)
		if err != nil {
			return err
		}
		r.awaited = map[uint32]bool{}
		for _, xid := range writers {
			r.await(xid)
		}
	}
	t, known := r.table, f.state.of(r.table)
	var rows chunk.Chunk
	err := f.inSnapshot(ctx, r, func() (err error) {
		if !t.keyed() {
			return f.copyTable(ctx, t)
		}
		if known.Read.Begun {
			rows, err = f.readChunk(ctx, r, known.Read.After)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.mark, err = markLog(ctx, f.conn)
	if err != nil {
		return err
	}
	if t.keyed() {
		r.window = chunk.Open(t.binding, rows)
		return nil
	}
	known.Copied = &copied{snapshot: r.snapshot, Mark: r.mark}
	return f.storeProgress(ctx, t, nil)
}

// inSnapshot calls work in a transaction that sees all that the read awaits, and the table as it was last inspected.
func (f *follower) inSnapshot(ctx context.Context, r *reading, work func() error) (err error) {
	// The lock comes before the snapshot, to which a table that is rewritten later would look empty.
	_, err = f.conn.Exec(ctx, "begin read only isolation level repeatable read; "+setLockTimeout+"; lock table "+r.table.relation.from()+" in access share mode")
	defer func() {
		if _, failure := f.conn.Exec(ctx, "rollback"); failure != nil && err == nil {
			err = fmt.Errorf("end the read of table %s: %w", r.table.label, failure)
		}
	}()
	switch code := pgclient.ServerError(err).Code; {
	case code == codeLockTimeout || code == codeDeadlock:
		return errBusy
	case code == codeUnknownTable || code == codeUnknownSchema || code == codeNoPrivilege:
		return errAltered
	case err != nil:
		return fmt.Errorf("lock table %s to read it: %w", r.table.label, err)
	}
	r.snapshot, err = currentSnapshot(ctx, f.conn)
	if err != nil {
		return err
	}
	if !r.covers(r.snapshot) {
		return errBusy
	}
	now := *r.table
	if err := describeAll(ctx, f.conn, []*table{&now}); err != nil {
		return err
	}
	if now.relation.OID != r.table.relation.OID || f.config.check(&now, nil) != nil || !now.fingerprint(f.published).equal(f.state.of(r.table).Print) {
		return errAltered
	}
	return work()
}

// readChunk reads the rows that follow a key, in the order of the index that makes it unique.
func (f *follower) readChunk(ctx context.Context, r *reading, after []string) (chunk.Chunk, error) {
	t := r.table
	order := t.relation.indexWithin(t.schema.PrimaryKey).Columns
	var columns, parameters []string
	var key [][]byte
	for i, name := range order {
		columns, parameters = append(columns, quote(name)), append(parameters, fmt.Sprintf("$%d", i+1))
	}
	for _, text := range after {
		key = append(key, []byte(text))
	}
	sql := t.selectAll()
	if after != nil {
		sql += fmt.Sprintf(" where (%s) > (%s)", strings.Join(columns, ", "), strings.Join(parameters, ", "))
	}
	sql += fmt.Sprintf(" order by %s limit %d", strings.Join(columns, ", "), r.size)
	// Without statistics, the planner may think it cheaper to sort the rest of the table for each chunk.
	if _, err := f.conn.Exec(ctx, "set local enable_sort = off"); err != nil {
		return chunk.Chunk{}, fmt.Errorf("read table %s: %w", t.label, err)
	}

	var rows chunk.Chunk
	var last texts
	bytes := 0
	result := f.conn.PgConn().ExecParams(ctx, sql, key, nil, nil, nil)
	for bytes < source.BatchBytes && result.NextRow() {
		last = textsOf(result.Values())
		bytes += last.size()
		rows.Rows = append(rows.Rows, t.change(source.Snapshot, last, nil))
	}
	if _, err := result.Close(); err != nil {
		return rows, fmt.Errorf("read table %s: %w", t.label, err)
	}
	rows.Final = len(rows.Rows) < r.size && bytes < source.BatchBytes
	if !rows.Final {
		for _, name := range order {
			rows.Last = append(rows.Last, last[t.field(name)].Text)
		}
	}
	r.size = chunk.NextSize(len(rows.Rows), bytes)
	return rows, nil
}

// closeWindow stores a chunk whose mark the log has reached.
func (f *follower) closeWindow(ctx context.Context, r *reading) error {
	known := f.state.of(r.table)
	if !known.Read.Begun {
		known.forgetDoubts()
	}
	changes, progress := r.window.Close(*known.Read)
	r.window = nil
	for _, change := range changes {
		if change.Action == source.Reject {
			known.doubt(change.Identity)
		} else {
			known.trust(change.Identity)
		}
		f.add(change)
	}
	return f.storeProgress(ctx, r.table, progress)
}

// storeProgress stores the batch with a read's progress, which is nil once the read is complete.
func (f *follower) storeProgress(ctx context.Context, t *table, progress *chunk.Progress) error {
	known := f.state.of(t)
	known.Read = progress
	if progress == nil {
		known.Width, f.reading = t.schema.Width, nil
		f.chooseRead()
	}
	return f.flush(ctx)
}

// copyTable fills an append stream. Its rows have no key to go on from, so they all come from one snapshot.
// If that is interrupted, the next one stores only the rows that the stream lacks.
func (f *follower) copyTable(ctx context.Context, t *table) error {
	if len(f.changes) > 0 {
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	f.add(source.Change{Action: source.Mark, Binding: t.binding})
	// Rows are read from the socket as they are stored, so memory holds one batch.
	result := f.conn.PgConn().ExecParams(ctx, t.selectAll(), nil, nil, nil, nil)
	for count := 1; result.NextRow(); count++ {
		if f.filled(1) {
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
		row := textsOf(result.Values())
		change := t.change(source.Snapshot, row, nil)
		if change.Action == source.Reject {
			change.Identity = fmt.Sprintf("%s, row %d of the snapshot", t.label, count)
		}
		f.add(change)
		f.bytes += row.size()
	}
	if _, err := result.Close(); err != nil {
		return fmt.Errorf("read table %s: %w", t.label, err)
	}
	f.add(source.Change{Action: source.Sweep, Binding: t.binding})
	return nil
}

// textsOf copies a result's row.
func textsOf(values [][]byte) texts {
	row := make(texts, len(values))
	for i, text := range values {
		row[i] = value.Value{Text: string(text), Present: text != nil}
	}
	return row
}

func (row texts) size() (bytes int) {
	for _, v := range row {
		bytes += len(v.Text)
	}
	return bytes
}
