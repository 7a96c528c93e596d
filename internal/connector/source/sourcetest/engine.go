// Package sourcetest runs a source as a connection would, into streams that are kept in memory.
package sourcetest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Patience is how long a test waits for a source.
const Patience = time.Minute

// Bind makes a binding of fields that are written as "id int primary key".
func Bind(tb testing.TB, fields ...string) source.Binding {
	tb.Helper()
	var spec schema.Spec
	for _, field := range fields {
		name, typ, _ := strings.Cut(field, " ")
		spec.Fields = append(spec.Fields, schema.FieldSpec{Name: name, Type: typ})
	}
	s, err := spec.Define(nil)
	require.NoError(tb, err)
	return source.Binding{Schema: s}
}

// Engine is a connection with its streams. Its exported fields are read by Start.
type Engine struct {
	// Job is what each run gets, apart from State and Store.
	Job source.Job
	// Around, if set, is called in place of storing a batch, which store does.
	Around func(ctx context.Context, batch source.Batch, store func()) error

	tb     testing.TB
	source source.Source
	run    *Run

	mu      sync.Mutex
	state   json.RawMessage
	batches int
	reading bool
	streams []*stream
}

// New resolves the settings, and requires that they suit the bindings.
func New(tb testing.TB, kind source.Source, given connector.Settings, bindings ...source.Binding) *Engine {
	tb.Helper()
	settings, err := kind.Spec().Resolve(given)
	require.NoError(tb, err)
	_, err = kind.Locate(settings, bindings)
	require.NoError(tb, err)
	e := &Engine{tb: tb, source: kind, Job: source.Job{Settings: settings, Owner: "test_" + strings.ToLower(rand.Text()), Bindings: bindings}}
	for range bindings {
		e.streams = append(e.streams, newStream())
	}
	if releaser, ok := kind.(source.Releaser); ok {
		tb.Cleanup(func() { assert.NoError(tb, releaser.Release(context.Background(), e.Job.Settings, e.Job.Owner)) })
	}
	return e
}

// Run is one call of a source's Run.
type Run struct {
	tb     testing.TB
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// Start runs the source from the stored state, until the test ends at the latest.
func (e *Engine) Start() *Run {
	ctx, cancel := context.WithCancel(e.tb.Context())
	r := &Run{tb: e.tb, cancel: cancel, done: make(chan struct{})}
	job, around := e.Job, e.Around
	job.State = e.State()
	job.Store = func(ctx context.Context, batch source.Batch) error {
		if around != nil {
			return around(ctx, batch, func() { e.store(job.Bindings, batch) })
		}
		e.store(job.Bindings, batch)
		return nil
	}
	go func() {
		defer close(r.done)
		r.err = e.source.Run(ctx, job)
	}()
	e.tb.Cleanup(func() { <-r.done })
	e.run = r
	return r
}

// Stop cancels a run, and requires that nothing else had ended it.
func (r *Run) Stop() {
	r.tb.Helper()
	require.ErrorIs(r.tb, r.Cancel(), context.Canceled)
}

// Cancel ends a run, and returns its error.
func (r *Run) Cancel() error {
	r.cancel()
	return r.Wait()
}

// Done is closed once the run has ended.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the error with which a run ends.
func (r *Run) Wait() error {
	r.tb.Helper()
	select {
	case <-r.done:
	case <-time.After(Patience):
		require.FailNow(r.tb, "the run did not end")
	}
	return r.err
}

// IsFatal reports whether an error would leave a connection failed.
func IsFatal(err error) bool {
	_, fatal := errors.AsType[*source.FatalError](err)
	return fatal
}

func (e *Engine) store(bindings []source.Binding, batch source.Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, change := range batch.Changes {
		assert.NoError(e.tb, e.streams[change.Binding].apply(bindings[change.Binding].Schema, change))
	}
	if batch.State != nil {
		e.state = batch.State
	}
	e.batches, e.reading = e.batches+1, batch.Reading
}

// Retry decodes a parked record again, and stores it if it fits.
func (e *Engine) Retry(parked source.Change) error {
	changes, err := e.source.Decode(e.Job.Settings, e.Job.Bindings, parked.Payload)
	if err == nil {
		e.store(e.Job.Bindings, source.Batch{Changes: changes})
	}
	return err
}

// Force forgets the state, and clears the given streams.
func (e *Engine) Force(cleared ...int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.state, e.Job.Again = nil, true
	for _, binding := range cleared {
		e.streams[binding] = newStream()
	}
}

func locked[T any](e *Engine, read func() T) T {
	e.mu.Lock()
	defer e.mu.Unlock()
	return read()
}

// State returns the stored state.
func (e *Engine) State() json.RawMessage { return locked(e, func() json.RawMessage { return e.state }) }

// SetState replaces the stored state.
func (e *Engine) SetState(state string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.state = json.RawMessage(state)
}

// Batches counts those that were stored.
func (e *Engine) Batches() int { return locked(e, func() int { return e.batches }) }

// Reading returns what the last batch said of that.
func (e *Engine) Reading() bool { return locked(e, func() bool { return e.reading }) }

// Changes returns all that a stream was given, in order.
func (e *Engine) Changes(binding int) []source.Change {
	return locked(e, func() []source.Change { return slices.Clone(e.streams[binding].changes) })
}

// Parked returns a stream's Rejects that nothing has cleared, by identity.
func (e *Engine) Parked(binding int) map[string]source.Change {
	return locked(e, func() map[string]source.Change { return maps.Clone(e.streams[binding].parked) })
}

// Rows returns a stream's rows as JSON, sorted.
func (e *Engine) Rows(binding int) []string {
	var rows []string
	for _, row := range locked(e, func() []schema.Row { return slices.Collect(maps.Values(e.streams[binding].rows)) }) {
		rows = append(rows, string(e.Job.Bindings[binding].Schema.AppendJSON(nil, row)))
	}
	slices.Sort(rows)
	return rows
}

// Await waits for a condition, and fails if the newest run ends first.
func (e *Engine) Await(what string, condition func() bool) {
	e.tb.Helper()
	require.NoError(e.tb, e.await(condition), "waiting until %s", what)
}

// AwaitRows waits until a stream has just the given rows.
func (e *Engine) AwaitRows(binding int, rows ...string) {
	e.tb.Helper()
	rows = slices.Sorted(slices.Values(rows))
	if err := e.await(func() bool { return slices.Equal(rows, e.Rows(binding)) }); err != nil {
		require.Equal(e.tb, rows, e.Rows(binding), "%v, with %d parked", err, len(e.Parked(binding)))
	}
}

// AwaitParked waits until a record is parked, and returns it.
func (e *Engine) AwaitParked(binding int, identity string) (parked source.Change) {
	e.tb.Helper()
	e.Await(identity+" is parked", func() (found bool) { parked, found = e.Parked(binding)[identity]; return found })
	return parked
}

func (e *Engine) await(condition func() bool) error {
	for late := time.After(Patience); !condition(); {
		select {
		case <-e.run.done:
			return errors.Join(errors.New("the run ended"), e.run.err)
		case <-late:
			return errors.New("time ran out")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
