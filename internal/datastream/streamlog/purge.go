package streamlog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// An erasure first marks what must go from a log, and then removes it. The marks are in temporary tables, so
// their number costs no memory. They stay until the transaction ends, for the log's readers to take them back too.
const (
	markedEntries = "pg_temp.marked_entry"
	markedKeys    = "pg_temp.marked_key"
	entryColumns  = "position, written_at, op, key, before, after"
)

// PreparePurges creates the tables of a transaction's purges.
func PreparePurges(ctx context.Context, tx pgx.Tx) error {
	// A marked key loses its history. If it is kept, its row is fields or else the present one.
	_, err := tx.Exec(ctx, `
		create temporary table marked_entry (log_id text collate "C", position bigint, written_at timestamptz, op text,
			key text collate "C", before text[], after text[], primary key (log_id, position)) on commit drop;
		create temporary table marked_key (log_id text collate "C", key text collate "C", kept boolean not null, fields text[],
			done boolean not null default false, primary key (log_id, key)) on commit drop`)
	return err
}

// Purge takes an erased record's entries out of one log.
type Purge struct {
	*Log
	// Copies are relations of the log's entries that readers keep, and that the log itself may have dropped.
	Copies []string
	// Since is the position up to which an earlier purge of the same record has searched, and Searched the same for this one.
	Since, Searched int64
	// Floor is above 0 if entries have been dropped whole. Pruned is also set if only earlier rows of keys have.
	Floor  int64
	Pruned bool
	// StopWriters is called before the log is locked, as its writers lock their readers first.
	StopWriters func(context.Context) error

	tx     pgx.Tx
	writer *Writer
	// lockedAt is the head before this purge wrote anything.
	lockedAt int64
}

// Purge begins a purge, in a transaction that has been through PreparePurges.
func (l *Log) Purge(ctx context.Context, tx pgx.Tx) (*Purge, error) {
	p := &Purge{Log: l, tx: tx}
	err := tx.QueryRow(ctx, "select head, floor, horizon > 0 from data_log where id = $1", l.ID).Scan(&p.Searched, &p.Floor, &p.Pruned)
	return p, err
}

// MarkedEntries is a relation of the marked entries, with the columns of Entries. After Remove it has all those of the marked keys.
func (p *Purge) MarkedEntries() string {
	return fmt.Sprintf("(select %s from %s where log_id = %s)", entryColumns, markedEntries, p.id())
}

// MarkedKeys is a query of the keys under which sinks know what is marked. In an append stream those are positions.
func (p *Purge) MarkedKeys() string {
	if !p.Schema.IsChange() {
		return `select position::text collate "C" as key from ` + p.MarkedEntries() + " e"
	}
	return fmt.Sprintf("select key from %s where log_id = %s", markedKeys, p.id())
}

// DeletedKeys is a query of the keys that Remove has left without a row.
func (p *Purge) DeletedKeys() string {
	return fmt.Sprintf("select key from %s where log_id = %s and done and fields is null", markedKeys, p.id())
}

// HasMarks reports whether anything has been marked.
func (p *Purge) HasMarks(ctx context.Context) (has bool, err error) {
	err = p.tx.QueryRow(ctx, "select exists ("+p.MarkedKeys()+")").Scan(&has)
	return has, err
}

// Written returns the positions, in (after, until], of the entries that this purge has written.
func (p *Purge) Written() (after, until int64) {
	if p.writer == nil {
		return 0, 0
	}
	return p.lockedAt, p.writer.Head()
}

// Writer locks the log, the first time that it is called.
func (p *Purge) Writer(ctx context.Context) (*Writer, error) {
	if p.writer != nil {
		return p.writer, nil
	}
	if err := p.StopWriters(ctx); err != nil {
		return nil, err
	}
	// The pruner deletes entries and then locks the log, so it has to be kept away first.
	if _, err := p.Pin(ctx, p.tx, Earliest); err != nil {
		return nil, err
	}
	writer, err := p.Lock(ctx, p.tx)
	if err != nil {
		return nil, err
	}
	p.writer, p.lockedAt = writer, writer.Head()
	return writer, nil
}

// Remove deletes what has been marked. In a change stream, each marked key gets one new entry in place of all
// that it had: its row, or a delete with nothing but the key. So every reader, however far behind, ends up right.
func (p *Purge) Remove(ctx context.Context) error {
	if has, err := p.HasMarks(ctx); err != nil || !has {
		return err
	}
	if !p.Schema.IsChange() {
		_, err := p.tx.Exec(ctx, fmt.Sprintf("delete from data_entry where log_id = %s and position = any(array(select position from %s e))", p.id(), p.MarkedEntries()))
		return err
	}
	writer, err := p.Writer(ctx)
	if err != nil {
		return err
	}
	open := fmt.Sprintf("k.log_id = %s and not k.done", p.id())
	batch := &pgx.Batch{}
	batch.Queue(fmt.Sprintf("update %s k set fields = case when kept then coalesce(fields, %s) end where %s", markedKeys, p.lastRow("k.key"), open))
	batch.Queue(fmt.Sprintf(`with gone as (
			delete from data_entry where ctid = any(array(select e.ctid from %s k,
				lateral (select ctid from data_entry where log_id = k.log_id and key = k.key offset 0) e where %s))
			returning log_id, %s)
		insert into %s select * from gone on conflict do nothing`, markedKeys, open, entryColumns, markedEntries))
	if err := p.tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("delete the marked keys: %w", err)
	}
	_, err = writer.AppendQuery(ctx, Query{Select: fmt.Sprintf(
		"select key as ordinal, case when fields is null then 'd' else 'r' end as op, coalesce(fields, %s) as fields from %s k where %s",
		p.KeyRow("key"), markedKeys, open)})
	if err != nil {
		return err
	}
	_, err = p.tx.Exec(ctx, fmt.Sprintf("update %s k set done = true where %s", markedKeys, open))
	return err
}
