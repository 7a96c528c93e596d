package target_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/elasticsearch"
	"github.com/sluice/sluice/internal/connector/sink/file"
	"github.com/sluice/sluice/internal/connector/sink/kafka"
	"github.com/sluice/sluice/internal/connector/sink/postgres"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
	"github.com/sluice/sluice/internal/connector/sink/webhook"
	"github.com/sluice/sluice/internal/connector/source/kafkasource"
	"github.com/sluice/sluice/internal/connector/source/postgrescdc"
	"github.com/sluice/sluice/internal/connector/target"
)

type settings = connector.Settings

const hidden = "s3cr3t"

func urls(texts ...string) (edits []settings) {
	for _, text := range texts {
		edits = append(edits, settings{"url": text})
	}
	return edits
}

// KeepSecrets makes no connection. Each edit is laid over what a reader is shown of the stored settings.
func TestAStoredSecretIsKeptOnlyForItsAddress(t *testing.T) {
	t.Parallel()
	postgresMoves := urls("postgres://u@b/dw", "postgres://u@a:1/dw", "postgres://u@a,b/dw", "postgres://u@a/dw?host=b", "postgres://u@a/dw?%68ost=b",
		"postgres://u@a/dw?port=1", "postgres://u@a/dw?sslmode=disable", "postgres://u@a/dw?sslrootcert=other")
	postgresStays := append(urls("postgres://u@A:5432/other", "postgres://u@a/dw?application_name=x"), settings{"schema": "sales"})
	for _, c := range []struct {
		spec         connector.Spec
		stored       settings
		moves, stays []settings
	}{
		{postgres.Connector{}.Spec(), settings{"url": "postgres://u@a/dw", "password": hidden}, postgresMoves, postgresStays},
		{postgres.Connector{}.Spec(), settings{"url": "postgres://u:" + hidden + "@a/dw"}, postgresMoves, postgresStays},
		{postgres.Connector{}.Spec(), settings{"url": "postgres://u@a/dw?password=" + hidden}, postgresMoves, postgresStays},
		{
			postgrescdc.Source{}.Spec(), settings{"hostname": "a", "password": hidden},
			[]settings{{"hostname": "b"}, {"port": "1"}, {"hostname": "", "host": "b"}, {"hostname": "", "url": "postgres://u@b/dw"}},
			[]settings{{"table": "orders"}},
		},
		{
			sqlserver.Connector{}.Spec(), settings{"url": "sqlserver://u@a?database=d", "password": hidden},
			append(urls("sqlserver://u@a/instance?database=d", "sqlserver://u@a?database=d&FailoverPartner=b", "sqlserver://u@a?database=d&hostnameincertificate=b"),
				settings{"encryption": "unverified"}, settings{"encryption": "off"}, settings{"ca_certificate": "other"}, settings{"tenant_id": "other"}),
			append(urls("sqlserver://u@a?database=other"), settings{"encryption": "verified"}),
		},
		{
			kafka.Connector{}.Spec(), settings{"brokers": "a:1,b:1", "tls": "true", "sasl_mechanism": "scram-sha-256", "password": hidden},
			[]settings{{"brokers": "a:1,b:1,c:1"}, {"tls": "false"}, {"tls": ""}, {"sasl_mechanism": "plain"}},
			[]settings{{"brokers": "B:1, a:1"}, {"partitions": "3"}},
		},
		{
			kafkasource.Source{}.Spec(), settings{"bootstrap_servers": "a:1", "security_protocol": "sasl_ssl", "sasl_password": hidden},
			[]settings{{"bootstrap_servers": "b:1"}, {"brokers": "b:1"}, {"security_protocol": "sasl_plaintext"}},
			[]settings{{"topic": "other"}},
		},
		{elasticsearch.Connector{}.Spec(), settings{"url": "https://a", "api_key": hidden}, urls("http://a:443", "https://a:9200", "https://b"), urls("https://a:443/")},
		{
			file.Connector{}.Spec(), settings{"url": "s3://bucket/x", "session_token": hidden},
			append(urls("s3://bucket/x?endpoint=https://b", "s3://bucket/x?disable_https=true"), settings{"endpoint": "https://b"}, settings{"region": "other"}),
			append(urls("s3://bucket/y"), settings{"format": "json"}),
		},
		{
			file.Connector{}.Spec(), settings{"url": "azblob://c", "storage_account": "a", "sas_token": hidden},
			append(urls("azblob://c?domain=b", "azblob://c?protocol=http", "azblob://c?localemu=true"), settings{"storage_account": "b"}, settings{"endpoint": "https://b"}),
			urls("azblob://c/folder"),
		},
		{webhook.Connector{}.Spec(), settings{"url": "https://a/x", "signing_secret": hidden}, urls("https://b/x", "http://a/x", "https://a@b/x"), urls("https://a/y")},
		{webhook.Connector{}.Spec(), settings{"url": "https://a/x?code=" + hidden}, urls("https://b/x", "https://a/y"), urls("https://a/x?v=2", "https://a/(hidden)")},
		{webhook.Connector{}.Spec(), settings{"url": "https://" + hidden + ":@a/x"}, append(urls("https://b/x"), settings{"ca_certificate": "other"}), urls("https://a/x?v=2")},
	} {
		edit := func(changes settings) (settings, error) {
			given := target.Hide(c.spec, c.stored).Properties
			require.NotContains(t, given["url"], hidden)
			maps.Copy(given, changes)
			return target.KeepSecrets(c.spec, given, c.stored)
		}
		for _, move := range c.moves {
			_, err := edit(move)
			require.ErrorContains(t, err, "is not sent to a new address", "%v over %v", move, c.stored)
			require.NotContains(t, err.Error(), hidden)
		}
		for _, stay := range c.stays {
			kept, err := edit(stay)
			require.NoError(t, err, "%v over %v", stay, c.stored)
			require.Equal(t, target.Hide(c.spec, c.stored).Secrets, target.Hide(c.spec, kept).Secrets, "%v over %v", stay, c.stored)
		}
	}
}

func TestASecretInAURLCanBeGivenAgainOrRemoved(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ stored, typed, saved string }{
		{"https://a/x?code=old", "https://b/x?code=new", "https://b/x?code=new"},
		{"https://a/x?code=old&v=2", "https://b/x?v=2&code=", "https://b/x?v=2"},
		{"https://old@a/x", "https://new@b/x", "https://new@b/x"},
		{"https://old@a/x", "https://@b/x", "https://b/x"},
		{"https://u:old@a/x", "https://u:new@b/x", "https://u:new@b/x"},
		{"https://u:old@a/x", "https://u:@b/x", "https://u:@b/x"},
	} {
		saved, err := target.KeepSecrets(webhook.Connector{}.Spec(), settings{"url": c.typed}, settings{"url": c.stored})
		require.NoError(t, err, c.typed)
		require.Equal(t, settings{"url": c.saved}, saved)
	}
	given := settings{"url": "postgres://u@b/dw", "password": "new"}
	for _, stored := range urls("postgres://u:old@a/dw", "postgres://u@a/dw?password=old") {
		saved, err := target.KeepSecrets(postgres.Connector{}.Spec(), given, stored)
		require.NoError(t, err)
		require.Equal(t, given, saved)
	}
}
