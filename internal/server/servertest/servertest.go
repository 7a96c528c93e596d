// Package servertest runs Sluice inside a test, on a real PostgreSQL.
package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// Server is a running server, which stops when the test ends.
type Server struct {
	*server.Server
	Client
	Config server.Config
	// URL is the server's address, and Token the administrator's token.
	URL, Token string
}

// Start starts a server on a new database. Each option may change its configuration first.
func Start(tb testing.TB, options ...func(*server.Config)) *Server {
	tb.Helper()
	config := server.Config{
		Listen: "127.0.0.1:0", DataDir: tb.TempDir(), ExportDir: tb.TempDir(), Version: "test",
		AdminToken: "test-admin-token", SecretKey: "a secret key for tests only",
		Log: slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	for _, option := range options {
		option(&config)
	}
	if config.DatabaseURL == "" {
		config.DatabaseURL = pgtest.NewDatabase(tb)
	}
	running, err := server.Start(tb.Context(), config)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, running.Close()) })
	return &Server{Server: running, Client: Client{URL: running.URL, Token: config.AdminToken}, Config: config, URL: running.URL, Token: config.AdminToken}
}

// Beside is the option for a second server on the same database as s.
func Beside(s *Server) func(*server.Config) {
	return func(config *server.Config) { *config = s.Config }
}

// Client sends operations as one caller.
type Client struct{ URL, Token string }

// Response is a GraphQL response. Numbers in Data are json.Number.
type Response struct {
	Status int
	Data   map[string]any
	Errors []struct {
		Message    string
		Extensions map[string]any
	}
}

// Post sends an operation. Variables come as pairs of a name and a value.
func (c Client) Post(tb testing.TB, operation string, variables ...any) Response {
	tb.Helper()
	answer, err := http.DefaultClient.Do(c.request(tb, operation, variables))
	require.NoError(tb, err)
	defer answer.Body.Close()
	response := Response{Status: answer.StatusCode}
	decoder := json.NewDecoder(answer.Body)
	decoder.UseNumber()
	require.NoError(tb, decoder.Decode(&response))
	return response
}

func (c Client) request(tb testing.TB, operation string, variables []any) *http.Request {
	tb.Helper()
	byName := map[string]any{}
	for i := 0; i < len(variables); i += 2 {
		byName[variables[i].(string)] = variables[i+1]
	}
	body, err := json.Marshal(map[string]any{"query": operation, "variables": byName})
	require.NoError(tb, err)
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodPost, c.URL+"/graphql", bytes.NewReader(body))
	require.NoError(tb, err)
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return request
}

// Send makes any other request. Headers come as pairs of a name and a value.
func (c Client) Send(tb testing.TB, method, path string, body io.Reader, headers ...string) (status int, answer string) {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), method, c.URL+path, body)
	require.NoError(tb, err)
	request.Header.Set("Authorization", "Bearer "+c.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(tb, err)
	return response.StatusCode, string(text)
}

// Query sends an operation that must have no top-level error, and returns its first field.
func (c Client) Query(tb testing.TB, operation string, variables ...any) JSON {
	tb.Helper()
	response := c.Post(tb, operation, variables...)
	require.Empty(tb, response.Errors, operation)
	require.Len(tb, response.Data, 1, "Query takes an operation with one field")
	for _, result := range response.Data {
		return JSON{result}
	}
	return JSON{}
}

// Mutate is Query for a mutation that selects userErrors and must have none.
func (c Client) Mutate(tb testing.TB, operation string, variables ...any) JSON {
	tb.Helper()
	payload := c.Query(tb, operation, variables...)
	require.Equal(tb, "[]", payload.At("userErrors").String(), operation)
	return payload
}
