package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// A filter predicate hides rows from a delete, and an INSTEAD OF trigger can drop any write, both without an error.
// An update of a hidden row needs no check: the insert that follows it breaks the primary key.

// ifRowsAreHidden starts a statement that runs if the table has more rows than Sluice can count.
// It counts only where there is a filter predicate, or where Sluice would not see one.
func (t table) ifRowsAreHidden() string {
	return fmt.Sprintf(`if %[1]s = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(%[2]s) and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(%[2]s) and p.index_id < 2) > (select count_big(*) from %[3]s)
`, mayViewDefinitions, literal(t.identifier()), t.identifier())
}

func (t table) hiddenRowsMessage() string {
	return fmt.Sprintf("table %q has rows that Sluice cannot see; let its security policy's filter pass Sluice's user, "+
		"or if it has no policy, grant that user view definition", t.name)
}

func (t table) failIfRowsAreHidden() string {
	return t.ifRowsAreHidden() + throwHidden(t.hiddenRowsMessage())
}

func (t table) failAsIgnored(verb string) string {
	return throwHidden(fmt.Sprintf("an INSTEAD OF trigger of table %q lets a row's %s have no effect; change or drop the trigger", t.name, verb))
}

func throwHidden(message string) string {
	return fmt.Sprintf("  throw %d, %s, 1;", errorHiddenWrite, literal(strings.ReplaceAll(message, "%", "%%")))
}

// explainHidden turns a suppressed write into a fault. Use it where no single row can be parked for it.
func explainHidden(err error) error {
	if hasError(err, errorHiddenWrite) {
		return fault.Conflict("%s", message(err))
	}
	return err
}

func (t *target) hidesRows(ctx context.Context, table table) (bool, error) {
	rows, err := request(ctx, t.pool, "set lock_timeout 5000;\n"+table.ifRowsAreHidden()+"  select 'hidden';")
	return len(rows) > 0 && rows[0][0] == "hidden", err
}

func (t *target) requireAllRowsVisible(ctx context.Context, table table) error {
	hides, err := t.hidesRows(ctx, table)
	if hides {
		return fault.Conflict("%s", table.hiddenRowsMessage())
	}
	return err
}

// deleteSQL deletes rows of the alias "existing", which the clauses follow. If a trigger intercepts that, it fails where any remain.
func (t table) deleteSQL(clauses string, intercepted bool) string {
	rows := fmt.Sprintf("from %s as existing%s", t.identifier(), clauses)
	if !intercepted {
		return "delete existing " + rows + ";"
	}
	return fmt.Sprintf("delete existing %[1]s;\nif exists (select 1 %[1]s)\n%[2]s", rows, t.failAsIgnored("deletion"))
}

// confirmSQL returns a statement that fails unless the table holds the rows of source. A trigger may adjust a row's values, so it
// compares as little as it can: the key after an insert, and the key and the hash after an update. Without those it compares
// every column.
func (t table) confirmSQL(source string, updated bool) string {
	isHash := func(c column) bool { return c.builtin && c.name == connector.ColumnPersistHash }
	compared := t.columns
	if hash := slices.IndexFunc(t.columns, isHash); len(t.key) > 0 && !updated {
		compared = t.named(t.key)
	} else if hash >= 0 {
		compared = append(t.named(t.key), t.columns[hash])
	}
	list := func(alias string) string {
		expressions := make([]string, len(compared))
		for i, c := range compared {
			expressions[i] = alias + "." + quote(c.name)
			if c.columnType.isText() || c.columnType.base == typeChar {
				expressions[i] += " collate " + keyCollation
			}
		}
		return strings.Join(expressions, ", ")
	}
	held := t.identifier() + " as existing"
	if len(t.key) > 0 {
		held += fmt.Sprintf(" join %s as given on %s", source, t.matches(t.key))
	}
	return fmt.Sprintf("if exists (select %s from %s as given\n  except select %s from %s)\n%s",
		list("given"), source, list("existing"), held, t.failAsIgnored("insertion or update"))
}
