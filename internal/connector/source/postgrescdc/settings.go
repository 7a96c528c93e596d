package postgrescdc

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/connector/source"
)

const (
	defaultSchema = "public"
	// PostgreSQL cuts longer names without an error.
	maxNameBytes = 63
)

type config struct {
	conn *pgx.ConnConfig
	// serverSetting names the setting to blame if the server cannot be used.
	serverSetting string
	// named is what the settings say of a table. Either part may be empty.
	named tableName

	addsColumns, leavesOutInherited bool
}

func parseSettings(settings connector.Settings) (config, error) {
	c := config{
		serverSetting:      settingURL,
		addsColumns:        settings[settingNewColumns] == newColumnsAdd,
		leavesOutInherited: settings[settingInherited] == inheritedLeaveOut,
	}
	named, nameErr := parseTable(settings)
	address, err := addressOf(settings)
	if err != nil {
		return c, errors.Join(err, nameErr)
	}
	if settings[settingURL] == "" {
		c.serverSetting = settingHostname
	}
	pool, err := pgclient.Config(address, settings[settingPassword])
	if err := errors.Join(fault.At(err, c.serverSetting), nameErr); err != nil {
		return c, err
	}
	c.conn, c.named = pool.ConnConfig, named
	return c, nil
}

func (c config) location() string {
	return net.JoinHostPort(c.conn.Host, strconv.Itoa(int(c.conn.Port))) + "/" + url.PathEscape(c.conn.Database)
}

// addressOf returns the URL, or makes one of its parts.
func addressOf(settings connector.Settings) (string, error) {
	if address := settings[settingURL]; address != "" {
		for _, part := range []string{settingHostname, settingHost, settingPort, settingDatabase, settingUsername} {
			if settings[part] != "" {
				return "", fault.At(fault.Invalid("the URL says this already; remove one of the two"), part)
			}
		}
		return address, nil
	}
	host, err := settings.Either(settingHostname, settingHost)
	if host == "" {
		return "", fault.At(fault.Invalid("give a URL, as postgres://user@host:5432/database, or else hostname, database_name and username"), settingURL)
	}
	faults := []error{err}
	if strings.ContainsAny(host, "@= ") || strings.Contains(host, "://") {
		faults = append(faults, fault.At(fault.Invalid("give only the server's name or address here; a URL goes in url"), settingHostname))
	}
	for _, part := range []string{settingDatabase, settingUsername} {
		if settings[part] == "" {
			faults = append(faults, fault.At(fault.Invalid("this setting is required without a URL"), part))
		}
	}
	port := cmp.Or(settings[settingPort], "5432")
	if number, _ := strconv.Atoi(port); number < 1 || number > math.MaxUint16 {
		faults = append(faults, fault.At(fault.Invalid("give a number from 1 to %d", math.MaxUint16), settingPort))
	}
	parts := url.Values{"host": {host}, "port": {port}, "dbname": {settings[settingDatabase]}, "user": {settings[settingUsername]}}
	// In PostgreSQL's URLs a plus is not a space.
	return "postgres:///?" + strings.ReplaceAll(parts.Encode(), "+", "%20"), errors.Join(faults...)
}

func parseTable(settings connector.Settings) (tableName, error) {
	schemaName, err := settings.Either(settingSchema, settingSchemaName)
	name := tableName{Schema: schemaName, Name: cmp.Or(settings[settingTable], settings[settingTableName])}
	if settings[settingTable] != "" && settings[settingTableName] != "" {
		return name, fault.At(fault.Invalid("table says this already; remove one of the two"), settingTableName)
	}
	if qualifier, rest, qualified := strings.Cut(settings[settingTable], "."); qualified {
		if qualifier == "" || rest == "" || schemaName != "" && schemaName != qualifier {
			return name, fault.At(fault.Invalid("write the table as orders or sales.orders, and name its schema once; a name with a dot goes in table_name"), settingTable)
		}
		name = tableName{Schema: qualifier, Name: rest}
	}
	return name, errors.Join(err, fault.At(name.check(), settingTable))
}

// bind finds each stream's table. A fault's path is as Locate promises.
func bind(settings connector.Settings, bindings []source.Binding) (config, []*table, error) {
	c, err := parseSettings(settings)
	if err != nil {
		return c, nil, fault.At(err, "properties")
	}
	var tables []*table
	var faults []error
	taken := map[tableName]bool{}
	for i, binding := range bindings {
		name, err := c.tableOf(binding.Resource)
		if err == nil && taken[name] {
			err = fault.Invalid("table %s fills another stream of this connection; let a pipeline copy that stream, or add a connection", name)
		}
		if len(binding.Resource) == 0 && len(bindings) == 1 {
			faults = append(faults, fault.At(err, "properties", settingTable))
		} else {
			faults = append(faults, fault.At(err, "stream_mappings", i))
		}
		taken[name] = true
		tables = append(tables, newTable(i, name, binding))
	}
	return c, tables, errors.Join(faults...)
}

func (c config) tableOf(resource map[string]string) (tableName, error) {
	name := tableName{
		Schema: cmp.Or(resource[resourceSchema], c.named.Schema, defaultSchema),
		Name:   cmp.Or(resource[resourceTable], c.named.Name),
	}
	known := []string{resourceDatabase, resourceSchema, resourceTable}
	for _, key := range slices.Sorted(maps.Keys(resource)) {
		if !slices.Contains(known, key) {
			return name, fault.Invalid("a table is named by %s, and not by %s", strings.Join(known, ", "), fault.Quote(key))
		}
	}
	if database := resource[resourceDatabase]; database != "" && database != c.conn.Database {
		return name, fault.Invalid("the connection reads database %q; add another connection for %s", c.conn.Database, fault.Quote(database))
	}
	if name.Name == "" {
		return name, fault.Invalid("name the table to read, in the property table or as a stream mapping's table-name")
	}
	return name, name.check()
}

// tableName is spelt as the catalog has it: no quotes, and case matters.
type tableName struct{ Schema, Name string }

func (n tableName) check() error {
	for _, part := range []string{n.Schema, n.Name} {
		if len(part) > maxNameBytes || strings.ContainsRune(part, 0) {
			return fault.Invalid("%s cannot be a name in PostgreSQL, which allows %d bytes and no NUL", fault.Quote(part), maxNameBytes)
		}
	}
	return nil
}

// sql is the name for statements, also those that an error asks the user to run.
func (n tableName) sql() string { return pgx.Identifier{n.Schema, n.Name}.Sanitize() }

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// String is the name for people. No two tables have the same.
func (n tableName) String() string {
	if plainName.MatchString(n.Schema) && plainName.MatchString(n.Name) {
		return n.Schema + "." + n.Name
	}
	return n.sql()
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }
