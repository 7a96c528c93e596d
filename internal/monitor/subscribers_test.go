package monitor_test

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/monitor"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func (s *site) awaitSubscriptions(t *testing.T, count int) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, metrics := scrape(t, s.Client)
		return strings.Contains(metrics, fmt.Sprintf("\nsluice_subscriptions %d\n", count))
	}, time.Minute, 100*time.Millisecond)
}

// socket opens a WebSocket and starts a subscription as many times as count says.
func socket(t *testing.T, c servertest.Client, operation string, count int) *websocket.Conn {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), c.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // Dial closes it.
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	require.NoError(t, wsjson.Write(t.Context(), conn, map[string]any{"type": "connection_init", "payload": map[string]string{"Authorization": "Bearer " + c.Token}}))
	for i := range count {
		require.NoError(t, wsjson.Write(t.Context(), conn, map[string]any{"type": "subscribe", "id": fmt.Sprint(i), "payload": map[string]string{"query": operation}}))
	}
	return conn
}

// wideLog makes much of each line, so that the system's buffers soon fill.
func wideLog() string {
	fields := ""
	for i := range 10 {
		fields += fmt.Sprintf(" %s%d: message", strings.Repeat("m", 200), i)
	}
	return `subscription { streamLog(id: "items") { missed lines {` + fields + `} } }`
}

// note adds messages to the log, which unlike exported records are never thinned out on the way.
func (s *site) note(count int) {
	pgtest.Exec(s.t, s.Config.DatabaseURL, fmt.Sprintf(`insert into sluice.reader_log (reader_id, severity, area, message)
		select id, 'INFO', 'EXPORT_TARGET', repeat('x', 300) from sluice.reader, generate_series(1, %d)`, count))
}

// It is not parallel, as it looks at all the goroutines.
func TestThoseWhoNeverReadAreDroppedAndHoldUpNobody(t *testing.T) {
	s := newSite(t)
	s.start()
	reader, slow, stalled := s.Subscribe(t, watchLog), s.Subscribe(t, wideLog()), s.Subscribe(t, wideLog())
	for _, events := range []*servertest.Subscription{reader, slow, stalled} {
		events.Next(t)
	}
	socket(t, s.Client, wideLog(), 1)
	s.awaitSubscriptions(t, 4)

	s.note(10_000)
	_, missed := readLines(t, reader, 10_000)
	require.Zero(t, missed)
	s.deliver("good", 10)
	readLines(t, reader, 10)
	_, missed = readLines(t, slow, 10_010)
	require.Positive(t, missed)

	s.awaitSubscriptions(t, 2)
	reader.Close()
	slow.Close()
	s.awaitSubscriptions(t, 0)
	require.Eventually(t, func() bool {
		var stacks bytes.Buffer
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return !strings.Contains(stacks.String(), "sluice/graph.") && !strings.Contains(stacks.String(), "99designs/gqlgen")
	}, time.Minute, 50*time.Millisecond, "goroutines are left")
}

func TestAUserHasOnlySoManySubscriptions(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const watchTargets = `subscription { targetHealth { id } }`
	conn := socket(t, s.Client, watchTargets, monitor.MaxSubscriptions)
	s.awaitSubscriptions(t, monitor.MaxSubscriptions)
	code, message := s.Subscribe(t, watchFigures).End(t)
	require.Equal(t, "LIMIT", code)
	require.Contains(t, message, "at most 2000 subscriptions")
	s.userWith("other", "streams: INFORMED").Subscribe(t, watchFigures).Next(t)

	require.NoError(t, wsjson.Write(t.Context(), conn, map[string]string{"type": "complete", "id": "0"}))
	s.awaitSubscriptions(t, monitor.MaxSubscriptions) // With the other user's.
	s.Subscribe(t, watchFigures).Next(t)
}

func TestASubscriptionEndsWithItsCallersAccess(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	other := servertest.Start(t, servertest.Beside(s.Server))
	for user, ending := range map[string]struct{ mutation, code string }{
		"revoked": {`revokeToken(id: "test", user: "revoked")`, "UNAUTHENTICATED"},
		"demoted": {`updateRole(id: "demoted", input: {levels: {records: NONE}})`, "FORBIDDEN"},
	} {
		client := s.userWith(user, "streams: INFORMED, records: INFORMED")
		client.URL = other.URL
		events, conn := client.Subscribe(t, watchFigures), socket(t, client, watchFigures, 1)
		events.Next(t)
		for range 2 { // The acknowledgement, and the first event.
			_, _, err := conn.Read(t.Context())
			require.NoError(t, err)
		}
		s.Mutate(t, `mutation { `+ending.mutation+` { userErrors { message } } }`)
		code, _ := events.End(t)
		require.Equal(t, ending.code, code)
		_, _, err := conn.Read(t.Context())
		require.EqualValues(t, 4403, websocket.CloseStatus(err), err)
	}
}

func TestShutdownTellsSubscribersToConnectAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	events, conn := s.Subscribe(t, watchFigures), socket(t, s.Client, watchFigures, 1)
	s.awaitSubscriptions(t, 2)
	closed := make(chan error)
	go func() { closed <- s.Close() }()
	code, _ := events.End(t)
	require.Equal(t, "UNAVAILABLE", code)
	for {
		_, message, err := conn.Read(t.Context())
		if err != nil {
			require.Equal(t, websocket.StatusGoingAway, websocket.CloseStatus(err), err)
			break
		}
		require.NotContains(t, string(message), "complete", "a client would not subscribe again")
	}
	require.NoError(t, <-closed)
}

func scrape(t *testing.T, c servertest.Client) (status int, body string) {
	t.Helper()
	return c.Send(t, http.MethodGet, "/metrics", nil)
}
