package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// The key of a pipeline's group can be null, and a primary key cannot. When the first such row comes, a
// unique constraint under which nulls are equal takes the primary key's place. Other tables keep their primary key.

// sameOrNull compares two operands so that an index can serve it, which IS NOT DISTINCT FROM does not.
const sameOrNull = "(%[1]s = %[2]s or %[1]s is null and %[2]s is null)"

// allowNullKeys replaces a table's primary key, unless that has been done.
func allowNullKeys(ctx context.Context, tx *transaction, t table, found *shape) error {
	if found.KeyTakesNull {
		return nil
	}
	if found.KeyConstraint != "" {
		t.queueAlter(tx, []string{"drop constraint " + quote(found.KeyConstraint)})
	}
	t.nullKeys = true
	tx.queue(t.addKeySQL())
	return tx.flush(ctx)
}

// addNullKeySQL adds a key that allows null. It also sets replica identity full, because logical replication cannot use such a
// key.
func (t table) addNullKeySQL() string {
	return fmt.Sprintf("alter table %s %s, add unique nulls not distinct (%s), replica identity full",
		t.identifier(), each(t.Key, "alter column %s drop not null", ", "), quoteAll(t.Key))
}

// admitNullKeys alters the records table to allow null keys, if the rows need that. If the server refuses, the rows with null
// keys are refused.
func (w *carefulWriter) admitNullKeys(ctx context.Context, rows []connector.Row) error {
	records := &w.tables[0]
	records.nullKeys = records.AnyNullKey(rows)
	if !slices.ContainsFunc(rows, records.WritesNullKey) {
		return nil
	}
	err := w.tx.try(ctx, func() error { return allowNullKeys(ctx, w.tx, *records, w.shapes[0]) })
	pgErr := serverError(err)
	if pgErr.Code != codeDependentObjects && !strings.HasPrefix(pgErr.Code, "42") {
		return err
	}
	return relational.Screen(rows, func(row *connector.Row) string {
		if !records.WritesNullKey(*row) {
			return ""
		}
		return fmt.Sprintf("the row's key is null, so the primary key of table %q must become UNIQUE NULLS NOT DISTINCT, "+
			"which needs PostgreSQL 15 and has failed: %s", records.live, pgErr.Message)
	})
}

// isDeleted returns the condition for the rows that a deletion names.
func (t table) isDeleted(args *arguments, deletion relational.Deletion) string {
	keys := t.deletedKeys(args, deletion)
	if !slices.ContainsFunc(deletion.Keys, func(key []value.Value) bool { return slices.Contains(key, value.Value{}) }) {
		return fmt.Sprintf("(%s) in (%s)", quoteAll(deletion.Columns), keys)
	}
	// Qualify each column with its schema, so that it means the table's column even if the table has the alias's name.
	same := make([]string, len(deletion.Columns))
	for i, name := range deletion.Columns {
		same[i] = fmt.Sprintf(sameOrNull, quote(t.schema, t.Name, name), "sluice_deleted."+quote(name))
	}
	return fmt.Sprintf("exists (select from (%s) sluice_deleted (%s) where %s)", keys, quoteAll(deletion.Columns), strings.Join(same, " and "))
}

// leavesWithNullKey returns the condition for the rows with null in their key that the staging copy lacks.
func (t table) leavesWithNullKey() string {
	return fmt.Sprintf("(%[1]s) and %[2]s in (select %[2]s from %[3]s where %[1]s except select %[2]s from %[4]s where %[1]s)",
		each(t.Key, "%s is null", " or "), "row("+quoteAll(t.Key)+")::text", t.identifier(), t.stagingCopy().identifier())
}

// queueCreate makes the table with the kind of key that it is to have.
func (t table) queueCreate(tx *transaction) {
	if !t.nullKeys {
		tx.queue(t.createSQL())
		return
	}
	keyless := t
	keyless.Key = nil
	tx.queue(keyless.createSQL())
	tx.queue(t.addNullKeySQL())
}
