// Package kafkaclient holds the settings that lead to a Kafka cluster, for the sink and the source.
package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/tlssetting"
)

// The names of the settings.
const (
	SettingBrokers   = "brokers"
	SettingTLS       = "tls"
	SettingMechanism = "sasl_mechanism"
	SettingUsername  = "username"
	SettingPassword  = "password"
)

// The choices of SettingMechanism.
const (
	MechanismNone     = "none"
	MechanismPlain    = "plain"
	MechanismScram256 = "scram-sha-256"
	MechanismScram512 = "scram-sha-512"
)

// Settings declares what Parse reads, apart from tlssetting.CA.
func Settings() []connector.Setting {
	return []connector.Setting{
		{
			Name: SettingBrokers, Title: "Brokers", Kind: connector.KindText, Required: true,
			Help: "The brokers to ask first, as host:9092, with commas between them.",
		},
		{
			Name: SettingTLS, Title: "TLS", Kind: connector.KindBoolean, Default: "false",
			Help: "Whether to connect with TLS.",
		},
		{
			Name: SettingMechanism, Title: "SASL mechanism", Kind: connector.KindChoice, Default: MechanismNone,
			Choices: []string{MechanismNone, MechanismPlain, MechanismScram256, MechanismScram512},
			Help:    "How to sign in. Azure Event Hubs takes plain, with TLS.",
		},
		{
			Name: SettingUsername, Title: "User name", Kind: connector.KindText,
			Help: "The SASL user. For Azure Event Hubs it is $ConnectionString.",
		},
		{
			Name: SettingPassword, Title: "Password", Kind: connector.KindText, Secret: true,
			Help: "The SASL password. For Azure Event Hubs it is the connection string.",
		},
	}
}

// Cluster is how to reach a cluster and sign in to it.
type Cluster struct {
	// Location names the brokers.
	Location string
	options  []kgo.Opt
	password string
}

// Parse checks resolved settings. A fault's path is a setting's name.
func Parse(settings connector.Settings) (Cluster, error) {
	brokers, brokersErr := parseBrokers(settings[SettingBrokers])
	mechanism, saslErr := parseSASL(settings)
	tlsConfig, tlsErr := tlssetting.Config(settings)
	if !settings.Bool(SettingTLS) && settings[tlssetting.CA.Name] != "" {
		tlsErr = fault.At(fault.Invalid("a CA certificate has no effect without TLS; set this to true, or remove the certificate"), SettingTLS)
	}
	if err := errors.Join(fault.At(brokersErr, SettingBrokers), saslErr, tlsErr); err != nil {
		return Cluster{}, err
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.ClientID("sluice"),
		kgo.DisableClientMetrics(),
		// A missing topic or a moved leader is noticed only with new metadata, by default every 5 s.
		kgo.MetadataMinAge(250 * time.Millisecond),
	}
	if settings.Bool(SettingTLS) {
		options = append(options, kgo.DialTLSConfig(tlsConfig))
	}
	if mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return Cluster{Location: strings.Join(brokers, ","), options: options, password: settings[SettingPassword]}, nil
}

// Options returns the client options for the cluster, followed by more.
func (c Cluster) Options(more ...kgo.Opt) []kgo.Opt { return slices.Concat(c.options, more) }

// Ping signs in. It returns a fault if a wrong setting prevents that.
func (c Cluster) Ping(ctx context.Context, client *kgo.Client) error {
	err := client.Ping(ctx)
	_, closed := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fault.At(fault.Invalid("the broker refused the credentials (%v); correct the user name or password", c.WithoutPassword(err)), SettingPassword)
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return fault.At(fault.Invalid("the broker does not take this mechanism on this port; choose one that it does, or none"), SettingMechanism)
	case closed, errors.Is(err, io.EOF):
		// Not a fault: a broker that is shutting down does the same.
		return fmt.Errorf("the broker closed the connection, as it does if %s, %s or the credentials do not suit it: %w", SettingTLS, SettingMechanism, err)
	}
	return tlssetting.Explain(c.WithoutPassword(err), SettingBrokers, SettingTLS)
}

// WithoutPassword removes the password from err. A broker may repeat a password that it rejects.
func (c Cluster) WithoutPassword(err error) error {
	if errors.Is(err, kerr.SaslAuthenticationFailed) && c.password != "" {
		return errors.New(strings.ReplaceAll(err.Error(), c.password, "***"))
	}
	return err
}

// parseBrokers returns the brokers sorted, so that their order does not affect the location. It never quotes text in an error,
// because someone may have pasted a connection string there.
func parseBrokers(text string) ([]string, error) {
	var brokers []string
	for broker := range strings.SplitSeq(strings.ToLower(text), ",") {
		broker = strings.TrimSpace(broker)
		host, port, _ := net.SplitHostPort(broker)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/@;= ") {
			return nil, fault.Invalid("write each broker as host:9092, with its port and without a scheme, and put commas between them")
		}
		brokers = append(brokers, broker)
	}
	slices.Sort(brokers)
	return slices.Compact(brokers), nil
}

// parseSASL returns nil for a cluster that needs no signing in.
func parseSASL(settings connector.Settings) (mechanism sasl.Mechanism, err error) {
	user, password := settings[SettingUsername], settings[SettingPassword]
	switch settings[SettingMechanism] {
	case MechanismPlain:
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case MechanismScram256:
		mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case MechanismScram512:
		mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	switch {
	case mechanism == nil && user+password != "":
		err = fault.At(fault.Invalid("a user name and password are sent only with a mechanism; choose one"), SettingMechanism)
	case mechanism != nil && user == "":
		err = fault.At(fault.Invalid("SASL needs a user name; give one"), SettingUsername)
	case mechanism != nil && password == "":
		err = fault.At(fault.Invalid("SASL needs a password; give one"), SettingPassword)
	}
	return mechanism, err
}
