package connection

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// sourceState is a source's position and the state of its snapshots. Its JSON form is stored.
type sourceState struct {
	Latest bool `json:"latest,omitempty"`
	// Source is the source's own state.
	Source json.RawMessage `json:"source,omitempty"`
	// ReadAt is when Source was last stored.
	ReadAt time.Time `json:"read_at,omitzero"`
	// Home names the last restore of the database before Source was stored.
	Home string `json:"home,omitempty"`
	// Again says that the connection had a position, and was forced to give it up.
	Again bool `json:"again,omitempty"`
	// Streams has the id of each stream that the connection fills, and "" for each that was removed.
	Streams []string `json:"streams,omitempty"`
	// Snapshots are those under way, and Filled says which streams have had one. Both are by stream id.
	Snapshots  map[string]*snapshotState `json:"snapshots,omitempty"`
	Filled     map[string]bool           `json:"filled,omitempty"`
	NewColumns []source.Column           `json:"new_columns,omitempty"`
	// Rejects counts the rows that were parked for append streams.
	Rejects int64 `json:"rejects,omitempty"`
}

func (c *Connection) bindings(logs []*streamlog.Log) []source.Binding {
	bindings := make([]source.Binding, len(logs))
	for i, log := range logs {
		bindings[i] = source.Binding{Stream: log.ID, Resource: c.Streams[i].Resource, Schema: log.Schema}
	}
	return bindings
}

// owner returns source.Job.Owner. It changes with the place, so an old place's replication slot can be removed
// while the new one is in use.
func (s *Service) owner(c *Connection) string {
	mark := uuid.NewSHA1(c.place, []byte(s.installationID))
	return c.ID + "_" + hex.EncodeToString(mark[:8])
}

// RunSource is the delivery.Process of sources.
func (s *Service) RunSource(ctx context.Context, running *delivery.Job) error {
	c, err := s.lookup(ctx, s.pool, running.ID)
	if err != nil {
		return err
	}
	settings, err := s.resolve(ctx, s.pool, c)
	if err != nil {
		return err
	}
	writer := &sourceWriter{job: running}
	writer.logs, err = c.logs(ctx, s.pool)
	if err != nil {
		return err
	}
	state, err := writer.state()
	if err != nil {
		return err
	}
	if err := s.pool.QueryRow(ctx, "select coalesce(restored_pulse, 0)::text from home").Scan(&writer.home); err != nil {
		return fmt.Errorf("identify the database: %w", err)
	}
	kind := c.Connector.source.(source.Source)
	job := source.Job{
		Settings: settings, Owner: s.owner(c), Bindings: c.bindings(writer.logs), Store: writer.store,
		State: state.Source, Latest: state.Latest, Again: state.Again, Restored: state.Home != "" && state.Home != writer.home,
		AddFields: func(ctx context.Context, binding int, fields []schema.FieldSpec) error {
			return s.addFields(ctx, writer.logs[binding].ID, fields)
		},
	}
	err = writer.retry(ctx, s.pool, func(payload json.RawMessage) ([]source.Change, error) {
		return kind.Decode(settings, job.Bindings, payload)
	})
	if err == nil {
		err = kind.Run(ctx, job)
	}
	if _, fatal := errors.AsType[*source.FatalError](err); fatal {
		return delivery.Fatal(err)
	}
	if errors.Is(writer.failure, streamlog.ErrRedefined) {
		return nil // The next job has the new schema.
	}
	return cmp.Or(writer.failure, err)
}

// startSource gives a source a new position.
func (s *Service) startSource(ctx context.Context, tx *catalog.Tx, c *Connection, start streamlog.Start) error {
	before, err := s.sourceState(ctx, tx, c)
	if err != nil {
		return err
	}
	again := before.Again || before.Source != nil
	return s.controls.Reset(ctx, tx, c.ID, catalog.JSON(sourceState{Latest: start == streamlog.Latest, Again: again}), nil)
}

// addFields edits a stream on behalf of its source.
func (s *Service) addFields(ctx context.Context, streamID string, fields []schema.FieldSpec) error {
	// The edit cancels the source's job, which must not roll the edit back.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_, err := s.streams.Update(access.AsSluice(ctx), streamID, nil, func(in *stream.Input) error {
		in.Data.Schema.Fields = slices.Concat(in.Data.Schema.Fields, fields)
		return nil
	})
	return err
}

// keepPlace gives an edited source the place that it had if it still reads the same log, so that it keeps its position.
func (s *Service) keepPlace(ctx context.Context, q database.Querier, old, c *Connection) error {
	multiplexer, ok := c.Connector.source.(source.Multiplexer)
	if !ok || old == nil {
		return nil
	}
	var origins [2]string
	for i, version := range []*Connection{old, c} {
		settings, err := s.resolve(ctx, q, version)
		if err != nil {
			return err
		}
		origins[i], err = multiplexer.Origin(settings)
		if err != nil {
			return err
		}
	}
	if origins[0] == origins[1] {
		c.place = old.place
	}
	return nil
}

// NewColumns lists the columns that a source's tables have gained, and that its streams have no field for.
func (s *Service) NewColumns(ctx context.Context, c *Connection) ([]source.Column, error) {
	if err := access.MayReadStreams(ctx); err != nil || c.Connector.Type != Source {
		return nil, err
	}
	state, err := s.sourceState(ctx, s.pool, c)
	return state.NewColumns, err
}

// sourceState returns the last stored state. It is empty if the source has no position.
func (s *Service) sourceState(ctx context.Context, q database.Querier, c *Connection) (state sourceState, err error) {
	progress, err := s.flows.Progress(ctx, q, &c.Flow)
	if err != nil || progress.State == nil {
		return state, err
	}
	if err := json.Unmarshal(progress.State, &state); err != nil {
		return state, fmt.Errorf("read the position of connection %q: %w", c.Name, err)
	}
	return state, nil
}

// release removes what a source has made outside. Its error says what is left.
func (s *Service) release(ctx context.Context, c *Connection) error {
	releaser, ok := c.Connector.source.(source.Releaser)
	if !ok {
		return nil
	}
	var wasActive bool
	err := s.pool.QueryRow(ctx, "select exists (select from reader where id = $1 and lease_epoch > 0)", c.ID).Scan(&wasActive)
	if err != nil {
		return fmt.Errorf("check whether connection %q has ever run: %w", c.Name, err)
	}
	if !wasActive {
		return nil
	}
	settings, err := s.resolve(ctx, s.pool, c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := releaser.Release(ctx, settings, s.owner(c)); err != nil {
		return fmt.Errorf("what connection %q keeps in its source, under a name with %s in it, could not be removed: %w", c.Name, s.owner(c), err)
	}
	return nil
}

// Lag asks a source's outside system what is yet to be read. It returns nil if that has no answer.
func (s *Service) Lag(ctx context.Context, c *Connection) (*source.Lag, error) {
	lag, err := s.measure(ctx, c)
	if lag == nil || lag.Records == nil && lag.Bytes == nil {
		return nil, err
	}
	return lag, nil
}

// SourceLag implements monitor.Sources. Where the outside system has no answer, the lag has only its time.
func (s *Service) SourceLag(ctx context.Context, id string) (*source.Lag, error) {
	c, err := s.lookup(ctx, s.pool, id)
	if err != nil {
		return nil, err
	}
	return s.measure(ctx, c)
}

func (s *Service) measure(ctx context.Context, c *Connection) (*source.Lag, error) {
	gauge, ok := c.Connector.source.(source.Gauge)
	if err := access.MayReadStreams(ctx); err != nil || !ok {
		return nil, err
	}
	progress, err := s.flows.Progress(ctx, s.pool, &c.Flow)
	if err != nil || !progress.HasPosition() {
		return nil, err
	}
	var state sourceState
	settings, err := s.resolve(ctx, s.pool, c)
	if err := errors.Join(err, json.Unmarshal(progress.State, &state)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	lag, _ := gauge.Lag(ctx, settings, s.owner(c), state.Source) // The connection's own error says why it cannot be reached.
	lag = cmp.Or(lag, &source.Lag{})
	lag.ReadAt = state.ReadAt
	return lag, nil
}

// Scan returns what a source with the given properties could read.
func (s *Service) Scan(ctx context.Context, connectorName string, properties map[string]string) ([]source.Binding, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	kind, err := s.kindNamed(connectorName, Source)
	if err != nil {
		return nil, err
	}
	if !kind.Scans() {
		return nil, fault.At(fault.Invalid("a %s source cannot tell what it has; give its fields", kind.Name), "connector")
	}
	c := &Connection{Connector: kind}
	given, _, err := kind.respell(properties)
	if err := errors.Join(c.mayConfigure(ctx), target.CheckProperties(properties), err); err != nil {
		return nil, err
	}
	c.settings, err = s.refer(ctx, s.pool, kind.Spec, given, settings{})
	if err != nil {
		return nil, err
	}
	if _, err := s.checkSecretUse(ctx, s.pool, c); err != nil {
		return nil, err
	}
	resolved, err := s.resolve(ctx, s.pool, c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return kind.scan(ctx, resolved)
}

// scan gives every failure as a fault within "properties".
func (k *Kind) scan(ctx context.Context, settings connector.Settings) ([]source.Binding, error) {
	found, err := k.source.(source.Scanner).Scan(ctx, settings)
	if err != nil && fault.List(err) == nil {
		err = fault.Invalid("the source could not be asked for its schema: %v", err)
	}
	for _, e := range fault.List(err) {
		if len(e.Path) == 0 || e.Path[0] != "properties" {
			e.Path = slices.Insert(e.Path, 0, "properties")
		}
	}
	return found, err
}
