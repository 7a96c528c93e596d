// Package postgres exports to PostgreSQL tables, exactly once.
package postgres

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

const (
	settingURL      = "url"
	settingPassword = "password"
	settingSchema   = "schema"

	// PostgreSQL cuts longer names without an error.
	maxNameBytes = 63
	maxColumns   = 1600
)

// Connector is the postgres connector.
type Connector struct{}

// Spec implements connector.Connector.
func (Connector) Spec() connector.Spec {
	return connector.Spec{
		Name:          "postgres",
		Title:         "PostgreSQL",
		Description:   "Keeps a table with typed columns, and side tables for edges and codes. Delivery is exactly once.",
		ContainerKind: "table",
		NameSetting:   "table",
		Aliases:       relational.Aliases,
		Modes:         []connector.Mode{connector.Synchronized, connector.EventLog},
		Settings: []connector.Setting{
			{
				Name: settingURL, Title: "URL", Kind: connector.KindURL, Required: true,
				Help: "Where the database is, as postgres://user@host:5432/database.",
			},
			{
				Name: settingPassword, Title: "Password", Kind: connector.KindText, Secret: true,
				Help: "The user's password. It replaces one in the URL.",
			},
			{
				Name: settingSchema, Title: "Schema", Kind: connector.KindText, Default: "public",
				Help: "The schema that gets the tables. It must exist.",
			},
		},
		Transactional:  true,
		EdgeChanges:    true,
		Verifiable:     true,
		ExistingTables: true,
		InfiniteTimes:  true,
	}
}

// Respell implements connector.Respeller.
func (Connector) Respell(properties connector.Settings) error {
	return relational.JoinAddress(properties, func(address *url.URL, database string) {
		address.Scheme, address.Path = "postgres", "/"+database
	})
}

// Locate implements connector.Connector.
func (Connector) Locate(settings connector.Settings) (string, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return "", err
	}
	conn := config.ConnConfig
	server := net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port)))
	return server + "/" + url.PathEscape(conn.Database) + "/" + url.PathEscape(settings[settingSchema]), nil
}

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

var rules = relational.Rules{
	Product:    "PostgreSQL",
	MaxColumns: maxColumns,
	Fold:       func(name string) string { return name },
	CheckName: func(kind, name string) error {
		if len(name) > maxNameBytes {
			return fault.Invalid("the %s name %.100q has %d bytes and PostgreSQL allows %d; shorten it", kind, name, len(name), maxNameBytes)
		}
		return nil
	},
	CheckColumn: func(column connector.Column) error {
		if slices.Contains(systemColumns, column.Name) {
			return fault.Invalid("PostgreSQL keeps the column name %q for itself; choose another", column.Name)
		}
		_, err := typeOf(column)
		return err
	},
}

// Validate implements connector.Connector.
func (Connector) Validate(_ connector.Settings, container connector.Container) error {
	return rules.Validate(container)
}

// Connect implements connector.Connector.
func (Connector) Connect(ctx context.Context, settings connector.Settings) (connector.Target, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	config.MaxConns = 5
	config.MaxConnIdleTime = 20 * time.Second
	config.HealthCheckPeriod = 10 * time.Second
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("make a connection pool: %w", err)
	}
	return &target{pool: pool, schema: settings[settingSchema]}, nil
}
