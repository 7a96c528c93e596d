package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/relational"
	"github.com/sluice/sluice/internal/fault"
)

// site is a container as one transaction finds it.
type site struct {
	tx        *transaction
	schema    string
	container connector.Container
	at        *checkpoint
	tables    []table
	// shapes has, for each of tables, what is there now.
	shapes []*shape
}

// survey looks at the container's tables, and refuses any that is not its to use.
func (t *target) survey(ctx context.Context, tx *transaction, container connector.Container, at *checkpoint) (*site, error) {
	tables, err := t.tables(container)
	if err != nil {
		return nil, err
	}
	shapes, err := readShapes(ctx, tx, tables...)
	if err != nil {
		return nil, err
	}
	for i, table := range tables {
		switch {
		case shapes[i] == nil:
		case !shapes[i].isTable:
			return nil, fault.At(fault.Conflict("%q is the name of a view, an index or the like in schema %q; choose another", table.Name, t.schema), "name")
		case !at.owns(container, table.Name) && !container.TakeOver:
			return nil, container.NotOurs("table", table.Name)
		}
	}
	return &site{tx: tx, schema: t.schema, container: container, at: at, tables: tables, shapes: shapes}, nil
}

// Inspect implements connector.BatchTarget.
func (t *target) Inspect(ctx context.Context, container connector.Container) (found connector.Checkpoint, err error) {
	err = t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		if _, err := t.survey(ctx, tx, container, at); err != nil {
			return err
		}
		found.Token = at.tokenFor(container)
		return nil
	})
	return found, err
}

// Begin implements connector.BatchTarget.
func (t *target) Begin(ctx context.Context, container connector.Container, load connector.Load, step connector.Step) error {
	if err := t.createCheckpointTable(ctx); err != nil {
		return err
	}
	return t.transact(ctx, func(tx *transaction) error {
		tx.queue(t.checkpointSQL("insert into %s (container) values ($1) on conflict do nothing"), container.Name)
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		s, err := t.survey(ctx, tx, container, at)
		if err != nil {
			return err
		}
		if step.From != at.tokenFor(container) {
			return connector.ErrFenced
		}
		s.dropStaging()
		method, err := s.chooseMethod(ctx, load)
		if err != nil {
			return err
		}
		next := checkpoint{token: step.To, loadID: load.ID, method: method}
		if method == inPlace {
			err = s.prepareInPlace(ctx)
		} else {
			next.tables = at.tables
			err = s.prepareStaging(ctx, method)
		}
		for _, table := range next.destinations(s.tables) {
			next.tables = append(next.tables, table.Name)
		}
		t.queueSave(tx, container, next)
		return err
	})
}

func (s *site) chooseMethod(ctx context.Context, load connector.Load) (loadMethod, error) {
	// An unfinished load in place started from nothing, so all rows are its own to discard.
	if !s.at.owns(s.container, s.container.Name) || s.at.method == inPlace {
		return inPlace, nil
	}
	hasRows, err := s.tx.ask(ctx, fmt.Sprintf("select exists (select from %s)", s.tables[0].identifier()))
	switch {
	case !hasRows:
		return inPlace, err
	case !load.Replace && s.container.Mode == connector.EventLog && s.shapes[0].hasKeyOf(s.tables[0]):
		return appending, nil
	}
	return replacing, nil
}

// keepsHistory reports whether the rows of table i outlast a load.
func (s *site) keepsHistory(i int, method loadMethod) bool {
	return method == appending && s.at.owns(s.container, s.tables[i].Name) && s.shapes[i].hasKeyOf(s.tables[i])
}

func (s *site) prepareInPlace(ctx context.Context) error {
	for i, table := range s.tables {
		switch {
		case s.shapes[i] == nil:
			s.tx.queue(table.createSQL())
			continue
		case s.shapes[i].referenced: // Such a table cannot be truncated.
			s.tx.queue("delete from " + table.identifier())
		default:
			s.tx.queue("truncate " + table.identifier())
		}
		if err := reshape(ctx, s.tx, table, s.shapes[i], false); err != nil {
			return err
		}
	}
	return s.dropUnwanted(ctx)
}

func (s *site) prepareStaging(ctx context.Context, method loadMethod) error {
	for i, table := range s.tables {
		keep := s.keepsHistory(i, method)
		if keep {
			if err := checkHistory(ctx, s.tx, table, s.shapes[i]); err != nil {
				return err
			}
		}
		if err := createStaging(ctx, s.tx, table, s.shapes[i], keep); err != nil {
			return err
		}
	}
	return nil
}

// Publish implements connector.BatchTarget.
func (t *target) Publish(ctx context.Context, container connector.Container, load connector.Load, step connector.Step) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	return t.transact(ctx, func(tx *transaction) error {
		at := t.queueStep(tx, container, tables, load.ID, step)
		s, err := t.survey(ctx, tx, container, at)
		if err != nil {
			return err
		}
		next := checkpoint{token: step.To, tables: slices.Clone(at.tables)}
		if at.method != inPlace {
			for i, table := range tables {
				if err := s.publishTable(ctx, i); err != nil {
					return err
				}
				next.tables = append(next.tables, table.Name)
			}
			s.dropStaging()
		}
		if at.method == replacing {
			err = s.dropUnwanted(ctx)
		}
		t.queueSave(tx, container, next)
		return err
	})
}

// publishTable moves the staged rows into table i. It deletes the old ones
// because TRUNCATE would block readers, and show an empty table to older snapshots.
func (s *site) publishTable(ctx context.Context, i int) error {
	table, from := s.tables[i], s.shapes[i]
	staging := table.stagingCopy()
	if from == nil {
		s.tx.queue(table.createSQL())
		s.tx.queue(table.insertSQL(staging.selectSQL()))
		return nil
	}
	keep := s.keepsHistory(i, s.at.method)
	fill := table.upsertSQL(staging.selectSQL())
	switch {
	case keep:
	case from.referenced && from.hasKeyOf(table):
		// Deleting a record that stays would break, or cascade along, a user's foreign key.
		s.tx.queue(fmt.Sprintf("delete from %[1]s where (%[2]s) in (select %[2]s from %[1]s except select %[2]s from %[3]s)",
			table.identifier(), quoteAll(table.Key), staging.identifier()))
	default:
		s.tx.queue("delete from " + table.identifier())
		fill = table.insertSQL(staging.selectSQL())
	}
	if err := reshape(ctx, s.tx, table, from, keep); err != nil {
		return err
	}
	s.tx.queue(fill)
	return nil
}

// Drop implements connector.BatchTarget.
func (t *target) Drop(ctx context.Context, container connector.Container) error {
	return t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil || at.owner != container.Owner {
			return err
		}
		s := &site{tx: tx, schema: t.schema, container: container, at: at} // It wants no tables.
		s.dropStaging()
		tx.queue(t.checkpointSQL("delete from %s where container = $1"), container.Name)
		return s.dropUnwanted(ctx)
	})
}

func (s *site) dropStaging() {
	for _, part := range relational.Parts {
		s.tx.queue("drop table if exists " + quote(s.schema, stagingName(s.container, part)))
	}
}

// dropUnwanted drops the tables that Sluice made for the container and that it no longer has.
func (s *site) dropUnwanted(ctx context.Context) error {
	if s.at.owner != s.container.Owner && !s.container.TakeOver {
		return nil
	}
	for _, part := range relational.Parts {
		name := part.Of(s.container.Name)
		if !slices.Contains(s.at.tables, name) || slices.ContainsFunc(s.tables, func(t table) bool { return t.Part == part }) {
			continue
		}
		s.tx.queue("drop table " + quote(s.schema, name))
		if err := s.tx.flush(ctx); err != nil {
			return explainDependents(err, name)
		}
	}
	return nil
}
