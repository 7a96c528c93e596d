package graph_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// script returns the command for one of the Node scripts in .ci/servers/graphql. caller may be nil.
func script(t *testing.T, caller *servertest.Client, name string, args ...string) *exec.Cmd {
	t.Helper()
	folder := os.Getenv("SLUICE_TEST_GRAPHQL_SCRIPTS")
	if folder == "" {
		pgtest.Missing(t, "no GraphQL reference clients: run `.ci/run test`, which sets SLUICE_TEST_GRAPHQL_SCRIPTS")
	}
	command := exec.CommandContext(t.Context(), "node", append([]string{filepath.Join(folder, name+".mjs")}, args...)...)
	if caller != nil {
		command.Env, command.Stderr = append(os.Environ(), "SLUICE_URL="+caller.URL, "SLUICE_TOKEN="+caller.Token), t.Output()
	}
	return command
}

func TestTheGraphQLOverHTTPAuditPasses(t *testing.T) {
	t.Parallel()
	output, err := script(t, &servertest.Start(t).Client, "audit").Output()
	require.NoError(t, err)
	var results []struct{ Name, Status, Reason string }
	require.NoError(t, json.Unmarshal(output, &results))
	require.Greater(t, len(results), 50)
	for _, result := range results {
		require.Equal(t, "ok", result.Status, "%s: %s", result.Name, result.Reason)
	}
	t.Logf("%d audits", len(results))
}

func TestTheReferenceIntrospectionQueryGivesTheWholeSchema(t *testing.T) {
	t.Parallel()
	output, err := script(t, &servertest.Start(t).Client, "introspect").Output()
	require.NoError(t, err)
	served := filepath.Join(t.TempDir(), "served.graphql")
	require.NoError(t, os.WriteFile(served, output, 0o600))
	missing, err := script(t, nil, "breaking", schemaFile, served).CombinedOutput()
	require.NoError(t, err, "%s", missing)
}

// referenceClient subscribes with graphql-ws or graphql-sse, and returns a function that reads what it receives.
func referenceClient(t *testing.T, caller servertest.Client, protocol, operation string) (next func() servertest.JSON) {
	t.Helper()
	command := script(t, &caller, "subscribe", protocol, operation)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // The end of the test kills it.
	events := json.NewDecoder(output)
	return func() (event servertest.JSON) {
		defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
		require.NoError(t, events.Decode(&event.Value), protocol)
		return event
	}
}

func TestTheReferenceClientsFollowALoadFromAnotherServer(t *testing.T) {
	t.Parallel()
	// The endpoint takes one batch of 100, and then keeps the load from ending before the clients have seen it.
	const records = 500
	var batches atomic.Int64
	seen, release := context.WithCancel(t.Context())
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "EventId") && batches.Add(1) > 1 {
			<-seen.Done()
		}
	}))
	t.Cleanup(endpoint.Close)
	first := servertest.Start(t)
	second := servertest.Start(t, servertest.Beside(first))
	run := func(field string, variables ...any) {
		first.Mutate(t, "mutation"+field+" { userErrors { message } } }", variables...)
	}
	items := make([]map[string]string, records)
	for i := range items {
		items[i] = map[string]string{"code": fmt.Sprintf("/Item#test:%d", i)}
	}
	run(`($items: [RecordInput!]!) { writeRecords(input: $items)`, "items", items)
	run(`($url: Literal!) { createTarget(input: {name: "hook", connector: "http", properties: [{name: "url", value: $url}]})`, "url", endpoint.URL)
	run(`{ createStream(input: {name: "items", export: {target: "hook"}})`)

	const watch = `subscription { streamMonitoring(id: "items") { status backlog publishing { count } load { done total } } }`
	ws, sse := referenceClient(t, second.Client, "ws", watch), referenceClient(t, second.Client, "sse", watch)
	until := func(what string, wanted func(figures servertest.JSON) bool) {
		for _, next := range []func() servertest.JSON{ws, sse} {
			for event := next(); !wanted(event.At("data.streamMonitoring")); event = next() {
				require.NotNil(t, event.At("data").Value, "waiting for %s: %s", what, event)
			}
		}
	}
	until("the first event", func(f servertest.JSON) bool { return f.At("status").String() == "NEW" })

	run(`{ startStream(id: "items")`)
	until("the load", func(f servertest.JSON) bool { return f.At("load").String() == `{"done":100,"total":500}` })
	release()
	until("its end", func(f servertest.JSON) bool {
		return f.At("load").Value == nil && f.At("publishing.count").Int() == records && f.At("backlog").Int() == 0
	})

	require.NoError(t, second.Close())
	require.Equal(t, "1001", lastEvent(ws).At("closed.code").String())
	require.Equal(t, "UNAVAILABLE", lastEvent(sse).At("errors.0.extensions.code").String())
}

func lastEvent(next func() servertest.JSON) servertest.JSON {
	for {
		if event := next(); event.At("data").Value == nil {
			return event
		}
	}
}

func TestTheReferenceClientsAreToldWhyTheyGetNothing(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	for _, protocol := range []string{"ws", "sse"} {
		refused := referenceClient(t, servertest.Client{URL: srv.URL, Token: "wrong"}, protocol, `subscription { streamChanges { name } }`)()
		require.Regexp(t, `4403|401`, refused.At("closed").String())
		unknown := referenceClient(t, srv.Client, protocol, `subscription { streamLog(id: "nothing") { missed } }`)()
		require.Equal(t, "NOT_FOUND", unknown.At("errors.0.extensions.code").String())
	}
}
