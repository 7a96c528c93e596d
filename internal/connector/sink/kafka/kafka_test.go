package kafka_test

import (
	"crypto/tls"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/kafka"
)

func begin(t *testing.T, target connector.BatchTarget, source *connectortest.Source) error {
	return target.Begin(t.Context(), source.Container(), connectortest.NewLoad(true), connector.Fence{})
}

func TestNamesTheWrongSetting(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings   connector.Settings
		path, says string
	}{
		{connector.Settings{"brokers": "localhost"}, "brokers", "with its port"},
		{connector.Settings{"brokers": "localhost:9092,"}, "brokers", "commas"},
		{connector.Settings{"brokers": "SASL_SSL://localhost:9092"}, "brokers", "without a scheme"},
		{connector.Settings{"brokers": "Endpoint=sb://localhost/;SharedAccessKey=" + secret}, "brokers", "host:9092"},
		{connector.Settings{"password": secret}, "sasl_mechanism", "choose one"},
		{connector.Settings{"sasl_mechanism": "PLAIN", "password": secret}, "username", "needs a user name"},
		{connector.Settings{"sasl_mechanism": "scram-sha-512", "username": "u"}, "password", "needs a password"},
		{connector.Settings{"ca_certificate": "any"}, "tls", "set this to true"},
		{connector.Settings{"tls": "true", "ca_certificate": "ca.pem"}, "ca_certificate", "BEGIN CERTIFICATE"},
		{connector.Settings{"partitions": "0"}, "partitions", "from 1"},
		{connector.Settings{"replication_factor": "65537"}, "replication_factor", "to 32767"},
		{connector.Settings{"max_message_bytes": "100"}, "max_message_bytes", "from 1024"},
	} {
		if c.settings["brokers"] == "" {
			c.settings["brokers"] = "localhost:9092"
		}
		_, err := connectortest.Locate(kafka.Connector{}, c.settings)
		connectortest.RequireFault(t, err, c.path, c.says)
		require.NotContains(t, strings.ToLower(err.Error()), secret)
	}
	location, err := connectortest.Locate(kafka.Connector{}, connector.Settings{"brokers": "Localhost:2, [::1]:1,localhost:2"})
	require.NoError(t, err)
	require.Equal(t, "[::1]:1,localhost:2", location)
}

func TestRefusesOnSaveANameThatNoTopicCanHave(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", "..", "two words", "größe", "a\n", strings.Repeat("a", 250), "__consumer_offsets"} {
		connectortest.RequireFault(t, kafka.Connector{}.Validate(nil, connector.Container{Name: name}), "name", "topic")
	}
	require.NoError(t, kafka.Connector{}.Validate(nil, connector.Container{Name: "_CRM.customers-2"}))
}

func TestSignsInOverTLSWithEachMechanism(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	c := newFake(t, kfake.TLS(&tls.Config{Certificates: certified.TLS.Certificates}),
		kfake.Superuser("SCRAM-SHA-256", "scram-sha-256", secret), kfake.Superuser("SCRAM-SHA-512", "scram-sha-512", secret),
		kfake.Superuser("PLAIN", "plain", secret))
	require.ErrorContains(t, c.connect(nil).Check(t.Context()), "tls, sasl_mechanism")
	c.settings["tls"] = "true"
	connectortest.RequireFault(t, c.connect(nil).Check(t.Context()), "ca_certificate", "not trusted")
	c.settings["ca_certificate"] = connectortest.CertificateOf(certified)

	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		target := c.connect(connector.Settings{"sasl_mechanism": mechanism, "username": mechanism})
		source := connectortest.NewSource(newName(), connector.EventLog)
		require.NoError(t, target.Check(t.Context()))
		require.NoError(t, begin(t, target, source))
		require.NoError(t, target.Write(t.Context(), source.Container(), source.Named("a")))
	}
	anonymous := c.connect(connector.Settings{"sasl_mechanism": "", "username": "", "password": ""})
	require.ErrorContains(t, anonymous.Check(t.Context()), "tls, sasl_mechanism")
}

// The fake hangs up on wrong credentials, so it is told to answer as the protocol says.
func TestNamesTheCredentialThatABrokerRefuses(t *testing.T) {
	t.Parallel()
	c := newFake(t)
	c.fake.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("not "+secret)
		return response, nil, true
	})
	target, source := c.connect(nil), connectortest.NewSource(newName(), connector.EventLog)
	connectortest.RequireFault(t, target.Check(t.Context()), "password", "not ***")
	require.ErrorContains(t, begin(t, target, source), "not ***")
	require.ErrorContains(t, target.Write(t.Context(), source.Container(), source.Named("a")), "not ***")

	c.fake.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		response.ErrorCode, response.SupportedMechanisms = kerr.UnsupportedSaslMechanism.Code, []string{"GSSAPI"}
		return response, nil, true
	})
	connectortest.RequireFault(t, target.Check(t.Context()), "sasl_mechanism", "does not take")
}

func TestCreatesTopicsAsConfiguredAndCompactsOnlySynchronizedOnes(t *testing.T) {
	t.Parallel()
	c := anyCluster(t)
	target, client := c.connect(connector.Settings{"partitions": "5", "replication_factor": "1"}), c.client()
	for mode, policy := range map[connector.Mode]string{connector.Synchronized: "compact", connector.EventLog: "delete"} {
		source := connectortest.NewSource(newName(), mode)
		require.NoError(t, begin(t, target, source))
		partitions := c.partitions(client, source.Container().Name)
		require.Len(t, partitions, 5)
		require.Len(t, partitions[0].Replicas, 1)

		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = []kmsg.DescribeConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: source.Container().Name, ConfigNames: []string{"cleanup.policy"},
		}}
		response, err := request.RequestWith(t.Context(), client)
		require.NoError(t, err)
		require.Equal(t, policy, *response.Resources[0].Configs[0].Value)
	}
	tooMany := c.connect(connector.Settings{"replication_factor": "1000"})
	connectortest.RequireFault(t, begin(t, tooMany, connectortest.NewSource(newName(), connector.EventLog)), "replication_factor", "no higher")
}

func TestOnlyAnEventLogNeedsMoreThanTheRightToWriteToAnExistingTopic(t *testing.T) {
	t.Parallel()
	allow := func(operation kmsg.ACLOperation, prefix string) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: prefix, Pattern: kmsg.ACLResourcePatternTypePrefixed, Operation: operation, Allow: true}
	}
	c := newFake(t, kfake.EnableACLs(), kfake.SeedTopics(1, "ours", "theirs", "visible"),
		kfake.User("PLAIN", "writer", secret, allow(kmsg.ACLOperationWrite, "ours"), allow(kmsg.ACLOperationDescribe, "visible")))
	target := c.connect(connector.Settings{"username": "writer"})
	export := func(topic string) error {
		source := connectortest.NewSource(topic, connector.Synchronized)
		if err := begin(t, target, source); err != nil {
			return err
		}
		return target.Write(t.Context(), source.Container(), source.Named("a"))
	}
	require.NoError(t, target.Check(t.Context()))
	require.NoError(t, export("ours"))
	require.Len(t, c.consume("ours"), 1)
	connectortest.RequireFault(t, export("ours-missing"), "name", "create it with cleanup.policy=compact")
	connectortest.RequireFault(t, export("theirs"), "name", "may not write")
	connectortest.RequireFault(t, export("visible"), "name", "may not write")
	connectortest.RequireFault(t, begin(t, target, connectortest.NewSource("ours", connector.EventLog)), "name", "DescribeConfigs")
}
