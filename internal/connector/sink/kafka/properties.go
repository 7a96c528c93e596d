package kafka

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

var aliases = map[string]string{
	"bootstrap_servers": "brokers", "sasl_username": "username", "sasl_password": "password", "properties_compression_type": "compression",
}

// Respell implements connector.Respeller. It accepts the formats that the sink writes anyway.
func (Connector) Respell(properties connector.Settings) error {
	if protocol := strings.ToLower(properties.Take("security_protocol")); protocol != "" {
		if !slices.Contains([]string{"plaintext", "tls", "ssl", "sasl_ssl", "sasl_plaintext"}, protocol) {
			return fault.At(fault.Invalid("%s is not one of PLAINTEXT, TLS, SASL_SSL, SASL_PLAINTEXT", fault.Quote(protocol)), "security_protocol")
		}
		properties["tls"] = strconv.FormatBool(!strings.HasSuffix(protocol, "plaintext"))
	}
	for name, only := range map[string]string{"format": "json", "value_format": "json", "key_format": "json", "value_fields_include": "all"} {
		if text := properties.Take(name); text != "" && !strings.EqualFold(text, only) {
			return fault.At(fault.Invalid("%s is not supported by the kafka sink, which has only %s", fault.Quote(text), only), name)
		}
	}
	return nil
}
