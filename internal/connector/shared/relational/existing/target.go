package existing

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

type target struct{ Database }

// NewTarget returns the target that writes to a database's existing tables.
func NewTarget(db Database) connector.ExistingTarget { return &target{db} }

// Describe implements connector.ExistingTarget.
func (t *target) Describe(ctx context.Context, name string) (described *connector.ExistingTable, err error) {
	if t.Dialect().Rules.ValidateName("table", name) != nil {
		return nil, nil //nolint:nilerr // No table has such a name.
	}
	err = t.withTable(ctx, connector.Container{Name: name}, Reading, func(s *site) error {
		if s.table != nil && s.table.Flaw == "" {
			described = s.table.describe()
		}
		return nil
	})
	return described, err
}

// Inspect implements connector.BatchTarget.
func (t *target) Inspect(ctx context.Context, container connector.Container) (found connector.Checkpoint, err error) {
	err = t.withTable(ctx, container, Writing, func(s *site) error {
		found.Token = s.token()
		return s.checkLoad(ctx)
	})
	return found, err
}

// Begin implements connector.BatchTarget.
func (t *target) Begin(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	return t.withTable(ctx, container, Creating, func(s *site) error {
		if err := s.checkLoad(ctx); err != nil {
			return err
		}
		if fence.From != s.token() {
			return connector.ErrFenced
		}
		exposed := s.exposedColumns()
		if load.Difference != nil && (!slices.Equal(s.ledgerKey(), s.key) || exposed != nil) {
			return connector.ErrNeedsFullLoad
		}
		statements, isNew := s.prepareLedger()
		if load.Difference == nil {
			statements = append(statements, s.createClaims()...)
		}
		s.note = &note{
			TableID: s.table.ID, HomeID: s.table.HomeID, Columns: container.MatchedColumns(), Inserts: container.Match.Insert,
			Hidden: container.Match.Hidden, Exposed: exposed, FirstLoad: isNew,
		}
		for _, column := range s.key {
			s.note.Key = append(s.note.Key, keyColumn{Name: column.Name, Form: column.Form})
		}
		return s.session.Commit(ctx, Ending{Statements: statements, Next: s.successor(fence.To, load.ID)})
	})
}

// Publish implements connector.BatchTarget.
func (t *target) Publish(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	return t.withTable(ctx, container, Writing, func(s *site) error {
		if err := s.admitFence(ctx, load.ID, fence); err != nil {
			return err
		}
		statements := s.indexIDs()
		if load.Difference == nil && !s.isFirstLoad() {
			statements = append(s.blankUnsent(load), s.recallUnsent(load))
		}
		s.note.FirstLoad, s.note.Exposed = false, nil
		err := s.session.Commit(ctx, Ending{Statements: statements, Next: s.successor(fence.To, "")})
		if reason := s.Refusal(err); reason != "" {
			return fault.Conflict("the rows of parked and former records have values that are now hidden, and table %q refuses to have them removed: %s; "+
				"remove those values by hand, or allow the change", container.Name, reason)
		}
		return err
	})
}

// Survey implements connector.Surveyor. Rows counts those that would be deleted or cleared if every record left.
func (t *target) Survey(ctx context.Context, container connector.Container, _ connector.Load) (survey connector.Survey, err error) {
	policy := container.Match.OnLeave
	err = t.withLedger(ctx, container, Reading, func(s *site) error {
		survey.NeedsFullLoad = !s.hasLedger()
		if s.note == nil || policy == connector.LeaveKeep {
			return nil
		}
		from := fmt.Sprintf("%s where state in (%d, %d)", s.ledgerName(), active, spared)
		if policy == connector.LeaveDeleteOwn {
			from += " and inserted_as is not null"
		}
		rows, err := s.count(ctx, from)
		survey.Rows = int64(rows)
		return fault.Wrap(err, "count the stream's rows")
	})
	return survey, err
}

// Retire implements connector.ExistingTarget. The ledger stays, so that an erasure still finds the rows.
func (t *target) Retire(ctx context.Context, container connector.Container) error {
	return t.withLedger(ctx, container, Writing, func(s *site) error {
		if s.note == nil {
			return nil
		}
		s.note.Retired = true
		return s.session.Commit(ctx, Ending{Next: s.successor(s.at.Token, s.at.LoadID)})
	})
}

// Drop implements connector.BatchTarget. Whatever the container's OnLeave, it deletes only the rows that Sluice inserted.
func (t *target) Drop(ctx context.Context, container connector.Container) error {
	return t.withTable(ctx, container, Writing, func(s *site) error {
		if s.at.Owner != container.Owner {
			return nil
		}
		var statements []Statement
		s.key = s.ledgerKey()
		if s.key != nil {
			leave, err := s.leaverFor(ctx, connector.LeaveDeleteOwn)
			if err != nil {
				return err
			}
			statements = append(s.indexIDs(), leave.leaveRows(s.allEntries())...)
		}
		statements = append(statements, plain("drop table if exists %s", s.claimsName()), plain("drop table if exists %s", s.ledgerName()))
		return s.session.Commit(ctx, Ending{Statements: statements, Forget: true})
	})
}

// Erase implements connector.Eraser. It deletes the record's rows if the container's OnLeave says so and the database allows it.
// In the rows that stay, also those that the record has left before, it sets the mapped columns to null.
func (t *target) Erase(ctx context.Context, container connector.Container, erasure connector.Erasure) error {
	return t.withTable(ctx, container, Writing, func(s *site) error {
		if !s.hasLedger() {
			return nil
		}
		if err := s.requireIndexedIDs(ctx); err != nil {
			return err
		}
		id, _ := idOf(erasure.Key)
		ids := s.idList(id)
		statements, err := s.eraseRows(ctx, ids)
		if err != nil {
			return err
		}
		forget := over(ids, func(list string) string { return s.Delete(s.ledgerName(), "l", list+" b", "l.id = b.c0") })
		return s.session.Commit(ctx, Ending{Statements: slices.Concat(statements, s.recallRivals(ids), s.deleteClaims(ids), forget)})
	})
}

// eraseRows tries to delete the rows of the listed records, and returns the statements that clear those which stay. It sets the site's key.
func (s *site) eraseRows(ctx context.Context, ids List) ([]Statement, error) {
	if s.table == nil { // The ledger and the claims still have keys to forget.
		for _, noted := range s.note.Key {
			s.key = append(s.key, &Column{Name: noted.Name, Form: noted.Form})
		}
		return nil, nil
	}
	var sameTypes bool
	s.key, sameTypes = s.keyOf(s.note)
	if !sameTypes {
		return nil, fault.Conflict("the key of table %q has changed, so the record's row cannot be found; reprocess the stream", s.container.Name)
	}
	if err := s.session.RequireVisible(ctx, s.container.Name); err != nil {
		return nil, err
	}
	leave, err := s.leaverFor(ctx, s.container.Match.OnLeave)
	if err != nil {
		return nil, err
	}
	chosen := entries{ids, func(list string) string { return fmt.Sprintf("%s b join %s l on l.id = b.c0", list, s.ledgerName()) }}
	if !s.table.isReplaced(s.note) {
		if err := s.session.Try(ctx, leave.leaveRows(chosen)); err != nil && s.Refusal(err) == "" {
			return nil, fmt.Errorf("delete the record's row: %w", err)
		}
	}
	return leave.clearRows(chosen, leave.isWritten()), nil
}
