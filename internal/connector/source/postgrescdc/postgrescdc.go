// Package postgrescdc keeps streams equal to PostgreSQL tables. It follows their changes by logical
// replication, and reads a table at the start and whenever the catalog shows a change that the log lacks.
package postgrescdc

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
)

const (
	settingURL        = "url"
	settingPassword   = "password"
	settingTable      = "table"
	settingSchema     = "schema"
	settingHostname   = "hostname"
	settingHost       = "host"
	settingPort       = "port"
	settingDatabase   = "database_name"
	settingUsername   = "username"
	settingSchemaName = "schema_name"
	settingTableName  = "table_name"
	settingPlugin     = "decoding_plugin_name"
	settingNewColumns = "new_columns"
	settingInherited  = "inherited_rows"

	newColumnsReport  = "report"
	newColumnsAdd     = "add"
	inheritedRefuse   = "refuse"
	inheritedLeaveOut = "leave_out"

	resourceDatabase = "database-name"
	resourceSchema   = "schema-name"
	resourceTable    = "table-name"

	plugin = "pgoutput"
)

// Source is the postgres-cdc source.
type Source struct{}

var _ interface {
	source.Source
	source.Scanner
	source.Multiplexer
	source.Releaser
	source.Gauge
	source.Waiter
} = Source{}

// Spec implements source.Kind.
func (Source) Spec() connector.Spec {
	alternative := func(name, title, help string) connector.Setting {
		return connector.Setting{Name: name, Title: title, Kind: connector.KindText, Advanced: true, Help: help}
	}
	return connector.Spec{
		Name:        "postgres-cdc",
		Title:       "PostgreSQL changes",
		Description: "Reads a snapshot of tables, and then their changes by logical replication. Delivery is exactly once.",
		Settings: []connector.Setting{
			{
				Name: settingURL, Title: "URL", Kind: connector.KindURL,
				Help: "Where the database is, as postgres://user@host:5432/database.",
			},
			{
				Name: settingPassword, Title: "Password", Kind: connector.KindText, Secret: true,
				Help: "The user's password. It replaces one in the URL.",
			},
			{
				Name: settingTable, Title: "Table", Kind: connector.KindText,
				Help: "The table to read, as orders or sales.orders. Leave it empty if stream mappings name the tables.",
			},
			{
				Name: settingNewColumns, Title: "New columns", Kind: connector.KindChoice, Choices: []string{newColumnsReport, newColumnsAdd}, Default: newColumnsReport,
				Help: "A column that a table gains is always reported. With add, it is also added to the stream, and goes out to every sink.",
			},
			{
				Name: settingInherited, Title: "Inherited rows", Kind: connector.KindChoice, Choices: []string{inheritedRefuse, inheritedLeaveOut},
				Default: inheritedRefuse, Advanced: true,
				Help: "What to do with a table that other tables inherit from. With leave_out, its stream has only the table's own rows.",
			},
			alternative(settingSchema, "Schema", "The schema of a table that is named without one. Left empty, it is public."),
			alternative(settingHostname, "Host name", "The server, in place of a URL."),
			alternative(settingHost, "Host", "Another name for hostname."),
			{
				Name: settingPort, Title: "Port", Kind: connector.KindInteger, Advanced: true,
				Help: "The port, in place of a URL. Left empty, it is 5432.",
			},
			alternative(settingDatabase, "Database", "The database, in place of a URL."),
			alternative(settingUsername, "User name", "The user, in place of a URL."),
			alternative(settingSchemaName, "Schema name", "Another name for schema."),
			alternative(settingTableName, "Table name", "The table's name without a schema, in place of table. It may have dots."),
			{
				Name: settingPlugin, Title: "Decoding plugin", Kind: connector.KindChoice, Choices: []string{plugin}, Default: plugin, Advanced: true,
				Help: "How the server decodes its log.",
			},
		},
	}
}

// Locate implements source.Kind.
func (Source) Locate(settings connector.Settings, bindings []source.Binding) (string, error) {
	config, tables, err := bind(settings, bindings)
	if err != nil {
		return "", err
	}
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.label
	}
	slices.Sort(names)
	return config.location() + "/" + strings.Join(names, ","), nil
}

// Origin implements source.Multiplexer.
func (Source) Origin(settings connector.Settings) (string, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return "", err
	}
	return config.location(), nil
}
