package record

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// MaxKeys bounds the vocabulary keys of an installation, against data whose keys are ids.
const MaxKeys = 50_000

type stampedCatalog struct {
	stamp   string
	catalog *field.Catalog
}

// Catalog returns the fields as q sees them, with the keys sorted by name.
func (s *Store) Catalog(ctx context.Context, q database.Querier) (*field.Catalog, error) {
	var stamp string
	if err := q.QueryRow(ctx, "select vocabulary_stamp::text from record_log").Scan(&stamp); err != nil {
		return nil, err
	}
	return s.catalogAt(ctx, q, stamp)
}

func (s *Store) catalogAt(ctx context.Context, q database.Querier, stamp string) (*field.Catalog, error) {
	if cached := s.vocabulary.Load(); cached != nil && cached.stamp == stamp {
		return cached.catalog, nil
	}
	// The keys and their stamp come from one statement, as they may have changed again.
	var keys []field.Field
	err := q.QueryRow(ctx, `select vocabulary_stamp::text,
		(select json_agg(json_build_object('name', name, 'type', type) order by folded) from vocabulary_key)
		from record_log`).Scan(&stamp, &keys)
	if err != nil {
		return nil, err
	}
	catalog := field.NewCatalog(keys...)
	s.vocabulary.Store(&stampedCatalog{stamp, catalog})
	return catalog, nil
}

// registry is the catalog with the keys that a transaction adds to it.
type registry struct {
	catalog *field.Catalog
	added   map[string]field.Field // By folded name.
}

// resolve finds a key, or registers it with type t. With no type it registers nothing.
func (r *registry) resolve(name string, t value.Type) (field.Field, error) {
	if key, ok := r.catalog.Find(name); ok && key.IsKey() {
		return key, nil
	}
	if key, ok := r.added[field.Fold(name)]; ok {
		return key, nil
	}
	key := field.Field{Name: name, Type: t}
	if err := field.CheckKeyName(name); err != nil || t == "" {
		return key, err
	}
	if len(r.catalog.Keys())+len(r.added) >= MaxKeys {
		return key, fault.Limit("key %s would be one more than the %d keys that Sluice holds", fault.Quote(name), MaxKeys)
	}
	if r.added == nil {
		r.added = map[string]field.Field{}
	}
	r.added[field.Fold(name)] = key
	return key, nil
}

func (r *registry) save(ctx context.Context, tx pgx.Tx) error {
	if len(r.added) == 0 {
		return nil
	}
	return saveKeys(ctx, tx, r.added)
}

func saveKeys(ctx context.Context, tx pgx.Tx, byFoldedName map[string]field.Field) error {
	_, err := tx.Exec(ctx, `with saved as (
			insert into vocabulary_key select key, value ->> 'name', value ->> 'type' from jsonb_each($1)
			on conflict (folded) do update set type = excluded.type)
		update record_log set vocabulary_stamp = gen_random_uuid()`, byFoldedName)
	return err
}

// Declared is what Declare changed, with the keys in their first spelling.
type Declared struct{ Added, Retyped []field.Field }

// Declare registers keys, and changes the type of known ones that have another.
// Values that do not convert are listed as faults. The path of a fault is the key's name.
func (s *Store) Declare(ctx context.Context, tx pgx.Tx, keys []field.Field) (Declared, error) {
	var declared Declared
	_, known, err := s.lockLog(ctx, tx)
	if err != nil {
		return declared, err
	}
	var faults []error
	for _, wanted := range keys {
		count := len(known.added)
		key, err := known.resolve(wanted.Name, wanted.Type)
		_, isNew := known.added[field.Fold(key.Name)]
		switch {
		case err != nil:
		case len(known.added) > count:
			declared.Added = append(declared.Added, key)
		case key.Type != wanted.Type && isNew:
			err = fault.Invalid("key %s is declared twice, as %s and as %s", key.Name, key.Type, wanted.Type)
		case key.Type != wanted.Type:
			key.Type = wanted.Type
			declared.Retyped = append(declared.Retyped, key)
			if err = s.retype(ctx, tx, key); err != nil && fault.List(err) == nil {
				return declared, err
			}
		}
		faults = append(faults, fault.At(err, wanted.Name))
	}
	return declared, errors.Join(append(faults, known.save(ctx, tx))...)
}

// retype gives a key a new type. A value whose canonical text changes, as 007
// does on becoming an integer, makes a new version of its record.
func (s *Store) retype(ctx context.Context, tx pgx.Tx, key field.Field) error {
	at, err := Head(ctx, tx)
	if err != nil {
		return err
	}
	selection := Selection{Fields: []field.Field{{Name: field.OriginEntityCode, Type: value.Text}, {Name: key.Name, Type: value.Text}}}
	var faults []error
	for after := int64(0); after < at && len(faults) < maxFaults; {
		page, err := snapshot(ctx, tx, selection, at, after, groupSize)
		if err != nil {
			return err
		}
		after = page.Next
		converted := map[uuid.UUID]string{}
		for _, e := range page.Entries {
			code, stored := field.Code(e.Values[0].Text), e.Values[1]
			if !stored.Present {
				continue
			}
			text, err := value.Parse(key.Type, stored.Text)
			if err != nil {
				faults = append(faults, fault.Invalid("%s cannot become %s: in record %s, %s %v", key.Name, key.Type, code, fault.Quote(stored.Text), err))
			} else if text != stored.Text {
				converted[code.ID()] = text
			}
		}
		if faults == nil && len(converted) > 0 {
			if err := s.rewrite(ctx, tx, key.Name, converted); err != nil {
				return err
			}
		}
	}
	if faults != nil {
		return errors.Join(faults[:min(len(faults), maxFaults)]...)
	}
	return saveKeys(ctx, tx, map[string]field.Field{field.Fold(key.Name): key})
}

func (s *Store) rewrite(ctx context.Context, tx pgx.Tx, key string, texts map[uuid.UUID]string) error {
	a, _, err := s.lockLog(ctx, tx)
	if err != nil {
		return err
	}
	if a.before, err = latest(ctx, tx, slices.Collect(maps.Keys(texts))); err != nil {
		return err
	}
	for id, text := range texts {
		next := *a.before[id]
		next.Properties = maps.Clone(next.Properties)
		next.Properties[key] = text
		a.add(id, next.Code, &next)
	}
	return a.flush(ctx)
}
