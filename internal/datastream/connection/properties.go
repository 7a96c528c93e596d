package connection

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Properties may be spelt as Decodable spells them. They are stored under the names of the connector's settings.

var separators = strings.NewReplacer(".", "_", "-", "_")

// sinkAliases are other names of sinks' settings, by connector.
var sinkAliases = map[string]map[string]string{
	"postgres":      {"table_name": "table", "schema_name": "schema"},
	"sqlserver":     {"table_name": "table", "schema_name": "schema"},
	"elasticsearch": {"hosts": "url", "index_name": "index"},
	"kafka":         {"bootstrap_servers": "brokers", "sasl_username": "username", "sasl_password": "password", "properties_compression_type": "compression"},
}

// withoutEffect are the properties that only tune how Decodable runs a connection.
var withoutEffect = []string{
	"task_size", "task_count", "sink_parallelism", "scan_incremental_snapshot_enabled", "properties_group_id", "group_id", "properties_auto_offset_reset",
}

// respell returns properties under the kind's own names, with notices of those that it has dropped.
func (k *Kind) respell(typed map[string]string) (properties connector.Settings, notices []string, err error) {
	properties = connector.Settings{}
	for _, given := range slices.Sorted(maps.Keys(typed)) {
		name := separators.Replace(strings.ToLower(strings.TrimSpace(given)))
		if k.Type == Sink {
			name = cmp.Or(sinkAliases[k.Name][name], name)
		}
		_, repeated := properties[name]
		switch {
		case repeated:
			return nil, nil, fault.At(fault.Invalid("%s is given twice, under two spellings; remove one", name), "properties", given)
		case slices.Contains(withoutEffect, name):
			notices = append(notices, fmt.Sprintf("The property %s has no effect here, and is left out.", given))
		default:
			properties[name] = typed[given]
		}
	}
	if k.Type == Sink {
		err = errors.Join(joinAddress(k.Name, properties), respellKafka(k.Name, properties))
	}
	return properties, notices, fault.At(err, "properties")
}

func take(properties connector.Settings, name string) string {
	text := properties[name]
	delete(properties, name)
	return text
}

// joinAddress makes a database's URL of its parts.
func joinAddress(connectorName string, properties connector.Settings) error {
	if connectorName != "postgres" && connectorName != "sqlserver" || properties["hostname"]+properties["host"] == "" {
		return nil
	}
	address := url.URL{Scheme: connectorName, Host: cmp.Or(take(properties, "hostname"), take(properties, "host"))}
	if port := take(properties, "port"); port != "" {
		address.Host = net.JoinHostPort(address.Host, port)
	}
	name, user := take(properties, "database_name"), take(properties, "username")
	if name == "" || user == "" || properties["url"] != "" {
		return fault.At(fault.Invalid("give either url, or all of hostname, database-name and username"), "hostname")
	}
	if address.User, address.Path = url.User(user), "/"+name; connectorName == "sqlserver" {
		address.Path, address.RawQuery = "", url.Values{"database": {name}}.Encode()
	}
	properties["url"] = address.String()
	return nil
}

// respellKafka takes those of Decodable's properties that ask for what the sink does.
func respellKafka(connectorName string, properties connector.Settings) error {
	if connectorName != "kafka" {
		return nil
	}
	if protocol := strings.ToLower(take(properties, "security_protocol")); protocol != "" {
		if !slices.Contains([]string{"plaintext", "tls", "ssl", "sasl_ssl", "sasl_plaintext"}, protocol) {
			return fault.At(fault.Invalid("%s is not one of PLAINTEXT, TLS, SASL_SSL, SASL_PLAINTEXT", fault.Quote(protocol)), "security_protocol")
		}
		properties["tls"] = strconv.FormatBool(!strings.HasSuffix(protocol, "plaintext"))
	}
	for name, only := range map[string]string{"format": "json", "value_format": "json", "key_format": "json", "value_fields_include": "all"} {
		if text := take(properties, name); text != "" && !strings.EqualFold(text, only) {
			return fault.At(fault.Invalid("%s is not supported by the kafka sink, which has only %s", fault.Quote(text), only), name)
		}
	}
	return nil
}
