package database

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// Column is a column of a table, in the rows that meet a condition.
type Column struct{ Table, Name, Where string }

// RewriteTexts replaces each text in the column with what rewrite makes of it.
func (c Column) RewriteTexts(ctx context.Context, tx pgx.Tx, rewrite func(string) string) error {
	rows, _ := tx.Query(ctx, fmt.Sprintf("select distinct %s from %s where %s", c.Name, c.Table, c.Where)) // ForEachRow returns the error.
	changed := map[string]string{}
	var text string
	_, err := pgx.ForEachRow(rows, []any{&text}, func() error {
		if rewritten := rewrite(text); rewritten != text {
			changed[text] = rewritten
		}
		return nil
	})
	if err == nil && len(changed) > 0 {
		_, err = tx.Exec(ctx, fmt.Sprintf("update %s set %s = $1::jsonb ->> %[2]s where %s and $1::jsonb ? %[2]s", c.Table, c.Name, c.Where), changed)
	}
	return fault.Wrap(err, "rewrite "+c.Table+"."+c.Name)
}
