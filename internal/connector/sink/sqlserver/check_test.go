package sqlserver_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// permitted answers a check as for a user who may do everything, but for the changed fields.
func permitted(changes map[int]string) func(request) reply {
	row := []string{"ada", "1", "READ_WRITE", "1", "1", "1", "1", "1", "1"}
	for i, field := range changes {
		row[i] = field
	}
	return func(request) reply { return reply{rows: [][]string{row}} }
}

func TestCheckSignsInAnewWithTheSettings(t *testing.T) {
	t.Parallel()
	server := &recorder{answer: permitted(nil)}
	server.start(t)
	target := server.open(t, connector.Settings{"url": "sqlserver://ada:replaced@" + server.address + "?database=c%26rm", "password": "p@ss;wörd&="})
	require.NoError(t, target.Check(t.Context()))
	require.NoError(t, target.Check(t.Context()))
	server.mu.Lock()
	defer server.mu.Unlock()
	want := login{user: "ada", password: "p@ss;wörd&=", application: "sluice", database: "c&rm"}
	require.Equal(t, []login{want, want}, server.logins)
}

func TestCheckNamesTheSettingAtFault(t *testing.T) {
	t.Parallel()
	failed := serverError{18456, "Login failed for user 'ada'."}
	withoutJSON := func(r request) reply {
		if strings.Contains(r.sql, "openjson") {
			return reply{errors: []serverError{{319, "Incorrect syntax near the keyword 'with'."}}}
		}
		return permitted(nil)(r)
	}
	altering := func(r request) reply {
		if strings.Contains(r.sql, "openjson") {
			return reply{rows: [][]string{{"altered"}}}
		}
		return permitted(nil)(r)
	}
	for _, c := range []struct {
		server        *recorder
		setting, want string
	}{
		{&recorder{loginErrors: []serverError{failed}}, "password", "Correct the password"},
		{&recorder{loginErrors: []serverError{{4060, `Cannot open database "crm".`}, failed}}, "url", "Correct the database"},
		{&recorder{loginErrors: []serverError{{4063, `Cannot open database "crm". Using the user default database "master" instead.`}}}, "url", "Correct the database"},
		{&recorder{answer: permitted(map[int]string{1: ""})}, "schema", "create schema [dbo]"},
		{&recorder{answer: permitted(map[int]string{2: "READ_ONLY"})}, "url", "read-only"},
		{&recorder{answer: permitted(map[int]string{3: "0"})}, "url", "grant create table to [ada]"},
		{&recorder{answer: permitted(map[int]string{4: "0", 8: "0"})}, "schema", "grant alter, delete on schema::[dbo] to [ada]"},
		{&recorder{answer: withoutJSON}, "url", "compatibility_level = 130"},
		{&recorder{answer: altering}, "url", "alters texts"},
	} {
		c.server.start(t)
		err := c.server.open(t, nil).Check(t.Context())
		requireFault(t, err, c.want, c.setting)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestADatabaseThatIsWakingUpIsNoWrongSetting(t *testing.T) {
	t.Parallel()
	server := &recorder{loginErrors: []serverError{{40613, "The database is not currently available."}}}
	server.start(t)
	err := server.open(t, nil).Check(t.Context())
	require.ErrorContains(t, err, "not currently available")
	require.Nil(t, fault.List(err))
}

func TestNoPasswordGoesToAServerThatIsNotTrusted(t *testing.T) {
	t.Parallel()
	source := httptest.NewTLSServer(nil) // For its certificate, which names 127.0.0.1.
	source.Close()
	certificate := &tls.Config{Certificates: source.TLS.Certificates, MaxVersion: tls.VersionTLS12}
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}))

	for _, c := range []struct {
		server                      *recorder
		encryption, authority, want string
	}{
		{&recorder{}, "", "", "does not offer encryption"},
		{&recorder{}, "unverified", "", "does not offer encryption"},
		{&recorder{certificate: certificate}, "", "", "not trusted"},
		{&recorder{certificate: certificate}, "", authority, ""},
		{&recorder{certificate: certificate}, "unverified", "", ""},
		{&recorder{certificate: certificate, strict: true}, "strict", "", "not trusted"},
		{&recorder{certificate: certificate, strict: true}, "strict", authority, ""},
	} {
		c.server.answer = permitted(nil)
		c.server.start(t)
		err := c.server.open(t, connector.Settings{"encryption": c.encryption, "ca_certificate": c.authority}).Check(t.Context())
		if c.want == "" {
			require.NoError(t, err)
			continue
		}
		requireFault(t, err, c.want, "encryption")
		c.server.mu.Lock()
		require.Empty(t, c.server.logins)
		c.server.mu.Unlock()
	}
}

func TestCheckGivesUpOnAServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _, _ = readMessage(conn)
			cancel()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	err = (&recorder{address: listener.Addr().String()}).open(t, nil).Check(ctx)
	require.ErrorIs(t, err, context.Canceled)
}
