package postgrescdc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// check says why a table, as last described, cannot fill its stream. all are the connection's tables.
func (c config) check(t *table, all []*table) error {
	if err := c.checkRows(t, all); err != nil {
		return err
	}
	return t.checkKey()
}

// checkRows checks that the log and the user's queries have every row of the table, with each of the stream's fields.
func (c config) checkRows(t *table, all []*table) error {
	r, user := t.relation, c.conn.User
	switch {
	case r.OID == 0:
		return noSuchTable(t.name)
	case !r.Logged:
		return fault.Conflict("table %s, or a partition of it, is unlogged or foreign, so the log lacks its changes; run: alter table %s set logged", r, r.sql())
	case !r.Selectable:
		return fault.Forbidden("user %q may not read table %s; run: grant usage on schema %s to %s; grant select on %s to %[4]s",
			user, r, quote(r.Schema), quote(user), r.sql())
	case r.Restricted:
		return fault.Forbidden("row security hides rows of table %s from user %q, and the log would not hide them; to read them all, run: alter role %s bypassrls",
			r, user, quote(user))
	case r.Inherited && !c.leavesOutInherited:
		return fault.Conflict("other tables inherit from table %s, and its stream would lack their rows; "+
			"set %s to %s, and give each of them a stream of its own", r, settingInherited, inheritedLeaveOut)
	}
	for _, other := range all {
		if other != t && other.relation.Partitioned && r.sharesRowsWith(other.relation) {
			return fault.Conflict("tables %s and %s share a partition, and the log names only one of them; read one through another connection", r, other.relation)
		}
	}
	var faults []error
	for _, field := range t.fields {
		faults = append(faults, r.supplies(field.Name))
	}
	return errors.Join(faults...)
}

// sharesRowsWith relies on the leaves of two tables being either apart, or those of one all among the other's.
func (r relation) sharesRowsWith(other relation) bool {
	return len(r.Leaves) > 0 && slices.ContainsFunc(other.Leaves, func(l leaf) bool { return l.OID == r.Leaves[0].OID })
}

func (r relation) supplies(field string) error {
	switch c := r.column(field); {
	case c == nil:
		var names []string
		for _, other := range r.Columns {
			names = append(names, other.Name)
		}
		return fault.Conflict("table %s has no column for the stream's field %q; add the column, or rename or remove the field%s", r, field, fault.Suggest(field, names))
	case c.Generated:
		return fault.Conflict("column %q of table %s is generated, and PostgreSQL does not send its changes; make it a computed field of the stream, or remove the field", field, r)
	case c.NamesObjects:
		return fault.Conflict("column %q of table %s shows the names of database objects, which change without a word in the log; remove the field, or make the column text", field, r)
	}
	return nil
}

// checkKey checks that the log tells of each update and delete, and says which of the stream's rows it is of.
func (t *table) checkKey() error {
	r, key := t.relation, t.schema.PrimaryKey
	if !t.keyed() {
		return r.checkIdentified()
	}
	fields := strings.Join(key, ", ")
	for _, index := range r.Deferrable {
		if within(index, key) {
			return fault.Conflict("table %s checks its key (%s) late, so two rows can share it for a while and one would be lost; "+
				"make the constraint not deferrable, or give the stream another primary key", r, fields)
		}
	}
	index := r.indexWithin(key)
	switch {
	case r.Partitioned && !within(key, r.Identity):
		return fault.Conflict("the stream's primary key (%s) must be the primary key of the partitioned table %s, and part of each partition's replica identity; "+
			"change either key, or run for each partition: alter table ... replica identity default", fields, r)
	case index == nil:
		quoted := make([]string, len(key))
		for i, name := range key {
			quoted[i] = quote(name)
		}
		return fault.Conflict("nothing makes the stream's primary key (%s) unique and not null in table %s, so rows that share it would be lost; "+
			"give the stream the table's primary key, or run: alter table %s alter %s set not null, add unique (%s)",
			fields, r, r.sql(), strings.Join(quoted, " set not null, alter "), strings.Join(quoted, ", "))
	case !within(key, r.Identity):
		return fault.Conflict("the replica identity of table %s does not cover the stream's primary key (%s), so the log would not say which row has changed; "+
			"give both the same primary key, or run: alter table %s replica identity full", r, fields, r.sql())
	}
	for _, name := range index.Columns {
		if field := t.fields[t.field(name)]; mergesValues(*r.column(name), field.Type) {
			return fault.Conflict("two values of column %q of table %s can be the same %s, so rows would be lost; give the key field the type STRING", name, r, field.Type.Nullable())
		}
	}
	return nil
}

// mergesValues reports whether values that differ in a column can be equal in a field, as the texts 1 and 01 are in an INT.
func mergesValues(c column, field schema.Type) bool {
	switch field.Kind {
	case schema.Char, schema.Varchar:
		return false
	case schema.Float:
		return c.Type != pgtype.Float4OID
	case schema.Double:
		return !slices.Contains([]uint32{pgtype.Float4OID, pgtype.Float8OID, pgtype.Int2OID, pgtype.Int4OID}, c.Type)
	}
	return c.Textual
}

func (r relation) checkIdentified() error {
	for _, l := range r.Leaves {
		if !l.Identified {
			return fault.Conflict("table %s has no replica identity that can be published, so its updates and deletes would go unseen; "+
				"give it a primary key or, unless it has a generated column, run: alter table %s replica identity full", l, l.sql())
		}
	}
	return nil
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// setFullIdentity gives a table or its partitions replica identity full if they have no key, so that updates and deletes are logged.
// It skips those that the user may not alter, which checkKey then reports.
func (r *run) setFullIdentity(ctx context.Context, t *table) error {
	for i, l := range t.relation.Leaves {
		if !l.Bare {
			continue
		}
		statement := "alter table " + l.sql() + " replica identity full"
		_, err := r.conn.Exec(ctx, setLockTimeout+"; "+statement)
		if pgclient.ServerError(err).Code == codeNoPrivilege {
			continue
		}
		if err != nil {
			return fmt.Errorf("%s, so that its updates and deletes are seen: %w", statement, err)
		}
		t.relation.Leaves[i].Identified = true
		r.warn("Table %s has no primary key, so it now has replica identity full. Without that, the log would lack its updates and deletes.", l)
	}
	return nil
}
