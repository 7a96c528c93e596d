package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// rowWrite puts rows into one table, and fails if a policy, a rule or a trigger leaves one unwritten.
type rowWrite struct {
	tx    *transaction
	table table
	shape *shape
	rows  source
	count int64
	// upserts says that the table is as Sluice made it, so that one statement will do.
	upserts bool
	// updates says that a row replaces the one with its key, and skipsKnown that it is left out if there is one.
	updates, skipsKnown bool
}

func (w rowWrite) run(ctx context.Context) error {
	t := w.table
	given := fmt.Sprintf("select %s from %s", quoteAll(t.columnNames()), w.rows.from)
	if w.upserts {
		_, err := w.tx.exec(ctx, t.upsertSQL(given), w.rows.args...)
		return err
	}
	var updated int64
	var err error
	if values := slices.DeleteFunc(t.columnNames(), func(name string) bool { return slices.Contains(t.Key, name) }); w.updates && len(values) > 0 {
		updated, err = w.tx.exec(ctx, fmt.Sprintf("update %s existing set %s from %s where %s",
			t.identifier(), each(values, "%[1]s = given.%[1]s", ", "), w.rows.from, t.sameKey()), w.rows.args...)
		if err != nil {
			return err
		}
	}
	if w.updates || w.skipsKnown {
		given += fmt.Sprintf(" where not exists (select from %s existing where %s)", t.identifier(), t.sameKey())
	}
	inserted, err := w.tx.exec(ctx, t.insertSQL(given), w.rows.args...)
	if err != nil || !w.shape.intercepts() {
		return err
	}
	return w.confirm(ctx, updated+inserted == w.count && !w.shape.HasRules)
}

// confirm reads the rows back, to check that they were written. counted says that the server reported all of them as written. In
// that case only the key, version and hash are compared, because a trigger may adjust other values.
func (w rowWrite) confirm(ctx context.Context, counted bool) error {
	t := w.table
	var compared []string
	for _, column := range t.Columns {
		isVersion := column.Builtin && (column.Name == connector.ColumnPersistVersion || column.Name == connector.ColumnPersistHash)
		if isVersion && w.updates || !counted && !w.skipsKnown {
			compared = append(compared, column.Name)
		}
	}
	if counted && len(compared) == 0 {
		return nil
	}
	// Texts are compared since json has no equality. The casts give a number the scale of its column.
	held, sent := "true", "true"
	for _, name := range append(compared, t.Table.Key...) {
		held += ", existing." + quote(name) + "::text"
		sent += fmt.Sprintf(", given.%s::%s::text", quote(name), t.typeOf(name))
	}
	from := t.identifier() + " existing"
	if len(t.Table.Key) > 0 {
		from += fmt.Sprintf(" join %s on %s", w.rows.from, t.sameKey())
	}
	lacking, err := w.tx.ask(ctx, fmt.Sprintf("select exists (select row(%s)::text from %s except select row(%s)::text from %s)",
		sent, w.rows.from, held, from), w.rows.args...)
	if lacking {
		return ignored(w.tx, t, "insertion or update")
	}
	return err
}
