package cli_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/server/datadir"
	"github.com/sluice/sluice/internal/server/servertest"
)

// stub stands where a server would, and returns its address.
func stub(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func refuseToken(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }

var shellWord = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

// requireParses runs a documented command line against a server that refuses every token.
func (s shell) requireParses(line string) {
	var args []string
	for _, word := range shellWord.FindAllStringSubmatch(line, -1)[1:] {
		args = append(args, word[1]+word[2]+word[3])
	}
	got := s.run(args...)
	require.NotEqual(s.t, 2, got.status, "%s\n%s", line, got.stderr)
	require.Regexp(s.t, "token was refused|no such file", got.stderr, line)
}

// helpSection returns the lines under a heading.
func helpSection(help, heading string) []string {
	_, rest, found := strings.Cut(help, "\n"+heading+"\n")
	if !found {
		return nil
	}
	section, _, _ := strings.Cut(rest, "\n\n")
	return strings.Split(section, "\n")
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	t.Parallel()
	sh := newShell(t, stub(t, refuseToken), "token")
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	visited := 0
	var visit func(path ...string)
	visit = func(path ...string) {
		visited++
		help := sh.ok(append(path, "--help")...)
		examples := helpSection(help, "Examples:")
		require.NotEmpty(t, examples, path)
		for _, example := range examples {
			sh.requireParses(example)
		}
		children := helpSection(help, "Available Commands:")
		if children == nil {
			require.Contains(t, string(manual), "`"+strings.Join(path, " "), "the manual lacks a command")
		}
		for _, line := range children {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				visit(append(path[:len(path):len(path)], name)...)
			}
		}
	}
	visit()
	require.Greater(t, visited, 50)
}

func TestBadUsageExitsWithTwoBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	sh := newShell(t, stub(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }), "token")
	for line, want := range map[string]string{
		"strem":                                  "stream",
		"stream stort s":                         "did you mean start",
		"stream get":                             "STREAM is missing",
		"stream get a b":                         `unexpected argument "b"`,
		"stream list extra":                      `unexpected argument "extra"`,
		"stream list --colour":                   "unknown flag",
		"stream list -o xml":                     "text, json, yaml",
		"stream list --status running":           "new, streaming, paused, stopped",
		"stream list --limit 0":                  "above 0",
		"stream list --url localhost:8080":       "such as http://",
		"stream create":                          `"name" not set`,
		"stream update s":                        "at least one",
		"stream wait s --timeout 60":             "with its unit",
		"stream log s --from yesterday":          "2026-12-31",
		"stream preview-condition":               "either a stream or --filter",
		"records import - --type T --key Id":     "--format",
		"records import f.csv --bad-cells skip":  "the only choice is null",
		"records set /T#o:1 t.a":                 "KEY=VALUE",
		"records set /T#o:1 t.a:=nope":           "not JSON",
		"records set /T#o:1 t.a=1 --unset t.a":   "both set and unset",
		"records set /T#o:1 --edge /ServedBy":    "TYPE=CODE",
		"target test":                            "--connector",
		"vocabulary set-type customer.Age float": "integer, number",
	} {
		stderr := sh.fails(2, strings.Fields(line)...)
		require.Contains(t, stderr, want, line)
		require.Contains(t, stderr, "--help", line)
	}
}

func TestNoServerOrARefusedTokenExitsWithThree(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	sh := newShell(t, srv.URL, "wrong")
	require.Contains(t, sh.fails(3, "stream", "start", "a", "b"), "Set SLUICE_TOKEN")
	sh.fails(3, "records", "import", sh.file("big.csv", strings.Repeat("Id\n", 1<<20)), "--type", "T", "--key", "Id")
	require.Equal(t, "sluice 1.2.3\nserver test\n", sh.ok("--token", srv.Token, "version"))

	for name, handler := range map[string]http.HandlerFunc{
		"hangs up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"web page": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"gateway":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, srv.URL+"/graphql", http.StatusTemporaryRedirect)
		},
	} {
		other := newShell(t, stub(t, handler), srv.Token)
		require.Contains(t, other.fails(3, "stream", "list"), "sluice serve", name)
		require.Equal(t, "sluice 1.2.3\n", other.ok("version"), name)
		other.ok("stream", "list", "--url", srv.URL+"/")
	}
}

func TestALocalServerIsFoundAndKeepsItsTokenToItself(t *testing.T) {
	path := t.TempDir()
	t.Setenv(datadir.Variable, path)
	sh := shell{t: t}
	require.Contains(t, sh.fails(3, "stream", "list"), "sluice serve")

	tokens := make(chan string, 1)
	record := func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		_, _ = io.WriteString(w, `{"data": {"folders": []}}`)
	}
	local := stub(t, record)
	dir, err := datadir.Open(path)
	require.NoError(t, err)
	withdraw, err := dir.Announce(local, "local-token")
	require.NoError(t, err)
	defer withdraw()

	for flags, want := range map[string]string{
		"": "Bearer local-token", "--url " + local: "Bearer local-token", "--token mine": "Bearer mine", "--url " + stub(t, record): "Bearer",
	} {
		sh.ok(strings.Fields("folder list " + flags)...)
		require.Equal(t, want, <-tokens, flags)
	}
}

func TestApplySendsOnlyTheVariablesThatItsFilesMention(t *testing.T) {
	t.Parallel()
	requests := make(chan []byte, 2) // A dry run comes first, to see whether there is a plan to show.
	sh := newShell(t, stub(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- body
		_, _ = io.WriteString(w, `{"data": {"apply": {"results": [{"kind": "stream", "name": "s", "outcome": "CREATED", "warnings": ["it leaks"]}]}}}`)
	}), "token")
	sh.env["USED"], sh.env["EMPTY"], sh.env["OTHER"], sh.env["QUOTED"] = "1", "", "2", "3"
	got := sh.piping("${USED} ${EMPTY} ${UNSET} $OTHER $${QUOTED}").exits(0, "apply", "-", sh.file("b.yaml", "${USED}"))
	require.Equal(t, "Warning: stream s: it leaks\n", got.stderr)

	var request servertest.JSON
	require.NoError(t, json.Unmarshal(<-requests, &request.Value))
	require.JSONEq(t, `[{"name": "EMPTY", "value": ""}, {"name": "USED", "value": "1"}]`, request.At("variables.input.variables").String())
	require.Contains(t, sh.piping("name: K\xf6ln").fails(1, "apply", "-"), "not UTF-8")
}

func TestCompletionOffersTheServersNames(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.addWarehouse()
	for _, name := range []string{"orders", "order-lines", "backorders"} {
		sh.ok("stream", "create", "--name", name, "--folder", "Sales")
	}
	for line, want := range map[string]string{
		"stream get ord":            "order-lines\norders\n",
		"stream start orders ord":   "order-lines\n",
		"stream get orders ":        "",
		"stream list --target ":     "warehouse\n",
		"stream create --folder ":   "Sales\n",
		"target check w":            "warehouse\n",
		"folder rename ":            "Sales\n",
		"feature enable dup":        "duplicate-actions\n",
		"connector get post":        "postgres\n",
		"stream get --token wrong ": "",
	} {
		require.Equal(t, want+":4\n", sh.ok(strings.Split(cobra.ShellCompRequestCmd+" "+line, " ")...), line)
	}
}

func TestAnExtraCommandSharesTheExitStatuses(t *testing.T) {
	t.Parallel()
	for status, args := range map[int][]string{1: {"serve"}, 2: {"serve", "--nope"}} {
		serve := &cobra.Command{Use: "serve", RunE: func(*cobra.Command, []string) error { return errors.New("the port is taken") }}
		require.Equal(t, status, cli.Run(t.Context(), cli.Env{Stdout: io.Discard, Stderr: io.Discard}, args, serve))
	}
}
