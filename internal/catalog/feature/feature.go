// Package feature keeps the feature flags.
package feature

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

// DuplicateActions names the flag that allows duplicating streams.
const DuplicateActions = "duplicate-actions"

// Feature is a flag. All are off until they are turned on.
type Feature struct {
	Name, Title, Description string
	Enabled                  bool
}

var known = []Feature{
	{Name: DuplicateActions, Title: "Duplicate Actions", Description: "Lets a stream be duplicated, with its filter and actions."},
}

// Service keeps the flags.
type Service struct {
	pool    *pgxpool.Pool
	catalog *catalog.Catalog
}

// NewService returns the service.
func NewService(pool *pgxpool.Pool, definitions *catalog.Catalog) *Service {
	return &Service{pool: pool, catalog: definitions}
}

// List returns every flag. Any caller may see them, to know what is on offer.
func (s *Service) List(ctx context.Context) ([]Feature, error) { return list(ctx, s.pool) }

func list(ctx context.Context, q database.Querier) ([]Feature, error) {
	enabled, err := database.Collect(ctx, q, pgx.RowTo[string], "select name from feature where enabled")
	features := slices.Clone(known)
	for i := range features {
		features[i].Enabled = slices.Contains(enabled, features[i].Name)
	}
	return features, fault.Wrap(err, "read the features")
}

func find(ctx context.Context, q database.Querier, name string) (*Feature, error) {
	features, err := list(ctx, q)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range features {
		names = append(names, f.Name)
		if f.Name == name {
			return &f, nil
		}
	}
	return nil, fault.At(fault.NotFound("there is no feature %s%s", fault.Quote(name), fault.Suggest(name, names)), "name")
}

// Set turns a flag on or off.
func (s *Service) Set(ctx context.Context, name string, enabled bool) (*Feature, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Feature, error) {
		if err := access.Require(ctx, access.Administration, access.Accountable); err != nil {
			return nil, err
		}
		f, err := find(ctx, tx, name)
		if err != nil || f.Enabled == enabled {
			return f, err
		}
		f.Enabled = enabled
		if _, err := tx.Exec(ctx, "insert into feature values ($1, $2) on conflict (name) do update set enabled = $2", name, enabled); err != nil {
			return nil, fault.Wrap(err, "store a feature")
		}
		resource := access.Resource{Kind: access.KindFeature, ID: name, Name: name}
		return f, access.Audit(ctx, tx, resource, "update", map[string]bool{"enabled": !enabled}, map[string]bool{"enabled": enabled})
	})
}

// Require refuses if a flag is off.
func Require(ctx context.Context, q database.Querier, name string) error {
	f, err := find(ctx, q, name)
	if err == nil && !f.Enabled {
		return fault.Conflict("the feature %s is off; an administrator can turn it on with `sluice feature enable %s`", f.Title, f.Name)
	}
	return err
}
