package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// takeOverObstacle says why no copy could keep all that taking over a table would destroy, or returns "".
func (e *editor) takeOverObstacle(ctx context.Context, t table, from *shape) (string, error) {
	owned, err := e.tx.ask(ctx, "select pg_has_role(relowner, 'usage') from pg_class where oid = $1::regclass", t.identifier())
	if err != nil {
		return "", err
	}
	if !owned {
		return fmt.Sprintf("table %q belongs to another user, so it cannot be taken over; choose another name, or make Sluice's user its owner", t.Name), nil
	}
	if len(from.Children) == 0 {
		return "", requireAllRowsVisible(ctx, e.tx, t)
	}
	if hasRows, err := e.HasRows(ctx, t.Name); !hasRows || err != nil {
		return "", err
	}
	return fmt.Sprintf("table %q cannot be emptied without harm to the rows of %s; choose another name, or drop the foreign key or the inheritance",
		t.Name, strings.Join(from.Children, ", ")), nil
}

func (e *editor) KeepCopy(ctx context.Context, edit relational.Edit) error {
	original, kept := e.table(edit.Name), e.target.named(edit.Copy)
	e.tx.queue("lock table " + original.identifier()) // No row may arrive between the copy and the emptying.
	if err := e.tx.flush(ctx); err != nil {
		return err
	}
	e.tx.queue(fmt.Sprintf("create table %s as table %s", kept.identifier(), original.identifier()))
	return restrictReaders(ctx, e.tx, kept, original)
}

// selectRestrictions returns the statements that limit readers of the new table $1 to those of the original $2. Default
// privileges may have granted others access. Row security without a policy limits it to its owner.
const selectRestrictions = `
	select array(
		select distinct format('revoke all on %s from %s', made.oid::regclass, case grantee when 0 then 'public' else grantee::regrole::text end)
		from aclexplode(made.relacl)
		where grantee <> made.relowner
			and not has_table_privilege(case grantee when 0 then 'public' else pg_get_userbyid(grantee) end, original.oid, 'select')
		union all select format('alter table %s enable row level security', made.oid::regclass) where original.relrowsecurity
		union all select format('grant select on %s to %s', made.oid::regclass, original.relowner::regrole) where original.relowner <> made.relowner)
	from pg_class made, pg_class original where made.oid = to_regclass($1) and original.oid = to_regclass($2)`

// restrictReaders keeps a table that was just made from those who cannot read the original.
func restrictReaders(ctx context.Context, tx *transaction, made, original table) error {
	var statements []string
	tx.queue(selectRestrictions, made.identifier(), original.identifier()).QueryRow(func(row pgx.Row) error { return row.Scan(&statements) })
	if err := tx.flush(ctx); err != nil {
		return err
	}
	for _, statement := range statements {
		tx.queue(statement)
	}
	return nil
}
