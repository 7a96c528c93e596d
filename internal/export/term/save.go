package term

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// Create saves a new term.
func (s *Service) Create(ctx context.Context, in Input) (*Term, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Term, error) { return s.create(ctx, tx, in) })
}

// Update saves what edit makes of a term's definition, and with it each stream that uses the term. expectedVersion may be nil.
func (s *Service) Update(ctx context.Context, reference string, expectedVersion *int, edit func(*Input)) (*Term, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Term, error) { return s.UpdateIn(ctx, tx, reference, expectedVersion, edit) })
}

// UpdateIn is Update as part of a larger change.
func (s *Service) UpdateIn(ctx context.Context, tx *catalog.Tx, reference string, expectedVersion *int, edit func(*Input)) (*Term, error) {
	old, err := forChange(ctx, tx, reference)
	if err != nil {
		return nil, err
	}
	if err := catalog.CheckVersion(expectedVersion, old.Version); err != nil {
		return nil, err
	}
	in := old.Input
	edit(&in)
	t, _, err := s.update(ctx, tx, old, in)
	return t, err
}

// Apply creates or updates the term with the input's name, as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, in Input) (*Term, catalog.Outcome, error) {
	id, err := Table.Named(ctx, tx, in.Name)
	if err != nil {
		return nil, "", err
	}
	if id == "" {
		t, err := s.create(ctx, tx, in)
		return t, catalog.Created, err
	}
	old, err := forChange(ctx, tx, id)
	if err != nil {
		return nil, "", err
	}
	return s.update(ctx, tx, old, in)
}

// Delete deletes a term that nothing uses, and returns it.
func (s *Service) Delete(ctx context.Context, reference string) (*Term, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Term, error) {
		t, err := forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		lineage, err := catalog.ReadLineage(ctx, tx)
		if err != nil {
			return nil, err
		}
		if users := lineage.Outbound[t.ID]; len(users) > 0 {
			return nil, fault.Conflict("term %q cannot be deleted while it is used by %s", t.Name, catalog.Names(users, ", "))
		}
		if _, err := tx.Exec(ctx, "delete from term where id = $1", t.ID); err != nil {
			return nil, fault.Wrap(err, "delete a term")
		}
		return t, access.Deleted(ctx, tx, t.Resource(), t.Input)
	})
}

func forChange(ctx context.Context, tx *catalog.Tx, reference string) (*Term, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	t, err := catalog.Lookup(ctx, tx, Table, query, reference)
	if err != nil {
		return nil, err
	}
	return t, access.RequireChange(ctx, tx, t.Resource())
}

func mayChooseRecords(ctx context.Context) error {
	return fault.About(access.MayReadRecords(ctx), "choosing a term's records")
}

func (s *Service) create(ctx context.Context, tx *catalog.Tx, in Input) (*Term, error) {
	if err := errors.Join(access.Require(ctx, access.Streams, access.Consulted), mayChooseRecords(ctx)); err != nil {
		return nil, err
	}
	id, err := Table.NewID(ctx, tx)
	if err != nil {
		return nil, err
	}
	t, written, err := draft(ctx, tx, id, in)
	if err != nil {
		return nil, err
	}
	if err := s.checkFields(ctx, tx, written); err != nil {
		return nil, err
	}
	if err := t.store(ctx, tx); err != nil {
		return nil, err
	}
	return t, access.Created(ctx, tx, t.Resource(), t.Input)
}

func (s *Service) update(ctx context.Context, tx *catalog.Tx, old *Term, in Input) (*Term, catalog.Outcome, error) {
	t, written, err := draft(ctx, tx, old.ID, in)
	if err != nil {
		return nil, "", err
	}
	if catalog.Same(t.Input, old.Input) {
		return old, catalog.Unchanged, nil
	}
	ids, err := withUsers(ctx, tx, t.ID)
	if err != nil {
		return nil, "", err
	}
	redefined := !catalog.Same(t.Filter, old.Filter)
	if redefined {
		// Otherwise a term's owner could decide what other people's streams export.
		if err := errors.Join(mayChooseRecords(ctx), fault.About(s.streams.MayEditUsers(ctx, tx, ids), "this edits each stream that uses term %q", old.Name)); err != nil {
			return nil, "", err
		}
		if err := s.checkFields(ctx, tx, written); err != nil {
			return nil, "", err
		}
	}
	if err := t.store(ctx, tx); err != nil {
		return nil, "", err
	}
	if redefined || t.Name != old.Name {
		// This waits for the end of the change, which may still edit those terms and streams itself.
		tx.BeforeCommit(func(ctx context.Context) error {
			if err := s.recheck(ctx, tx, "id = any($1)", ids); err != nil {
				return err
			}
			return s.streams.RewriteTerms(ctx, tx, ids)
		})
	}
	return t, catalog.Updated, access.Audit(ctx, tx, t.Resource(), "update", old.Input, t.Input)
}

// draft checks all of an input but its rules. It returns the term, and its filter written out.
func draft(ctx context.Context, tx *catalog.Tx, id string, in Input) (*Term, *filter.Node, error) {
	if err := errors.Join(Table.CheckName(ctx, tx, in.Name, id), catalog.CheckDescription(in.Description)); err != nil {
		return nil, nil, err
	}
	if in.Filter.IsEmpty() {
		return nil, nil, fault.At(fault.Invalid("a term needs a filter with at least one rule"), "filter")
	}
	t, w := &Term{ID: id, Input: in}, newWriter(tx)
	w.found[t.Name] = t // So that a term which names itself is a cycle, also before it has that name.
	written, err := w.filterOf(ctx, t)
	if err != nil {
		return nil, nil, fault.At(err, "filter")
	}
	t.Filter = written.AsWritten()
	return t, written, nil
}

func (s *Service) checkFields(ctx context.Context, tx *catalog.Tx, written *filter.Node) error {
	fields, err := s.store.Catalog(ctx, tx)
	if err != nil {
		return err
	}
	return fault.At(fault.ErrorOf(filter.Compile(written, fields.Lookup)), "filter")
}

// store inserts or updates the term's row, and gives t its version and times.
func (t *Term) store(ctx context.Context, tx *catalog.Tx) error {
	err := tx.QueryRow(ctx, `insert into term as t (id, name, description, filter, term_ids) values ($1, $2, $3, $4, $5)
		on conflict (id) do update set (name, description, filter, term_ids, version, updated_at) = ($2, $3, $4, $5, t.version + 1, now())
		returning version, created_at, updated_at`,
		t.ID, t.Name, t.Description, t.Filter, filter.TermIDs(t.Filter.Terms())).Scan(&t.Version, &t.CreatedAt, &t.UpdatedAt)
	return fault.Wrap(err, "store a term")
}

// withUsers returns a term's id with those of the terms that use it, also through others.
func withUsers(ctx context.Context, tx *catalog.Tx, id string) ([]string, error) {
	ids, err := database.Collect(ctx, tx, pgx.RowTo[string], `with recursive users (id) as (
			select $1::text union select t.id from term t join users u on u.id = any(t.term_ids))
		select id from users`, id)
	return ids, fault.Wrap(err, "find the terms that use a term")
}

// KeysRetyped implements vocabulary.Dependents. It refuses the types if a term's rules do not suit them.
func (s *Service) KeysRetyped(tx *catalog.Tx, _ []field.Field) {
	tx.BeforeCommit(func(ctx context.Context) error { return s.recheck(ctx, tx, "true") })
}

// recheck refuses a change after which a term that meets a condition makes no sense. It also gives their references the terms' present names.
func (s *Service) recheck(ctx context.Context, tx *catalog.Tx, condition string, args ...any) error {
	terms, err := query(ctx, tx, condition+" order by name", args...)
	if err != nil || len(terms) == 0 {
		return err
	}
	fields, err := s.store.Catalog(ctx, tx)
	if err != nil {
		return err
	}
	var conflicts []error
	for _, t := range terms {
		err := t.recheck(ctx, tx, fields)
		if err != nil && fault.List(err) == nil {
			return err
		}
		for _, problem := range fault.List(fault.At(err, "filter")) {
			conflicts = append(conflicts, fault.Conflict("this would break term %q: %v", t.Name, problem))
		}
	}
	return errors.Join(conflicts...)
}

func (t *Term) recheck(ctx context.Context, tx *catalog.Tx, fields *field.Catalog) error {
	written, err := newWriter(tx).filterOf(ctx, t)
	if err != nil {
		return err
	}
	if _, err := filter.Compile(written, fields.Lookup); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "update term set filter = $2 where id = $1 and filter <> $2", t.ID, written.AsWritten())
	return fault.Wrap(err, "rename a term within another")
}
