package kafkasource

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/kafkaclient"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// aliases maps a setting's other name to its main name.
var aliases = map[string]string{
	settingServers: kafkaclient.SettingBrokers, settingFormat: settingValueFormat,
	settingSASLUsername: kafkaclient.SettingUsername, settingSASLPassword: kafkaclient.SettingPassword,
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

type config struct {
	cluster kafkaclient.Cluster
	topic   string
	// settings has no aliases.
	settings connector.Settings
}

func parseSettings(given connector.Settings) (config, error) {
	settings := maps.Clone(given)
	var faults []error
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		text, err := given.Either(aliases[alias], alias)
		settings[aliases[alias]], faults = text, append(faults, err)
	}
	if !topicName.MatchString(settings[settingTopic]) {
		faults = append(faults, fault.At(fault.Invalid("name one topic, with 1 to 249 of the ASCII letters, digits and . _ -"), settingTopic))
	}
	faults = append(faults, fault.At(applyProtocol(settings), settingProtocol))
	cluster, err := kafkaclient.Parse(settings)
	return config{cluster: cluster, topic: settings[settingTopic], settings: settings}, errors.Join(append(faults, err)...)
}

// applyProtocol translates security_protocol into the settings that the Kafka client takes.
func applyProtocol(settings connector.Settings) error {
	protocol := settings[settingProtocol]
	if protocol == "" {
		return nil
	}
	tls := strconv.FormatBool(!strings.HasSuffix(protocol, "plaintext"))
	if said := settings[kafkaclient.SettingTLS]; said != "" && said != tls {
		return fault.Invalid("tls says otherwise; remove one of the two")
	}
	settings[kafkaclient.SettingTLS] = tls
	switch sasl, chosen := strings.HasPrefix(protocol, "sasl"), settings[kafkaclient.SettingMechanism] != kafkaclient.MechanismNone; {
	case sasl && !chosen:
		return fault.Invalid("%s needs a sasl_mechanism; give one", protocol)
	case chosen && !sasl:
		return fault.Invalid("%s does not sign in; choose sasl_ssl or sasl_plaintext, or remove sasl_mechanism", protocol)
	}
	return nil
}

// bind checks the settings against the stream. A fault's path is as Locate promises.
func bind(settings connector.Settings, bindings []source.Binding) (config, *decoder, error) {
	c, err := parseSettings(settings)
	if err != nil {
		return c, nil, fault.At(err, "properties")
	}
	if len(bindings) != 1 {
		return c, nil, fault.At(fault.Invalid("a kafka connection fills one stream; add a connection for each topic"), "stream_mappings")
	}
	if resource := bindings[0].Resource; len(resource) > 0 && !maps.Equal(resource, map[string]string{settingTopic: c.topic}) {
		return c, nil, fault.At(fault.Invalid("the property topic says what is read; remove the mapping's resource"), "stream_mappings", 0)
	}
	keyFields, err := c.keyFields(bindings[0].Schema)
	if err != nil {
		return c, nil, fault.At(err, "properties", settingKeyFields)
	}
	return c, newDecoder(c, bindings[0].Schema, keyFields), nil
}

func (c config) keyFields(s schema.Schema) ([]string, error) {
	var physical []string
	for _, field := range s.Physical() {
		physical = append(physical, field.Name)
	}
	names := c.settings.List(settingKeyFields, ";")
	for _, name := range names {
		if !slices.Contains(physical, name) {
			return nil, fault.Invalid("the stream has no physical field %s%s", fault.Quote(name), fault.Suggest(name, physical))
		}
	}
	if names == nil {
		names = s.PrimaryKey
	}
	switch {
	case len(names) == 0 && c.settings[settingInclude] == includeExceptKey:
		return nil, fault.Invalid("with except_key, name the fields that are in the message's key")
	case len(names) > 1 && c.settings[settingKeyFormat] == formatRaw:
		return nil, fault.Invalid("a raw key is one field; name one, or set key_format to json")
	}
	return names, nil
}
