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

// publications are the names of an owner's. Only release 0.1.0 made the second, for the inserts of
// tables without a key. It is read while it exists, as the log before the upgrade needs it.
type publications struct{ changes, inserts string }

const publicationOptions = "(publish = 'insert, update, delete, truncate', publish_via_partition_root = true)"

func publicationsOf(owner string) publications {
	return publications{changes: nameOf(owner), inserts: nameOf(owner) + "_inserts"}
}

// nameOf names an owner's slot, publications and sessions.
func nameOf(owner string) string { return "sluice_" + owner }

// publication is what the catalog says of one. Its OID is 0 if there is none.
type publication struct {
	OID uint32
	// Version changes whenever its options are set.
	Version string
	// Complete says that it has the options which it was made with.
	Complete bool
	// Members are by their tables' OIDs.
	Members map[uint32]member
}

// published is an owner's publications.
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
		'Complete', pubinsert and pubupdate and pubdelete and pubtruncate and pubviaroot,
		'Members', (select json_object_agg(c.oid, json_build_object('Schema', nspname, 'Name', relname, 'OID', r.oid::int8,
				'Filtered', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') is not null))
			from pg_publication_rel r join pg_class c on c.oid = prrelid join pg_namespace n on n.oid = relnamespace where prpubid = p.oid))
	from pg_publication p where pubname = wanted), '{}') from unnest($1::name[]) with ordinality names (wanted, place) order by place`

func (p publications) read(ctx context.Context, conn *pgx.Conn) (published, error) {
	rows, _ := conn.Query(ctx, describePublication, []string{p.changes, p.inserts})
	found, err := pgx.CollectRows(rows, pgx.RowTo[publication])
	if err != nil {
		return published{}, fmt.Errorf("read the publications: %w", err)
	}
	return published{publication: found[0], inserts: found[1]}, nil
}

// names lists those that exist, for the replication session.
func (p publications) names(now published) string {
	if now.inserts.OID == 0 {
		return p.changes
	}
	return p.changes + "," + p.inserts
}

// carries reports whether a table still has the entry that it had, so that the log has no gap.
func (p published) carries(t *table, entry uint32) bool {
	oid := t.relation.OID
	return entry != 0 && (p.Members[oid].OID == entry || !t.keyed() && p.inserts.Members[oid].OID == entry)
}

// withdraw stops publishing a table that has lost its replica identity, so that its updates work again.
func (p publications) withdraw(ctx context.Context, conn *pgx.Conn, r relation) error {
	statement := "alter publication " + quote(p.changes) + " drop table " + r.from()
	if _, err := conn.Exec(ctx, statement); err != nil {
		return fmt.Errorf("table %s has lost its replica identity, and its updates fail until this is run: %s: %w", r, statement, err)
	}
	return nil
}

// repairs returns the statements that make the publication have just the given tables, whole. It leaves the entries
// that are right as they are, so their log has no gap, and an administrator can make them for a user who does not own the tables.
func (p publications) repairs(now published, tables []*table) []string {
	var statements, missing []string
	alter := "alter publication " + quote(p.changes)
	switch {
	case now.OID == 0:
		statements = append(statements, "create publication "+quote(p.changes)+" with "+publicationOptions)
	case !now.Complete:
		statements = append(statements, alter+" set "+publicationOptions)
	}
	for _, oid := range slices.Sorted(maps.Keys(now.Members)) {
		m := now.Members[oid]
		if m.Filtered || !slices.ContainsFunc(tables, func(t *table) bool { return t.relation.OID == oid }) {
			statements = append(statements, alter+" drop table only "+m.sql())
		}
	}
	for _, t := range tables {
		if m := now.Members[t.relation.OID]; m.OID == 0 || m.Filtered {
			missing = append(missing, t.relation.from())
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
		if now.OID == 0 {
			statements = append(statements, "alter publication "+quote(p.changes)+" owner to "+quote(conn.Config().User))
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
