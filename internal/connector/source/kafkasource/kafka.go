// Package kafkasource reads a Kafka topic of JSON or Debezium JSON, exactly once.
package kafkasource

import (
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/kafkaclient"
	"github.com/sluice/sluice/internal/connector/shared/tlssetting"
	"github.com/sluice/sluice/internal/connector/source"
)

const (
	settingTopic        = "topic"
	settingValueFormat  = "value_format"
	settingFormat       = "format"
	settingKeyFormat    = "key_format"
	settingKeyFields    = "key_fields"
	settingInclude      = "value_fields_include"
	settingStartup      = "scan_startup_mode"
	settingErrorPolicy  = "parse_error_policy"
	settingServers      = "bootstrap_servers"
	settingProtocol     = "security_protocol"
	settingSASLUsername = "sasl_username"
	settingSASLPassword = "sasl_password"

	formatJSON       = "json"
	formatDebezium   = "debezium-json"
	formatRaw        = "raw"
	includeExceptKey = "except_key"
	startupLatest    = "latest-offset"
)

// Source is the kafka source.
type Source struct{}

var _ interface {
	source.Source
	source.Gauge
	source.Waiter
} = Source{}

// Spec implements source.Kind.
func (Source) Spec() connector.Spec {
	cluster := kafkaclient.Settings()
	for i, setting := range cluster {
		if setting.Name == kafkaclient.SettingBrokers || setting.Name == kafkaclient.SettingTLS {
			cluster[i].Required, cluster[i].Default = false, "" // Other settings can say the same.
		}
	}
	return connector.Spec{
		Name:        "kafka",
		Title:       "Kafka",
		Description: "Reads a topic of JSON or Debezium JSON. Offsets are stored with the records, so delivery is exactly once.",
		Settings:    slices.Concat(cluster, topicSettings, []connector.Setting{tlssetting.CA}, otherNames),

		OneStream:            true,
		IgnoresUnknownFields: true,
	}
}

var topicSettings = []connector.Setting{
	{Name: settingTopic, Title: "Topic", Kind: connector.KindText, Required: true, Help: "The topic to read."},
	{
		Name: settingValueFormat, Title: "Value format", Kind: connector.KindChoice, Choices: []string{formatJSON, formatDebezium},
		Help: "What the messages' values are. Left empty, it is json.",
	},
	{
		Name: settingKeyFormat, Title: "Key format", Kind: connector.KindChoice, Default: formatJSON, Advanced: true,
		Choices: []string{formatJSON, formatDebezium, formatRaw},
		Help:    "What the messages' keys are. A raw key is the text of one field.",
	},
	{
		Name: settingKeyFields, Title: "Key fields", Kind: connector.KindText, Advanced: true,
		Help: "The fields in a message's key, with semicolons between them. Left empty, they are the stream's primary key.",
	},
	{
		Name: settingInclude, Title: "Fields in the value", Kind: connector.KindChoice, Default: "all", Advanced: true,
		Choices: []string{"all", includeExceptKey},
		Help:    "With except_key, the key fields are read from the message's key.",
	},
	{
		Name: settingStartup, Title: "Start at", Kind: connector.KindChoice, Default: "earliest-offset", Advanced: true,
		Choices: []string{"earliest-offset", startupLatest},
		Help:    "Where a first or a forced activation starts.",
	},
	{
		Name: settingErrorPolicy, Title: "Parse error policy", Kind: connector.KindChoice, Default: "fail", Advanced: true,
		Choices: []string{"fail", "ignore"},
		Help:    "Under either policy, a message that does not fit is parked and the rest go on.",
	},
}

var otherNames = []connector.Setting{
	{Name: settingServers, Title: "Bootstrap servers", Kind: connector.KindText, Advanced: true, Help: "Another name for brokers."},
	{
		Name: settingProtocol, Title: "Security protocol", Kind: connector.KindChoice, Advanced: true,
		Choices: []string{"plaintext", "tls", "ssl", "sasl_ssl", "sasl_plaintext"},
		Help:    "Another way to say whether to use TLS and SASL.",
	},
	{Name: settingSASLUsername, Title: "SASL user name", Kind: connector.KindText, Advanced: true, Help: "Another name for username."},
	{Name: settingSASLPassword, Title: "SASL password", Kind: connector.KindText, Advanced: true, Secret: true, Help: "Another name for password."},
	{
		Name: settingFormat, Title: "Format", Kind: connector.KindChoice, Choices: []string{formatJSON, formatDebezium}, Advanced: true,
		Help: "Another name for value_format.",
	},
}

// Locate implements source.Kind.
func (Source) Locate(settings connector.Settings, bindings []source.Binding) (string, error) {
	c, _, err := bind(settings, bindings)
	if err != nil {
		return "", err
	}
	return c.cluster.Location + "/" + c.topic, nil
}
