// Package vocabulary lets users see, search and declare the fields of golden records.
package vocabulary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// Dependents is what uses keys.
type Dependents interface {
	// KeysRetyped runs in the change that gives the keys new types.
	KeysRetyped(tx *catalog.Tx, keys []field.Field)
}

// Service keeps the vocabularies.
type Service struct {
	pool       *pgxpool.Pool
	catalog    *catalog.Catalog
	store      *record.Store
	dependents []Dependents
}

// NewService returns the service.
func NewService(pool *pgxpool.Pool, definitions *catalog.Catalog, store *record.Store, dependents ...Dependents) *Service {
	return &Service{pool: pool, catalog: definitions, store: store, dependents: dependents}
}

// Field is a field as it is shown for choosing.
type Field struct {
	field.Field
	// Label is the short name, with the vocabulary if another field has the same.
	Label string
}

// Vocabulary is the keys that share a prefix.
type Vocabulary struct {
	Name string
	Keys []Field
}

// labelled returns the entity properties and then the keys, by name.
func (s *Service) labelled(ctx context.Context) ([]Field, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	known, err := s.store.Catalog(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(field.EntityProperties, known.Keys())
	uses := map[string]int{}
	for _, f := range all {
		uses[field.Fold(f.ShortName())]++
	}
	fields := make([]Field, len(all))
	for i, f := range all {
		fields[i] = Field{Field: f, Label: f.ShortName()}
		if f.IsKey() && uses[field.Fold(f.ShortName())] > 1 {
			fields[i].Label = fmt.Sprintf("%s (%s)", f.ShortName(), f.Vocabulary())
		}
	}
	return fields, nil
}

// Label returns fields with their labels. They need not be registered, as after a dry run.
func (s *Service) Label(ctx context.Context, fields []field.Field) ([]Field, error) {
	all, err := s.labelled(ctx)
	if err != nil {
		return nil, err
	}
	labels := make(map[string]string, len(all))
	for _, f := range all {
		labels[f.Name] = f.Label
	}
	labelled := make([]Field, len(fields))
	for i, f := range fields {
		labelled[i] = Field{Field: f, Label: cmp.Or(labels[f.Name], f.ShortName())}
	}
	slices.SortFunc(labelled, func(a, b Field) int { return strings.Compare(field.Fold(a.Name), field.Fold(b.Name)) })
	return labelled, nil
}

// Search returns up to limit fields with a text in their name. Those whose short name starts with it come first.
func (s *Service) Search(ctx context.Context, text string, limit int) ([]Field, error) {
	fields, err := s.labelled(ctx)
	if err := errors.Join(err, page.Request{First: limit}.Read(nil)); err != nil {
		return nil, err
	}
	text = field.Fold(strings.TrimSpace(text))
	var best, rest []Field
	for _, f := range fields {
		if strings.HasPrefix(field.Fold(f.ShortName()), text) {
			best = append(best, f)
		} else if strings.Contains(field.Fold(f.Name), text) {
			rest = append(rest, f)
		}
	}
	found := slices.Concat(best, rest)
	return found[:min(limit, len(found))], nil
}

// List returns the vocabularies, by name.
func (s *Service) List(ctx context.Context) ([]*Vocabulary, error) {
	fields, err := s.labelled(ctx)
	var vocabularies []*Vocabulary
	for _, f := range fields {
		if !f.IsKey() {
			continue
		}
		if n := len(vocabularies); n == 0 || field.Fold(vocabularies[n-1].Name) != field.Fold(f.Vocabulary()) {
			vocabularies = append(vocabularies, &Vocabulary{Name: f.Vocabulary()})
		}
		last := vocabularies[len(vocabularies)-1]
		last.Keys = append(last.Keys, f)
	}
	return vocabularies, err
}

// Exists reports whether a vocabulary has any key, as a change sees it.
func (s *Service) Exists(ctx context.Context, tx *catalog.Tx, name string) (bool, error) {
	known, err := s.store.Catalog(ctx, tx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(known.Keys(), func(key field.Field) bool { return strings.EqualFold(key.Vocabulary(), name) }), nil
}

// Declare registers keys, and changes the types of known ones. A dry run then undoes that.
// The path of a fault is the key's name. With faults, the result still has its misfits and notices.
func (s *Service) Declare(ctx context.Context, keys []field.Field, how record.Conversion, dryRun bool) (declared record.Declared, err error) {
	run := s.catalog.Change
	if dryRun {
		run, ctx = s.catalog.Rehearse, catalog.Confirm(ctx, true) // It loses nothing, and its notices say what would be lost.
	}
	err = run(ctx, func(tx *catalog.Tx) (err error) {
		declared, err = s.Apply(ctx, tx, keys, how)
		return err
	})
	if fault.Has(err, fault.CodeUnconfirmed) { // The refusal lists the losses.
		declared.Notices = slices.DeleteFunc(declared.Notices, func(notice string) bool { return slices.Contains(declared.Losses, notice) })
	}
	return declared, err
}

// Apply is Declare as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, keys []field.Field, how record.Conversion) (record.Declared, error) {
	if err := access.Require(ctx, access.Records, access.Consulted); err != nil {
		return record.Declared{}, err
	}
	before, err := s.store.Catalog(ctx, tx)
	if err != nil {
		return record.Declared{}, err
	}
	var changes []field.Field
	for _, key := range keys {
		if _, err := value.ParseType(string(key.Type)); err != nil {
			return record.Declared{}, fault.At(err, key.Name)
		}
		known, isKnown := before.Find(key.Name)
		if isKnown && known.IsKey() && known.Type == key.Type {
			continue
		}
		changes = append(changes, key)
		// A new type rewrites records and reprocesses streams, whoever owns them.
		if err := access.Require(ctx, access.Records, access.Accountable); err != nil && isKnown {
			return record.Declared{}, fault.At(fault.About(err, "changing a key's type"), key.Name)
		}
	}
	if changes == nil {
		return record.Declared{}, nil // Declaring would hold up writers until the change ends.
	}
	declared, err := s.store.Declare(ctx, tx, changes, how)
	if err != nil {
		return declared, err
	}
	for _, loss := range declared.Losses {
		tx.Loses("%s", loss)
	}
	if len(declared.Retyped) > 0 {
		for _, dependents := range s.dependents {
			dependents.KeysRetyped(tx, declared.Retyped)
		}
	}
	return declared, audit(ctx, tx, before, slices.Concat(declared.Added, declared.Retyped))
}

func audit(ctx context.Context, tx *catalog.Tx, known *field.Catalog, changed []field.Field) error {
	type types = map[string]value.Type
	before, after := map[string]types{}, map[string]types{}
	for _, key := range changed {
		name := key.Vocabulary()
		if after[name] == nil {
			before[name], after[name] = types{}, types{}
		}
		after[name][key.Name] = key.Type
		if old, ok := known.Find(key.Name); ok {
			before[name][key.Name] = old.Type
		}
	}
	for name := range after {
		resource := access.Resource{Kind: access.KindVocabulary, ID: name, Name: name}
		if err := access.Audit(ctx, tx, resource, "update", before[name], after[name]); err != nil {
			return err
		}
	}
	return nil
}
