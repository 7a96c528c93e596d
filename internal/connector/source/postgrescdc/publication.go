package postgrescdc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// publications are the names of a connection's two publications.
//
// PostgreSQL refuses to update a table whose updates are published, unless it has a replica identity. A partition
// that is added to a table without a primary key has none. So such a table goes into inserts, and each of its
// partitions goes into changes once it has an identity. Every other table goes into changes.
type publications struct{ changes, inserts string }

const (
	changesOptions = "(publish = 'insert, update, delete, truncate', publish_via_partition_root = true)"
	insertsOptions = "(publish = 'insert, truncate', publish_via_partition_root = true)"
)

func publicationsOf(owner string) publications {
	return publications{changes: nameOf(owner), inserts: nameOf(owner) + "_inserts"}
}

// nameOf names an owner's slot, publications and sessions.
func nameOf(owner string) string { return "sluice_" + owner }

// publication is what the catalog says of a publication. Its OID is 0 if there is none.
type publication struct {
	OID uint32
	// Version changes whenever its options are set.
	Version string
	// Complete says that it has the options which it was made with.
	Complete bool
	// Members are by their tables' OIDs.
	Members map[uint32]member
}

// published is what the catalog says of both publications.
type published struct {
	publication
	inserts publication
}

// member is a table's entry in a publication.
type member struct {
	tableName
	// OID is new if the table is made again, or removed and added: whenever the log may have a gap.
	OID uint32
	// Filtered says that it leaves out rows or columns.
	Filtered bool
}

// Servers before version 15 have neither prqual nor prattrs.
const describePublication = `
	select coalesce((select json_build_object('OID', p.oid::int8, 'Version', p.xmin::text,
		'Complete', pubinsert and pubtruncate and pubviaroot and pubupdate = (number = 1) and pubdelete = (number = 1),
		'Members', (select json_object_agg(c.oid, json_build_object('Schema', nspname, 'Name', relname, 'OID', r.oid::int8,
				'Filtered', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') is not null))
			from pg_publication_rel r join pg_class c on c.oid = prrelid join pg_namespace n on n.oid = relnamespace where prpubid = p.oid))
	from pg_publication p where pubname = wanted), '{}') from unnest($1::name[]) with ordinality names (wanted, number) order by number`

func (p publications) read(ctx context.Context, conn *pgx.Conn) (published, error) {
	rows, _ := conn.Query(ctx, describePublication, []string{p.changes, p.inserts})
	found, err := pgx.CollectRows(rows, pgx.RowTo[publication])
	if err != nil {
		return published{}, fmt.Errorf("read the publications: %w", err)
	}
	return published{publication: found[0], inserts: found[1]}, nil
}

// publishesByPartition reports whether a table's new partitions would have no replica identity.
func (r relation) publishesByPartition() bool { return r.Partitioned && len(r.Identity) == 0 }

// home returns the publication that a table belongs in.
func (p published) home(r relation) publication {
	if r.publishesByPartition() {
		return p.inserts
	}
	return p.publication
}

// carries reports whether a table still has the entry that it had, so that the log has no gap.
func (p published) carries(t *table, entry uint32) bool {
	oid := t.relation.OID
	return entry != 0 && (p.Members[oid].OID == entry || !t.keyed() && p.inserts.Members[oid].OID == entry)
}

// withdraw takes tables and partitions that have lost their replica identity out of the publication, so that their
// updates work again. It returns the publications as they then are.
func (p publications) withdraw(ctx context.Context, conn *pgx.Conn, now published, r relation) (published, error) {
	var names []string
	if now.Members[r.OID].OID != 0 && (!r.identified() || r.publishesByPartition()) {
		names = append(names, r.from())
	}
	for _, l := range r.Leaves {
		if r.Partitioned && !l.Identified && now.Members[l.OID].OID != 0 {
			names = append(names, "only "+l.sql())
		}
	}
	if names == nil {
		return now, nil
	}
	statement := "alter publication " + quote(p.changes) + " drop table " + strings.Join(names, ", ")
	if _, err := conn.Exec(ctx, statement); err != nil {
		return now, fmt.Errorf("table %s has lost its replica identity, and its updates fail until this is run: %s: %w", r, statement, err)
	}
	return p.read(ctx, conn)
}

// repairs returns the statements that make the publications have just the given tables.
func (p publications) repairs(now published, tables []*table) []string {
	changes, inserts := map[uint32]string{}, map[uint32]string{}
	for _, t := range tables {
		r := t.relation
		// An entry that is there stays, because the stored state may rely on it.
		if r.publishesByPartition() || now.inserts.Members[r.OID].OID != 0 {
			inserts[r.OID] = r.from()
		}
		if !r.publishesByPartition() {
			changes[r.OID] = r.from()
			continue
		}
		for _, l := range r.Leaves {
			changes[l.OID] = "only " + l.sql()
		}
	}
	return append(now.repairs(p.changes, changesOptions, changes), now.inserts.repairs(p.inserts, insertsOptions, inserts)...)
}

// repairs returns the statements that give a publication its options and the wanted tables, which are by OID. Entries that
// are right stay as they are. So their log has no gap, and an administrator can make them for a user who does not own the tables.
func (p publication) repairs(name, options string, wanted map[uint32]string) []string {
	var statements, missing []string
	alter := "alter publication " + quote(name)
	switch {
	case p.OID == 0:
		statements = append(statements, "create publication "+quote(name)+" with "+options)
	case !p.Complete:
		statements = append(statements, alter+" set "+options)
	}
	for _, oid := range slices.Sorted(maps.Keys(p.Members)) {
		if m := p.Members[oid]; m.Filtered || wanted[oid] == "" {
			statements = append(statements, alter+" drop table only "+m.sql())
		}
	}
	for _, oid := range slices.Sorted(maps.Keys(wanted)) {
		if m := p.Members[oid]; m.OID == 0 || m.Filtered {
			missing = append(missing, wanted[oid])
		}
	}
	if len(missing) > 0 {
		statements = append(statements, alter+" add table "+strings.Join(missing, ", "))
	}
	return statements
}

// publish makes the repairs, and returns the publications as they then are.
func (p publications) publish(ctx context.Context, conn *pgx.Conn, now published, tables []*table) (published, error) {
	statements := p.repairs(now, tables)
	if len(statements) == 0 {
		return now, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := conn.PgConn().Exec(ctx, strings.Join(statements, "; ")).ReadAll()
	if refusal := pgclient.ServerError(err); refusal.Code == codeNoPrivilege {
		if now.OID == 0 || now.inserts.OID == 0 {
			owner := " owner to " + quote(conn.Config().User)
			statements = append(statements, "alter publication "+quote(p.changes)+owner, "alter publication "+quote(p.inserts)+owner)
		}
		return now, fault.Forbidden("the user may not publish the tables (%s); make it their owner and grant it create on the database, or as a superuser run: %s",
			refusal.Message, strings.Join(statements, "; "))
	}
	if err != nil {
		return now, fmt.Errorf("publish the tables: %w", err)
	}
	return p.read(ctx, conn)
}

func (p publications) drop() string {
	return "drop publication if exists " + quote(p.changes) + ", " + quote(p.inserts)
}
