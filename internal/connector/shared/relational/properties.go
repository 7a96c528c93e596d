package relational

import (
	"cmp"
	"net"
	"net/url"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Aliases is the connector.Spec.Aliases of SQL databases.
var Aliases = map[string]string{"table_name": "table", "schema_name": "schema"}

// JoinAddress replaces the properties hostname, port, database_name and username with a url.
// complete gives that URL its scheme and its database.
func JoinAddress(properties connector.Settings, complete func(address *url.URL, database string)) error {
	if properties["hostname"]+properties["host"] == "" {
		return nil
	}
	address := url.URL{Host: cmp.Or(properties.Take("hostname"), properties.Take("host"))}
	if port := properties.Take("port"); port != "" {
		address.Host = net.JoinHostPort(address.Host, port)
	}
	database, user := properties.Take("database_name"), properties.Take("username")
	if database == "" || user == "" || properties["url"] != "" {
		return fault.At(fault.Invalid("give either url, or all of hostname, database-name and username"), "hostname")
	}
	address.User = url.User(user)
	complete(&address, database)
	properties["url"] = address.String()
	return nil
}
