package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
)

const checkpointTable = "sluice_checkpoint"

// The tables that Sluice made are recorded as regclass. That is an OID, which a
// table made again by hand does not have; but pg_dump writes it as a name, so
// it is right again in a restored database. A marker in a table's comment would
// also vouch for one table restored alone, whose rows the token does not describe.
const createCheckpoint = `
	create table if not exists %s (
		container text primary key,
		owner text not null default '',
		token text not null default '',
		tables regclass[] not null default '{}',
		load_id text not null default '',
		load_method text not null default ''
	)`

const selectCheckpoint = `
	select owner, token, load_id, load_method, array(
		select relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.oid = any(tables::oid[]) and nspname = $2)
	from %s where container = $1`

// loadMethod says how a load's rows reach the tables.
type loadMethod string

const (
	inPlace   loadMethod = "in place" // The tables were empty, and are filled directly.
	replacing loadMethod = "replace"  // Staging copies replace the tables' rows.
	appending loadMethod = "append"   // Staging copies are added to them.
)

// checkpoint is a container's row in the checkpoint table, or zero if it has none.
type checkpoint struct {
	owner, token string
	// loadID and method are empty when no load is under way.
	loadID string
	method loadMethod
	// tables names the recorded tables that still exist, staging copies included.
	tables []string
}

func (c *checkpoint) owns(container connector.Container, name string) bool {
	return c.owner == container.Owner && slices.Contains(c.tables, name)
}

// tokenFor returns the token as Inspect reports it.
func (c *checkpoint) tokenFor(container connector.Container) string {
	if !c.owns(container, container.Name) {
		return ""
	}
	return c.token
}

func (c *checkpoint) scan(row pgx.Row) error {
	err := row.Scan(&c.owner, &c.token, &c.loadID, &c.method, &c.tables)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

func (t *target) checkpointSQL(format string) string {
	return fmt.Sprintf(format, quote(t.schema, checkpointTable))
}

// createCheckpointTable takes a lock, as two "create table if not exists" at once can fail.
func (t *target) createCheckpointTable(ctx context.Context) error {
	return t.transact(ctx, func(tx *transaction) error {
		tx.queue("select pg_advisory_xact_lock(hashtextextended($1, 0))", quote(t.schema, checkpointTable))
		tx.queue(t.checkpointSQL(createCheckpoint))
		return nil
	})
}

// readCheckpoint works before there is a checkpoint table. It waits for a step
// that is under way, and no other runs until the transaction ends.
func (t *target) readCheckpoint(ctx context.Context, tx *transaction, container connector.Container) (*checkpoint, error) {
	found := &checkpoint{}
	exists, err := tx.ask(ctx, "select to_regclass($1) is not null", quote(t.schema, checkpointTable))
	if err != nil || !exists {
		return found, err
	}
	t.queueLock(tx, container)
	tx.queue(t.checkpointSQL(selectCheckpoint), container.Name, t.schema).QueryRow(found.scan)
	return found, tx.flush(ctx)
}

// queueLock is a statement of its own, so that the next one sees the tables
// that were made by the step that it waited for.
func (t *target) queueLock(tx *transaction, container connector.Container) *pgx.QueuedQuery {
	tx.container = container.Name
	return tx.queue(t.checkpointSQL("select from %s where container = $1 for update"), container.Name)
}

// queueStep compares and sets the token. The next flush fills in the result, and
// fails unless the step may go on: in the given load, or in none, and with all of tables.
func (t *target) queueStep(tx *transaction, container connector.Container, tables []table, loadID string, step connector.Step) *checkpoint {
	t.queueLock(tx, container).Fn = func(results pgx.BatchResults) error {
		_, err := results.Exec()
		if code := serverError(err).Code; code == codeUnknownTable || code == codeUnknownSchema {
			return connector.ErrLost
		}
		return err
	}
	found := &checkpoint{}
	tx.queue(t.checkpointSQL(selectCheckpoint), container.Name, t.schema).QueryRow(func(row pgx.Row) error {
		if err := found.scan(row); err != nil {
			return err
		}
		return found.admit(container, tables, loadID, step)
	})
	tx.queue(t.checkpointSQL("update %s set token = $2 where container = $1"), container.Name, step.To)
	return found
}

func (c *checkpoint) admit(container connector.Container, tables []table, loadID string, step connector.Step) error {
	switch {
	case !c.owns(container, container.Name):
		return connector.ErrLost
	case c.token != step.From:
		return connector.ErrFenced
	case c.loadID != loadID:
		return connector.ErrLost
	}
	for _, table := range c.destinations(tables) {
		if !c.owns(container, table.Name) {
			return connector.ErrLost
		}
	}
	return nil
}

// destinations returns the tables that rows go to at present.
func (c *checkpoint) destinations(tables []table) []table {
	if c.method != replacing && c.method != appending {
		return tables
	}
	copies := make([]table, len(tables))
	for i, table := range tables {
		copies[i] = table.stagingCopy()
	}
	return copies
}

// queueSave records next, and takes its tables from any other container that had them.
func (t *target) queueSave(tx *transaction, container connector.Container, next checkpoint) {
	identifiers := make([]string, len(next.tables))
	for i, name := range next.tables {
		identifiers[i] = quote(t.schema, name)
	}
	tx.queue(t.checkpointSQL(`
		update %s set owner = $2, token = $3, load_id = $4, load_method = $5,
			tables = array(select distinct to_regclass(name) from unnest($6::text[]) name where to_regclass(name) is not null)
		where container = $1`),
		container.Name, container.Owner, next.token, next.loadID, string(next.method), identifiers)
	tx.queue(t.checkpointSQL(`
		update %[1]s other set tables = array(select unnest(other.tables) except select unnest(own.tables))
		from %[1]s own where own.container = $1 and other.container <> $1 and other.tables && own.tables`), container.Name)
}
