//go:build unix

package chaos_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These read the targets back, without Sluice's code and not through the lines that break.

func decodeAll[T any](t *testing.T, content []byte) (documents []T) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	for decoder.UseNumber(); decoder.More(); {
		var document T
		require.NoError(t, decoder.Decode(&document))
		documents = append(documents, document)
	}
	return documents
}

func (s *site) table(from string) []object {
	conn, err := pgx.Connect(s.Context(), s.warehouseURL)
	require.NoError(s, err)
	defer conn.Close(s.Context())
	rows, _ := conn.Query(s.Context(), "select to_json(r) from (select * from "+from+") r")
	documents, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	require.NoError(s, err)
	return decodeAll[object](s.T, bytes.Join(documents, nil))
}

// runs returns the runs of the stream files, newest first.
func (s *site) runs() (states, names []string) {
	answer, err := s.persist(s.Context(), both, "/graphql", object{"query": `{ stream(id: "files") { exportRuns(first: 1000) { nodes { state fileName } } } }`})
	require.NoError(s, err)
	runs := answer.At("data.stream.exportRuns.nodes")
	return runs.Each("state"), runs.Each("fileName")
}

func (s *site) exportLastFile() {
	idle := func() {
		for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
			if states, _ := s.runs(); !slices.ContainsFunc(states, func(state string) bool { return state != "DONE" }) {
				return
			}
			require.True(s, time.Now().Before(deadline), "a file is still not written")
		}
	}
	idle()
	s.do(both, `runStreamAction(id: "files", action: "run-export")`)
	idle()
}

// files returns the events of all that the folder holds, in the order of the runs.
func (s *site) files() (events []object) {
	_, names := s.runs()
	present, err := filepath.Glob(filepath.Join(s.exportDir, "files", "[^.]*"))
	require.NoError(s, err)
	for _, name := range slices.Backward(names) {
		path := filepath.Join(s.exportDir, "files", name)
		if i := slices.Index(present, path); i >= 0 {
			content, err := os.ReadFile(path)
			require.NoError(s, err)
			events, present = append(events, decodeAll[object](s.T, content)...), slices.Delete(present, i, i+1)
		}
	}
	require.Empty(s, present, "no run owns these files")
	return events
}

type webhook struct {
	*httptest.Server
	mu     sync.Mutex
	bodies []byte
}

func newWebhook(t *testing.T) *webhook {
	w := &webhook{}
	w.Server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			response.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.bodies = append(w.bodies, body...)
	}))
	t.Cleanup(w.Close)
	return w
}

// firstOfEach leaves out the events that have come before, as a receiver does by their ids. A repeat must be the same event.
func (w *webhook) firstOfEach(t *testing.T) (events []object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := map[any]object{}
	for _, body := range decodeAll[struct{ Data []object }](t, w.bodies) {
		for _, event := range body.Data {
			delete(event, "Timestamp") // It says when this copy was made.
			if first, repeated := seen[event["EventId"]]; repeated {
				require.Equal(t, first, event)
				continue
			}
			seen[event["EventId"]], events = event, append(events, event)
		}
	}
	return events
}

type topic struct{ broker string }

func newTopic(t *testing.T) *topic {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return &topic{cluster.ListenAddrs()[0]}
}

// compacted returns the last message of each key, without the deleted keys.
func (k *topic) compacted(t *testing.T) []object {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(k.broker), kgo.ConsumeTopics("topic"))
	require.NoError(t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	ends, err := kadm.NewClient(consumer).ListEndOffsets(ctx, "topic")
	require.NoError(t, err)
	var left int64
	ends.Each(func(end kadm.ListedOffset) { left += end.Offset })
	latest := map[string][]byte{}
	for left > 0 {
		fetched := consumer.PollFetches(ctx)
		require.NoError(t, fetched.Err())
		fetched.EachRecord(func(message *kgo.Record) { latest[string(message.Key)], left = message.Value, left-1 })
	}
	return decodeAll[object](t, bytes.Join(slices.Collect(maps.Values(latest)), nil))
}
