package record

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// MaxKeys bounds the vocabulary keys of an installation, against data whose keys are ids.
const MaxKeys = 50_000

// stampedVocabulary is the keys and the rules for names and edges, as of one vocabulary_stamp.
type stampedVocabulary struct {
	stamp   string
	catalog *field.Catalog
	rules   ruleBook
}

// Catalog returns the fields as q sees them, with the keys sorted by name.
func (s *Store) Catalog(ctx context.Context, q database.Querier) (*field.Catalog, error) {
	known, err := s.currentVocabulary(ctx, q)
	if err != nil {
		return nil, err
	}
	return known.catalog, nil
}

func (s *Store) currentVocabulary(ctx context.Context, q database.Querier) (*stampedVocabulary, error) {
	var stamp string
	if err := q.QueryRow(ctx, "select vocabulary_stamp::text from record_log").Scan(&stamp); err != nil {
		return nil, fault.Wrap(err, "read the vocabulary's stamp")
	}
	return s.vocabularyAt(ctx, q, stamp)
}

func (s *Store) vocabularyAt(ctx context.Context, q database.Querier, stamp string) (*stampedVocabulary, error) {
	if cached := s.vocabulary.Load(); cached != nil && cached.stamp == stamp {
		return cached, nil
	}
	// The keys, the rules and their stamp come from one statement, as they may have changed again.
	var keys []field.Field
	var rules []storedRule
	err := q.QueryRow(ctx, `select vocabulary_stamp::text,
		(select json_agg(json_build_object('name', name, 'type', type) order by folded) from vocabulary_key),
		(select json_agg(r order by r.origin, r.folded_key, r.edge_type, r.far_scope) from key_rule r)
		from record_log`).Scan(&stamp, &keys, &rules)
	if err != nil {
		return nil, fault.Wrap(err, "read the vocabulary")
	}
	known := &stampedVocabulary{stamp: stamp, catalog: field.NewCatalog(keys...), rules: ruleBook{}}
	for _, rule := range rules {
		known.rules[rule.EntityType] = append(known.rules[rule.EntityType], rule)
	}
	s.vocabulary.Store(known)
	return known, nil
}

// registry is the vocabulary with what a transaction adds to it.
type registry struct {
	*stampedVocabulary
	added map[string]field.Field // By folded name.
	// rulesByScope caches rulesFor, and roles are those that keys get in an origin which borrows their rules.
	rulesByScope map[string][]KeyRule
	roles        []KeyRole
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
	clear(r.rulesByScope) // They may lack this key's spelling.
	return key, nil
}

func (r *registry) save(ctx context.Context, tx pgx.Tx) error {
	if err := saveRoles(ctx, tx, r.roles); err != nil {
		return err
	}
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
	return fault.Wrap(err, "store vocabulary keys")
}

// Declared is what Declare changed, with the keys in their first spelling.
type Declared struct {
	Added, Retyped []field.Field
	// Misfits counts the stored values that do not convert.
	Misfits int64
	// Notices say what the conversion loses or presumes. A refusal has them too.
	Notices []string
	// Losses are the notices that a user must agree to before the change is committed.
	Losses []string
}

// Declare registers keys, and changes the type of known ones that have another.
// Values that do not convert are listed as faults. The path of a fault is the key's name.
func (s *Store) Declare(ctx context.Context, tx pgx.Tx, keys []field.Field, how Conversion) (Declared, error) {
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
			var change *retyping
			change, err = newRetyping(ctx, tx, key, wanted.Type, how)
			if err != nil {
				return declared, err
			}
			declared.Retyped = append(declared.Retyped, change.key)
			err = s.retype(ctx, tx, change, &declared)
			if err != nil && fault.List(err) == nil {
				return declared, err
			}
		}
		faults = append(faults, fault.At(err, wanted.Name))
	}
	return declared, errors.Join(append(faults, known.save(ctx, tx))...)
}
