//go:build unix

package chaos_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli/clitest"
	"github.com/sluice/sluice/internal/server/localdb"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const (
	token = "chaos-admin-token"
	// patience is how long the test waits for what should take moments.
	patience = 2 * time.Minute
)

type object = map[string]any

// site is two servers, their own PostgreSQL, and the outside systems. Every line between them can be broken.
type site struct {
	*testing.T
	servers [2]atomic.Pointer[process]

	database       *localdb.Server
	databaseConfig localdb.Config
	warehouseURL   string
	exportDir      string
	webhook        *webhook
	roamingHook    *webhook
	topic          *topic

	toDatabase, toWarehouse, toWebhook *line
}

// process is `sluice serve`.
type process struct {
	*exec.Cmd
	url string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, warehouseURL: pgtest.NewDatabase(t), exportDir: t.TempDir(), webhook: newWebhook(t), roamingHook: newWebhook(t), topic: newTopic(t)}
	// PostgreSQL may run as another user, who cannot enter the test's own folder.
	dir, err := os.MkdirTemp("", "chaos-")
	require.NoError(t, err)
	port, err := localdb.FreePort()
	require.NoError(t, err)
	// The machine outlives every fault, so what has been written needs no sync.
	s.databaseConfig = localdb.Config{Dir: dir, Port: port, Settings: map[string]string{"fsync": "off"}}
	s.startDatabase()
	t.Cleanup(func() {
		_ = s.database.Stop()
		_ = os.RemoveAll(dir)
	})
	s.toDatabase, s.toWarehouse, s.toWebhook = newLine(t, s.database.URL()), newLine(t, s.warehouseURL), newLine(t, s.webhook.URL)
	for i := range s.servers {
		s.launch(i)
	}
	return s
}

func (s *site) startDatabase() {
	var err error
	s.database, err = localdb.Start(s.Context(), s.databaseConfig)
	require.NoError(s, err)
}

func (s *site) launch(i int) {
	command := exec.Command(os.Args[0], "serve", "--listen", "127.0.0.1:0", "--log-level", "warn", "--database-url", s.toDatabase.url, "--export-dir", s.exportDir)
	command.Env = append(clitest.ServerEnv(s), "SLUICE_ADMIN_TOKEN="+token, "SLUICE_SECRET_KEY=the key of the chaos test")
	command.Stderr = s.Output()
	stdout, err := command.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, command.Start())
	p := &process{Cmd: command}
	s.Cleanup(p.kill)
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "Sluice is ready at %s\n", &p.url)
	require.NoError(s, err)
	s.servers[i].Store(p)
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// persist repeats a request until it has a verdict, as a careful client would, and returns that. It goes to the servers in
// turn. It never gives up on one that is frozen, which could otherwise apply the request after a later one.
func (s *site) persist(ctx context.Context, servers []int, path string, body any, headers ...string) (servertest.JSON, error) {
	content, _ := json.Marshal(body)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for attempt := 0; ; attempt++ {
		answer, err := post(ctx, s.servers[servers[attempt%len(servers)]].Load().url+path, content, headers)
		if err == nil {
			return answer, nil
		}
		select {
		case <-ctx.Done():
			return answer, fmt.Errorf("%.300s: %w", content, err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func post(ctx context.Context, url string, body []byte, headers []string) (answer servertest.JSON, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	headers = append([]string{"Authorization", "Bearer " + token, "Content-Type", "application/json"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || bytes.Contains(text, []byte(`"errors"`))) {
		err = fmt.Errorf("%s: %s", response.Status, text)
	}
	if err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(text, &answer.Value)
}

// mutate returns the messages of a mutation's userErrors.
func (s *site) mutate(ctx context.Context, servers []int, format string, args ...any) (refusal string, err error) {
	answer, err := s.persist(ctx, servers, "/graphql", object{"query": "mutation { it: " + fmt.Sprintf(format, args...) + " { userErrors { message } } }"})
	return strings.Join(answer.At("data.it.userErrors").Each("message"), "; "), err
}

var both = []int{0, 1}

// do is mutate for the test's own goroutine, and a mutation that must not be refused.
func (s *site) do(servers []int, format string, args ...any) {
	s.Helper()
	refusal, err := s.mutate(s.Context(), servers, format, args...)
	require.NoError(s, err)
	require.Empty(s, refusal, format)
}

func applying(manifest string) string {
	return fmt.Sprintf(`apply(input: {files: [{name: "chaos", content: %q}]})`, manifest)
}

const mappings = "mappings: [{source: item.n, name: n}, {source: item.note, name: note}]"

// define sets up export streams to four kinds of target, and a data stream with a pipeline and two sinks.
func (s *site) define() {
	s.do(both, "%s", applying(fmt.Sprintf(`
{kind: vocabulary, metadata: {name: item}, spec: {keys: {n: integer, note: text}}}
--- {kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: %[1]q}}}
--- {kind: target, metadata: {name: hook}, spec: {connector: http, properties: {url: %[2]q}}}
--- {kind: target, metadata: {name: kafka}, spec: {connector: kafka, properties: {brokers: %[3]q, partitions: 3, replication_factor: 1}}}
--- {kind: target, metadata: {name: folder}, spec: {connector: file, properties: {url: files, format: jsonl, schedule: "0 0 1 1 *"}}}
--- {kind: stream, metadata: {name: steady}, spec: {export: {target: dw, %[4]s}}}
--- {kind: stream, metadata: {name: log}, spec: {filter: %[5]s, export: {target: dw, mode: event_log, %[4]s}}}
--- {kind: stream, metadata: {name: hook}, spec: {filter: %[5]s, export: {target: hook, mode: event_log, %[4]s}}}
--- {kind: stream, metadata: {name: files}, spec: {filter: %[5]s, export: {target: folder, mode: event_log, %[4]s}}}
--- {kind: connection, metadata: {name: payments}, spec: {connector: rest, execution: {active: true},
      schema_v2: {fields: [{name: account, type: int not null}, {name: serial, type: int}, {name: cents, type: bigint}]}}}
--- {kind: stream, metadata: {name: balances}, spec: {
      schema_v2: {fields: [{name: account, type: int}, {name: cents, type: bigint}], constraints: {primary_key: [account]}}}}
--- {kind: pipeline, metadata: {name: sum}, spec: {execution: {active: true},
      sql: "insert into balances select account, sum(cents) from payments group by account"}}
--- {kind: connection, metadata: {name: balances}, spec: {target: dw, stream_name: balances, execution: {active: true}}}
--- {kind: connection, metadata: {name: ledger}, spec: {target: dw, stream_name: payments, execution: {active: true},
      properties: {table: ledger, mode: event_log}}}
--- {kind: target, metadata: {name: roaming-hook}, spec: {connector: http, properties: {url: %[7]q}}}
--- %[8]s
--- %[6]s`, s.toWarehouse.url, s.toWebhook.url, s.topic.broker, mappings, atLeast(eventsFrom), view{}.manifest(), s.roamingHook.URL, historyManifest("", ""))))
	for _, name := range []string{"steady", "log", "hook", "files", "mirror", "topic", "history", "roaming", "roaming-hook"} {
		s.do(both, "startStream(id: %q)", name)
	}
}

func atLeast(n int) string { return fmt.Sprintf("{field: item.n, op: greater_or_equal, value: %d}", n) }

// flowing returns once a write made now has reached the tables that nobody pauses, and how long that took.
func (s *site) flowing(servers ...int) time.Duration {
	s.Helper()
	began := time.Now()
	s.do(servers, `writeRecord(input: {code: "/Probe#chaos:1", name: "%d"})`, began.UnixNano())
	for _, await := range []string{`awaitStream(id: "steady"`, `awaitPipeline(id: "sum"`, `awaitConnection(id: "balances"`} {
		s.do(servers, "%s, strict: true, timeoutSeconds: %f)", await, patience.Seconds()-10)
	}
	return time.Since(began)
}
