//go:build unix

package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// Three event logs are edited as carelessly as the synchronized streams. The stream history keeps its
// filter and is never stopped, so it must have every event. The streams roaming and roaming-hook follow the view.

func historyManifest(furtherMapping, action string) string {
	return fmt.Sprintf(`{kind: stream, metadata: {name: history}, spec: {filter: %s, actions: [%s], export: {target: dw, mode: event_log,
		mappings: [{source: item.n, name: n}, {source: item.note, name: note}, %s]}}}`, atLeast(eventsFrom), action, furtherMapping)
}

func warehouseManifest(url string) string {
	return fmt.Sprintf("{kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: %q}}}", url)
}

// edit changes a definition or an address, none of which may cost an event log an event.
func (w *workload) edit(ctx context.Context, random *rand.Rand, servers []int) error {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var operation string
	switch roll := random.IntN(10); {
	case roll < 2:
		manifest := historyManifest(pick("", "{source: item.n, name: added}"), pick("", "", "{type: trim, field: item.note}"))
		return refused(w.site.mutate(ctx, servers, "%s", applying(manifest)))
	case roll < 3:
		operation = applying(warehouseManifest(strings.Replace(w.site.toWarehouse.url, "127.0.0.1", pick("127.0.0.1", "localhost"), 1)))
	case roll < 6:
		operation = fmt.Sprintf(`%sStream(id: "history")`, pick("start", "start", "pause", "reprocess"))
	default:
		operation = fmt.Sprintf("%sStream(id: %q)", pick("start", "start", "start", "pause", "stop", "reprocess"), pick("roaming", "roaming-hook"))
	}
	_, err := w.site.mutate(ctx, servers, "%s", operation) // A status, or a target that is out of reach, may refuse it.
	return err
}

// annotate gives a row of two tables a value in a column of the user's own, which no edit may take away.
func (s *site) annotate() {
	s.do(both, `writeRecord(input: {code: %q, properties: {item: {n: 9, note: "annotated"}}})`, annotated)
	for _, table := range []string{"mirror", "roaming"} {
		s.do(both, "awaitStream(id: %q)", table)
		pgtest.Exec(s, s.warehouseURL, fmt.Sprintf("alter table %s add remark text; update %[1]s set remark = 'mine'", table))
	}
}

const annotated = "/Annotated#chaos:1"

func (s *site) requireAnnotations() {
	for _, table := range []string{"mirror", "roaming"} {
		require.Equal(s, byKey{annotated: {"mine\n"}}, group(s.table(table+" where remark is not null"), "OriginEntityCode", "remark"), table)
	}
}

// withoutReloads leaves out the events of loads, each of which repeats the version of the event before it.
func withoutReloads(events []object) []object {
	newest := map[any]object{}
	return slices.DeleteFunc(events, func(event object) bool {
		previous := newest[event["Id"]]
		newest[event["Id"]] = event
		repeats := previous["PersistVersion"] == event["PersistVersion"]
		// A difference load sends an Update when the column "added" comes or goes. No other Update may repeat a version.
		reshaped := (event["added"] == nil) != (previous["added"] == nil)
		return repeats && (event["ChangeType"] == "Insert" || event["ChangeType"] == "Update" && reshaped)
	})
}

// replayed returns the copy that a consumer of the events would end with.
func replayed(events []object) (rows []object) {
	sequence := func(event object) int64 {
		n, _ := event["Sequence"].(json.Number).Int64()
		return n
	}
	newest := map[any]object{}
	for _, event := range events {
		if known := newest[event["Id"]]; known == nil || sequence(known) < sequence(event) {
			newest[event["Id"]] = event
		}
	}
	for _, event := range newest {
		if event["ChangeType"] != "Delete" {
			rows = append(rows, event)
		}
	}
	return rows
}
