package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// hiddenWrite is the error for a write that a policy, a rule or a trigger has silently suppressed, or could.
type hiddenWrite string

func (h hiddenWrite) Error() string { return string(h) }

// asFault turns a hiddenWrite into a fault. Use it where no single row can be parked for it.
func asFault(err error) error {
	if hidden, ok := errors.AsType[hiddenWrite](err); ok {
		return fault.Conflict("%s", hidden.Error())
	}
	return err
}

func (t table) allowAllSQL(user string) string {
	return fmt.Sprintf("create policy sluice on %s to %s using (true) with check (true)", t.identifier(), quote(user))
}

func ignored(tx *transaction, t table, verb string) hiddenWrite {
	return hiddenWrite(fmt.Sprintf("a row security policy, a rule or a trigger of table %q lets a row's %s have no effect; change it, or for a policy run: %s",
		t.live, verb, t.allowAllSQL(tx.conn.Config().User)))
}

// deleteSurely deletes the rows that meet a condition, and fails if any can still be seen.
func deleteSurely(ctx context.Context, tx *transaction, t table, condition string, args arguments) (deleted int64, err error) {
	deleted, err = tx.exec(ctx, fmt.Sprintf("delete from %s where %s", t.identifier(), condition), args...)
	if err != nil {
		return 0, err
	}
	remains, err := tx.ask(ctx, fmt.Sprintf("select exists (select from %s where %s)", t.identifier(), condition), args...)
	if remains {
		return deleted, ignored(tx, t, "deletion")
	}
	return deleted, err
}

// delete deletes the rows that meet a condition. It checks the result only if the table could suppress the delete.
func (s *shape) delete(ctx context.Context, tx *transaction, t table, condition string, args arguments) (err error) {
	if s.intercepts() {
		_, err = deleteSurely(ctx, tx, t, condition, args)
	} else {
		tx.queue(fmt.Sprintf("delete from %s where %s", t.identifier(), condition), args...)
	}
	return err
}

// requireAllRowsVisible fails if row security may hide rows. Call it before work that would mistake a hidden row for an absent
// one.
func requireAllRowsVisible(ctx context.Context, tx *transaction, t table) error {
	hides, err := hidesRows(ctx, tx, t)
	if hides {
		return hiddenWrite(fmt.Sprintf("row security may hide rows of table %q from Sluice; exempt its user from restrictive policies, and run: %s",
			t.live, t.allowAllSQL(tx.conn.Config().User)))
	}
	return err
}

// selectReadPolicies returns whether row security applies, and the conditions of the permissive and of the restrictive policies for reading.
const selectReadPolicies = `
	select coalesce(row_security_active(to_regclass($1)), false),
		array_agg(pg_get_expr(polqual, polrelid)) filter (where polpermissive), array_agg(pg_get_expr(polqual, polrelid)) filter (where not polpermissive)
	from pg_policy
	where polrelid = to_regclass($1) and polcmd in ('r', '*') and polqual is not null
		and exists (select from unnest(polroles) role where case role when 0 then true else pg_has_role(role, 'usage') end)`

// hidesRows reports whether Sluice's user may be kept from seeing some rows of a table.
func hidesRows(ctx context.Context, tx *transaction, t table) (bool, error) {
	var active bool
	var permissive, restrictive []string
	tx.queue(selectReadPolicies, t.identifier()).QueryRow(func(row pgx.Row) error { return row.Scan(&active, &permissive, &restrictive) })
	if err := tx.flush(ctx); err != nil || !active {
		return false, err
	}
	for _, condition := range restrictive {
		if holds, err := holdsForAllRows(ctx, tx, condition); !holds {
			return err == nil, err
		}
	}
	holds, err := holdsForAllRows(ctx, tx, permissive...)
	return !holds && err == nil, err
}

// holdsForAllRows reports whether one of the conditions is true for every row. It looks for an OR branch that is true and names
// no column, such as current_user = 'sluice'.
func holdsForAllRows(ctx context.Context, tx *transaction, conditions ...string) (bool, error) {
	for _, condition := range conditions {
		for _, alternative := range alternatives(condition) {
			var holds bool
			err := tx.try(ctx, func() (err error) {
				holds, err = tx.ask(ctx, "select ("+alternative+") is true")
				return err
			})
			// The server refuses a branch that names a column, as the query has no table.
			if holds || err != nil && serverError(err).Code == "" {
				return holds, err
			}
		}
	}
	return false, nil
}

// alternatives splits a condition at its outermost ORs. It relies on pg_get_expr, which puts each OR list between brackets.
func alternatives(condition string) []string {
	const or = " OR "
	var parts []string
	var openQuote byte
	depth, start := 0, 1
	for i := range len(condition) {
		switch c := condition[i]; {
		case openQuote != 0:
			if c == openQuote {
				openQuote = 0
			}
		case c == '\'' || c == '"':
			openQuote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 1 && strings.HasPrefix(condition[i:], or):
			parts, start = append(parts, alternatives(condition[start:i])...), i+len(or)
		}
		if depth == 0 && i < len(condition)-1 {
			return []string{condition}
		}
	}
	if parts == nil {
		return []string{condition}
	}
	return slices.Concat(parts, alternatives(condition[start:len(condition)-1]))
}
