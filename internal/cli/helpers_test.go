package cli_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// shell runs the command with an environment of its own.
type shell struct {
	t     *testing.T
	env   map[string]string
	stdin io.Reader
}

type outcome struct {
	status         int
	stdout, stderr string
}

func newShell(t *testing.T, url, token string) shell {
	return shell{t: t, env: map[string]string{"SLUICE_URL": url, "SLUICE_TOKEN": token}}
}

// startShell returns a shell with a server of its own.
func startShell(t *testing.T) shell {
	srv := servertest.Start(t)
	return newShell(t, srv.URL, srv.Token)
}

func (s shell) piping(input string) shell {
	s.stdin = strings.NewReader(input)
	return s
}

func (s shell) run(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	env := cli.Env{Stdin: s.stdin, Stdout: &stdout, Stderr: &stderr, Version: "1.2.3", LookupEnv: func(name string) (string, bool) {
		value, set := s.env[name]
		return value, set
	}}
	if env.Stdin == nil {
		env.Stdin = strings.NewReader("")
	}
	return outcome{cli.Run(s.t.Context(), env, args), stdout.String(), stderr.String()}
}

func (s shell) exits(status int, args ...string) outcome {
	s.t.Helper()
	got := s.run(args...)
	require.Equal(s.t, status, got.status, "sluice %q\n%s%s", args, got.stdout, got.stderr)
	return got
}

// ok returns the output of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	return s.exits(0, args...).stdout
}

// fails returns the errors of a command that must fail without output.
func (s shell) fails(status int, args ...string) string {
	s.t.Helper()
	got := s.exits(status, args...)
	require.Empty(s.t, got.stdout)
	return got.stderr
}

// list returns the objects that a command prints with -o json.
func (s shell) list(args ...string) servertest.JSON {
	s.t.Helper()
	return jsonLines(s.t, s.ok(append(args, "-o", "json")...))
}

// get returns the one object that a command prints with -o json.
func (s shell) get(args ...string) servertest.JSON {
	s.t.Helper()
	objects := s.list(args...).Items()
	require.Len(s.t, objects, 1)
	return objects[0]
}

func jsonLines(t *testing.T, output string) servertest.JSON {
	t.Helper()
	objects := []any{}
	for line := range strings.Lines(output) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var object map[string]any
		require.NoError(t, decoder.Decode(&object), line)
		objects = append(objects, object)
	}
	return servertest.JSON{Value: objects}
}

func (s shell) file(name, content string) string {
	path := filepath.Join(s.t.TempDir(), name)
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

const customersCSV = `CustomerId,LastName,Company,Country,Email,SupportRepId
1,Gonçalves,Embraer,Brazil,luis@example.com,3
2,Köhler,,Germany,leonie@example.com,5
3,Tremblay,,Canada,francois@example.com,3
4,Gruber,,Austria,astrid@example.com,5
`

func (s shell) importCustomers() {
	s.t.Helper()
	s.ok("records", "import", s.file("customers.csv", customersCSV), "--type", "/Customer", "--key", "CustomerId", "--name", "LastName",
		"--edge", "SupportRepId=/ServedBy:/Employee")
}

// addWarehouse creates the target warehouse on a new database, and returns that database's URL.
func (s shell) addWarehouse() string {
	s.t.Helper()
	url := pgtest.NewDatabase(s.t)
	s.ok("target", "create", "--name", "warehouse", "--connector", "postgres", "--prop", "url="+url)
	return url
}

// column returns the texts that a query selects.
func column(t *testing.T, url, query string) []string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), query)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return texts
}
