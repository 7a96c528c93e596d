package e2e_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// These are the outside systems other than PostgreSQL, each with a reader that is not Sluice's writer.

func (w *world) addTargetOf(name, connector, properties string, args ...any) {
	w.Helper()
	w.apply("{kind: target, metadata: {name: %s}, spec: {connector: %s, properties: {%s}}}", name, connector, fmt.Sprintf(properties, args...))
}

// receiver is an HTTP endpoint. It answers a request with the status that answer gives, and keeps the events if that is 200.
type receiver struct {
	mu     sync.Mutex
	events []object
	answer func(events []object) int
}

func (w *world) addReceiver(name string) *receiver {
	w.Helper()
	r := &receiver{answer: func([]object) int { return http.StatusOK }}
	endpoint := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var body struct{ Data []object }
		if request.Method != http.MethodPost || json.NewDecoder(request.Body).Decode(&body) != nil {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		status := r.answer(body.Data)
		if response.WriteHeader(status); status == http.StatusOK {
			r.events = append(r.events, body.Data...)
		}
	}))
	w.Cleanup(endpoint.Close)
	w.addTargetOf(name, "http", "url: %q, batch_size: 1000", endpoint.URL)
	return r
}

func (r *receiver) answerWith(answer func(events []object) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *receiver) received() []object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events
}

// addKafka returns a function that gives the last message of each key in a topic, without the deleted keys.
func (w *world) addKafka(name string) (compacted func(topic string) []object) {
	w.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(w, err)
	w.Cleanup(cluster.Close)
	w.addTargetOf(name, "kafka", "brokers: %q, partitions: 3, replication_factor: 1", cluster.ListenAddrs()[0])
	return func(topic string) []object {
		consumer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics(topic))
		require.NoError(w, err)
		defer consumer.Close()
		ctx, cancel := context.WithTimeout(w.Context(), patience)
		defer cancel()
		ends, err := kadm.NewClient(consumer).ListEndOffsets(ctx, topic)
		require.NoError(w, err)
		var left int64
		ends.Each(func(end kadm.ListedOffset) { left += end.Offset })
		latest := map[string][]byte{}
		for left > 0 {
			fetched := consumer.PollFetches(ctx)
			require.NoError(w, fetched.Err())
			fetched.EachRecord(func(message *kgo.Record) { latest[string(message.Key)], left = message.Value, left-1 })
		}
		var lines []byte
		for _, document := range latest {
			lines = append(lines, document...)
		}
		return w.decodeAll(lines)
	}
}

// addElasticsearch returns a new name for an index, and a function that gives its documents.
func (w *world) addElasticsearch(name string) (index string, documents func() []object) {
	w.Helper()
	address := os.Getenv("SLUICE_TEST_ELASTICSEARCH_URL")
	if address == "" {
		pgtest.Missing(w.T, "no Elasticsearch or OpenSearch: set SLUICE_TEST_ELASTICSEARCH_URL")
	}
	w.addTargetOf(name, "elasticsearch", "url: %q", address)
	index = "sluice-test-" + strings.ToLower(rand.Text())
	return index, func() (all []object) {
		for after := ""; ; {
			body := fmt.Sprintf(`{"size": 10000, "sort": "Id", "search_after": [%q]}`, after)
			response, err := http.Post(address+"/"+index+"/_search", "application/json", strings.NewReader(body))
			require.NoError(w, err)
			var answer struct {
				Hits struct {
					Hits []struct {
						Source object `json:"_source"`
					}
				}
			}
			require.NoError(w, json.NewDecoder(response.Body).Decode(&answer))
			require.NoError(w, response.Body.Close())
			require.Equal(w, http.StatusOK, response.StatusCode)
			if len(answer.Hits.Hits) == 0 {
				return all
			}
			for _, hit := range answer.Hits.Hits {
				all, after = append(all, hit.Source), hit.Source["Id"].(string)
			}
		}
	}
}

// files returns the rows of each file in a folder of the export directory, oldest file first.
func (w *world) files(folder string) [][]object {
	w.Helper()
	names, err := filepath.Glob(filepath.Join(w.server.Config.ExportDir, folder, "[^.]*"))
	require.NoError(w, err)
	files := make([][]object, len(names))
	for i, name := range names {
		content, err := os.ReadFile(name)
		require.NoError(w, err)
		if strings.HasSuffix(name, ".csv") {
			files[i] = w.decodeCSV(content)
		} else {
			files[i] = w.decodeAll(content)
		}
	}
	return files
}

func (w *world) decodeAll(lines []byte) (documents []object) {
	w.Helper()
	for decoder := json.NewDecoder(bytes.NewReader(lines)); decoder.More(); {
		var document object
		require.NoError(w, decoder.Decode(&document))
		documents = append(documents, document)
	}
	return documents
}

// decodeCSV takes an empty cell as null.
func (w *world) decodeCSV(content []byte) (documents []object) {
	w.Helper()
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	require.NoError(w, err)
	for _, row := range rows[1:] {
		document := object{}
		for i, name := range rows[0] {
			if row[i] != "" {
				document[name] = row[i]
			}
		}
		documents = append(documents, document)
	}
	return documents
}

// members returns some members of each document, with spaces between them.
func members(documents []object, names ...string) []string {
	texts := []string{}
	for _, document := range documents {
		var cells []string
		for _, name := range names {
			cells = append(cells, fmt.Sprint(document[name]))
		}
		texts = append(texts, strings.Join(cells, " "))
	}
	return texts
}
