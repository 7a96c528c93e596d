package target

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
)

// DescribeTable reads the columns and keys of one of a target's tables. It returns nil if there is no such table.
func (s *Service) DescribeTable(ctx context.Context, t *Target, name string) (table *connector.ExistingTable, err error) {
	if err := access.RequireChange(ctx, s.pool, t.Resource()); err != nil || !t.Spec.ExistingTables {
		return nil, fault.About(err, "reading a target's tables")
	}
	ctx, cancel := context.WithTimeout(ctx, catalog.ProbeTimeout)
	defer cancel()
	err = t.UseExisting(ctx, func(target connector.ExistingTarget) (err error) {
		table, err = target.Describe(ctx, name)
		return err
	})
	if err != nil {
		return nil, fault.Conflict("table %s could not be read: %v", fault.Quote(name), err)
	}
	return table, nil
}

// UseExisting opens a connection to a target with Spec.ExistingTables, passes it to call, and closes it.
func (t *Target) UseExisting(ctx context.Context, call func(connector.ExistingTarget) error) error {
	return t.use(ctx, func(target connector.Target) error { return call(target.(connector.Matcher).Existing()) })
}

// RequireMayMatch refuses a caller who may not change the target. Writing to an existing table uses the
// target's credentials to overwrite what someone else keeps there.
func (t *Target) RequireMayMatch(ctx context.Context, tx *catalog.Tx) error {
	return fault.At(fault.About(access.RequireChange(ctx, tx, t.Resource()), "writing to an existing table"), "match_on")
}

// Retire tells an existing table's other writers that the container's owner has stopped for good.
// If the target does not answer, they only go on sparing the rows that have its values.
func (t *Target) Retire(ctx context.Context, container connector.Container) {
	if !container.IsExisting() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, catalog.ProbeTimeout)
	defer cancel()
	_ = t.UseExisting(ctx, func(target connector.ExistingTarget) error { return target.Retire(ctx, container) })
}

// ReservedColumns returns the columns for which ReserveColumns was last called with this place, or nil if it never was.
func ReservedColumns(ctx context.Context, tx *catalog.Tx, place uuid.UUID) (names []string, err error) {
	err = tx.QueryRow(ctx, "select (select names from matched_columns where writer_place = $1 limit 1)", place).Scan(&names)
	return names, fault.Wrap(err, "read which columns are written already")
}

// ReserveColumns notes which columns of an existing table a stream or a sink writes.
// It refuses a column that another one writes, and a table that another one owns.
func (t *Target) ReserveColumns(ctx context.Context, tx *catalog.Tx, ownID string, place uuid.UUID, container connector.Container) error {
	tablePlace, names := t.placeOf(container.Name), container.MatchedColumns()
	owners, err := writersAt(ctx, tx, tablePlace, ownID)
	if err != nil {
		return err
	}
	if len(owners) > 0 {
		return fault.At(fault.Conflict("table %q belongs to %s, which would undo these writes; map the fields there, or choose another table",
			container.Name, owners[0]), "name")
	}

	type reservation struct {
		WriterPlace uuid.UUID
		Names       []string
	}
	overlapping, err := database.Collect(ctx, tx, pgx.RowToStructByName[reservation],
		"select writer_place, names from matched_columns where table_place = $1 and names && $2", tablePlace, names)
	if err != nil {
		return fault.Wrap(err, "read which columns are written already")
	}
	for _, other := range overlapping {
		writers, err := writersAt(ctx, tx, other.WriterPlace, ownID)
		if err != nil {
			return err
		}
		if len(writers) > 0 {
			i := slices.IndexFunc(container.Columns, func(c connector.Column) bool {
				return slices.Contains(names, c.Name) && slices.Contains(other.Names, c.Name)
			})
			return fault.At(fault.Conflict("%s already writes column %q of table %q; leave the column to one of the two",
				writers[0], container.Columns[i].Name, container.Name), "columns", i)
		}
	}

	_, err = tx.Exec(ctx, `with forgotten as (delete from matched_columns where writer_id <> $1 and writer_id not in (select id from lineage_node))
		insert into matched_columns values ($1, $2, $3, $4)
		on conflict (writer_id) do update set writer_place = $2, table_place = $3, names = $4`, ownID, place, tablePlace, names)
	return fault.Wrap(err, "note which columns are written")
}
