package postgrescdc

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// The SQLSTATE codes that mean something here.
const (
	codeUnknownDatabase = "3D000"
	codeNoPrivilege     = "42501"
	codeLimitReached    = "53400"
	codeLockTimeout     = "55P03"
	codeDeadlock        = "40P01"
	codeUnknownTable    = "42P01"
	codeUnknownSchema   = "3F000"
	codeUnknownObject   = "42704"
	codeInternalError   = "XX000"
)

// sessionSettings fix how values are written, whatever the database and the user have set.
var sessionSettings = map[string]string{
	"DateStyle": "ISO, YMD", "IntervalStyle": "iso_8601", "TimeZone": "UTC", "bytea_output": "hex", "extra_float_digits": "3",
	// A snapshot takes as long as it takes.
	"statement_timeout": "0", "idle_in_transaction_session_timeout": "0",
	// An error, in place of a snapshot that lacks the rows which a policy hides.
	"row_security": "off",
	// JIT is off, as compiling the catalog queries would take far longer than running them.
	"jit": "off",
}

// connect opens an ordinary session. name, if given, lets a successor find and end it.
func (c config) connect(ctx context.Context, name string) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, c.session(name))
	return conn, fault.At(pgclient.Explain(err, c.serverSetting, settingPassword), "properties")
}

// connectForReplication opens a session that takes replication commands and simple queries.
func (c config) connectForReplication(ctx context.Context, name string) (*pgconn.PgConn, error) {
	session := c.session(name)
	session.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, &session.Config)
	switch {
	case pgclient.ServerError(err).Code == codeNoPrivilege:
		return nil, fault.Forbidden("user %q may not read the log; run: alter role %s replication", session.User, quote(session.User))
	case err != nil:
		return nil, fmt.Errorf("connect for replication: %w", err)
	}
	return conn, nil
}

func (c config) session(name string) *pgx.ConnConfig {
	session := c.conn.Copy()
	maps.Copy(session.RuntimeParams, sessionSettings)
	if name != "" {
		session.RuntimeParams["application_name"] = name
	}
	return session
}

// closeConn works also after the run's context has ended, and waits at most a second for the server.
func closeConn(conn interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var level string
	var standby bool
	switch err := conn.QueryRow(ctx, `select current_setting('wal_level'), pg_is_in_recovery()`).Scan(&level, &standby); {
	case err != nil:
		return fmt.Errorf("read the server's settings: %w", err)
	case standby:
		return fault.Conflict("the server is a standby; name the primary")
	case level != "logical":
		return fault.Conflict("the server's wal_level is %s; run this and restart it: alter system set wal_level = logical", level)
	}
	return nil
}
