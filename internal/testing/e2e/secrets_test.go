package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// listeningHook is an endpoint that notes the path, query and authorization of each request. It refuses events with an echo of the path.
type listeningHook struct {
	URL   string
	mu    sync.Mutex
	heard []string
}

func newListeningHook(w *world) *listeningHook {
	hook := &listeningHook{}
	endpoint := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		hook.mu.Lock()
		defer hook.mu.Unlock()
		hook.heard = append(hook.heard, strings.TrimSpace(request.RequestURI+" "+request.Header.Get("Authorization")))
		if request.Method == http.MethodPost {
			http.Error(response, "Cannot POST "+request.RequestURI, http.StatusBadRequest)
		}
	}))
	w.Cleanup(endpoint.Close)
	hook.URL = endpoint.URL
	return hook
}

// last returns the newest request, or "".
func (h *listeningHook) last() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.heard) == 0 {
		return ""
	}
	return h.heard[len(h.heard)-1]
}

// asHolderOf returns the world as a new user sees it, whose role has the given flags of `role create`.
func (w *world) asHolderOf(name string, levels ...string) *world {
	w.Helper()
	w.sluice(append([]string{"role", "create", name}, levels...)...)
	other := *w
	other.Client = w.server.NewUser(w, name, name)
	return &other
}

const askedAgain = "is not sent to a new address"

func TestATargetsSecretGoesToAnotherServerOnlyOnceItIsGivenAgain(t *testing.T) {
	w := newWorld(t)
	first, second := newListeningHook(w), newListeningHook(w)
	w.addTargetOf("hook", "http", "url: %s/a, authorization: Bearer one", first.URL)
	const document = "{kind: target, metadata: {name: hook}, spec: {connector: http, properties: {url: %s}}}"

	require.Contains(t, w.refused("target", "update", "hook", "--prop", "url="+second.URL), askedAgain)
	require.Contains(t, w.refused("target", "test", "hook", "--prop", "url="+second.URL), askedAgain)
	require.Regexp(t, "authorization.*"+askedAgain, w.applyRefused(document, second.URL))
	require.Empty(t, second.last())

	w.apply(document, first.URL+"/b")
	require.Equal(t, "/b Bearer one", first.last())
	w.addTargetOf("hook", "http", "url: %s, authorization: Bearer one", second.URL)
	require.Equal(t, "/ Bearer one", second.last())
	w.sluice("target", "update", "hook", "--prop", "url="+first.URL, "--prop", "authorization=")
	require.Equal(t, "/", first.last())
}

func TestASecretDoesNotFollowARedirect(t *testing.T) {
	w := newWorld(t)
	elsewhere := newListeningHook(w)
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	for connector, secret := range map[string]string{"http": "authorization=Bearer one", "elasticsearch": "api_key=b25lOnR3bw=="} {
		require.Contains(t, w.refused("target", "test", "--connector", connector, "--prop", "url="+redirecting.URL, "--prop", secret), "307")
	}
	require.Empty(t, elsewhere.last())
}

func TestAConnectionsSecretGoesToAnotherServerOnlyOnceItIsGivenAgain(t *testing.T) {
	w := newWorld(t)
	first, second := newListeningHook(w), newListeningHook(w)
	w.sluice("stream", "create", "--name", "events", "--field", "n=int")
	const sink = "{kind: connection, metadata: {name: %s}, spec: {connector: http, stream_name: events, properties: {name: %[1]s, url: %s, authorization: %s}}}\n---\n"
	const secret = "{kind: secret, metadata: {name: key}, spec: {value_literal: Bearer named}}\n---\n"
	w.apply("%s", secret+fmt.Sprintf(sink, "own", first.URL, "Bearer own")+fmt.Sprintf(sink, "named", first.URL, "key"))

	require.Contains(t, w.refused("connection", "update", "own", "--prop", "url="+second.URL), askedAgain)
	require.Contains(t, w.refused("connection", "update", "named", "--prop", "url="+second.URL), askedAgain)
	require.Contains(t, w.applyRefused(sink, "named", second.URL, "key"), askedAgain)
	require.Contains(t, w.applyRefused(sink, "new", second.URL, "key"), askedAgain)
	scan := w.Query(w, `mutation ($url: Literal!) { scanSource(input: {connector: "postgres-cdc",
		properties: [{name: "url", value: $url}, {name: "password", value: "key"}]}) { `+userErrors+` } }`,
		"url", "postgres://app@"+strings.TrimPrefix(second.URL, "http://")+"/db")
	require.Contains(t, scan.String(), askedAgain)

	w.sluice("connection", "delete", "named")
	w.apply(sink, "named", first.URL+"/same-server", "key")

	// A value that one person has given is not another's to take elsewhere.
	w.apply(secret)
	other := w.asHolderOf("other", "--streams", "accountable", "--export-targets", "accountable", "--records", "informed")
	require.Contains(t, other.refused("connection", "update", "named", "--prop", "url="+second.URL), askedAgain)
	require.Empty(t, second.last())

	w.sluice("connection", "update", "named", "--prop", "url="+second.URL)
	w.sluice("connection", "update", "own", "--prop", "url="+second.URL, "--prop", "authorization=Bearer own")
}

func TestANamedSecretsNewValueDoesNotMoveASink(t *testing.T) {
	w := newWorld(t)
	first, second := newListeningHook(w), newListeningHook(w)
	w.sluice("stream", "create", "--name", "events", "--field", "n=int")
	const secret = "{kind: secret, metadata: {name: account}, spec: {value_literal: 'AccountName=a;AccountKey=%s;BlobEndpoint=%s/a'}}"
	w.apply(secret, "b25l", first.URL)
	w.apply("{kind: connection, metadata: {name: out}, spec: {connector: file, stream_name: events, properties: {url: 'azblob://exports', connection_string: account}}}")
	require.Contains(t, w.applyRefused(secret, "b25l", second.URL), `connection "out" would not write where it does now`)
	w.apply(secret, "dHdv", first.URL)
}

func TestNobodyGetsRowsByChoosingTheirDestinationWithoutTheRecordsClaim(t *testing.T) {
	w := newWorld(t)
	known, own := newListeningHook(w), newListeningHook(w)
	w.fill(1)
	w.addTargetOf("hook", "http", "url: '%s/team?channel=a'", known.URL)
	const spec = "export: {target: %s, mode: event_log, mappings: [{source: item.n, name: n}]}"
	w.define("items", spec, "hook")
	w.sluice("stream", "create", "--name", "events", "--field", "n=int")
	w.sluice("connection", "create", "--name", "out", "--connector", "http", "--stream-id", "events", "--prop", "url="+known.URL)
	operator := w.asHolderOf("operator", "--streams", "accountable", "--export-targets", "accountable")
	const lacksRecords, notChosenByReader = "needs the Records claim", "chosen by someone who cannot read records"

	for _, url := range []string{own.URL + "/team?channel=a", known.URL + "/mine?channel=a", known.URL + "/team?channel=mine"} {
		require.Contains(t, operator.refused("target", "update", "hook", "--prop", "url="+url), lacksRecords)
	}
	require.Contains(t, operator.refused("target", "update", "dw", "--prop", "url="+pgtest.NewDatabase(t)), lacksRecords)
	require.Contains(t, operator.refused("connection", "update", "out", "--prop", "url="+own.URL), lacksRecords)
	operator.sluice("target", "update", "hook", "--prop", "authorization=Bearer rotated", "--prop", "batch_size=5")

	operator.addTargetOf("mine", "http", "url: %s", own.URL)
	operator.sluice("target", "owners", "mine", "--add", "admin", "--remove", "operator")
	require.Contains(t, operator.applyRefused(streamDocument("items", spec), "mine"), notChosenByReader)
	require.Contains(t, operator.applyRefused("%s", streamDocument("codes", "export: {target: mine, mode: event_log}")), notChosenByReader)
	operator.define("items", spec, "dw")

	w.define("items", spec, "mine")
	require.Contains(t, operator.refused("stream", "start", "items"), notChosenByReader)
	w.sluice("stream", "start", "items")
}

func TestOnlyThoseWhoMayChangeAWebhookSeeItsPathAndQuery(t *testing.T) {
	w := newWorld(t)
	hook := newListeningHook(w)
	const path = "/services/T0/B0/s3cr3tpath?room=s3cr3t"
	w.fill(1)
	w.addTargetOf("slack", "http", "url: '%s/s3cr3t-before'", hook.URL)
	w.addTargetOf("slack", "http", "url: %q", hook.URL+path)
	w.run("items", "export: {target: slack, mode: event_log}")
	w.sluice("stream", "create", "--name", "events", "--field", "n=int")
	w.sluice("connection", "create", "--name", "out", "--connector", "http", "--stream-id", "events", "--prop", "url="+hook.URL+path)
	reader := w.asHolderOf("reader", "--streams", "consulted", "--export-targets", "consulted", "--records", "informed", "--administration", "informed")

	for _, command := range []string{"target get slack -o json", "target list", "query", "connection get out -o json"} {
		require.Contains(t, w.sluice(strings.Fields(command)...), "s3cr3t", command)
		shown := reader.sluice(strings.Fields(command)...)
		require.Contains(t, shown, "/(hidden)", command)
		require.NotContains(t, shown, "s3cr3t", command)
	}
	require.NotContains(t, w.sluice("audit", "-o", "json"), "s3cr3t")
	require.NotContains(t, w.dump(w.server.Config.DatabaseURL), "s3cr3t")
	require.Contains(t, reader.sluice("stream", "parked", "items"), "Cannot POST")
	require.NotContains(t, reader.sluice("stream", "parked", "items")+reader.sluice("stream", "log", "items")+reader.sluice("lineage")+reader.metrics(), "s3cr3t")

	for _, kind := range []string{"target", "connection"} {
		before, shown := w.sluice("query", "--kind", kind), reader.sluice("query", "--kind", kind)
		w.apply("%s", shown)
		require.Equal(t, before, w.sluice("query", "--kind", kind))
	}
	copied := strings.Replace(reader.sluice("query", "--kind", "target", "--name", "slack"), "name: slack", "name: copy", 1)
	require.Contains(t, w.applyRefused("%s", copied), "give the whole URL")

	w.sluice("target", "owners", "slack", "--add", "reader")
	require.Contains(t, reader.sluice("target", "get", "slack"), path)
}
