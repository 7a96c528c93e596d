package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// The columns that queries add to a batch's rows.
const (
	// columnRowIndex has a row's index in its batch.
	columnRowIndex = "sluice: place in the batch"
	columnWanted   = "sluice: value is wanted"
)

// sift finds the rows that made the server refuse a batch. It returns them as a RefusedError, or nil if it finds none.
func (at *state) sift(ctx context.Context, tables []table, rows []connector.Row) (err error) {
	if len(rows) == 0 {
		return nil
	}
	var claims []relational.Claim
	if at.LoadID == "" && at.container.Mode == connector.Synchronized {
		claims, err = at.target.readClaims(ctx, tables[0], rows)
		if err != nil {
			return err
		}
	}
	// Each trial is rolled back. So it must repeat the rows that have passed, in case one conflicts with them in a unique index.
	var passed []connector.Row
	return relational.Sift(at.container, rows, claims, func(trial relational.Trial) (string, error) {
		rows := slices.Concat(passed, trial.Rows)
		s, _ := at.batchScript(tables, rows)
		s.trial = true
		_, err := s.run(ctx)
		if reason := refusal(err); reason != "" {
			return reason, nil
		}
		passed = rows
		return "", err
	})
}

// numbered returns a table expression for the rows to write, with columnRowIndex, and its parameter. Synchronized deletes are
// left out. It returns "" if no row remains.
func (t table) numbered(rows []connector.Row) (source string, parameter any) {
	var values [][]value.Value
	for i, row := range rows {
		if t.described.Mode == connector.EventLog || row.Change != connector.Delete {
			values = append(values, append(slices.Clip(row.Values), value.Of(strconv.Itoa(i))))
		}
	}
	if len(values) == 0 {
		return "", nil
	}
	document := newBatchDocument()
	source = document.add(append(slices.Clip(t.columns), column{name: columnRowIndex, columnType: columnType{base: typeInt}}), values)
	return source, document.parameter()
}

// readClaims asks which unique values the rows hold and want. Only the server knows which texts its collation takes for equal.
func (t *target) readClaims(ctx context.Context, table table, rows []connector.Row) (claims []relational.Claim, err error) {
	live, err := t.readShape(ctx, table)
	source, parameter := table.numbered(rows)
	if err != nil || source == "" {
		return nil, err
	}
	for i, unique := range live.uniques {
		found, err := request(ctx, t.pool, table.claimsSQL(live, unique, source), parameter)
		if err != nil {
			return nil, fmt.Errorf("look for rows that exchange the values of index %q: %w", unique.name, err)
		}
		for _, row := range found {
			claim := relational.Claim{Index: i, Wanted: isSet(row[2])}
			claim.Row, _ = strconv.Atoi(row[1])
			claim.Value, _ = strconv.Atoi(row[3])
			claims = append(claims, claim)
		}
	}
	return claims, nil
}

func (t table) claimsSQL(live *shape, unique index, source string) string {
	var held, wanted []string
	for _, c := range live.columns {
		name := quote(c.name)
		if !slices.Contains(unique.columns, c.name) && !strings.Contains(unique.filter, name) {
			continue
		}
		next := "existing." + name
		if slices.Contains(t.columnNames(), c.name) {
			next = "given." + name
		}
		if c.collation != "" {
			next += " collate " + c.collation
		}
		held, wanted = append(held, "existing."+name), append(wanted, next)
	}
	where := ""
	if unique.filter != "" {
		where = "\nwhere " + unique.filter
	}
	return fmt.Sprintf(`set lock_timeout 5000;
select 'claim', %[1]s, %[2]s, dense_rank() over (order by %[3]s) from (
select given.%[1]s, 0 as %[2]s, %[4]s from %[6]s as given join %[7]s as existing on %[8]s
union all
select given.%[1]s, 1, %[5]s from %[6]s as given left join %[7]s as existing on %[8]s) as claims%[9]s;`,
		quote(columnRowIndex), quote(columnWanted), quoteAll(unique.columns), strings.Join(held, ", "), strings.Join(wanted, ", "),
		source, t.identifier(), t.sameRow(), where)
}
