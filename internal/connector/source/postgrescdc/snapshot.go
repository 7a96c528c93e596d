package postgrescdc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/connector/source"
)

// startOver makes a new slot, and stores the tables as they are at its start.
func (r *run) startOver(ctx context.Context, skipSnapshot bool) error {
	if err := dropSlot(ctx, r.conn, r.slot); err != nil {
		return err
	}
	members, err := r.publications.members(ctx, r.conn)
	if err != nil {
		return err
	}
	position, err := createSlot(ctx, r.replication, r.slot)
	if err != nil {
		return err
	}
	r.state.Tables = map[string]*tableState{}
	for _, t := range r.tables {
		r.state.Tables[t.label] = &tableState{Member: members[t.relation.OID].OID}
	}
	if !skipSnapshot {
		if err := r.snapshot(ctx); err != nil {
			return err
		}
	}
	if err := r.replication.Exec(ctx, "commit").Close(); err != nil {
		return fmt.Errorf("end the snapshot: %w", err)
	}
	r.state.Position = position
	for _, t := range r.tables {
		r.state.Appended = r.state.Appended || !t.keyed()
	}
	return r.flush(ctx)
}

func (r *run) snapshot(ctx context.Context) error {
	if err := r.lockTables(ctx); err != nil {
		return err
	}
	// Append streams come last, as an interruption does no harm until one of them has rows.
	for _, keyed := range []bool{true, false} {
		for _, t := range r.tables {
			if t.keyed() != keyed {
				continue
			}
			if err := r.copyTable(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// lockTables keeps the tables from being rewritten, and checks that none has been since
// the slot's start. To the snapshot it would look empty, and the log would not say so.
func (r *run) lockTables(ctx context.Context) error {
	var names, oids []string
	for _, t := range r.tables {
		names, oids = append(names, t.relation.from()), append(oids, fmt.Sprint(t.relation.OID))
	}
	results, err := r.replication.Exec(ctx, fmt.Sprintf(`
		lock table %s in access share mode;
		select from pg_class c, unnest('{%s}'::oid[]) root
		where c.oid = any (root || array(select relid::oid from pg_partition_tree(root)))
			and c.relkind = 'r' and c.relfilenode is distinct from pg_relation_filenode(c.oid)`,
		strings.Join(names, ", "), strings.Join(oids, ","))).ReadAll()
	if err != nil {
		return fmt.Errorf("lock the tables for the snapshot: %w", err)
	}
	if results[1].CommandTag.RowsAffected() > 0 {
		return errors.New("a table was truncated or rewritten just as its snapshot began; the next attempt takes a new one")
	}
	return nil
}

func (r *run) copyTable(ctx context.Context, t *table) error {
	if t.keyed() {
		r.add(source.Change{Action: source.Mark, Binding: t.binding})
	}
	known := r.state.Tables[t.label]
	// Rows are read from the socket as they are stored, so memory holds one batch.
	results := r.replication.Exec(ctx, t.selectAll())
	for results.NextResult() {
		for rows, count := results.ResultReader(), 1; rows.NextRow(); count++ {
			if r.filled(1) {
				if err := r.flush(ctx); err != nil {
					return err
				}
			}
			row := r.textsOf(rows.Values())
			change := t.change(source.Snapshot, row, nil)
			switch {
			case !t.keyed():
				r.state.Appended = true
				if change.Action == source.Reject {
					change.Identity = fmt.Sprintf("%s, row %d of the snapshot", t.label, count)
				}
			case change.Action == source.Reject:
				known.doubt(change.Identity)
			}
			r.add(change)
		}
	}
	err := results.Close()
	if refusal := pgclient.ServerError(err); refusal.Code == codeNoPrivilege {
		return fault.Forbidden("the user may not read all of table %s (%s); if it has row security, run: alter role %s bypassrls",
			t.label, refusal.Message, quote(r.conn.Config().User))
	}
	if err != nil {
		return fmt.Errorf("read the snapshot of table %s: %w", t.label, err)
	}
	if t.keyed() {
		r.add(source.Change{Action: source.Sweep, Binding: t.binding})
	}
	known.Width = t.schema.Width
	return nil
}

// textsOf copies a result's row, and counts it towards the batch.
func (r *run) textsOf(values [][]byte) texts {
	row := make(texts, len(values))
	for i, text := range values {
		row[i] = value.Value{Text: string(text), Present: text != nil}
		r.bytes += len(text)
	}
	return row
}
