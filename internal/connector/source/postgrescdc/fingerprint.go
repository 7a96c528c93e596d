package postgrescdc

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// fingerprint summarises the catalog entries whose changes can alter a table's rows without appearing in the log.
// It includes the versions of catalog rows, so it also shows a change that was undone before the next inspection.
type fingerprint struct {
	Publication digest `json:"publication"`
	// Index identifies the table's index that makes a change stream's key unique.
	Index uint32 `json:"index,omitempty"`
	// Files changes when the table is rewritten or truncated. It is 0 for a partitioned one.
	Files digest `json:"files,omitempty"`
	// Fields are by their index in a schema.Row.
	Fields map[int]fieldPrint `json:"fields"`
	// Types has the column.Spelling of every field.
	Types map[string]digest `json:"types"`
	// Partitions are by OID.
	Partitions map[uint32]digest `json:"partitions"`
}

type fieldPrint struct {
	// Column changes when another column has the field's name, or the column has another type.
	Column digest `json:"c"`
	// Version changes whenever the column is altered.
	Version digest `json:"v"`
}

// digest is a short hash, as the state is stored with every batch.
type digest uint32

// unseenPartition marks a partition that the log has named, but that no inspection has found yet.
const unseenPartition digest = 0

func digestOf(parts ...any) digest { return max(digest(hash(fmt.Sprintln(parts...))), 1) }

// fingerprint requires that the table has passed its checks.
func (t *table) fingerprint(p published) *fingerprint {
	f := &fingerprint{
		Publication: digestOf(p.Version), Fields: map[int]fieldPrint{}, Types: map[string]digest{}, Partitions: map[uint32]digest{},
	}
	if t.relation.publishesByPartition() {
		f.Publication = digestOf(p.Version, p.inserts.Version)
	}
	if index := t.relation.indexWithin(t.schema.PrimaryKey); index != nil {
		f.Index = index.OID
	}
	for _, field := range t.fields {
		c := t.relation.column(field.Name)
		typ := c.Type
		if typ == pgtype.VarcharOID {
			typ = pgtype.TextOID // One becomes the other with its values as they are.
		}
		f.Fields[field.Slot] = fieldPrint{Column: digestOf(c.Number, typ), Version: digestOf(c.Version)}
		for name, version := range c.Spelling {
			f.Types[name] = digestOf(version)
		}
	}
	for _, l := range t.relation.Leaves {
		if t.relation.Partitioned {
			f.Partitions[l.OID] = digestOf(l.File, l.Link, p.Members[l.OID].OID)
		} else {
			f.Files = digestOf(l.File)
		}
	}
	return f
}

func (f *fingerprint) equal(other *fingerprint) bool { return reflect.DeepEqual(f, other) }

// divergence says why a stream may have stopped being equal to its table between two fingerprints, or returns "".
// A change stream is read again at any doubt, as that writes only differences. An append stream can only
// be reported, so for it the changes that leave values as they are must not count.
func (r *run) divergence(ctx context.Context, t *table, before, now *fingerprint) (string, error) {
	if reason := t.alteration(before, now); reason != "" {
		return reason, nil
	}
	for _, field := range t.fields {
		if _, known := before.Fields[field.Slot]; known {
			continue
		}
		reason := fmt.Sprintf("the stream has a new field, %q", field.Name)
		if t.keyed() {
			return reason, nil
		}
		if r.config.addsColumns && r.state.of(t).Columns.wasAdded(field.Name) && !t.relation.column(field.Name).Defaulted {
			continue // The field was there before the column's first value.
		}
		filled, err := hasRows(ctx, r.conn, t.relation.from()+" where "+quote(field.Name)+" is distinct from null")
		if err != nil || filled {
			return reason, err
		}
	}
	for _, l := range t.relation.Leaves {
		if !t.relation.Partitioned || before.Partitions[l.OID] != unseenPartition {
			continue
		}
		brought, err := bringsRows(ctx, r.conn, t, l)
		if err != nil || brought {
			return fmt.Sprintf("partition %s was attached with rows, or got rows before its updates and deletes were published", l), err
		}
	}
	return "", nil
}

// alteration is the part of a divergence that the fingerprints alone show.
func (t *table) alteration(before, now *fingerprint) string {
	rewritten := before.Files != now.Files
	for oid, was := range before.Partitions {
		is, stays := now.Partitions[oid]
		if !stays || was != unseenPartition && was != is {
			return "a partition was detached, dropped, truncated or rewritten"
		}
	}
	for _, field := range t.fields {
		was, known := before.Fields[field.Slot]
		is := now.Fields[field.Slot]
		if known && (was.Column != is.Column || was.Version != is.Version && (rewritten || t.keyed())) {
			return fmt.Sprintf("column %q was altered", field.Name)
		}
	}
	isRespelt := func(name string) bool {
		was, known := before.Types[name]
		// A new label of an enum may have been used and renamed since the last look.
		return was != now.Types[name] && (known || t.keyed())
	}
	switch {
	case before.Publication != now.Publication:
		return "its publication was altered"
	case slices.ContainsFunc(slices.Collect(maps.Keys(now.Types)), isRespelt):
		return "the type of a column was altered"
	case before.Index != now.Index:
		return "its key was made anew"
	case rewritten && t.keyed():
		return "it was rewritten or truncated"
	}
	return ""
}

// bringsRows reports whether a new partition may have had rows before it was attached, or has lost some without a trace in the log.
func bringsRows(ctx context.Context, conn *pgx.Conn, t *table, l leaf) (bool, error) {
	switch {
	case l.File != l.OID: // A table's first file has its OID.
		return true, nil
	case t.relation.publishesByPartition():
		// Only its inserts were published until now. A deleted row keeps its space until a vacuum, and is counted after that.
		return hasRows(ctx, conn, fmt.Sprintf("pg_relation_size(%d::oid) size where size is distinct from 0 or pg_stat_get_tuples_deleted(%[1]d::oid) > 0", l.OID))
	case l.Born && !t.keyed():
		return hasRows(ctx, conn, l.sql()+" where xmin::text = '"+l.Attached+"'")
	}
	return hasRows(ctx, conn, l.sql())
}

// hasRows also returns true if the table is gone or may not be read, as it may have some.
func hasRows(ctx context.Context, conn *pgx.Conn, from string) (has bool, err error) {
	err = conn.QueryRow(ctx, "select exists (select from "+from+")", pgx.QueryExecModeExec).Scan(&has)
	if code := pgclient.ServerError(err).Code; code == codeUnknownTable || code == codeNoPrivilege {
		return true, nil
	}
	return has, fault.Wrap(err, "look for rows that the log lacks")
}
