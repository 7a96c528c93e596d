package relational

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// Found describes the database object that currently has the name of one of a container's tables.
type Found struct {
	// IsTable is false for a view, an index or the like.
	IsTable bool
	Columns []FoundColumn
	// Key is its primary key. HasKey says that this matches the key that the container needs.
	Key    []string
	HasKey bool
	// LosesKey says that the values of its key would not survive the change to their new types.
	LosesKey bool
	// Referenced says that a foreign key points to it.
	Referenced bool
	// HasTriggers says that a user's trigger, rule or policy can affect writes to it.
	HasTriggers bool
}

// FoundColumn is a column of a table that exists.
type FoundColumn struct {
	Name string
	// Generated columns follow from the others, so they hold nothing of their own.
	Generated bool
	// Required columns take no null and have no default.
	Required bool
}

// Edit is the planned change to one table, in a load or an Extend.
type Edit struct {
	Table
	// Index is the table's index in Tables, or -1 if the container no longer has it.
	Index int
	// Found is nil if there is no such table yet.
	Found *Found
	// Foreign says that the container's owner did not make the table. Copy is then the name under which its contents are kept.
	Foreign bool
	Copy    string
	// Own names the present columns that Sluice may change or drop.
	Own []string
	// Kept has the columns that were added by hand, under their names after Renames.
	Kept []FoundColumn
	// Renames has the columns that were added by hand and whose names the container now needs.
	Renames []Rename
	// Renamed has Sluice's own columns that a difference load gives other names. Own has their old names.
	Renamed []Rename
	// Added names the columns that a difference load adds.
	Added []string
	// Partial says that the staging copy has only the rows that change. Updates is set too.
	Partial bool
	// HoldsEvents says that the table has been an event log or an append sink so far.
	HoldsEvents bool
	// Appends says that all rows and columns stay, with their values.
	Appends bool
	// Updates says that existing rows are updated in place. Deleting and reinserting them would lose their values in Kept columns,
	// and could cascade into a user's tables.
	Updates bool
	// KeepsKey says that the primary key stays as it is.
	KeepsKey bool

	// wanted names the columns that the table is to have.
	wanted []string
	// formerKeyForm is the KeyForm of the rows that it has.
	formerKeyForm string
	// matchable says that the table's rows can be paired with a load's by their key.
	matchable bool
}

// Rename gives a column another name.
type Rename = connector.Rename

// Owns reports whether Sluice may change or drop a column that exists.
func (e Edit) Owns(column string) bool { return slices.Contains(e.Own, column) }

// Filled names the Kept columns that have values of their own.
func (e Edit) Filled() (names []string) {
	for _, column := range e.Kept {
		if !column.Generated {
			names = append(names, column.Name)
		}
	}
	return names
}

func (e Edit) owned() bool { return e.Found != nil && !e.Foreign }

// builtOn reports whether a user has added something that deleting the table's rows would affect.
func (e Edit) builtOn() bool {
	return e.owned() && (len(e.Filled()) > 0 || e.Found.Referenced || e.Found.HasTriggers)
}

// examine reads a table, and works out whether Sluice or a user created it and each of its columns.
func (s Site) examine(ctx context.Context, table Table, index int, load connector.Load) (e Edit, err error) {
	e = Edit{Table: table, Index: index}
	if index >= 0 {
		e.wanted = s.Editor.Columns(index)
	}
	e.Found, err = s.Editor.Find(ctx, table.Name)
	if err != nil || e.Found == nil {
		return e, err
	}
	e.Foreign = !s.At.Owns(s.Container, table.Name)
	note, noted := s.At.Notes[table.Name]
	if !noted {
		note = s.inferNote(e, load)
	}
	e.HoldsEvents, e.formerKeyForm = !e.Foreign && note.Mode == connector.EventLog, note.KeyForm
	for _, column := range e.Found.Columns {
		if !column.Generated && (e.Foreign || s.has(note.Columns, column.Name)) {
			e.Own = append(e.Own, column.Name)
			continue
		}
		if s.has(e.wanted, column.Name) {
			e.Renames = append(e.Renames, Rename{From: column.Name, To: s.freeColumnName(e, column.Name)})
			column.Name = e.Renames[len(e.Renames)-1].To
		}
		e.Kept = append(e.Kept, column)
	}
	if e.owned() {
		s.examineKey(&e)
	} else {
		e.KeepsKey = e.Found.HasKey
	}
	if load.Difference != nil && e.Part == Records {
		e.Renamed, e.Added = s.possibleRenames(e, load.Difference.Renamed), load.Difference.Added
	}
	return e, nil
}

func (s Site) examineKey(e *Edit) {
	sameMode := e.HoldsEvents == (e.Mode == connector.EventLog)
	usersKey := slices.ContainsFunc(e.Found.Key, func(name string) bool { return !e.Owns(name) })
	// Sluice gives an append sink's table no key, so one on its columns is a user's too.
	usersKey = usersKey || len(e.Key) == 0 && sameMode && s.hasAll(e.wanted, e.Found.Key)
	e.KeepsKey = e.Found.HasKey || usersKey
	// The new key must distinguish all rows that the old key did.
	asFine := e.KeepsKey || s.hasAll(e.Key, e.Found.Key)
	e.matchable = len(e.Key) > 0 && sameMode && asFine && s.hasAll(e.Own, e.Key) && !e.Found.LosesKey && e.formerKeyForm == e.KeyForm
	e.Updates = e.matchable && e.builtOn()
}

// inferNote reconstructs the Note of a table that version 0.1.0 created, since that version stored none.
func (s Site) inferNote(e Edit, load connector.Load) Note {
	has := func(name string) bool {
		return slices.ContainsFunc(e.Found.Columns, func(c FoundColumn) bool { return c.Name == name })
	}
	note := Note{Mode: connector.Synchronized, Columns: slices.Clone(e.wanted)}
	switch {
	case e.Part == Records && len(load.FormerColumns) > 0 && slices.ContainsFunc(e.Columns, isPersistHash):
		// An export stream gains columns only in a load, and a load writes a note. So a mapping that is not in FormerColumns is new,
		// and Sluice has not created its column.
		note.Columns = slices.Clone(load.FormerColumns)
		for _, column := range connector.BuiltinColumns(connector.Synchronized) {
			note.Columns = append(note.Columns, column.Name)
		}
	case e.Part == Records:
		note.Columns = append(note.Columns, load.FormerColumns...)
	case e.Index < 0:
		note.Columns = append(note.Columns, connector.ColumnID, ColumnEntityID, ColumnCode, ColumnIsOrigin,
			ColumnEdgeType, ColumnToCode, ColumnFromCode, ColumnEdgeID, ColumnKeyName, ColumnValue)
		note.Columns = append(note.Columns, e.Found.Key...)
	}
	events := has(connector.ColumnEventID) && has(connector.ColumnChangeType) && (e.Index < 0 || !e.Found.HasKey)
	if e.Mode == connector.EventLog && e.Index >= 0 {
		events = has(connector.ColumnEventID) || has(connector.ColumnChangeType) || len(e.Key) == 0
	}
	if events {
		note.Mode = connector.EventLog
	}
	if events && has(connector.ColumnEventID) {
		note.Columns = append(note.Columns, connector.ColumnChangeType, connector.ColumnSequence, connector.ColumnEventID)
	}
	return note
}

func isPersistHash(c connector.Column) bool {
	return c.Builtin && c.Name == connector.ColumnPersistHash
}

// noteAfter returns the table's note for when the edit has been made.
func (s Site) noteAfter(e Edit) Note {
	note := Note{Mode: e.Mode, Columns: slices.Clone(e.wanted), KeyForm: e.KeyForm}
	for _, name := range e.Own {
		if e.Appends && !s.has(e.wanted, name) && e.NewName(name) == "" {
			note.Columns = append(note.Columns, name)
		}
	}
	return note
}

// noteBefore returns the note of a table that stays as it is for now.
func (e Edit) noteBefore() Note {
	note := Note{Mode: connector.Synchronized, Columns: e.Own, KeyForm: e.formerKeyForm, Protected: e.Updates && (len(e.Filled()) > 0 || e.Found.Referenced)}
	if e.HoldsEvents {
		note.Mode = connector.EventLog
	}
	// Note a required column only if no trigger might fill it in.
	if i := slices.IndexFunc(e.Kept, func(c FoundColumn) bool { return c.Required }); i >= 0 && e.Updates && !e.Found.HasTriggers {
		note.Required = e.Kept[i].Name
	}
	return note
}

func (s Site) has(names []string, name string) bool {
	if slices.Contains(names, name) {
		return true
	}
	folded := s.Rules.Fold(name)
	return slices.ContainsFunc(names, func(other string) bool { return s.Rules.Fold(other) == folded })
}

func (s Site) hasAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !s.has(names, name) })
}
