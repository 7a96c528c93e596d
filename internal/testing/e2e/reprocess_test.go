package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const (
	// editionSpec marks each row with the definition that made it.
	editionSpec = `actions: [{type: set_value, field: item.edition, value: %q}],
		export: {target: %s, name: %s, edges: [outgoing], mappings: [{source: item.edition, name: edition}, %s]}`
	asInteger = "{source: item.n, name: n}"
	asText    = "{source: item.n, name: n, type: text}, {source: item.n, name: added}"

	stagingCopies = `select count(*) from pg_tables where tablename like 'sluice\_load%'`
	editions      = `select edition, count(*) from items group by 1`
)

// keepReading calls read over and over, and stop returns each answer that differed from the one before.
func keepReading(read func() string) (stop func() []string) {
	done := make(chan struct{})
	seen := []string{read()}
	var reading errgroup.Group
	reading.Go(func() error {
		for last := false; !last; {
			select {
			case <-done:
				last = true
			default:
			}
			seen = slices.Compact(append(seen, read()))
		}
		return nil
	})
	return func() []string {
		close(done)
		_ = reading.Wait()
		return seen
	}
}

// keepUpdating changes records among 1 to count, and neither adds nor deletes any.
func (w *world) keepUpdating(count int) (stop func() []string) {
	n := 0
	return keepReading(func() string {
		n++
		w.set(1+n*37%count, "n", -n)
		return ""
	})
}

func (w *world) readTable(sql string) func() string {
	return func() string {
		rows, err := readRows(w.Context(), w.warehouse, sql)
		if err != nil {
			return err.Error()
		}
		return strings.Join(rows, ", ")
	}
}

func TestReadersSeeOnlyWholeCopiesAllThroughAReprocess(t *testing.T) {
	w := newWorld(t)
	const count = 5000
	w.linkedItems(count)
	w.run("items", editionSpec, "first", "dw", "items", asInteger)
	w.exec(`create index by_edition on items (edition); grant select on items to public;
		create view report as select edition, count(*), (select count(*) from "itemsCodes") as codes from items group by 1`)

	stopWriting, stopReading := w.keepUpdating(count), keepReading(w.readTable("table report"))
	w.define("items", editionSpec, "second", "dw", "items", asInteger)
	w.wait("items")
	w.define("items", editionSpec, "third", "dw", "items", asText)
	w.wait("items")
	stopWriting()
	require.Equal(t, []string{"first 5000 5000", "second 5000 5000", "third 5000 5000"}, stopReading())
	w.expect(`select has_table_privilege('public', 'items', 'select'), to_regclass('by_edition'), (`+stagingCopies+`)`, "t by_edition 0")

	w.wait("items")
	w.run("fresh", editionSpec, "third", "dw", "fresh", asText)
	const content = `select md5(string_agg((to_jsonb(t) - 'Timestamp')::text, '' order by "Id")) from %s t`
	w.expect(fmt.Sprintf(content, "items"), w.rows(fmt.Sprintf(content, "fresh"))...)
}

func TestBlockingViewIsNamedAndTheOldCopyStaysUntilItGoes(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", editionSpec, "first", "dw", "items", asInteger)
	w.exec("create view totals as select sum(n) from items")
	w.define("items", editionSpec, "second", "dw", "items", asText)
	w.until("the stream names the view", func() bool {
		return strings.Contains(w.sluice("stream", "get", "items"), `view totals uses the column "n"`)
	})
	w.expect(editions, "first 2")
	require.Contains(t, w.refused("stream", "verify", "items"), "view totals")

	w.exec("drop view totals")
	w.eventually(editions, "second 2")
	w.expect(stagingCopies, "0")
}

const rebuilt = 6000

// stallRebuild leaves a stream in the middle of filling a staging copy.
func (w *world) stallRebuild() *proxy {
	w.Helper()
	p := w.throughProxy()
	w.fill(rebuilt)
	w.run("items", editionSpec, "first", "dw", "items", asInteger)
	stalled := p.stallAfter(600_000)
	w.define("items", editionSpec, "second", "dw", "items", asText)
	<-stalled
	w.expect(stagingCopies, "4")
	return p
}

func TestInterruptedRebuildLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		interrupt func(*world)
		edition   string
	}{
		"stop":   {func(w *world) { w.sluice("stream", "stop", "items") }, "first"},
		"delete": {func(w *world) { w.sluice("stream", "delete", "items") }, "first"},
		"edit":   {func(w *world) { w.define("items", editionSpec, "third", "dw", "items", asInteger) }, "third"},
		"rename": {func(w *world) { w.define("items", editionSpec, "third", "dw", "elsewhere", asInteger) }, "first"},
		"edit while paused": {func(w *world) {
			w.sluice("stream", "pause", "items")
			w.define("items", editionSpec, "third", "dw", "items", asInteger)
		}, "first"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := w.stallRebuild()
			stopReading := keepReading(w.readTable(editions))
			p.down() // So the copy cannot be dropped at once.
			c.interrupt(w)
			w.expect(stagingCopies, "4")

			p.set(nil)
			newOwnDatabase(w).exec("update sluice.abandoned_load set tried_at = tried_at - interval '1 minute'")
			w.eventually(editions, c.edition+" 6000")
			w.eventually(stagingCopies, "0")
			require.Equal(t, slices.Compact([]string{"first 6000", c.edition + " 6000"}), stopReading())
			w.expect(`select count(*) from information_schema.columns where column_name = 'added'`, "0")
		})
	}
}

func callSearchServer(ctx context.Context, call, body string) (status int, answer []byte) {
	method, path, _ := strings.Cut(call, " ")
	request, _ := http.NewRequestWithContext(ctx, method, os.Getenv("SLUICE_TEST_ELASTICSEARCH_URL")+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return http.StatusBadGateway, []byte(err.Error())
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	return response.StatusCode, answer
}

func TestSearchesSeeOnlyWholeCopiesAllThroughAReprocess(t *testing.T) {
	w := newWorld(t)
	index, _ := w.addElasticsearch("search")
	const count = 2500
	w.fill(count)
	w.run("items", editionSpec, "first", "search", index, asInteger)
	defer w.sluice("stream", "delete", "items", "--drop-data")

	stopWriting, stopReading := w.keepUpdating(count), keepReading(func() string {
		status, answer := callSearchServer(t.Context(), "POST /"+index+"/_search?allow_partial_search_results=false",
			`{"size":50,"aggs":{"e":{"terms":{"field":"edition.keyword"}}}}`)
		var found struct {
			Aggregations struct {
				E struct{ Buckets json.RawMessage }
			}
		}
		if status != http.StatusOK || json.Unmarshal(answer, &found) != nil {
			return string(answer)
		}
		return string(found.Aggregations.E.Buckets)
	})
	w.define("items", editionSpec, "second", "search", index, asInteger)
	w.wait("items")
	w.define("items", editionSpec, "third", "search", index, asText)
	w.wait("items")
	stopWriting()
	var whole []string
	for _, edition := range []string{"first", "second", "third"} {
		whole = append(whole, fmt.Sprintf(`[{"key":%q,"doc_count":%d}]`, edition, count))
	}
	require.Equal(t, whole, stopReading())
	w.wait("items")
	w.expectRight("items")

	indexes := func() int {
		_, names := callSearchServer(t.Context(), "GET /_cat/indices/"+index+"*?h=index", "")
		return len(strings.Fields(string(names)))
	}
	require.Equal(t, 1, indexes())
	w.sluice("stream", "reprocess", "items")
	w.until("a second index is being filled", func() bool { return indexes() == 2 })
	w.sluice("stream", "stop", "items")
	w.until("one has gone", func() bool { return indexes() == 1 })
}
