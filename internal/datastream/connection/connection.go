// Package connection joins append and change streams to the outside: sources
// write them, and sinks deliver them through the connectors of export targets.
package connection

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/access/secret"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// Table holds the connections.
const Table = catalog.Table(access.KindConnection)

// Type says which way a connection goes.
type Type string

// The types.
const (
	Source Type = "SOURCE"
	Sink   Type = "SINK"
)

// Connection is a source or a sink with its settings and streams.
type Connection struct {
	lifecycle.Flow
	Connector *Kind
	// TargetID is set for a sink that uses an export target's settings.
	TargetID string
	Streams  []Mapping

	settings settings
	// place identifies what is read or written.
	place uuid.UUID
}

// Mapping is one of a connection's streams.
type Mapping struct {
	// Stream is an id or a name as given, and an id as stored.
	Stream string `json:"stream"`
	// Resource says what it is joined to, if the properties do not.
	Resource map[string]string `json:"resource,omitempty"`
}

// settings is what is stored sealed.
type settings struct {
	// Given has the properties as they were typed, secrets included, without defaults.
	Given connector.Settings `json:"given"`
	// Secrets has the id of the secret that a property names.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Service keeps the connections, and runs them for the delivery engine.
type Service struct {
	pool     *pgxpool.Pool
	catalog  *catalog.Catalog
	engine   *delivery.Engine
	controls *delivery.Controls
	reports  *delivery.Reports
	flows    *lifecycle.Service
	streams  *stream.Service
	targets  *target.Service
	box      *secret.Box
	kinds    []*Kind
	// installationID is part of the mark on what is made in outside systems.
	installationID string
	log            *slog.Logger
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, engine *delivery.Engine, controls *delivery.Controls,
	reports *delivery.Reports, flows *lifecycle.Service, streams *stream.Service, targets *target.Service,
	box *secret.Box, kinds []*Kind, installationID string, log *slog.Logger,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, engine: engine, controls: controls,
		reports: reports, flows: flows, streams: streams, targets: targets,
		box: box, kinds: kinds, installationID: installationID, log: log,
	}
}

func (s *Service) query(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Connection, error) {
	found, err := database.Collect(ctx, q, s.scan, "select "+lifecycle.Columns(access.KindConnection)+`, type, connector, coalesce(target_id, ''), settings, place,
		(select json_agg(json_build_object('stream', stream_id, 'resource', resource) order by ordinal) from connection_stream where connection_id = id)
		from connection where `+condition, args...)
	return found, fault.Wrap(err, "read connections")
}

func (s *Service) scan(row pgx.CollectableRow) (*Connection, error) {
	var c Connection
	var direction Type
	var kind string
	var sealed []byte
	err := row.Scan(&c.Kind, &c.ID, &c.Name, &c.Description, &c.Version, &c.CreatedAt, &c.UpdatedAt, &c.Active,
		&direction, &kind, &c.TargetID, &sealed, &c.place, &c.Streams)
	if err != nil {
		return nil, err
	}
	c.Connector, err = s.kindNamed(kind, direction)
	if err != nil {
		return nil, err
	}
	opened, err := s.box.Open(sealed)
	if err != nil {
		return nil, fmt.Errorf("open the settings of connection %q: %w", c.Name, err)
	}
	return &c, json.Unmarshal(opened, &c.settings)
}

func (s *Service) lookup(ctx context.Context, q database.Querier, reference string) (*Connection, error) {
	return catalog.Lookup(ctx, q, Table, s.query, reference)
}

func (s *Service) forChange(ctx context.Context, q database.Querier, reference string) (*Connection, error) {
	f, err := lifecycle.ForChange(ctx, q, access.KindConnection, reference)
	if err != nil {
		return nil, err
	}
	return s.lookup(ctx, q, f.ID)
}

// Get returns the connection with an id or name.
func (s *Service) Get(ctx context.Context, reference string) (*Connection, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return s.lookup(ctx, s.pool, reference)
}

// List returns a page of connections, by name.
func (s *Service) List(ctx context.Context, request page.Request) (page.Page[*Connection], error) {
	var after string
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&after)); err != nil {
		return page.Page[*Connection]{}, err
	}
	all, err := s.query(ctx, s.pool, "name > $1 order by name limit $2", after, request.First+1)
	return page.Of(request, all, func(c *Connection) any { return c.Name }), err
}

// All returns every connection, by name.
func (s *Service) All(ctx context.Context) ([]*Connection, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return s.query(ctx, s.pool, "true order by name")
}

// hasOutsideSettings reports whether the connection's own settings lead to another system, as a target's do.
func (c *Connection) hasOutsideSettings() bool { return c.TargetID == "" && !c.Connector.Internal }

// Settings returns what the caller may see of the properties: without the claim on targets, none that lead outside.
func (s *Service) Settings(ctx context.Context, c *Connection) (target.Settings, error) {
	if c.hasOutsideSettings() && access.From(ctx).Levels[access.Targets] < access.Informed {
		return target.Settings{}, nil
	}
	return c.shown().For(c.Connector.Spec, func() error {
		if err := access.Require(ctx, access.Targets, access.Consulted); err != nil {
			return err
		}
		return access.RequireChange(ctx, s.pool, c.Resource())
	})
}

func (c *Connection) shown() target.Settings {
	shown := target.Hide(c.Connector.Spec, c.settings.Given)
	for name := range c.settings.Secrets {
		shown.Properties[name] = c.settings.Given[name]
	}
	return shown
}

// logs returns the logs of the connection's streams, as they are defined now.
func (c *Connection) logs(ctx context.Context, q database.Querier) ([]*streamlog.Log, error) {
	logs := make([]*streamlog.Log, len(c.Streams))
	for i, mapping := range c.Streams {
		var err error
		logs[i], err = streamlog.Get(ctx, q, mapping.Stream)
		if err != nil {
			return nil, err
		}
	}
	return logs, nil
}
