package relational

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// Catalog reads the state of a container's tables. Each SQL connector implements it.
type Catalog interface {
	// Columns names the columns that table i of Tables is to have.
	Columns(i int) []string
	// Find returns what has the name of one of the container's parts, or nil.
	Find(ctx context.Context, table string) (*Found, error)
	// NameIsTaken reports whether anything in the schema has that name.
	NameIsTaken(ctx context.Context, name string) (bool, error)
	// HasRows reports whether a table has any, or may have some that Sluice cannot see.
	HasRows(ctx context.Context, table string) (bool, error)
	CountRows(ctx context.Context, table string) (int64, error)
	// Obstacles returns a sentence for each database object that would block an edit to an existing table.
	Obstacles(ctx context.Context, e Edit) ([]string, error)
	// Retypes reports whether an edit gives a column of an existing table a type in which it does not keep its values.
	Retypes(e Edit) bool
}

// Editor changes a container's tables. Each SQL connector implements it. All of an Editor's changes commit together.
type Editor interface {
	Catalog
	// KeepCopy keeps the contents of a foreign table under the name e.Copy. The table is cleared or dropped next.
	KeepCopy(ctx context.Context, e Edit) error
	RenameColumn(table string, rename Rename)
	// Clear makes a table exist, empty and with the right columns, for a load with that method.
	Clear(ctx context.Context, e Edit, method Method) error
	// Reshape gives a table, to which e appends, the right columns and key.
	Reshape(ctx context.Context, e Edit) error
	// CreateStaging makes a table's staging copy.
	CreateStaging(ctx context.Context, e Edit) error
	// CreateLeaving makes the container's LeavingTable.
	CreateLeaving()
	// Promote replaces the rows of a table, which may not exist yet, with the staged ones. If the edit is Partial, it replaces
	// only those of the records that are staged or leave.
	Promote(ctx context.Context, e Edit) error
	// Extend gives a table that exists the columns and the wider types that it lacks.
	Extend(ctx context.Context, e Edit) error
	// DropStaging drops whichever of the container's StagingTables exist.
	DropStaging()
	// DropTable drops a table that exists.
	DropTable(ctx context.Context, name string) error
	// Save stores next as the checkpoint, and removes its tables from any other container's checkpoint. next.Tables may repeat a
	// name, or include a table that has just been dropped.
	Save(next Checkpoint)
}

// Site is a container's state within one transaction. It holds the load logic that SQL connectors share. Its tables must have
// passed Checkpoint.CheckTable.
type Site struct {
	Container connector.Container
	At        *Checkpoint
	Editor    Editor
	Rules     Rules
}

// successor returns the next checkpoint. It has the given token, no load, and the owner's current tables and notes.
func (s Site) successor(token string) Checkpoint {
	next := Checkpoint{Token: token, Notes: map[string]Note{}}
	if s.At.Owner == s.Container.Owner {
		next.Tables = slices.Clone(s.At.Tables)
		maps.Copy(next.Notes, s.At.Notes)
	}
	return next
}

// Begin implements connector.BatchTarget's Begin.
func (s Site) Begin(ctx context.Context, load connector.Load, fence connector.Fence) error {
	if fence.From != s.At.TokenFor(s.Container) {
		return connector.ErrFenced
	}
	s.Editor.DropStaging()
	p, err := s.plan(ctx, load, "")
	if err != nil {
		return err
	}
	if err := s.check(ctx, p, func(e Edit) bool { return e.Foreign || !p.method.replacesRows() }); err != nil {
		return err
	}
	next := s.successor(fence.To)
	next.LoadID, next.Method = load.ID, p.method
	for _, e := range p.edits {
		if err := s.prepare(ctx, e, &next); err != nil {
			return err
		}
	}
	if p.method == Patching {
		s.Editor.CreateLeaving()
	}
	next.Tables = append(next.Tables, next.destinations(s.Container)...)
	s.Editor.Save(next)
	return nil
}

// prepare makes one table ready for the rows of the load in next.
func (s Site) prepare(ctx context.Context, e Edit, next *Checkpoint) (err error) {
	if err := s.setAside(ctx, e); err != nil {
		return err
	}
	staged := next.Method.replacesRows()
	switch {
	case staged && e.owned():
		next.Notes[e.Name] = e.noteBefore()
	case e.Index < 0:
		delete(next.Notes, e.Name)
		return s.Editor.DropTable(ctx, e.Name)
	case staged && e.Found == nil && e.Part != Records: // It appears with the new copy.
	case e.Appends:
		s.record(e, next)
		err = s.Editor.Reshape(ctx, e)
	default:
		s.record(e, next)
		err = s.Editor.Clear(ctx, e, next.Method)
	}
	if err != nil || !staged || e.Index < 0 {
		return err
	}
	return s.Editor.CreateStaging(ctx, e)
}

// record notes that an edit has been made.
func (s Site) record(e Edit, next *Checkpoint) {
	next.Tables, next.Notes[e.Name] = append(next.Tables, e.Name), s.noteAfter(e)
}

// Publish implements connector.BatchTarget's Publish. The fence must have passed Checkpoint.Admit.
func (s Site) Publish(ctx context.Context, load connector.Load, fence connector.Fence) error {
	next := s.successor(fence.To)
	if !s.At.Staged() {
		s.Editor.Save(next)
		return nil
	}
	p, err := s.plan(ctx, load, Replacing)
	if err != nil {
		return err
	}
	if err := s.check(ctx, p, always); err != nil {
		return err
	}
	for _, e := range p.edits {
		if err := s.setAside(ctx, e); err != nil {
			return err
		}
		if e.Index < 0 {
			delete(next.Notes, e.Name)
			err = s.Editor.DropTable(ctx, e.Name)
		} else {
			s.record(e, &next)
			err = s.Editor.Promote(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	s.Editor.DropStaging()
	s.Editor.Save(next)
	return nil
}

// Extend implements connector.Extender's Extend.
func (s Site) Extend(ctx context.Context) error {
	if err := s.At.Holds(s.Container); err != nil {
		return err
	}
	next := s.successor(s.At.Token)
	next.LoadID, next.Method = s.At.LoadID, s.At.Method
	for i, table := range Tables(s.Container) {
		e, err := s.examine(ctx, table, i, connector.Load{})
		if err != nil {
			return err
		}
		e.Appends, e.Key = true, nil // The key stays as it is.
		if err := s.check(ctx, plan{edits: []Edit{e}}, func(Edit) bool { return false }); err != nil {
			return err
		}
		if err := s.setAside(ctx, e); err != nil {
			return err
		}
		if err := s.Editor.Extend(ctx, e); err != nil {
			return err
		}
		// Only a load says which former columns are Sluice's, so a table without a note gets none here.
		if _, noted := next.Notes[e.Name]; noted {
			s.record(e, &next)
		}
	}
	s.Editor.Save(next)
	return nil
}

// Abandon implements connector.Stager's Abandon. It reports whether the load had left anything to drop.
func (s Site) Abandon(load connector.Load) bool {
	if s.At.Owner != s.Container.Owner || s.At.LoadID != load.ID || !s.At.Staged() {
		return false
	}
	s.Editor.DropStaging()
	s.Editor.Save(s.successor(s.At.Token))
	return true
}

// Drop drops the tables of a container whose checkpoint is its owner's.
func (s Site) Drop(ctx context.Context) error {
	s.Editor.DropStaging()
	for _, name := range s.unwanted(nil) {
		if err := s.Editor.DropTable(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
