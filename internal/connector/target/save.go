package target

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
)

// maxSettingBytes leaves room for a bundle of certificates.
const maxSettingBytes = 256 << 10

// Input is a whole definition. A secret that Properties leaves out is kept while the Address stays; an empty one is removed.
type Input struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Connector   string            `json:"connector"`
	Properties  map[string]string `json:"properties"`
	AutoResume  bool              `json:"auto_resume"`
}

// input returns the definition without secrets. Saving it changes nothing.
func (t *Target) input() Input {
	return Input{Name: t.Name, Description: t.Description, Connector: t.Spec.Name, Properties: t.shown().Properties, AutoResume: t.AutoResume}
}

// Create saves a new target.
func (s *Service) Create(ctx context.Context, in Input) (*Target, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Target, error) {
		t, _, err := s.put(ctx, tx, nil, in)
		return t, err
	})
}

// Update saves what edit makes of a target's definition. expectedVersion may be nil.
func (s *Service) Update(ctx context.Context, reference string, expectedVersion *int, edit func(*Input)) (*Target, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, old *Target) (*Target, error) {
		if err := catalog.CheckVersion(expectedVersion, old.Version); err != nil {
			return nil, err
		}
		in := old.input()
		edit(&in)
		t, _, err := s.put(ctx, tx, old, in)
		return t, err
	})
}

// Apply creates or updates the target with the input's name, as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, in Input) (*Target, catalog.Outcome, error) {
	id, err := Table.Named(ctx, tx, in.Name)
	if err != nil {
		return nil, "", err
	}
	var old *Target
	if id != "" {
		old, err = s.forChange(ctx, tx, id)
		if err != nil {
			return nil, "", err
		}
	}
	return s.put(ctx, tx, old, in)
}

// Delete deletes a target that no stream uses, and returns it.
func (s *Service) Delete(ctx context.Context, reference string) (*Target, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, t *Target) (*Target, error) {
		if err := s.requireUnused(ctx, tx, t, "be deleted"); err != nil {
			return nil, err
		}
		if _, err := tx.Exec(ctx, "delete from target where id = $1", t.ID); err != nil {
			return nil, fault.Wrap(err, "delete the target")
		}
		return t, access.Deleted(ctx, tx, t.Resource(), t.audited())
	})
}

func (s *Service) requireUnused(ctx context.Context, tx *catalog.Tx, t *Target, to string) error {
	users, err := database.Collect(ctx, tx, pgx.RowTo[string],
		"select name from stream where target_id = $1 union all select name from connection where target_id = $1 order by name", t.ID)
	if err == nil && len(users) > 0 {
		return fault.Conflict("target %q cannot %s while these streams or connections use it: %s", t.Name, to, strings.Join(users, ", "))
	}
	return fault.Wrap(err, "list what uses the target")
}

func (s *Service) change(ctx context.Context, reference string, change func(*catalog.Tx, *Target) (*Target, error)) (*Target, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Target, error) {
		t, err := s.forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		return change(tx, t)
	})
}

func (s *Service) forChange(ctx context.Context, tx *catalog.Tx, reference string) (*Target, error) {
	if err := access.Require(ctx, access.Targets, access.Consulted); err != nil {
		return nil, err
	}
	t, err := s.Lookup(ctx, tx, reference)
	if err != nil {
		return nil, err
	}
	return t, access.RequireChange(ctx, tx, t.Resource())
}

// draft checks the input's settings and returns the target that it describes. old may be nil.
func (s *Service) draft(old *Target, in Input) (*Target, error) {
	kind, err := s.connectorNamed(in.Connector)
	if err != nil {
		return nil, err
	}
	t := &Target{Name: in.Name, Description: in.Description, AutoResume: in.AutoResume, connector: kind, Spec: kind.Spec()}
	var stored connector.Settings
	if old != nil {
		t.ID = old.ID
		if old.Spec.Name == in.Connector {
			stored = old.given
		}
	}
	if err := CheckProperties(in.Properties); err != nil {
		return nil, err
	}
	t.given, err = KeepSecrets(t.Spec, in.Properties, stored)
	if err != nil {
		return nil, fault.At(err, "properties")
	}
	return t, fault.At(t.locate(), "properties")
}

func (t *Target) locate() error {
	settings, err := t.Spec.Resolve(t.given)
	if err == nil {
		t.Location, err = t.connector.Locate(settings)
	}
	return err
}

// CheckProperties refuses settings that cannot be stored.
func CheckProperties(properties map[string]string) error {
	for name, text := range properties {
		if len(text) > maxSettingBytes || value.CheckText(text) != nil {
			return fault.At(fault.Invalid("a setting is text of at most %d bytes", maxSettingBytes), "properties", name)
		}
	}
	return nil
}

func (s *Service) put(ctx context.Context, tx *catalog.Tx, old *Target, in Input) (*Target, catalog.Outcome, error) {
	if err := access.Require(ctx, access.Targets, access.Consulted); err != nil {
		return nil, "", err
	}
	t, err := s.draft(old, in)
	if err != nil {
		return nil, "", err
	}
	if err := t.authorizeLocation(ctx, old); err != nil {
		return nil, "", err
	}
	if err := errors.Join(Table.CheckName(ctx, tx, t.Name, t.ID), catalog.CheckDescription(t.Description)); err != nil {
		return nil, "", err
	}
	newSettings := old == nil || old.Spec.Name != t.Spec.Name || !maps.Equal(old.given, t.given)
	if !newSettings && old.Name == t.Name && old.Description == t.Description && old.AutoResume == t.AutoResume {
		return old, catalog.Unchanged, nil
	}
	var verdict error
	if newSettings {
		// A target that answers and refuses a setting will not get better by itself.
		verdict = t.probeHealth(tx)
		if fault.List(verdict) != nil {
			return nil, "", fault.At(verdict, "properties")
		}
	}
	if old == nil {
		t, err = s.insert(ctx, tx, t, verdict)
		return t, catalog.Created, err
	}
	t, err = s.update(ctx, tx, old, t)
	if err != nil || !newSettings {
		return t, catalog.Updated, err
	}
	for _, dependents := range s.dependents {
		if err := dependents.SettingsChanged(ctx, tx, t, t.Location != old.Location); err != nil {
			return nil, "", err
		}
	}
	t, err = s.record(ctx, tx, t, verdict)
	return t, catalog.Updated, err
}

// Reseal re-encrypts every target's settings. It runs in the transaction that replaces the secret key.
func (s *Service) Reseal(ctx context.Context, tx *catalog.Tx) error {
	targets, err := s.query(ctx, tx, "true")
	if err != nil {
		return err
	}
	for _, t := range targets {
		sealed, err := tx.Seal(ctx, s.box, catalog.JSON(t.given))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "update target set settings = $2 where id = $1", t.ID, sealed); err != nil {
			return fault.Wrap(err, "store the re-encrypted settings")
		}
	}
	return nil
}

func (s *Service) insert(ctx context.Context, tx *catalog.Tx, t *Target, verdict error) (_ *Target, err error) {
	t.ID, err = Table.NewID(ctx, tx)
	if err != nil {
		return nil, err
	}
	sealed, err := tx.Seal(ctx, s.box, catalog.JSON(t.given))
	if err != nil {
		return nil, err
	}
	// A new target starts as unhealthy. record makes it healthy if its first check passed.
	t.Health = Unhealthy
	_, err = tx.Exec(ctx, `insert into target (id, name, description, connector, settings, location, auto_resume, health, located_by_reader)
		values ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, t.ID, t.Name, t.Description, t.Spec.Name, sealed, t.StoredLocation(), t.AutoResume, t.Health, t.locatedByReader)
	if err != nil {
		return nil, fault.Wrap(err, "create the target")
	}
	if err := access.Created(ctx, tx, t.Resource(), t.audited()); err != nil {
		return nil, err
	}
	return s.record(ctx, tx, t, verdict)
}

func (s *Service) update(ctx context.Context, tx *catalog.Tx, old, t *Target) (*Target, error) {
	if old.Spec.Name != t.Spec.Name {
		if err := s.requireUnused(ctx, tx, old, "change its connector"); err != nil {
			return nil, fault.At(err, "connector")
		}
	}
	sealed, err := tx.Seal(ctx, s.box, catalog.JSON(t.given))
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, `update target set name = $2, description = $3, connector = $4, settings = $5, location = $6, auto_resume = $7,
		located_by_reader = $8, version = version + 1, updated_at = now() where id = $1`,
		t.ID, t.Name, t.Description, t.Spec.Name, sealed, t.StoredLocation(), t.AutoResume, t.locatedByReader)
	if err != nil {
		return nil, fault.Wrap(err, "update the target")
	}
	if err := access.Audit(ctx, tx, t.Resource(), "update", old.audited(), t.audited()); err != nil {
		return nil, err
	}
	return s.byID(ctx, tx, t.ID)
}
