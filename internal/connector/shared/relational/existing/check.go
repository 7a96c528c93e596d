package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// bind finds the table's column for each of the container's, and refuses a table that does not suit the container.
// Every write does this, so a change to the table stops the stream before it can do harm, and undoing it lets the stream go on.
func (s *site) bind() error {
	name := s.container.Name
	switch {
	case s.table == nil:
		return fault.At(fault.Conflict("there is no table %q to match on; correct the name, create the table, or remove match_on to have Sluice make it", name), "name")
	case s.table.Flaw != "":
		return fault.At(fault.Conflict("%q %s; match on a table that has a unique key over all its rows", name, s.table.Flaw), "name")
	}
	var faults []error
	for i, mapped := range s.container.Columns {
		column, inKey := s.table.column(mapped.Name, s.Rules.Fold), slices.Contains(s.container.Match.On, mapped.Name)
		faults = append(faults, fault.At(s.checkColumn(mapped, column, inKey), "columns", i))
		s.columns = append(s.columns, column)
		if !inKey {
			s.valueAt = append(s.valueAt, i)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	for _, name := range s.container.Match.On {
		i := slices.IndexFunc(s.container.Columns, func(c connector.Column) bool { return c.Name == name })
		s.keyAt, s.key = append(s.keyAt, i), append(s.key, s.columns[i])
	}
	return errors.Join(fault.At(s.checkKey(), "match_on"), fault.At(s.checkRequired(), "name"), fault.At(s.checkDeletes(), "on_leave"))
}

func (s *site) checkColumn(mapped connector.Column, column *Column, inKey bool) error {
	match := s.container.Match
	if column == nil {
		var names []string
		for _, c := range s.table.Columns {
			names = append(names, c.Name)
		}
		hint := cmp.Or(fault.Suggest(mapped.Name, names), "; add the column, or leave the field out")
		return fault.Conflict("table %q has no column %q%s", s.container.Name, mapped.Name, hint)
	}
	refuse := func(format string, args ...any) error {
		return fault.Conflict("column %q of table %q %s", column.Name, s.container.Name, fmt.Sprintf(format, args...))
	}
	switch {
	case column.Holds == "":
		return refuse("has the type %s, which Sluice cannot write; leave the field out", column.Form.Type)
	case inKey && !column.Keyable:
		return refuse("has the type %s, which Sluice cannot match on; choose another key", column.Form.Type)
	case !column.takes(mapped.Type):
		return refuse("has the type %s, which holds no values of type %s; send another field to it", column.Form.Type, mapped.Type)
	case column.Generated && !inKey:
		return refuse("is generated, so it cannot be set; leave the field out")
	case column.Generated && match.Insert:
		return refuse("is generated, so no row can be inserted with a record's key; set insert to false, or match on another key")
	case column.NotNull && !inKey && match.OnLeave == connector.LeaveClear:
		return refuse("takes no null, so on_leave cannot clear it; choose another on_leave")
	case !inKey && match.Hidden[mapped.Name] != "" && !column.canBeBlanked():
		return refuse("takes neither null nor a masked text, so its values cannot be hidden; let it take null, or leave the field out")
	case column.Sequence != nil && !column.Sequence.MayAdvance && (match.Insert || !inKey):
		return refuse("is numbered by a sequence, which Sluice must move past the values that it writes; run: grant select, update on sequence %s to %s",
			column.Sequence.Name, s.table.User)
	}
	for _, privilege := range column.Denied {
		if privilege == "select" || privilege == "insert" && match.Insert || privilege == "update" && !inKey {
			return refuse("is closed to Sluice's user; run: grant %s on %s to %s", privilege, s.tableName(), s.table.User)
		}
	}
	return nil
}

// checkKey looks for a unique index over the key's columns, or over some of them.
func (s *site) checkKey() error {
	problem := fmt.Sprintf("table %q has no unique index on (%s), so a record could match several rows",
		s.container.Name, strings.Join(s.container.Match.On, ", "))
	for _, u := range s.table.Uniques {
		outside := func(name string) bool { return !slices.Contains(s.key, s.table.column(name, s.Rules.Fold)) }
		switch {
		case len(u.Columns) == 0 || slices.ContainsFunc(u.Columns, outside):
		case u.flaw() == "":
			return nil
		default:
			problem += fmt.Sprintf(" (index %q %s)", u.Name, u.flaw())
		}
	}
	remedy := "add such an index"
	for _, key := range s.table.describe().UniqueKeys {
		remedy += fmt.Sprintf(", or match on (%s)", strings.Join(key, ", "))
	}
	return fault.Conflict("%s; %s", problem, remedy)
}

func (s *site) checkRequired() error {
	var faults []error
	for i := range s.table.Columns {
		column := &s.table.Columns[i]
		if s.container.Match.Insert && column.required() && !slices.Contains(s.columns, column) {
			faults = append(faults, fault.Conflict("column %q of table %q needs a value in a new row, and is not mapped; "+
				"send a field to it, give it a default, or set insert to false", column.Name, s.container.Name))
		}
	}
	return errors.Join(faults...)
}

func (s *site) checkDeletes() error {
	match := s.container.Match
	deletesOwn := match.OnLeave == connector.LeaveDeleteOwn && match.Insert
	if !s.table.MayDelete && (deletesOwn || match.OnLeave == connector.LeaveDelete) {
		return fault.Conflict("Sluice's user may not delete rows of table %q; set on_leave to keep, or run: grant delete on %s to %s",
			s.container.Name, s.tableName(), s.table.User)
	}
	for _, cascade := range s.table.Cascades {
		if deletesOwn && !cascade.MayRead {
			return fault.Conflict("deleting a row of table %q would change rows of %s, and Sluice's user may not look whether there are any; "+
				"set on_leave to keep, or run: grant select on %[2]s to %s", s.container.Name, cascade.Table, s.table.User)
		}
	}
	return nil
}

// checkLoad binds the container, and makes the checks that read rows.
func (s *site) checkLoad(ctx context.Context) error {
	if err := s.bind(); err != nil {
		return err
	}
	if err := s.session.RequireVisible(ctx, s.container.Name); err != nil {
		return fault.At(err, "name")
	}
	former := s.ledgerKey()
	if former == nil || slices.Equal(former, s.key) {
		return nil
	}
	// The ledger follows its rows to a new key. A row without that key would be left behind, and its record inserted again.
	keyless, err := s.count(ctx, fmt.Sprintf("%s l join %s e on %s where l.state <> %d and not (%s)",
		s.ledgerName(), s.tableName(), s.matches("l", former), gone, s.hasKey()))
	if err != nil || keyless == 0 {
		return fault.Wrap(err, "count the rows without the new key")
	}
	return fault.At(fault.Conflict("%d of the stream's rows in table %q have no value for (%s) yet, so their records would not find them; "+
		"map the new key first, and change match_on once it is filled", keyless, s.container.Name, strings.Join(s.container.Match.On, ", ")), "match_on")
}
