package postgrescdc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// publications are an owner's two. The second is for tables without a replica
// identity: to publish their updates and deletes would make those fail.
type publications struct{ changes, inserts string }

func publicationsOf(owner string) publications {
	return publications{changes: nameOf(owner), inserts: nameOf(owner) + "_inserts"}
}

// nameOf names an owner's slot, publications and sessions.
func nameOf(owner string) string { return "sluice_" + owner }

// member is a table's entry in a publication.
type member struct {
	// OID is new if the table or the publication is made again, or the table is removed
	// and added: whenever the log may have a gap.
	OID     uint32
	Updates bool
}

// members returns the entries by their tables' OIDs.
func (p publications) members(ctx context.Context, conn *pgx.Conn) (map[uint32]member, error) {
	rows, _ := conn.Query(ctx, `
		select r.prrelid, r.oid, p.pubupdate from pg_publication p join pg_publication_rel r on r.prpubid = p.oid
		where p.pubinsert and p.pubtruncate and p.pubviaroot
			and (p.pubname = $1 and p.pubupdate and p.pubdelete or p.pubname = $2 and not p.pubupdate and not p.pubdelete)
			and (select count(*) from pg_publication where pubname in ($1, $2)) = 2`, p.changes, p.inserts)
	members := map[uint32]member{}
	var table uint32
	var m member
	if _, err := pgx.ForEachRow(rows, []any{&table, &m.OID, &m.Updates}, func() error { members[table] = m; return nil }); err != nil {
		return nil, fmt.Errorf("read the publications: %w", err)
	}
	return members, nil
}

// withdraw stops publishing the updates of a table that has lost its replica identity, so that they work again.
func (p publications) withdraw(ctx context.Context, conn *pgx.Conn, r relation) error {
	statement := "alter publication " + quote(p.changes) + " drop table " + r.from()
	if _, err := conn.Exec(ctx, statement); err != nil {
		return fmt.Errorf("table %s has lost its replica identity, and its updates fail until this is run: %s: %w", r, statement, err)
	}
	return nil
}

// publish leaves publications that are right as they are, so that an administrator
// can make them for a user who does not own the tables.
func (p publications) publish(ctx context.Context, conn *pgx.Conn, tables []*table, members map[uint32]member) error {
	right := len(members) == len(tables)
	var changes, inserts []string
	for _, t := range tables {
		updates := len(t.relation.Identity) > 0
		if updates {
			changes = append(changes, t.relation.from())
		} else {
			inserts = append(inserts, t.relation.from())
		}
		m, published := members[t.relation.OID]
		right = right && published && m.Updates == updates
	}
	if right {
		return nil
	}
	statements := []string{p.drop(), create(p.changes, changes, "insert, update, delete, truncate"), create(p.inserts, inserts, "insert, truncate")}
	_, err := conn.PgConn().Exec(ctx, strings.Join(statements, "; ")).ReadAll()
	if refusal := pgclient.ServerError(err); refusal.Code == codeNoPrivilege {
		user := quote(conn.Config().User)
		statements = slices.Concat(statements, []string{
			"alter publication " + quote(p.changes) + " owner to " + user, "alter publication " + quote(p.inserts) + " owner to " + user,
		})
		return fault.Forbidden("the user may not publish the tables (%s); make it their owner and grant it create on the database, or as a superuser run: %s",
			refusal.Message, strings.Join(statements, "; "))
	}
	if err != nil {
		return fmt.Errorf("publish the tables: %w", err)
	}
	return nil
}

func (p publications) drop() string {
	return "drop publication if exists " + quote(p.changes) + ", " + quote(p.inserts)
}

func create(name string, tables []string, operations string) string {
	statement := "create publication " + quote(name)
	if len(tables) > 0 {
		statement += " for table " + strings.Join(tables, ", ")
	}
	return statement + " with (publish = '" + operations + "', publish_via_partition_root = true)"
}
