package sqlserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// The key of a pipeline's group can be null, and a primary key cannot. When the first such row comes, a unique
// constraint takes the primary key's place. SQL Server takes nulls for equal there. Other tables keep their primary key.

// withNullKeys returns the table as it is once its key takes null.
func (t table) withNullKeys() table {
	t.nullKeys, t.columns = true, slices.Clone(t.columns)
	for i, c := range t.columns {
		t.columns[i].notNull = c.notNull && !c.inKey
	}
	return t
}

// mayGetNullKeys reports whether the key is made of a data stream's fields.
func (t table) mayGetNullKeys() bool {
	return t.described.Part == relational.Records && slices.ContainsFunc(t.columns, func(c column) bool { return c.inKey && !c.builtin })
}

func (t table) keyConstraint() string {
	if t.nullKeys {
		return "unique (" + quoteAll(t.key) + ")"
	}
	return "primary key (" + quoteAll(t.key) + ")"
}

// findNullKey treats a unique constraint on t's key columns as the table's key, if the table has no primary key.
func (s *shape) findNullKey(t table) {
	i := slices.IndexFunc(s.uniques, func(u index) bool { return u.filter == "" && slices.Equal(u.columns, t.key) })
	if s.key.name != "" || i < 0 || !t.mayGetNullKeys() {
		return
	}
	s.key, s.keyTakesNull = s.uniques[i], true
	s.uniques = slices.Delete(s.uniques, i, i+1)
	s.dependents = slices.DeleteFunc(s.dependents, func(d dependent) bool { return d.name == "index "+s.key.name })
}

// admitNullKeys alters the Records table to allow null keys, if the rows need that, and returns the table as it then is. If the
// server refuses, the rows with null keys are refused.
func (at *state) admitNullKeys(ctx context.Context, records table, rows []connector.Row) (table, error) {
	if !records.described.AnyNullKey(rows) {
		return records, nil
	}
	records = records.withNullKeys()
	if !slices.ContainsFunc(rows, records.described.WritesNullKey) {
		return records, nil
	}
	destination := records
	if at.Staged() {
		destination = records.stagingCopy()
	}
	found, err := at.target.readShape(ctx, destination)
	if err != nil || found.keyTakesNull {
		return records, err
	}
	s, alter := at.guardedScript(), "alter table "+destination.identifier()+" "
	if found.key.name != "" {
		s.addNested(alter + "drop constraint " + quote(found.key.name) + ";")
	}
	for _, c := range records.named(records.key) {
		s.addNested(alter + "alter column " + c.definition() + ";")
	}
	s.addNested(alter + "add " + records.keyConstraint() + ";")
	_, err = s.run(ctx)
	if !hasError(err, errorsOfDependents...) {
		return records, err
	}
	return records, relational.Screen(rows, func(row *connector.Row) string {
		if !records.described.WritesNullKey(*row) {
			return ""
		}
		return fmt.Sprintf("the row's key is null, so the primary key of table %q must become a unique constraint, which has failed: %s", records.name, message(err))
	})
}

// followStaging makes a table's key allow null if its staging copy's does. It reports whether that changes the key.
func (e *editor) followStaging(ctx context.Context, i int) (changed bool, err error) {
	if !e.tables[i].mayGetNullKeys() || e.tables[i].nullKeys {
		return false, nil
	}
	staged, err := e.at.target.readShape(ctx, e.tables[i].stagingCopy())
	if err != nil || !staged.keyTakesNull {
		return false, err
	}
	e.tables[i] = e.tables[i].withNullKeys()
	return true, nil
}
