package server_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestUnderTLSTheCookieIsSecure(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for loopback, and a client that trusts it.
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	srv, _ := startWithProvider(t, func(c *server.Config) {
		c.TLSCert, c.TLSKey, c.OIDC.DefaultRole = write("CERTIFICATE", lender.Certificate().Raw), write("PRIVATE KEY", key), "viewer"
	})
	require.Contains(t, srv.URL, "https://")

	b := newBrowser(t, srv)
	b.Transport = lender.Client().Transport
	cookies := b.stopAt("/signin").signIn().header.Values("Set-Cookie")
	require.Regexp(t, `^__Host-sluice_session=.*; HttpOnly; Secure; `, cookies[1])
	require.Contains(t, b.me().body, "INFORMED")
}

func TestBadAccessSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	database := pgtest.NewDatabase(t)
	for message, spoil := range map[string]func(*server.Config){
		"both --tls-cert and --tls-key":           func(c *server.Config) { c.TLSCert = "cert.pem" },
		"load --tls-cert":                         func(c *server.Config) { c.TLSCert, c.TLSKey = "missing.pem", "missing.pem" },
		"without a path":                          func(c *server.Config) { c.PublicURL = "https://example.com/sluice" },
		"both --oidc-issuer and --oidc-client-id": func(c *server.Config) { c.OIDC.ClientID = "sluice" },
		"SLUICE_SECRET_KEY_PREVIOUS":              func(c *server.Config) { c.PreviousSecretKey = "short" },
		"GROUP=ROLE": func(c *server.Config) {
			c.OIDC.Issuer, c.OIDC.ClientID, c.OIDC.GroupRoles = "https://example.com", "sluice", []string{"steward"}
		},
	} {
		config := server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), DatabaseURL: database, SecretKey: "a secret key for tests only"}
		spoil(&config)
		_, err := server.Start(t.Context(), config)
		require.ErrorContains(t, err, message)
	}
}
