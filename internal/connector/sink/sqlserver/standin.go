package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// stageStandIns stages relational.StandIns for refused records, so that the load does not delete their rows. It does not change
// the token.
func (at *state) stageStandIns(ctx context.Context, tables []table, refused []connector.Row) error {
	t, live, staging := at.target, tables[0], tables[0].stagingCopy()
	staged, err := t.readShape(ctx, staging)
	if err != nil {
		return err
	}
	notNull := func(name string) bool {
		return slices.ContainsFunc(staged.columns, func(c foundColumn) bool { return c.notNull && fold(c.name) == fold(name) })
	}
	rows := relational.StandIns(at.container, refused, notNull, screen(tables))
	unknown, err := t.absentRows(ctx, live, rows)
	if err != nil {
		return err
	}
	rows = relational.Select(rows, unknown, false)
	unstaged, err := t.absentRows(ctx, staging, rows) // The batch may have come before.
	if err != nil || len(unstaged) == 0 {
		return err
	}
	s, _ := at.batchScript(tables, relational.Select(rows, unstaged, true))
	_, err = s.run(ctx)
	if reason := refusal(err); reason != "" {
		return relational.CannotStandIn(at.container, reason)
	}
	return err
}

// absentRows returns the indexes of the rows whose keys a table does not hold.
func (t *target) absentRows(ctx context.Context, table table, rows []connector.Row) ([]int, error) {
	source, parameter := table.numbered(rows)
	if source == "" {
		return nil, nil
	}
	found, err := request(ctx, t.pool, fmt.Sprintf("set lock_timeout 5000;\nselect 'absent', given.%s from %s as given\nwhere not exists (select 1 from %s as existing where %s);",
		quote(columnRowIndex), source, table.identifier(), table.sameRow()), parameter)
	indexes := make([]int, len(found))
	for i, row := range found {
		indexes[i], _ = strconv.Atoi(row[1])
	}
	return indexes, err
}
