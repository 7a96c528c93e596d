package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestCitiesReachEveryKindOfTargetAndReadBackEqual(t *testing.T) {
	cities := pgtest.PublicData(t, "world-cities.csv")
	shared := newWorld(t)
	shared.sluice("records", "import", cities, "--type", "/City", "--key", "geonameid")
	content, err := os.ReadFile(cities)
	require.NoError(t, err)
	columns := []string{"geonameid", "name", "subcountry", "country"}
	expected := slices.Sorted(slices.Values(members(shared.decodeCSV(content), columns...)))
	require.Len(t, expected, 34_032)

	export := func(w *world, target, name string) {
		w.define(target, `export: {target: %s, name: %s, mappings: [{source: city.geonameid, name: geonameid},
			{source: city.name, name: name}, {source: city.subcountry, name: subcountry}, {source: city.country, name: country}]}`, target, name)
		w.sluice("stream", "start", target)
	}
	toFile := func(format string) func(*world) []object {
		return func(w *world) []object {
			w.addTargetOf(format, "file", "url: %s, format: %[1]s, spreadsheet_safe: false, schedule: '"+rarely+"'", format)
			export(w, format, "cities")
			w.sluice("stream", "run-export", format, "--wait")
			return w.files(format)[0]
		}
	}
	for name, deliver := range map[string]func(*world) []object{
		"csv":   toFile("csv"),
		"jsonl": toFile("jsonl"),
		"http": func(w *world) []object {
			hook := w.addReceiver("http")
			export(w, "http", "cities")
			w.wait("http")
			return hook.received()
		},
		"kafka": func(w *world) []object {
			compacted := w.addKafka("kafka")
			export(w, "kafka", "cities")
			w.wait("kafka")
			return compacted("cities")
		},
		"elasticsearch": func(w *world) []object {
			index, documents := w.addElasticsearch("elasticsearch")
			export(w, "elasticsearch", index)
			defer w.sluice("stream", "delete", "elasticsearch", "--drop-data")
			w.wait("elasticsearch")
			return documents()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := *shared
			w.T = t
			got := slices.Sorted(slices.Values(members(deliver(&w), columns...)))
			require.Len(t, got, len(expected))
			for i := range expected {
				require.Equal(t, expected[i], got[i])
			}
		})
	}
}

func TestTopicGetsADeleteForEachKeyThatIsNotSentAgain(t *testing.T) {
	w := newWorld(t)
	compacted := w.addKafka("bus")
	const spec = `filter: {field: item.n, op: greater_or_equal, value: %d}, export: {target: bus, mappings: [{source: item.n, name: n}]}`
	w.fill(5)
	w.run("items", spec, 1)
	w.remove(5)
	w.define("items", spec, 2)
	w.wait("items")
	require.ElementsMatch(t, []string{"2", "3", "4"}, members(compacted("items"), "n"))

	w.sluice("stream", "stop", "items")
	w.remove(3)
	w.sluice("stream", "start", "items")
	w.wait("items")
	require.ElementsMatch(t, []string{"2", "4"}, members(compacted("items"), "n"))
}

func TestWebhookKeepsEachRecordsOrderThroughRefusalsAndOutages(t *testing.T) {
	w := newWorld(t)
	hook := w.addReceiver("hook")
	w.fill(2)
	w.run("items", `export: {target: hook, omit: [PersistHash, Timestamp], mappings: [{source: item.n, name: n}]}`)
	require.NotContains(t, hook.received()[0], "Timestamp")

	var failed []string
	hook.answerWith(func(events []object) int {
		if failed == nil {
			failed = members(events, "EventId")
			return http.StatusServiceUnavailable
		}
		if slices.Contains(members(events, "n"), "13") {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
	update := func(key, n int) object { return object{"code": code(key), "properties": object{"item.n": n}} }
	w.write(update(1, 13), update(2, 20), update(1, 14), update(2, 21))
	w.wait("items")
	require.Equal(t, []string{"1 1", "2 2", "4 20", "6 21"}, members(hook.received(), "Sequence", "n"))

	hook.answerWith(func([]object) int { return http.StatusOK })
	w.sluice("stream", "retry", "items")
	w.sluice("stream", "wait", "items", "--strict")
	require.Equal(t, []string{"3 13", "5 14"}, members(hook.received()[4:], "Sequence", "n"))
	require.Subset(t, members(hook.received(), "EventId"), failed, "a redelivery has the same ids")
	require.Equal(t, 6, w.stream("items", "exported").At("exported").Int())
}

func TestStreamOffersOnlyItsTargetsActions(t *testing.T) {
	w := newWorld(t)
	w.run("items", `export: {target: dw}`)
	require.Empty(t, w.stream("items", "targetActions { name }").At("targetActions").Items())
	require.Contains(t, w.refused("stream", "run-export", "items"), `does not offer "run-export"`)
	require.Equal(t, "postgres sqlserver elasticsearch file http kafka stream", strings.Join(w.Query(t, "{ connectors { name } }").Each("name"), " "))
}

func TestSecretsInAWebhooksURLAreHiddenAndStayWithTheirEndpoint(t *testing.T) {
	w := newWorld(t)
	var last atomic.Value
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		user, _, _ := request.BasicAuth()
		last.Store(user + " " + request.URL.RequestURI())
	}))
	t.Cleanup(endpoint.Close)
	const query = "?v=2&token=short&x=0123456789abcdef"
	w.addTargetOf("hook", "http", "url: %q", strings.Replace(endpoint.URL, "//", "//apikey@", 1)+"/in"+query)
	require.Equal(t, endpoint.URL+"/in?v=2", w.Query(t, `{ target(id: "hook") { properties { value } } }`).At("properties.0.value").String())

	w.addTargetOf("hook", "http", "url: %q", endpoint.URL+"/in?v=3")
	require.Equal(t, "apikey /in"+strings.Replace(query, "2", "3", 1), last.Load())
	require.Contains(t, w.refused("target", "update", "hook", "--prop", "url="+endpoint.URL+"/elsewhere"), "write token= to remove it")
	w.addTargetOf("hook", "http", "url: %q", strings.Replace(endpoint.URL, "//", "//@", 1)+"/elsewhere?token=&x=")
	require.Equal(t, " /elsewhere", last.Load())
}
