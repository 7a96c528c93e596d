package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// reshape alters a table in place to match t, so that its views, grants and indexes are kept. It changes only Sluice's own
// columns. Unless the edit appends, the caller must then rewrite every row, and run the returned ALTER TABLE actions afterwards.
func reshape(ctx context.Context, tx *transaction, t table, from *shape, edit relational.Edit) (afterwards []string, err error) {
	for _, rename := range edit.Renamed {
		t.queueRename(tx, rename)
	}
	from, edit = from.afterRenames(edit)
	if !edit.KeepsKey && from.KeyConstraint != "" {
		tx.queue(fmt.Sprintf("alter table %s drop constraint %s", t.identifier(), quote(from.KeyConstraint)))
	}
	var actions []string
	names := t.columnNames()
	for _, name := range edit.Own {
		wanted, inKey := slices.Contains(names, name), slices.Contains(from.Key, name)
		switch {
		case !wanted && !edit.Appends:
			actions = append(actions, "drop column "+quote(name))
		case from.column(name).IsIdentity && wanted:
			actions = append(actions, "alter column "+quote(name)+" drop identity")
		case inKey && edit.KeepsKey:
		case !wanted, inKey && !slices.Contains(t.Key, name):
			actions = append(actions, "alter column "+quote(name)+" drop not null")
		}
	}
	t.queueAlter(tx, actions)
	actions, afterwards = columnActions(t, from, edit)
	t.queueAlter(tx, actions)
	if !edit.KeepsKey && len(t.Key) > 0 {
		tx.queue(t.addKeySQL())
	}
	return afterwards, from.explainRetyping(explainDependents(tx.flush(ctx), t.live), t, edit)
}

// columnActions add the columns that a table lacks, and change the types that differ.
func columnActions(t table, from *shape, edit relational.Edit) (actions, afterwards []string) {
	for i, name := range t.columnNames() {
		had, wanted := from.column(name), t.types[i].String()
		alter := "alter column " + quote(name)
		switch {
		case !edit.Owns(name):
			actions = append(actions, fmt.Sprintf("add column %s %s", quote(name), wanted))
		case had.Type == wanted:
		case edit.Appends, edit.Updates && slices.Contains(t.Key, name):
			actions = append(actions, fmt.Sprintf("%s type %s using %s", alter, wanted, converted(had, wanted)))
		default:
			if edit.Updates && had.NotNull { // The rows stay, and have no value until they are updated.
				actions, afterwards = append(actions, alter+" drop not null"), append(afterwards, alter+" set not null")
			}
			actions = append(actions, alter+" drop default", fmt.Sprintf("%s type %s using null", alter, wanted))
		}
	}
	return actions, afterwards
}

// converted returns the SQL for a column's value in another type. A time that becomes a text is spelled as Sluice spells it.
func converted(column foundColumn, to string) string {
	name := quote(column.Name)
	switch from := family(column.Type); {
	case from == family(to) && from == typeNumeric:
		return name + "::" + to
	case from == typeTimestampTZ && family(to) == typeText:
		return fmt.Sprintf("((to_json(%s::timestamp) #>> '{}') || 'Z')::%s", name, to)
	}
	return name + "::text::" + to
}

func (t table) queueAlter(tx *transaction, actions []string) {
	if len(actions) > 0 {
		tx.queue(fmt.Sprintf("alter table %s %s", t.identifier(), strings.Join(actions, ", ")))
	}
}

// alteredColumn returns the first column whose new type would alter a value in it, or "".
func alteredColumn(ctx context.Context, tx *transaction, t table, from *shape, edit relational.Edit) (string, error) {
	_, retyped := from.changedColumns(t, edit)
	if len(retyped) > 0 {
		if err := requireAllRowsVisible(ctx, tx, t); err != nil {
			return "", err
		}
	}
	for _, name := range retyped {
		had := from.column(name)
		comparable := had.Type
		switch {
		case had.Type == "json": // It has no equality.
			comparable = "jsonb"
		case family(had.Type) == typeNumeric: // An integer cannot read 1.00.
			comparable = typeNumeric
		}
		var altered bool
		err := tx.try(ctx, func() (err error) {
			altered, err = tx.ask(ctx, fmt.Sprintf("select exists (select from %s where %s::text::%[3]s <> %[4]s::%[3]s)",
				t.identifier(), converted(had, t.typeOf(name).String()), comparable, quote(name)))
			return err
		})
		if altered || refusal(err) != "" {
			return name, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// createStaging makes t's staging copy. It has the live table's constraints and unique
// indexes on Sluice's columns, so that Stage refuses the rows that Publish would.
func createStaging(ctx context.Context, tx *transaction, t table, live *shape, edit relational.Edit) error {
	staging, err := t.stagingCopy().toLoad(ctx, tx)
	if err != nil {
		return err
	}
	if edit.Partial { // A key may be staged twice, so it must be quick to find.
		staging = t.stagingCopy()
	}
	if live == nil || edit.Foreign {
		tx.queue(staging.createSQL())
		return nil
	}
	tx.queue(fmt.Sprintf("create table %s (like %s including constraints including indexes including generated)", staging.identifier(), t.identifier()))
	for _, name := range edit.Filled() {
		tx.queue(fmt.Sprintf("alter table %s drop column %s cascade", staging.identifier(), quote(name)))
	}
	var needless []string
	tx.queue("select array(select indexrelid::regclass::text from pg_index where indrelid = $1::regclass and not indisunique and not indisexclusion)",
		staging.identifier()).QueryRow(func(row pgx.Row) error { return row.Scan(&needless) })
	shapes, err := readShapes(ctx, tx, staging)
	if err != nil {
		return err
	}
	for _, index := range needless {
		tx.queue("drop index " + index)
	}
	if err := restrictReaders(ctx, tx, staging, t); err != nil {
		return err
	}
	copied := shapes[0]
	copied.Dependents = live.Dependents // Their copies have names that the user does not know.
	edit.Updates, edit.KeepsKey = false, copied.hasKeyOf(staging) || edit.KeepsKey && len(t.Key) == 0
	_, err = reshape(ctx, tx, staging, copied, edit)
	return err
}
