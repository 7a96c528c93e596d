package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// errCustomised ends a fast write to tables that may need a careful one.
var errCustomised = errors.New("a user has customised the tables")

// selectCustomised reports whether the tables need carefulWriter. The fast path cannot cope with any of these:
//
// Row security makes COPY fail. A policy, a rule or a trigger can skip a row without an error. An upsert checks the defaults of
// added columns, even for a row that exists. A side table's rows are deleted and reinserted, which loses added columns and
// cascades.
//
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

// selectTouched is a rough form of selectCustomised that is much quicker to plan. It has false positives, but no false negatives.
// $1 names a table, and $2 counts Sluice's columns in it.
const selectTouched = `select relhasrules or relrowsecurity or relhastriggers or relnatts <> $2 from pg_class where oid = to_regclass($1)`

func queueCustomised(tx *transaction, tables []table) *pgx.QueuedQuery {
	columns := make(map[string][]string, len(tables))
	for _, table := range tables {
		columns[table.identifier()] = table.columnNames()
	}
	return tx.queue(selectCustomised, jsonText(columns), tables[0].Mode == connector.Synchronized, tables[0].identifier())
}

// queueGuard fails a fast write with errCustomised if it may need carefulWriter. Staging copies never do. Tables that have been
// examined get the exact query, since the rough one would repeat its false positive on every write.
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
