package sqlserver_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/big"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

func TestReachSignsInOnlyWhereThatWakesNothing(t *testing.T) {
	t.Parallel()
	server := &recorder{answer: permitted(nil)}
	server.start(t)
	gateway, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // It answers nothing, so a sign-in would fail.
	require.NoError(t, err)
	require.NoError(t, server.open(t, nil).(connector.Sleeper).Reach(t.Context()))

	address := "sqlserver://ada@" + gateway.Addr().String() + "?database=crm&hostnameincertificate=crm.database.windows.net"
	azure := server.open(t, connector.Settings{"url": address, "encryption": "verified"}).(connector.Sleeper)
	require.NoError(t, azure.Reach(t.Context()))
	require.NoError(t, gateway.Close())
	require.Error(t, azure.Reach(t.Context()))

	server.mu.Lock()
	defer server.mu.Unlock()
	require.Len(t, server.logins, 1)
}

func TestACertificateMayHaveANegativeSerialNumber(t *testing.T) {
	t.Parallel()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(0x7F010203)}
	positive, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	negative := bytes.Replace(positive, []byte{0x7F, 1, 2, 3}, []byte{0x80, 1, 2, 3}, 1) // Go makes no such certificate.
	require.NotEqual(t, positive, negative)

	certificates := []tls.Certificate{{Certificate: [][]byte{negative}, PrivateKey: key}}
	server := &recorder{answer: permitted(nil), certificate: &tls.Config{Certificates: certificates, MaxVersion: tls.VersionTLS12}}
	server.start(t)
	require.NoError(t, server.open(t, connector.Settings{"encryption": "unverified"}).Check(t.Context()))
}

func TestLongTextsCountTowardsARowsSize(t *testing.T) {
	t.Parallel()
	validate := func(count int, native string) error {
		columns := make([]connector.Column, count)
		for i := range columns {
			columns[i] = connector.Column{Name: fmt.Sprint("t", i), Type: value.Text, Native: native}
		}
		return sqlserver.Connector{}.Validate(nil, containerOf("customers", connector.Synchronized, columns...))
	}
	require.NoError(t, validate(320, ""))
	require.NoError(t, validate(340, "nvarchar(5)"))
	require.True(t, fault.Has(validate(340, ""), fault.CodeLimit))
}

func TestTheMachinesIdentityGoesOnlyToAzureSQL(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"managed_identity", "default_credential"} {
		settings, err := sqlserver.Connector{}.Spec().Resolve(connector.Settings{
			"url": "sqlserver://127.0.0.1?database=crm&hostnameincertificate=crm.database.windows.net", "authentication": method,
		})
		require.NoError(t, err)
		_, err = sqlserver.Connector{}.Locate(settings)
		requireFault(t, err, "only to Azure SQL", "url")
	}
}
