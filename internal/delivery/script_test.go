package delivery_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// rig is an engine on a real database, with a log and a target in memory. No worker runs by itself: a test calls serve.
type rig struct {
	*testing.T
	url    string
	pool   *pgxpool.Pool
	engine *delivery.Engine
	log    *memoryLog
	target *scriptedTarget
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, url: pgtest.NewDatabase(t), log: &memoryLog{}, target: &scriptedTarget{transactional: true}}
	r.pool, r.engine = r.newServer()
	r.exec("create table test_job (id bigint generated always as identity, kind text, args jsonb)")
	return r
}

func (r *rig) newServer() (*pgxpool.Pool, *delivery.Engine) {
	pool, err := database.Open(r.Context(), r.url)
	require.NoError(r, err)
	r.Cleanup(pool.Close)
	engine := delivery.New(pool, tableQueue{}, slog.New(slog.DiscardHandler))
	engine.Exports = r
	return pool, engine
}

func (r *rig) exec(sql string, args ...any) {
	r.Helper()
	_, err := r.pool.Exec(r.Context(), sql, args...)
	require.NoError(r, err)
}

func (r *rig) change(change func(tx pgx.Tx) error) {
	r.Helper()
	require.NoError(r, pgx.BeginFunc(r.Context(), r.pool, change))
}

// assignment sends every key but those that are left out.
func assignment(targetID string, leftOut ...string) delivery.Assignment {
	definition, _ := json.Marshal(map[string]any{"LeftOut": leftOut})
	return delivery.Assignment{TargetID: targetID, Definition: definition, Place: new(uuid.NewSHA1(uuid.Nil, []byte(targetID)))}
}

// start adds an event log, and lets it send.
func (r *rig) start(id, targetID string) {
	r.Helper()
	r.change(func(tx pgx.Tx) error {
		require.NoError(r, r.engine.Controls.Add(r.Context(), tx, id, delivery.RoleSink))
		require.NoError(r, r.engine.Controls.Restart(r.Context(), tx, id, assignment(targetID)))
		return r.engine.Controls.Send(r.Context(), tx, id, nil)
	})
}

// write appends a change of each key to the log.
func (r *rig) write(keys ...string) {
	r.Helper()
	r.log.Lock()
	r.log.keys = append(r.log.keys, keys...)
	r.log.Unlock()
	r.exec("update record_log set head = head + $1", len(keys))
}

// serve works one job for the reader "r", without waiting for the end of a back-off.
func (r *rig) serve() error {
	r.exec("update reader set retry_at = null")
	return r.engine.Serve(r.Context(), "r")
}

func (r *rig) progress() *delivery.Progress {
	r.Helper()
	all, err := r.engine.Reports.Progress(r.Context(), r.pool, "r")
	require.NoError(r, err)
	return all["r"]
}

// jobs returns the kind and the reader of each job that has been queued.
func (r *rig) jobs() []string {
	jobs, err := database.Collect(r.Context(), r.pool, pgx.RowTo[string], "select kind || ' ' || (args ->> 'reader_id') from test_job order by id")
	require.NoError(r, err)
	return jobs
}

func (r *rig) Feed(definition json.RawMessage) (delivery.Feed, error) {
	feed := &memoryFeed{log: r.log}
	return feed, json.Unmarshal(definition, feed)
}

func (r *rig) Open(context.Context, string) (delivery.Destination, error) {
	spec := connector.Spec{ContainerKind: "table", Transactional: r.target.transactional, Modes: []connector.Mode{connector.EventLog}}
	return delivery.Destination{Target: r.target, Spec: spec, Release: func() {}}, nil
}

func (*rig) Settled(context.Context) (bool, error) { return true, nil }

// tableQueue keeps jobs in a table, so that they commit with their transaction.
type tableQueue struct{ task.Queue }

func (tableQueue) Enqueue(ctx context.Context, tx pgx.Tx, tasks ...task.Task) error {
	for _, t := range tasks {
		if _, err := tx.Exec(ctx, "insert into test_job (kind, args) values ($1, $2)", t.Kind(), t); err != nil {
			return err
		}
	}
	return nil
}

// memoryLog has the key that changed at each position, from 1 on. A key with a minus in front was deleted there.
type memoryLog struct {
	sync.Mutex
	keys []string
	// readUpTo is the furthest position that a feed has read.
	readUpTo int64
}

type memoryFeed struct {
	delivery.Feed
	log     *memoryLog
	LeftOut []string
}

func (*memoryFeed) Container() connector.Container {
	return connector.Container{Name: "events", Mode: connector.EventLog, Columns: []connector.Column{{Name: connector.ColumnSequence, Builtin: true}}}
}

func event(change connector.Change, key string, position int64) delivery.Item {
	return delivery.Item{Row: connector.Row{Key: key, Change: change, Position: position, Values: make([]value.Value, 1)}, Source: position}
}

func (f *memoryFeed) read(change connector.Change, after, until int64, limit int, selected func(position int64) bool) delivery.Page {
	f.log.Lock()
	defer f.log.Unlock()
	page := delivery.Page{Next: min(until, after+int64(limit))}
	for position := after + 1; position <= page.Next; position++ {
		key, deleted := strings.CutPrefix(f.log.keys[position-1], "-")
		switch {
		case slices.Contains(f.LeftOut, key) || !selected(position):
		case deleted:
			page.Items = append(page.Items, event(connector.Delete, key, position))
		default:
			page.Items = append(page.Items, event(change, key, position))
		}
	}
	f.log.readUpTo = max(f.log.readUpTo, page.Next)
	return page
}

func (f *memoryFeed) Snapshot(_ context.Context, at, after int64, limit int) (delivery.Page, error) {
	isLast := func(position int64) bool { return !slices.Contains(f.log.keys[position:at], f.log.keys[position-1]) }
	return f.read(connector.Insert, after, at, limit, isLast), nil
}

func (f *memoryFeed) Changes(_ context.Context, after int64, _ string, until int64, limit int) (delivery.Page, error) {
	return f.read(connector.Update, after, until, limit, func(int64) bool { return true }), nil
}

func (*memoryFeed) Continues(delivery.Feed) bool { return true }

func (*memoryFeed) DeleteEvents(_ context.Context, at int64, records []delivery.SentRecord) (deletes []delivery.Item, _ error) {
	for _, sent := range records {
		item := event(connector.Delete, sent.Key, at)
		item.Source = 0
		deletes = append(deletes, item)
	}
	return deletes, nil
}

// scriptedTarget keeps the rows that it takes. Each write first runs the next line of its script, if there is one.
type scriptedTarget struct {
	connector.BatchTarget
	transactional bool

	mu      sync.Mutex
	script  []line
	token   string
	rows    []connector.Row
	offered [][]connector.Row
}

// line decides what becomes of one write. It calls commit to have the target take the batch.
type line func(batch connector.Batch, commit func() error) error

const rowsPerBatch = 10

func (*scriptedTarget) MaxRows() int { return rowsPerBatch }

func (s *scriptedTarget) next(script ...line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

func (s *scriptedTarget) commit(step connector.Fence, rows []connector.Row, discard bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transactional && step.From != s.token {
		return connector.ErrFenced
	}
	if s.transactional {
		s.token = step.To
	}
	if discard {
		s.rows = nil
	}
	s.rows = append(s.rows, rows...)
	return nil
}

func (s *scriptedTarget) Inspect(context.Context, connector.Container) (connector.Checkpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return connector.Checkpoint{Token: s.token}, nil
}

func (s *scriptedTarget) Begin(_ context.Context, _ connector.Container, load connector.Load, step connector.Fence) error {
	return s.commit(step, nil, load.Replace)
}

func (s *scriptedTarget) Stage(ctx context.Context, container connector.Container, _ connector.Load, batch connector.Batch) error {
	return s.Write(ctx, container, batch)
}

func (s *scriptedTarget) Publish(_ context.Context, _ connector.Container, _ connector.Load, step connector.Fence) error {
	return s.commit(step, nil, false)
}

func (s *scriptedTarget) Write(_ context.Context, _ connector.Container, batch connector.Batch) error {
	decide := func(_ connector.Batch, commit func() error) error { return commit() }
	s.mu.Lock()
	s.offered = append(s.offered, batch.Rows)
	if len(s.script) > 0 {
		decide, s.script = s.script[0], s.script[1:]
	}
	s.mu.Unlock()
	return decide(batch, func() error { return s.commit(batch.Fence, batch.Rows, false) })
}

// held returns the change, the key and the position of each row that the target has taken.
func (s *scriptedTarget) held() (rows []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range s.rows {
		rows = append(rows, fmt.Sprint(row.Change, " ", row.Key, row.Position))
	}
	return rows
}

func fail(err error) line { return func(connector.Batch, func() error) error { return err } }

// refuse has the target refuse the rows with a key.
func refuse(key string) line {
	return func(batch connector.Batch, _ func() error) error {
		index := slices.IndexFunc(batch.Rows, func(row connector.Row) bool { return row.Key == key })
		return &connector.RefusedError{Rows: []connector.Refusal{{Index: index, Reason: "no such row is wanted"}}}
	}
}

// stall holds a write until resume is called. stalled is closed once the write has begun.
func stall() (_ line, stalled chan struct{}, resume func()) {
	stalled, resumed := make(chan struct{}), make(chan struct{})
	return func(_ connector.Batch, commit func() error) error {
		close(stalled)
		<-resumed
		return commit()
	}, stalled, sync.OnceFunc(func() { close(resumed) })
}
