package postgres_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/postgres"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	database := pgtest.NewDatabase(t)
	config, err := pgconn.ParseConfig(database)
	require.NoError(t, err)

	connectortest.Run(t, connectortest.Harness{
		Connector:      postgres.Connector{},
		TimePrecision:  time.Microsecond,
		AppendsInPlace: true,
		Start: func(t *testing.T) connectortest.System {
			schema := `Odd "schema".%s ` + rand.Text()
			db := connect(t, database)
			db.exec("create schema " + quote(schema) + "; set search_path = " + quote(schema))

			network, address := pgconn.NetworkAddress(config.Host, config.Port)
			proxy := connectortest.NewProxy(t, network, address)
			proxied := url.URL{Scheme: "postgres", User: url.User(config.User), Host: proxy.Address(), Path: config.Database}
			return connectortest.System{
				Settings: connector.Settings{"url": proxied.String(), "password": cmp.Or(config.Password, "not-asked-for"), "schema": schema},
				Outage:   proxy,
				Read: func(t *testing.T, c connector.Container) []connectortest.Record {
					return relationaltest.JoinTables(t, c, db.rows)
				},
				List:   func(*testing.T) []string { return db.tables() },
				Remove: func(_ *testing.T, c connector.Container) { db.exec("drop table " + quote(c.Name)) },
				Edit: func(_ *testing.T, c connector.Container, key, column, text string) {
					db.exec(fmt.Sprintf(`update %s set %s = '%s' where "Id" = '%s'`, quote(c.Name), quote(column), text, key))
				},
				Refuse: func(_ *testing.T, c connector.Container, column, text string) {
					db.exec(fmt.Sprintf("alter table %s add check (%s <> '%s')", quote(c.Name), quote(column), text))
				},
				Foreign: func(_ *testing.T, name string) {
					db.exec(fmt.Sprintf(`create table %[1]s (n serial primary key, name integer default 1, theirs text not null);
						insert into %[1]s (theirs) values ('row')`, quote(name)))
				},
			}
		},
	})
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// session is a user's own connection to the target.
type session struct {
	t    testing.TB
	conn *pgx.Conn
}

func connect(tb testing.TB, database string) session {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), database)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	s := session{t: tb, conn: conn}
	s.exec("set timezone = 'UTC'; set datestyle = 'ISO'")
	return s
}

func (s session) exec(sql string) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), sql)
	require.NoError(s.t, err)
}

// texts returns a query's one column.
func (s session) texts(sql string) []string {
	s.t.Helper()
	rows, _ := s.conn.Query(s.t.Context(), sql, pgx.QueryExecModeExec)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(s.t, err)
	return texts
}

func (s session) tables() []string {
	return s.texts("select tablename from pg_tables where schemaname = current_schema and tablename <> 'sluice_checkpoint' order by 1")
}

// rows returns a table's rows without their nulls, and none if there is no table.
func (s session) rows(table string) (rows []map[string]string) {
	if !slices.Contains(s.tables(), table) {
		return nil
	}
	result := s.conn.PgConn().ExecParams(s.t.Context(), "select * from "+quote(table), nil, nil, nil, nil).Read()
	require.NoError(s.t, result.Err)
	for _, values := range result.Rows {
		row := map[string]string{}
		for i, field := range result.FieldDescriptions {
			if values[i] == nil {
				continue
			}
			row[field.Name] = string(values[i])
			if field.DataTypeOID == pgtype.BoolOID {
				row[field.Name] = strconv.FormatBool(row[field.Name] == "t")
			}
		}
		rows = append(rows, row)
	}
	return rows
}
