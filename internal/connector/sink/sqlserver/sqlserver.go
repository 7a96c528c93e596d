// Package sqlserver exports to tables in SQL Server and Azure SQL, exactly once.
//
// No transaction spans two requests. Each write first reads the container's state. It then sends one script that checks that the
// state is unchanged, makes the change and commits. SQL Server has no timeout for an idle transaction, so this is what keeps a
// frozen Sluice from holding locks.
package sqlserver

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/width"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

const (
	maxNameLength = 128
	maxColumns    = 1024
	maxRowBytes   = 8060
	defaultPort   = "1433"
)

// Connector is the sqlserver connector.
type Connector struct{}

// Spec implements connector.Connector.
func (Connector) Spec() connector.Spec {
	return connector.Spec{
		Name:           "sqlserver",
		Title:          "SQL Server",
		Description:    "Keeps a table in SQL Server or Azure SQL with typed columns, and side tables for edges and codes. Delivery is exactly once.",
		ContainerKind:  "table",
		NameSetting:    "table",
		Aliases:        relational.Aliases,
		Modes:          []connector.Mode{connector.Synchronized, connector.EventLog},
		Settings:       declaredSettings(),
		Transactional:  true,
		EdgeChanges:    true,
		Verifiable:     true,
		ExistingTables: true,
	}
}

// Respell implements connector.Respeller.
func (Connector) Respell(properties connector.Settings) error {
	return relational.JoinAddress(properties, func(address *url.URL, database string) {
		address.Scheme, address.RawQuery = "sqlserver", url.Values{"database": {database}}.Encode()
	})
}

// Locate implements connector.Connector.
func (Connector) Locate(settings connector.Settings) (string, error) {
	login, err := newLogin(settings)
	if err != nil {
		return "", err
	}
	config := login.config
	server := net.JoinHostPort(config.Host, strconv.FormatUint(config.Port, 10))
	if config.Port == 0 {
		server = config.Host + `\` + config.Instance
	}
	return strings.ToLower(server) + "/" + url.PathEscape(config.Database) + "/" + url.PathEscape(settings[settingSchema]), nil
}

var rules = relational.Rules{
	Product:    "SQL Server",
	MaxColumns: maxColumns,
	Fold:       fold,
	CheckName:  checkName,
}

// fold makes names equal as the default collations do, which ignore case and width.
func fold(name string) string { return cases.Fold().String(width.Fold.String(name)) }

func checkName(kind, name string) error {
	switch length := utf16Length(name); {
	case length > maxNameLength:
		return fault.Invalid("the %s name %.160q has %d characters and SQL Server allows %d; shorten it", kind, name, length, maxNameLength)
	case strings.HasSuffix(name, " "):
		return fault.Invalid("the %s name %q ends in a space, which SQL Server ignores; remove it", kind, name)
	case strings.ContainsFunc(name, unicode.IsControl): // T-SQL drops a line break after a backslash, also between brackets.
		return fault.Invalid("the %s name %q has a control character; remove it", kind, name)
	case kind == "table" && strings.HasPrefix(name, "#"):
		return fault.Invalid("SQL Server takes %q for a temporary table; choose a name that does not start with #", name)
	}
	return nil
}

// Validate implements connector.Connector.
func (Connector) Validate(_ connector.Settings, container connector.Container) error {
	rules := rules
	if container.IsExisting() { // The real table has the types.
		rules.CheckColumn = func(connector.Column) error { return nil }
		return rules.Validate(container)
	}
	rules.CheckColumn = func(column connector.Column) error {
		_, err := storedType(column)
		return err
	}
	return errors.Join(rules.Validate(container), checkRowSize(container))
}

// checkRowSize counts what must lie in a row's page. A long text can move out of it, but leaves a pointer there.
func checkRowSize(container connector.Container) error {
	columns := container.Columns
	const header, bitsPerByte = 6, 8
	bits := (header + (len(columns)+bitsPerByte-1)/bitsPerByte) * bitsPerByte
	for i, column := range columns {
		columnType, _ := storedType(column) // A wrong type has its own fault.
		bits += columnType.fixedBits() + bitsPerByte*columnType.pointerBytes()
		if bits > maxRowBytes*bitsPerByte {
			return fault.At(fault.Limit("with column %q a row needs more than the %d bytes that SQL Server allows; export fewer fields, or choose smaller types",
				column.Name, maxRowBytes), "columns", i)
		}
	}
	return nil
}

// Connect implements connector.Connector.
func (Connector) Connect(_ context.Context, settings connector.Settings) (connector.Target, error) {
	login, err := newLogin(settings)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(login)
	pool.SetMaxOpenConns(5)
	pool.SetMaxIdleConns(5)
	pool.SetConnMaxIdleTime(20 * time.Second)
	return &target{login: login, pool: pool, schema: settings[settingSchema]}, nil
}
