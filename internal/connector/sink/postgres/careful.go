package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// carefulWriter is the slow path. It writes a batch in parts, to find the rows that the server refuses. In tables that a user has
// customised, it also updates rows in place, and checks that each write took effect.
type carefulWriter struct {
	tx         *transaction
	container  connector.Container
	at         *relational.Checkpoint
	tables     []table
	shapes     []*shape
	customised bool
}

func (w *carefulWriter) deliver(ctx context.Context, rows []connector.Row) (err error) {
	w.shapes, err = readShapes(ctx, w.tx, w.tables...)
	if err != nil {
		return err
	}
	if slices.Contains(w.shapes, nil) {
		return connector.ErrLost
	}
	if err := w.admitNullKeys(ctx, rows); err != nil {
		return err
	}
	if reason := w.at.RefusesNewRows(w.container); reason != "" {
		live := w.tables[0]
		live.Name = live.live
		indexes, err := absentRows(ctx, w.tx, live, rows)
		if err := cmp.Or(err, relational.RefuseAll(indexes, reason)); err != nil {
			return err
		}
	}
	var claims []relational.Claim
	if w.updates() {
		// Sluice does not know how many side rows a delete should remove, so it would not notice a hidden one.
		for i := 1; i < len(w.tables); i++ {
			if err := w.requireVisible(ctx, i); err != nil {
				return asFault(err)
			}
		}
		claims, err = readClaims(ctx, w.tx, w.tables[0], w.shapes[0], rows)
		if err != nil {
			return err
		}
	}
	return relational.Sift(w.container, rows, claims, func(trial relational.Trial) (string, error) {
		err := w.tx.try(ctx, func() error { return w.write(ctx, trial) })
		if reason := refusal(err); reason != "" {
			return reason, nil
		}
		return "", err
	})
}

// updates reports whether rows replace those with their keys.
func (w *carefulWriter) updates() bool {
	return w.container.Mode == connector.Synchronized && w.at.LoadID == ""
}

func (w *carefulWriter) requireVisible(ctx context.Context, i int) error {
	if !w.shapes[i].RowSecurity {
		return nil
	}
	return requireAllRowsVisible(ctx, w.tx, w.tables[i])
}

func (w *carefulWriter) write(ctx context.Context, trial relational.Trial) error {
	for i, table := range w.tables {
		changes := table.Changes(trial.Rows)
		if err := w.delete(ctx, i, changes); err != nil {
			return err
		}
		if len(changes.Rows) == 0 {
			continue
		}
		write := rowWrite{
			tx: w.tx, table: table, shape: w.shapes[i], rows: table.sourceOf(changes.Rows), count: int64(len(changes.Rows)),
			upserts: !w.customised, updates: w.updates(), skipsKnown: table.Mode == connector.EventLog && len(table.Key) > 0,
		}
		var err error
		if i == 0 && len(trial.Swapping) > 0 {
			err = write.runMakingRoom(ctx, table.sourceOf(table.Changes(trial.Swapping).Rows))
		} else {
			err = write.run(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *carefulWriter) delete(ctx context.Context, i int, changes relational.Changes) error {
	table := w.tables[i]
	switch {
	case w.at.LoadID != "":
		return nil
	case !w.customised:
		table.queueDeletions(w.tx, changes.Deletions)
		return nil
	}
	for _, deletion := range changes.Deletions {
		var args arguments
		condition := table.isDeleted(&args, deletion)
		if table.Part != relational.Records { // The side rows that are about to be written stay.
			condition = fmt.Sprintf("(%[1]s) in (select %[1]s from %[2]s where %[3]s except select %[1]s from (%[4]s) given (%[5]s))",
				quoteAll(table.Key), table.identifier(), condition, args.unnest(table.types, changes.Rows), quoteAll(table.columnNames()))
		}
		deleted, err := deleteSurely(ctx, w.tx, table, condition, args)
		if err == nil && table.Part == relational.Records && deleted < int64(len(deletion.Keys)) {
			err = w.requireVisible(ctx, i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// numberedSource returns the rows to write, with an extra column that has each row's index in the batch. It also returns that
// column's name. Synchronized deletes are left out.
func (t table) numberedSource(rows []connector.Row) (s source, indexColumn string) {
	name := "place"
	for slices.Contains(t.columnNames(), name) {
		name += "_"
	}
	var numbered [][]value.Value
	for i, row := range rows {
		if t.Mode == connector.EventLog || row.Change != connector.Delete {
			numbered = append(numbered, append(slices.Clip(row.Values), value.Of(fmt.Sprint(i))))
		}
	}
	t.Columns, t.types = append(slices.Clip(t.Columns), connector.Column{Name: name}), append(slices.Clip(t.types), columnType{base: "integer"})
	return t.sourceOf(numbered), "given." + quote(name)
}
