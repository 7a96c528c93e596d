package sqlserver_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

const urlVariable = "SLUICE_TEST_SQLSERVER_URL"

// liveServer skips also in CI, where no SQL Server can be installed.
func liveServer(t *testing.T) msdsn.Config {
	t.Helper()
	address := os.Getenv(urlVariable)
	if address == "" {
		t.Skip("this test executes T-SQL; set " + urlVariable + " to sqlserver://user:password@host:1433?database=scratch")
	}
	config, err := msdsn.Parse(address)
	require.NoError(t, err)
	return config
}

func TestConformance(t *testing.T) {
	t.Parallel()
	liveServer(t)
	connectortest.Run(t, connectortest.Harness{
		Connector:      sqlserver.Connector{},
		TimePrecision:  100 * time.Nanosecond,
		AppendsInPlace: true,
		Start: func(t *testing.T) connectortest.System {
			db := newSession(t)
			return connectortest.System{
				Settings: db.settings,
				Outage:   db.proxy,
				Read: func(t *testing.T, c connector.Container) []connectortest.Record {
					return relationaltest.JoinTables(t, c, db.rows)
				},
				List:   func(*testing.T) []string { return db.tables() },
				Remove: func(_ *testing.T, c connector.Container) { db.exec("drop table ~." + quote(c.Name)) },
				Edit: func(_ *testing.T, c connector.Container, key, column, text string) {
					db.exec(fmt.Sprintf("update ~.%s set %s = '%s' where Id = '%s'", quote(c.Name), quote(column), text, key))
				},
				Refuse: func(_ *testing.T, c connector.Container, column, text string) {
					db.exec(fmt.Sprintf("alter table ~.%s add check (%s <> '%s')", quote(c.Name), quote(column), text))
				},
				Foreign: func(_ *testing.T, name string) {
					db.exec("create table ~." + quote(name) + " (n int identity primary key, name int default 1, theirs nvarchar(9) not null)")
					db.exec("insert into ~." + quote(name) + " (theirs) values ('row')")
				},
			}
		},
	})
}

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

// session is a user's own connection to a new schema, which is ~ in its statements.
type session struct {
	t        *testing.T
	db       *sql.DB
	schema   string
	proxy    *connectortest.Proxy
	settings connector.Settings
}

func newSession(t *testing.T) session {
	t.Helper()
	config := liveServer(t)
	s := session{t: t, db: sql.OpenDB(mssql.NewConnectorConfig(config)), schema: "test " + strings.ToLower(rand.Text()[:10])}
	s.exec("create schema ~")
	t.Cleanup(func() {
		for _, name := range s.texts("select name from sys.tables where schema_id = schema_id(@p1)", s.schema) {
			s.exec("drop table ~." + quote(name))
		}
		s.exec("drop schema ~")
		require.NoError(t, s.db.Close())
	})

	port, encryption := "1433", "unverified"
	if config.Port != 0 {
		port = strconv.FormatUint(config.Port, 10)
	}
	if config.Encryption == msdsn.EncryptionDisabled {
		encryption = "off"
	}
	s.proxy = connectortest.NewProxy(t, "tcp", net.JoinHostPort(config.Host, port))
	proxied := url.URL{Scheme: "sqlserver", User: url.User(config.User), Host: s.proxy.Address(), RawQuery: "database=" + url.QueryEscape(config.Database)}
	s.settings = connector.Settings{"url": proxied.String(), "password": config.Password, "schema": s.schema, "encryption": encryption}
	return s
}

// exec also works in a clean-up, when the test's context has ended.
func (s session) exec(statement string) {
	s.t.Helper()
	_, err := s.db.ExecContext(context.Background(), strings.ReplaceAll(statement, "~", quote(s.schema)))
	require.NoError(s.t, err)
}

// query returns rows without their nulls.
func (s session) query(statement string, args ...any) (all []map[string]string) {
	s.t.Helper()
	rows, err := s.db.QueryContext(context.Background(), strings.ReplaceAll(statement, "~", quote(s.schema)), args...)
	require.NoError(s.t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	require.NoError(s.t, err)
	for rows.Next() {
		fields := make([]any, len(columns))
		for i := range fields {
			fields[i] = &sql.NullString{}
		}
		require.NoError(s.t, rows.Scan(fields...))
		row := map[string]string{}
		for i, column := range columns {
			field := fields[i].(*sql.NullString)
			if !field.Valid {
				continue
			}
			row[column.Name()] = field.String
			switch column.DatabaseTypeName() {
			case "UNIQUEIDENTIFIER":
				var id mssql.UniqueIdentifier
				require.NoError(s.t, id.Scan([]byte(field.String)))
				row[column.Name()] = strings.ToLower(id.String())
			case "DATE":
				row[column.Name()] = field.String[:len(time.DateOnly)]
			}
		}
		all = append(all, row)
	}
	require.NoError(s.t, rows.Err())
	return all
}

// texts returns the column "name" of a query.
func (s session) texts(statement string, args ...any) (texts []string) {
	s.t.Helper()
	for _, row := range s.query(statement, args...) {
		texts = append(texts, row["name"])
	}
	return texts
}

func (s session) tables() []string {
	return s.texts("select name from sys.tables where schema_id = schema_id(@p1) and name not like 'sluice_checkpoint%' order by name", s.schema)
}

func (s session) rows(table string) []map[string]string {
	if !slices.ContainsFunc(s.tables(), func(name string) bool { return strings.EqualFold(name, table) }) {
		return nil
	}
	return s.query("select * from ~." + quote(table))
}
