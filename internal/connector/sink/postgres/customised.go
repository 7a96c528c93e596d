package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// errCustomised ends a fast write to tables that may need a careful one.
var errCustomised = errors.New("a user has customised the tables")

// selectCustomised finds what the fast writes cannot cope with. COPY fails under row security, and a policy, a rule or a trigger
// can leave a row unwritten without an error. An upsert checks the defaults of added columns, even for a row that exists. A side
// table's rows are deleted and inserted, which loses added columns and cascades.
// $1 maps each table to Sluice's columns, $2 says that they are synchronized, and $3 names the records' table.
const selectCustomised = `
	select exists (
		select from jsonb_each($1::jsonb) wanted (name, columns)
		join pg_class c on c.oid = to_regclass(name)
		cross join lateral (select $2 and name <> $3 as is_side) part
		where c.relhasrules or c.relrowsecurity and row_security_active(c.oid)
			or c.relhastriggers and (is_side or ` + hasBeforeTrigger + `)
			or $2 and exists (select from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
				and (is_side or attnotnull or atthasdef) and not columns ? attname::text))`

// selectTouched is false only if selectCustomised is, and is much quicker to plan. $1 names a table, and $2 counts Sluice's columns in it.
const selectTouched = `select relhasrules or relrowsecurity or relhastriggers or relnatts <> $2 from pg_class where oid = to_regclass($1)`

func queueCustomised(tx *transaction, tables []table) *pgx.QueuedQuery {
	columns := make(map[string][]string, len(tables))
	for _, table := range tables {
		columns[table.identifier()] = table.columnNames()
	}
	return tx.queue(selectCustomised, jsonText(columns), tables[0].Mode == connector.Synchronized, tables[0].identifier())
}

// queueGuard fails a fast write with errCustomised where a careful one may be needed. Staging copies never need one.
// The quick question is for tables that have not been examined, since it would raise the same false alarm each time.
func queueGuard(tx *transaction, at *relational.Checkpoint, tables []table, examined bool) {
	judge := func(row pgx.Row) error {
		var customised bool
		if err := row.Scan(&customised); err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		if customised && !at.Staged() {
			return errCustomised
		}
		return nil
	}
	if examined {
		queueCustomised(tx, tables).QueryRow(judge)
		return
	}
	for _, table := range tables {
		tx.queue(selectTouched, table.identifier(), len(table.Columns)).QueryRow(judge)
	}
}
