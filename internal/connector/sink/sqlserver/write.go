package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// Stage implements connector.BatchTarget.
func (t *target) Stage(ctx context.Context, container connector.Container, load connector.Load, batch connector.Batch) error {
	return retry(ctx, func() error { return t.deliver(ctx, container, load.ID, batch) })
}

// Write implements connector.BatchTarget.
func (t *target) Write(ctx context.Context, container connector.Container, batch connector.Batch) error {
	return retry(ctx, func() error { return t.deliver(ctx, container, "", batch) })
}

func (t *target) deliver(ctx context.Context, container connector.Container, loadID string, batch connector.Batch) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	at, err := t.readState(ctx, container)
	if err != nil {
		return err
	}
	if err := at.Admit(container, loadID, batch.Fence); err != nil {
		return err
	}
	tables[0], err = at.admitNullKeys(ctx, tables[0], batch.Rows)
	if err == nil {
		err = at.commit(ctx, tables, batch)
	}
	if refused := relational.Refused(container, batch.Rows, err); refused != nil && at.NeedsStandIns() {
		return cmp.Or(at.stageStandIns(ctx, tables, refused), err)
	}
	return err
}

// commit writes a batch and its connector.Fence, which keeps it from being applied twice.
// If the server refuses the write, sift finds the rows that caused it.
func (at *state) commit(ctx context.Context, tables []table, batch connector.Batch) (err error) {
	s, fits := at.batchScript(tables, batch.Rows)
	if !fits {
		return relational.Screen(batch.Rows, screen(tables))
	}
	if err := at.checkBatch(ctx, tables, batch.Rows); err != nil {
		return err
	}
	s.add(at.target.checkpointSQL(updateToken), text("token", batch.Fence.To))
	_, err = s.run(ctx)
	if refusal(err) == "" {
		return err
	}

	return cmp.Or(at.sift(ctx, tables, batch.Rows), err)
}

// checkBatch refuses what the batch's script would not notice.
func (at *state) checkBatch(ctx context.Context, tables []table, rows []connector.Row) error {
	if reason := at.RefusesNewRows(at.container); reason != "" {
		indexes, err := at.target.absentRows(ctx, tables[0], rows)
		return cmp.Or(err, relational.RefuseAll(indexes, reason))
	}
	// Sluice does not know how many side rows a delete should remove, so it would not notice a hidden one.
	for _, side := range tables[1:] {
		if at.LoadID != "" || at.container.Mode != connector.Synchronized || !at.traits[side.name].filtered {
			continue
		}
		if err := at.target.requireAllRowsVisible(ctx, side); err != nil {
			return err
		}
	}
	return nil
}

// batchScript returns a script that applies rows. It must not be run unless every value fits its column.
func (at *state) batchScript(tables []table, rows []connector.Row) (s *script, fits bool) {
	s = at.guardedScript()
	document := newBatchDocument()
	if at.Method == relational.Patching {
		addPatch(s, &document, tables, rows)
	}
	for _, table := range tables {
		if at.Staged() {
			table = table.stagingCopy()
		}
		w := tableWrite{script: s, document: &document, table: table, traits: at.traits[table.name]}
		if changes := table.changes(rows); at.LoadID == "" && at.container.Mode == connector.Synchronized {
			w.replace(changes)
		} else {
			w.insert(changes.Rows)
		}
	}
	s.args = append(s.args, document.parameter())
	return s, document.fits
}

// tableWrite adds to a script what a batch does to one table.
type tableWrite struct {
	script   *script
	document *batchDocument
	table    table
	traits   traits
}

// insert adds rows that replace none. An event that the log has is left out.
func (w tableWrite) insert(rows [][]value.Value) {
	if len(rows) == 0 {
		return
	}
	source := w.document.add(w.table.columns, rows)
	if w.table.described.Mode == connector.EventLog {
		w.script.add(w.table.insertNewSQL(source) + ";")
	} else {
		w.script.add(w.table.insertSQL(source) + ";")
	}
	w.confirm(source)
}

// replace applies live changes to a synchronized table.
func (w tableWrite) replace(changes relational.Changes) {
	t := w.table
	isSide := t.described.Part != relational.Records
	// If the user has built on a side table, keep the rows that stay. Deleting them would lose their added columns, and cascade.
	builtOn := w.traits.columns > len(t.columns) || w.traits.referenced || w.traits.intercepted
	if len(changes.Rows) == 0 || isSide && !builtOn {
		w.delete(changes.Deletions, "")
		w.insert(changes.Rows)
		return
	}
	variable := "@records" + string(t.described.Part)
	declare := func() { // Several statements read the rows, and the JSON is parsed once.
		w.script.add(fmt.Sprintf("declare %[1]s table (%[2]s);\ninsert into %[1]s select * from %[3]s;",
			variable, definitions(t.columns), w.document.add(t.columns, changes.Rows)))
	}
	if isSide {
		declare()
		w.delete(changes.Deletions, fmt.Sprintf("\nwhere not exists (select 1 from %s as given where %s)", variable, t.sameRow()))
	} else {
		w.delete(changes.Deletions, "")
		declare()
	}
	w.script.add(t.upsertSQL(variable) + ";")
	w.confirm(variable)
}

// delete removes the rows that the deletions name and that meet a WHERE clause, if there is one.
func (w tableWrite) delete(deletions []relational.Deletion, where string) {
	t := w.table
	for _, deletion := range deletions {
		// Skip keys that do not fit the columns. They cannot be in the table, and SQL Server could match them with another row.
		columns := t.named(deletion.Columns)
		keys := slices.DeleteFunc(deletion.Keys, func(key []value.Value) bool { return !fit(columns, key) })
		if len(keys) == 0 {
			continue
		}
		source, matches := w.document.add(columns, keys), t.matches(deletion.Columns)
		if t.described.Part == relational.Records {
			w.script.add(fmt.Sprintf("if exists (select 1 from %s as given\n  where not exists (select 1 from %s as existing where %s))\n%s",
				source, t.identifier(), matches, t.failIfRowsAreHidden()))
		}
		w.script.add(t.deleteSQL(fmt.Sprintf("\njoin %s as given on %s%s", source, matches, where), w.traits.intercepted))
	}
}

func (w tableWrite) confirm(source string) {
	if w.traits.intercepted {
		w.script.add(w.table.confirmSQL(source, w.table.described.Mode == connector.Synchronized))
	}
}
