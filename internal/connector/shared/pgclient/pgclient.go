// Package pgclient reads the URL of a user's PostgreSQL, for the sink and the source.
package pgclient

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
)

// The SQLSTATE codes of a refused sign-in.
const (
	codeInvalidAuthorization = "28000"
	codeInvalidPassword      = "28P01"
	codeUnknownDatabase      = "3D000"
	codeNoPrivilege          = "42501"
)

const connectTimeout = 5 * time.Second

// urlParameters lists the allowed parameters. It omits passfile and service, which would let a target use the server's own
// credentials.
var urlParameters = []string{
	"host", "port", "user", "password", "dbname", "application_name", "options", "connect_timeout", "target_session_attrs",
	"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslsni", "sslnegotiation", "channel_binding",
}

// Config reads a URL. A password, if given, replaces the URL's.
func Config(address, password string) (*pgxpool.Config, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	conn.Password = cmp.Or(password, conn.Password)
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "sluice")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// A prepared statement costs a round trip, and goes stale when a load changes the columns.
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

// parseURL never quotes text in an error, because a malformed URL may have a password anywhere.
func parseURL(text string) (*pgxpool.Config, error) {
	malformed := fault.Invalid("write the URL as postgres://user@host:5432/database, and put the password in its own setting or percent-encode it")
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" || strings.Contains(parsed.EscapedPath(), "@") || parsed.Fragment != "" {
		return nil, malformed
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, malformed
	}
	for name := range query {
		if !slices.Contains(urlParameters, name) {
			return nil, fault.Invalid("the URL has an unknown parameter%s (it can have %s)", fault.Suggest(name, urlParameters), strings.Join(urlParameters, ", "))
		}
	}
	if parsed.Hostname() == "" && query.Get("host") == "" {
		return nil, fault.Invalid("the URL names no host; write postgres://user@host:5432/database, or add ?host=/folder for a socket")
	}
	if strings.Trim(parsed.Path, "/") == "" && query.Get("dbname") == "" {
		return nil, fault.Invalid("the URL names no database; write postgres://user@host:5432/database")
	}

	config, err := pgxpool.ParseConfig(text)
	if err != nil {
		if cause := errors.Unwrap(err); cause != nil {
			return nil, fault.Invalid("the URL cannot be used: %v", cause)
		}
		return nil, malformed
	}
	// pgx falls back on PGPASSWORD and ~/.pgpass. Those are the server's own secrets, and must not be sent to a target.
	password, _ := parsed.User.Password()
	if password == "" && query.Get("password") == "" {
		config.ConnConfig.Password = ""
	}
	return config, nil
}

// Explain turns a server's refusal to let the user in into a fault at one of two settings.
func Explain(err error, urlSetting, passwordSetting string) error {
	switch refusal := ServerError(err); refusal.Code {
	case codeInvalidPassword:
		return fault.At(fault.Invalid("%s; correct the password, or the user in the URL", refusal.Message), passwordSetting)
	case codeInvalidAuthorization, codeNoPrivilege:
		return fault.At(fault.Invalid("%s; correct the user in the URL, or let that user connect", refusal.Message), urlSetting)
	case codeUnknownDatabase:
		return fault.At(fault.Invalid("%s; create it, or correct its name in the URL", refusal.Message), urlSetting)
	}
	return err
}

// ServerError returns the PostgreSQL error in err, or an empty one if there is none.
func ServerError(err error) *pgconn.PgError {
	if said, ok := errors.AsType[*pgconn.PgError](err); ok {
		return said
	}
	return &pgconn.PgError{}
}
