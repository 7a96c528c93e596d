package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// The tables that Sluice created are recorded as regclass, which is an OID. A table that someone recreates by hand has another
// OID, so it is not mistaken for Sluice's. pg_dump writes a regclass as a name, so it stays correct in a restored database.
//
// A marker in the table's comment would not do. It would survive a restore of that one table, whose rows then no longer match the
// token.
const createCheckpoint = `
	create table if not exists %s (
		container text primary key,
		owner text not null default '',
		token text not null default '',
		tables regclass[] not null default '{}',
		load_id text not null default '',
		load_method text not null default '',
		notes jsonb
	)`

// selectCheckpoint reads notes by way of to_jsonb, since a table that version 0.1.0 made lacks that column.
const selectCheckpoint = `
	select owner, token, load_id, load_method, to_jsonb(checkpoint) -> 'notes', array(
		select relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.oid = any(tables::oid[]) and nspname = $2)
	from %s checkpoint where container = $1`

func scanCheckpoint(row pgx.Row, c *relational.Checkpoint) error {
	err := row.Scan(&c.Owner, &c.Token, &c.LoadID, &c.Method, &c.Notes, &c.Tables)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

func (t *target) checkpointSQL(format string) string {
	return fmt.Sprintf(format, quote(t.schema, relational.CheckpointTable))
}

// createCheckpointTable takes a lock, as two "create table if not exists" at once can fail.
func (t *target) createCheckpointTable(ctx context.Context) error {
	return t.transact(ctx, func(tx *transaction) error {
		tx.queue("select pg_advisory_xact_lock(hashtextextended($1, 0))", quote(t.schema, relational.CheckpointTable))
		tx.queue(t.checkpointSQL(createCheckpoint))
		hasNotes, err := tx.ask(ctx, "select exists (select from pg_attribute where attrelid = to_regclass($1) and attname = 'notes')",
			quote(t.schema, relational.CheckpointTable))
		if err != nil || hasNotes {
			return err
		}
		addNotes := t.checkpointSQL("alter table %s add column notes jsonb")
		tx.queue(addNotes)
		err = tx.flush(ctx)
		if serverError(err).Code == codeNoPrivilege {
			return fault.Conflict("table %q needs a new column, and belongs to another user; as that user, run: %s", relational.CheckpointTable, addNotes)
		}
		return err
	})
}

// readCheckpoint reads and locks the container's checkpoint. It waits for a write in progress, and blocks others until the
// transaction ends. It works even if the checkpoint table does not exist yet.
func (t *target) readCheckpoint(ctx context.Context, tx *transaction, container connector.Container) (*relational.Checkpoint, error) {
	return t.findCheckpoint(ctx, tx, container, func() { t.queueLock(tx, container) })
}

// peekAtCheckpoint is readCheckpoint without the lock, for a caller that changes nothing.
func (t *target) peekAtCheckpoint(ctx context.Context, tx *transaction, container connector.Container) (*relational.Checkpoint, error) {
	return t.findCheckpoint(ctx, tx, container, func() {})
}

func (t *target) findCheckpoint(ctx context.Context, tx *transaction, container connector.Container, lock func()) (*relational.Checkpoint, error) {
	found := &relational.Checkpoint{}
	exists, err := tx.ask(ctx, "select to_regclass($1) is not null", quote(t.schema, relational.CheckpointTable))
	if err != nil || !exists {
		return found, err
	}
	lock()
	tx.queue(t.checkpointSQL(selectCheckpoint), container.Name, t.schema).QueryRow(func(row pgx.Row) error { return scanCheckpoint(row, found) })
	return found, tx.flush(ctx)
}

// queueLock locks the checkpoint's row. The lock is a separate statement, so that the next statement sees any tables created by
// the transaction that it waited for.
func (t *target) queueLock(tx *transaction, container connector.Container) *pgx.QueuedQuery {
	tx.container = container.Name
	// Only a writer that has lost its lease can be holding the lock. If it is frozen, transact ends its session after this timeout.
	tx.queue("set local lock_timeout = '500ms'")
	locking := tx.queue(t.checkpointSQL("select from %s where container = $1 for update"), container.Name)
	tx.queue("set local lock_timeout = '5s'")
	return locking
}

// queueFence compares and sets the token. The next flush fills in the returned checkpoint, and fails if Checkpoint.Admit does.
func (t *target) queueFence(tx *transaction, container connector.Container, loadID string, fence connector.Fence) *relational.Checkpoint {
	t.queueLock(tx, container).Fn = func(results pgx.BatchResults) error {
		_, err := results.Exec()
		if serverError(err).Code == codeUnknownTable {
			return connector.ErrLost
		}
		return err
	}
	found := &relational.Checkpoint{}
	tx.queue(t.checkpointSQL(selectCheckpoint), container.Name, t.schema).QueryRow(func(row pgx.Row) error {
		if err := scanCheckpoint(row, found); err != nil {
			return err
		}
		return found.Admit(container, loadID, fence)
	})
	tx.queue(t.checkpointSQL("update %s set token = $2 where container = $1"), container.Name, fence.To)
	return found
}

// destinations returns the tables that rows go to at present.
func destinations(at *relational.Checkpoint, tables []table) []table {
	if at.LoadID == "" || at.Method == relational.Appending {
		return tables
	}
	copies := make([]table, len(tables))
	for i, table := range tables {
		copies[i] = table.whileLoading()
		if at.Staged() {
			copies[i] = copies[i].stagingCopy()
		}
	}
	return copies
}

// queueSave stores next as the checkpoint, and removes its tables from any other container's checkpoint.
func (t *target) queueSave(tx *transaction, container connector.Container, next relational.Checkpoint) {
	identifiers := make([]string, len(next.Tables))
	for i, name := range next.Tables {
		identifiers[i] = quote(t.schema, name)
	}
	tx.queue(t.checkpointSQL(`
		update %s set owner = $2, token = $3, load_id = $4, load_method = $5,
			tables = array(select distinct to_regclass(name) from unnest($6::text[]) name where to_regclass(name) is not null)
		where container = $1`),
		container.Name, container.Owner, next.Token, next.LoadID, string(next.Method), identifiers)
	if len(next.Notes) > 0 {
		tx.queue(t.checkpointSQL("update %s set notes = $2 where container = $1"), container.Name, jsonText(next.Notes))
	}
	tx.queue(t.checkpointSQL(`
		update %[1]s other set tables = array(select unnest(other.tables) except select unnest(own.tables))
		from %[1]s own where own.container = $1 and other.container <> $1 and other.tables && own.tables`), container.Name)
}

// jsonText encodes maps and lists of strings, which never fails.
func jsonText(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}
