package sqlserver_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

func locate(t *testing.T, given connector.Settings) (string, error) {
	t.Helper()
	settings, err := sqlserver.Connector{}.Spec().Resolve(given)
	require.NoError(t, err)
	return sqlserver.Connector{}.Locate(settings)
}

func TestLocateNamesOnlyThePlace(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"sqlserver://ada:secret@DB.example?database=crm":               "db.example:1433/crm/dbo",
		"sqlserver://bob@db.example:1433/?Database=crm&app+name=other": "db.example:1433/crm/dbo",
		"sqlserver://ada@[::1]:14330?database=a%2Fb":                   "[::1]:14330/a%2Fb/dbo",
		"sqlserver://ada@[::1]?database=crm":                           "[::1]:1433/crm/dbo",
		"sqlserver://ada@db.example/express?database=crm":              `db.example\express/crm/dbo`,
	} {
		location, err := locate(t, connector.Settings{"url": address})
		require.NoError(t, err)
		require.Equal(t, want, location)
	}
}

func TestLocateRefusesAnUnusableURL(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"server=db;password=secret":                              "write the URL as",
		"postgres://ada:secret@db/crm":                           "write the URL as",
		"sqlserver://ada:1/secret@db?database=crm":               "percent-encode",
		"sqlserver://ada:1?secret@db?database=crm":               "unknown parameter",
		"sqlserver://ada:secret@?database=crm":                   "no host",
		"sqlserver://ada:secret@db/crm":                          "no database",
		"sqlserver://db?database=crm":                            "needs a user",
		"sqlserver://ada:secret@db:99999?database=crm":           "port",
		"sqlserver://ada:secret@db?databse=crm":                  `did you mean "database"`,
		"sqlserver://ada:secret@db?database=crm&log=63":          "unknown parameter",
		"sqlserver://ada:secret@db?database=crm&Encrypt=disable": "use the setting encryption",
		"sqlserver://ada@db?database=crm&password=secret":        "use the setting password",
	} {
		_, err := locate(t, connector.Settings{"url": address})
		requireFault(t, err, want, "url")
		require.NotContains(t, err.Error(), "secret")
	}
}

const entraURL = "sqlserver://crm.database.windows.net?database=crm"

var principal = connector.Settings{"url": entraURL, "authentication": "service_principal", "tenant_id": "tenant", "client_id": "client", "password": "secret"}

func TestLocateNamesTheSettingThatDoesNotSuitTheOthers(t *testing.T) {
	t.Parallel()
	login := connector.Settings{"url": "sqlserver://ada@db.example?database=crm"}
	identity := connector.Settings{"url": entraURL, "authentication": "managed_identity"}
	for _, c := range []struct {
		settings            connector.Settings
		setting, text, want string
	}{
		{login, "schema", strings.Repeat("x", 129), "shorten"},
		{login, "client_id", "client", "does not use"},
		{login, "ca_certificate", "not a certificate", "PEM"},
		{principal, "password", "", "client secret"},
		{principal, "tenant_id", "", "tenant"},
		{principal, "tenant_id", "no/tenant", "cannot be set up"},
		{principal, "client_id", "", "client ID"},
		{principal, "url", login["url"], "takes no user"},
		{principal, "encryption", "unverified", "verified server"},
		{identity, "encryption", "off", "verified server"},
		{identity, "password", "secret", "does not use"},
		{identity, "tenant_id", "tenant", "does not use"},
	} {
		settings := maps.Clone(c.settings)
		settings[c.setting] = c.text
		_, err := locate(t, settings)
		requireFault(t, err, c.want, c.setting)
	}
}

func TestEntraSettingsChooseACredentialAndSendNoPassword(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings connector.Settings
		want     any
	}{
		{principal, &azidentity.ClientSecretCredential{}},
		{connector.Settings{"url": entraURL, "authentication": "managed_identity"}, &azidentity.ManagedIdentityCredential{}},
		{connector.Settings{"url": entraURL, "authentication": "managed_identity", "client_id": "client"}, &azidentity.ManagedIdentityCredential{}},
		{connector.Settings{"url": entraURL, "authentication": "default_credential"}, &azidentity.DefaultAzureCredential{}},
	} {
		config, credential := sqlserver.SignInOf(relationaltest.Open(t, sqlserver.Connector{}, c.settings))
		require.IsType(t, c.want, credential)
		require.Empty(t, config.User+config.Password)
		require.EqualValues(t, msdsn.EncryptionRequired, config.Encryption)
		require.False(t, config.TLSConfig.InsecureSkipVerify)
		require.Equal(t, "crm.database.windows.net", config.TLSConfig.ServerName)
	}
}

func TestValidateRefusesWhatATableCannotHold(t *testing.T) {
	t.Parallel()
	validate := func(table string, columns ...connector.Column) error {
		container := containerOf(table, connector.Synchronized, columns...)
		container.Outgoing = true
		return sqlserver.Connector{}.Validate(nil, container)
	}
	text := func(name string) connector.Column { return connector.Column{Name: name, Type: value.Text} }
	require.NoError(t, validate(strings.Repeat("é", 106), text(strings.Repeat("x", 127)+"1"), text(strings.Repeat("x", 127)+"2"), text("#a"), text("e"), text("é")))
	for table, want := range map[string]string{
		strings.Repeat("x", 107): "OutgoingEdgeProperties", "Sluice_Checkpoint": "Sluice's own", "#t": "temporary", "t ": "ends in a space", "": "needs a name",
	} {
		requireFault(t, validate(table), want, "name")
	}
	for bad, want := range map[string]string{
		strings.Repeat("x", 129): "129 characters", strings.Repeat("x", 127) + "😀": "129 characters",
		"Name": `"name" and "Name"`, "ｎame": `"name" and "ｎame"`, "name": "two columns", "ID": `"Id" and "ID"`, "name ": "ends in a space", "a\\\nb": "control",
	} {
		requireFault(t, validate("t", name, text(bad)), want, "columns", "7")
	}
	for _, native := range []string{
		"int", "float", "money", "decimal", "decimal(0)", "decimal(39)", "decimal(2,3)", "decimal(max)", "nvarchar", "nvarchar(0)", "nvarchar(4001)",
		"varchar(3,1)", "nvarchar(9); drop table t", "nvarchar(9) not null",
	} {
		requireFault(t, validate("t", connector.Column{Name: "n", Type: value.Number, Native: native}), native, "columns", "6")
	}
	for _, native := range []string{"datetime", "datetime2(8)", "datetime2(max)"} {
		requireFault(t, validate("t", connector.Column{Name: "n", Type: value.DateTime, Native: native}), native, "columns", "6")
	}

	many := func(n int, valueType value.Type) (columns []connector.Column) {
		for i := range n {
			columns = append(columns, connector.Column{Name: fmt.Sprint(i), Type: valueType})
		}
		return columns
	}
	require.NoError(t, validate("t", many(1018, value.Boolean)...))
	requireFault(t, validate("t", many(1019, value.Boolean)...), "at most 1024", "columns", "1024")
	require.NoError(t, validate("t", many(464, value.Number)...))
	requireFault(t, validate("t", many(465, value.Number)...), "8060 bytes", "columns", "470")
}
