// Package source is the contract between connections and the outside systems
// that they read. Leases, retries, storing and parking are the engine's; a source
// turns what arrives into changes, and says where it has got to.
package source

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Kind is one kind of source. Its methods do not reach the outside.
type Kind interface {
	// Spec has a name, a title, a description and settings.
	Spec() connector.Spec
	// Locate checks resolved settings against the bound streams, and names what is read,
	// without credentials. A saved state is void once that name changes. A fault's path
	// is "properties" and a setting's name, or "stream_mappings" and a binding's index.
	Locate(settings connector.Settings, bindings []Binding) (string, error)
}

// Source is a Kind that fetches its records, as opposed to being sent them.
type Source interface {
	Kind
	// Run reads until ctx ends, something fails or it has added fields. It is then run again
	// with the last stored state, maybe on another server. No error repeats a secret.
	Run(ctx context.Context, job Job) error
	// Decode makes changes of a Reject's payload, to retry it. An error is why it still does not fit.
	Decode(settings connector.Settings, bindings []Binding, payload json.RawMessage) ([]Change, error)
}

// Scanner is a Kind that can tell which streams it would fill.
type Scanner interface {
	// Scan lists what the settings lead to. If they name one resource, it lists only that.
	Scan(ctx context.Context, settings connector.Settings) ([]Binding, error)
}

// Multiplexer is a Source that reads many tables through one log, and keeps a state for each.
// Its state stays valid while its origin does, so bindings may come and go between its runs.
type Multiplexer interface {
	// Origin names the log, without credentials.
	Origin(settings connector.Settings) (string, error)
}

// Releaser is a Source that leaves something of its own in the outside system.
type Releaser interface {
	// Release removes what Run has made for an owner. It is no error if there is nothing.
	Release(ctx context.Context, settings connector.Settings, owner string) error
}

// Gauge is a Source that can measure how far behind it is, also while it does not run.
type Gauge interface {
	// Lag returns nil if there is nothing to measure yet. state is the last one stored.
	Lag(ctx context.Context, settings connector.Settings, owner string, state json.RawMessage) (*Lag, error)
}

// Waiter is a Source that can be waited for.
type Waiter interface {
	// Wait returns once all that the outside system had at the call is stored. stored returns the connection's progress, or an error to give up with.
	Wait(ctx context.Context, settings connector.Settings, owner string, stored func() (Stored, error)) error
}

// Stored is a connection's last stored state, with the streams that it has now.
type Stored struct {
	State    json.RawMessage
	Bindings []Binding
}

// WaitInterval is how often a Waiter polls.
const WaitInterval = 50 * time.Millisecond

// Lag is what a source has yet to read. Each source sets either Records or Bytes.
type Lag struct {
	Records, Bytes *int64
	// ReadAt is when the source last stored its position. The connection fills it in.
	ReadAt time.Time
}

// Binding is a stream that a source fills.
type Binding struct {
	// Stream is the stream's id. It is empty in what a Scanner returns.
	Stream string
	// Resource says what it is filled from, such as a schema-name and a table-name.
	// It is nil if the connection's settings say so.
	Resource map[string]string
	Schema   schema.Schema
}

// Job is one run of a source.
type Job struct {
	Settings connector.Settings
	// Owner identifies the connection, across installations. It has at most 48 of the characters a-z, 0-9 and _.
	Owner    string
	Bindings []Binding
	// State is that of the last stored batch. It is nil on a first or a forced activation.
	State json.RawMessage
	// Latest asks a run without State to leave out what is there already.
	Latest bool
	// Again says that an earlier State was given up, so the streams may have rows that the outside no longer has.
	Again bool
	// Restored says that State and the streams come from a backup, so the outside may have forgotten what followed them.
	Restored bool
	// Store returns once all of a batch is durable, or none of it. After an error, other than a MissingRowError, Run must return.
	// The first call marks the connection as running, so an idle source stores an empty batch once it is connected.
	Store func(ctx context.Context, batch Batch) error
	// AddFields adds fields to a binding's stream, after which Run must return. A fault says why the stream cannot have them.
	AddFields func(ctx context.Context, binding int, fields []schema.FieldSpec) error
}

// A batch should end at either of these, or when nothing more has arrived.
const (
	BatchChanges = 5000
	BatchBytes   = 4 << 20
)

// Batch is what is stored in one transaction.
type Batch struct {
	Changes []Change
	// State is where to go on after this batch. Nil keeps the stored one.
	State json.RawMessage
	// Warning, if any, goes into the connection's log.
	Warning string
	// Reading says that a stream does not yet equal what it is filled from, so the connection is not shown as running.
	Reading bool
	// CatchingUp says that the source has further records already, which may be older than these, as in other partitions.
	CatchingUp bool
	// CanLookUp asks Store for a MissingRowError where it would otherwise park a change whose Unchanged values the stream lacks.
	CanLookUp bool
	// NewColumns replaces the connection's list of new columns, unless it is nil.
	NewColumns []Column
}

// Column is a column that a table has gained, and that its stream has no field for.
type Column struct {
	Table string `json:"table"`
	Name  string `json:"name"`
	// Type is the type that a stream's field for this column should have.
	Type string `json:"type"`
}

// Action is what a Change does.
type Action int

// The actions. An append stream takes neither Delete nor Truncate.
const (
	// Put appends a row or, in a change stream, inserts or updates it.
	Put Action = iota
	// Snapshot is a Put of a row that was read and not seen to change. It writes nothing if the stream has that row already.
	Snapshot
	// Delete deletes the row with a key. Other fields may be null.
	Delete
	// Truncate deletes every row.
	Truncate
	// Mark begins a snapshot, and Sweep ends it. In a change stream, Sweep deletes the rows that no change has named since the Mark.
	// In an append stream, a second Mark before the Sweep repeats the snapshot, and the rows that it had stored are not stored again.
	Mark
	Sweep
	// Reject parks a record that does not fit.
	Reject
)

// Change is one thing that has arrived.
type Change struct {
	Action Action
	// Binding is an index into the job's bindings.
	Binding int
	// Row, in a Reject, may have the values that do fit. They tell whether it is a row of an erased record.
	Row schema.Row
	// Was, in a Put to a change stream, has the key that the row had if that has changed. That key is deleted.
	Was schema.Row
	// Unchanged lists the slots (indexes into Row) for which a Put keeps the stream's present values.
	Unchanged []int

	// Identity names the outside record, for people too. A later change with the
	// same one clears a Reject, so that a retry cannot bring an old value back.
	Identity string
	// Reason and Payload are a Reject's. Payload is what Decode needs.
	Reason  string
	Payload json.RawMessage
}

// FatalError is a failure that trying again cannot mend. The connection stays FAILED until it is activated again.
type FatalError struct{ Cause error }

func (e *FatalError) Error() string { return e.Cause.Error() }

func (e *FatalError) Unwrap() error { return e.Cause }

// MissingRowError says that a batch was not stored, because a stream lacks a row that a change takes Unchanged values from.
// That happens after the stream is cleared.
type MissingRowError struct{ Binding int }

func (*MissingRowError) Error() string {
	return "the stream lacks a row that a change takes values from"
}
