package sqlserver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const maxAttempts = 4

type target struct {
	login  login
	pool   *sql.DB
	schema string
}

var (
	_ connector.BatchTarget = (*target)(nil)
	_ connector.Extender    = (*target)(nil)
	_ connector.Stager      = (*target)(nil)
	_ connector.Comparer    = (*target)(nil)
	_ connector.Surveyor    = (*target)(nil)
	_ connector.Sleeper     = (*target)(nil)
)

func (t *target) Close() { _ = t.pool.Close() }

var schemaPermissions = []string{"alter", "select", "insert", "update", "delete"}

// Check uses a new connection, because a pooled one keeps working after its password has changed.
func (t *target) Check(ctx context.Context) error {
	fresh := sql.OpenDB(t.login)
	defer func() { _ = fresh.Close() }()

	query := `select user_name(), schema_id(@schema), convert(nvarchar(128), databasepropertyex(db_name(), 'Updateability')),
  has_perms_by_name(quotename(db_name()), 'DATABASE', 'CREATE TABLE')`
	for _, permission := range schemaPermissions {
		query += fmt.Sprintf(",\n  has_perms_by_name(quotename(@schema), 'SCHEMA', '%s')", strings.ToUpper(permission))
	}
	rows, err := request(ctx, fresh, query+";", text("schema", t.schema))
	if err != nil {
		return err
	}
	user, schemaID, access, createTable := rows[0][0], rows[0][1], rows[0][2], rows[0][3]
	var missing []string
	for i, granted := range rows[0][4:] {
		if granted == "0" {
			missing = append(missing, schemaPermissions[i])
		}
	}
	switch {
	case schemaID == "":
		return fault.At(fault.Invalid("database %q has no schema %q; name another, or run: create schema %s",
			t.login.config.Database, t.schema, quote(t.schema)), settingSchema)
	case access == "READ_ONLY":
		return fault.At(fault.Invalid("the database is read-only; name the primary replica"), settingURL)
	case createTable == "0":
		return fault.At(fault.Invalid("user %q may not create tables; run: grant create table to %s", user, quote(user)), settingURL)
	case len(missing) > 0:
		return fault.At(fault.Invalid("user %q lacks permissions in this schema; run: grant %s on schema::%s to %s",
			user, strings.Join(missing, ", "), quote(t.schema), quote(user)), settingSchema)
	}

	return t.checkOpenJSON(ctx, fresh)
}

// checkOpenJSON sends a text with an escape. Babelfish, which passes for SQL Server, leaves escapes in and cuts long texts.
func (t *target) checkOpenJSON(ctx context.Context, db *sql.DB) error {
	rows, err := request(ctx, db, "select 'altered' from openjson(@batch) with (c0 nvarchar(max)) where len(c0) <> 1;", text("batch", `[{"c0":"\n"}]`))
	switch {
	case hasError(err, errorsOfSyntax...):
		return fault.At(fault.Invalid("the database has no OPENJSON; use SQL Server 2016 or later, and run: alter database %s set compatibility_level = 130",
			quote(t.login.config.Database)), settingURL)
	case len(rows) > 0 && rows[0][0] == "altered":
		return fault.At(fault.Invalid("the server's OPENJSON alters texts, as that of Babelfish does; use the postgres connector for such a server"), settingURL)
	}
	return err
}

// text is a parameter whose declared type does not vary with its length, so that plans are reused.
func text(name, value string) any { return sql.Named(name, mssql.NVarCharMax(value)) }

// request sends a script, and returns the rows of all its results as texts. Null is "".
func request(ctx context.Context, db *sql.DB, script string, args ...any) (all [][]string, err error) {
	err = scan(ctx, db, script, args, func(fields []sql.NullString) {
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = field.String
		}
		all = append(all, row)
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// scan sends a script, and shows each row of all its results to see, which must not keep the slice.
func scan(ctx context.Context, db *sql.DB, script string, args []any, see func([]sql.NullString)) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return throttled(err)
	}
	defer func() { _ = conn.Close() }()
	err = readAll(ctx, conn, script, args, see)
	if err != nil {
		// A few errors bypass a script's CATCH. Roll back, so that no open transaction returns to the pool.
		if _, err := conn.ExecContext(ctx, "if @@trancount > 0 rollback transaction;"); err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
	}
	return throttled(err)
}

func readAll(ctx context.Context, conn *sql.Conn, script string, args []any, see func([]sql.NullString)) error {
	rows, err := conn.QueryContext(ctx, script, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for more := true; more; more = rows.NextResultSet() {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		fields, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range fields {
			into[i] = &fields[i]
		}
		for rows.Next() {
			if err := rows.Scan(into...); err != nil {
				return err
			}
			see(fields)
		}
	}
	return rows.Err()
}

func throttled(err error) error {
	if hasError(err, errorsOfThrottling...) {
		return &connector.ThrottledError{After: 10 * time.Second, Cause: err}
	}
	return err
}

// retry runs work again if it was a deadlock's victim, or if the container changed after work had read its state.
func retry(ctx context.Context, work func() error) error {
	for attempt := 1; ; attempt++ {
		err := work()
		if attempt == maxAttempts || !hasError(err, errorDeadlock, errorMoved) {
			return err
		}
		select {
		case <-time.After(rand.N(time.Duration(attempt) * 50 * time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
