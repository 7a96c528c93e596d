package postgres

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/jackc/pgx/v5"
)

// A change of a column's type makes PostgreSQL rewrite the table, and a transaction with an older snapshot then sees it as empty.
// Rows that are loaded by COPY FREEZE are visible to every snapshot. So a rewritten table is loaded once more in that way.

// maxFrozenBytes is the size of the largest table that is loaded again, since its rows pass through a temporary file.
const maxFrozenBytes = 1 << 30

// needsFreezing says whether the table $1 has left the file $2, and can be truncated and loaded without side effects.
// A foreign key counts as a trigger at both of its ends.
const needsFreezing = `select exists (select from pg_class c
	where oid = $1::regclass and relfilenode <> $2::oid and relkind = 'r' and pg_table_size(oid) <= $3
		and not (relrowsecurity or relhasrules or relhassubclass or relispartition)
		and has_table_privilege(oid, 'truncate')
		and not exists (select from pg_trigger where tgrelid = c.oid)
		and not exists (select from pg_publication_tables where schemaname = $4 and tablename = c.relname))`

// keepingVisible makes a change that may rewrite a table, and then shows the table's rows to older snapshots if it can.
func keepingVisible(ctx context.Context, tx *transaction, t table, change func() error) error {
	var file uint32
	tx.queue("select relfilenode from pg_class where oid = $1::regclass", t.identifier()).QueryRow(func(row pgx.Row) error { return row.Scan(&file) })
	if err := change(); err != nil {
		return err
	}
	if err := tx.flush(ctx); err != nil {
		return err
	}
	needed, err := tx.ask(ctx, needsFreezing, t.identifier(), file, maxFrozenBytes, t.schema)
	if err != nil || !needed {
		return err
	}
	if err := freeze(ctx, tx, t); err != nil {
		return fmt.Errorf("load table %q again after a change of type: %w", t.Name, err)
	}
	return nil
}

func freeze(ctx context.Context, tx *transaction, t table) error {
	rows, err := os.CreateTemp("", "sluice-rows-")
	if err != nil {
		return err
	}
	// Remove it at once, so that a crash leaves no rows behind. Windows removes only a closed file.
	if os.Remove(rows.Name()) != nil {
		defer os.Remove(rows.Name())
	}
	defer rows.Close()

	conn := tx.conn.PgConn()
	if _, err := conn.CopyTo(ctx, rows, fmt.Sprintf("copy %s to stdout", t.identifier())); err != nil {
		return err
	}
	if _, err := rows.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, err := tx.exec(ctx, "truncate "+t.identifier()); err != nil {
		return err
	}
	_, err = conn.CopyFrom(ctx, rows, fmt.Sprintf("copy %s from stdin (freeze)", t.identifier()))
	return err
}
