// Package target keeps export targets: connectors with their settings, their
// secrets, their health, and the connections to them.
package target

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/access/secret"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery/task"
)

// Table holds the targets.
const Table catalog.Table = "target"

// Target is a connector with its settings.
type Target struct {
	ID, Name, Description string
	Spec                  connector.Spec
	Location              string
	AutoResume            bool
	Version               int
	CreatedAt, UpdatedAt  time.Time

	Health        Health
	HealthMessage *string
	CheckedAt     time.Time

	connector connector.Connector
	// given has the settings as they were typed, secrets included, without defaults.
	given connector.Settings
	// locatedByReader says that the person who chose the location could read records.
	locatedByReader bool
}

// Resource names the target for package access.
func (t *Target) Resource() access.Resource {
	return access.Resource{Kind: access.KindTarget, ID: t.ID, Name: t.Name}
}

// Dependents is a service whose streams or connections send to targets. Its methods run in the transaction that changes the
// target.
type Dependents interface {
	// SettingsChanged is told whether the location changed too.
	SettingsChanged(ctx context.Context, tx *catalog.Tx, t *Target, moved bool) error
	HealthChanged(ctx context.Context, tx *catalog.Tx, t *Target) error
}

// Service keeps the targets.
type Service struct {
	pool       *pgxpool.Pool
	catalog    *catalog.Catalog
	queue      task.Queue
	box        *secret.Box
	connectors []connector.Connector
	log        *slog.Logger

	dependents  []Dependents
	connections connections
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, queue task.Queue, box *secret.Box,
	connectors []connector.Connector, log *slog.Logger,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, queue: queue, box: box,
		connectors: connectors, log: log, connections: connections{open: map[connectionKey]*connection{}},
	}
}

// Notify registers the Dependents. They are not arguments of NewService, because they need this service to be constructed.
func (s *Service) Notify(dependents ...Dependents) { s.dependents = dependents }

// Specs describes the connectors.
func (s *Service) Specs() []connector.Spec {
	specs := make([]connector.Spec, len(s.connectors))
	for i, c := range s.connectors {
		specs[i] = c.Spec()
	}
	return specs
}

func (s *Service) connectorNamed(name string) (connector.Connector, error) {
	var names []string
	for _, c := range s.connectors {
		if c.Spec().Name == name {
			return c, nil
		}
		names = append(names, c.Spec().Name)
	}
	return nil, fault.At(fault.Invalid("there is no connector %s; use one of %s", fault.Quote(name), strings.Join(names, ", ")), "connector")
}

func (s *Service) query(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Target, error) {
	targets, err := database.Collect(ctx, q, s.scan, `select id, name, description, connector, settings, location, auto_resume, version,
		created_at, updated_at, health, health_message, checked_at, located_by_reader from target where `+condition, args...)
	return targets, fault.Wrap(err, "read the targets")
}

func (s *Service) scan(row pgx.CollectableRow) (*Target, error) {
	var t Target
	var kind string
	var sealed []byte
	err := row.Scan(&t.ID, &t.Name, &t.Description, &kind, &sealed, &t.Location, &t.AutoResume, &t.Version,
		&t.CreatedAt, &t.UpdatedAt, &t.Health, &t.HealthMessage, &t.CheckedAt, &t.locatedByReader)
	if err != nil {
		return nil, err
	}
	t.connector, err = s.connectorNamed(kind)
	if err != nil {
		return nil, err
	}
	t.Spec = t.connector.Spec()
	settings, err := s.box.Open(sealed)
	if err != nil {
		return nil, fmt.Errorf("open the settings of target %q: %w", t.Name, err)
	}
	if err := json.Unmarshal(settings, &t.given); err != nil {
		return nil, fmt.Errorf("read the settings of target %q: %w", t.Name, err)
	}
	if isWebhook(t.Spec) {
		_ = t.locate() // Settings that can no longer be used have no location, and must still be shown and corrected.
	}
	return &t, nil
}

// Lookup returns the target with an id or name. It is for other services, and checks no access.
func (s *Service) Lookup(ctx context.Context, q database.Querier, reference string) (*Target, error) {
	return catalog.Lookup(ctx, q, Table, s.query, reference)
}

func (s *Service) byID(ctx context.Context, q database.Querier, id string) (*Target, error) {
	targets, err := s.query(ctx, q, "id = $1", id)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, fault.NotFound("target %s has been deleted", id)
	}
	return targets[0], nil
}

// Get returns the target with an id or name.
func (s *Service) Get(ctx context.Context, reference string) (*Target, error) {
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return nil, err
	}
	return s.Lookup(ctx, s.pool, reference)
}

// OfStreams returns targets by id, to a caller who may read the streams that use them.
func (s *Service) OfStreams(ctx context.Context, ids []string) (map[string]*Target, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	targets, err := s.query(ctx, s.pool, "id = any($1)", ids)
	byID := map[string]*Target{}
	for _, t := range targets {
		byID[t.ID] = t
	}
	return byID, err
}

// List returns targets by name.
func (s *Service) List(ctx context.Context, request page.Request) (page.Page[*Target], error) {
	var after string
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return page.Page[*Target]{}, err
	}
	if err := request.Read(&after); err != nil {
		return page.Page[*Target]{}, err
	}
	targets, err := s.query(ctx, s.pool, "name > $1 order by name limit $2", after, request.First+1)
	return page.Of(request, targets, func(t *Target) any { return t.Name }), err
}

// All returns every target, by name.
func (s *Service) All(ctx context.Context) ([]*Target, error) {
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return nil, err
	}
	return s.query(ctx, s.pool, "true order by name")
}
