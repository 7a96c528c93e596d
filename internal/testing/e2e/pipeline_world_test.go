package e2e_test

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

// addShapedStream is addRESTStream with further members of the SchemaInput.
func (w *world) addShapedStream(name, members string, fields ...string) {
	w.Helper()
	schema := schemaOf(fields...)
	w.do(`createConnection(input: {name: %q, connector: "rest", %s, %s}})`, name, schema[:len(schema)-1], members)
	w.do("activateConnection(id: %q)", name)
}

func watermarkOn(field string, delaySeconds int) string {
	return fmt.Sprintf("watermark: {name: %q, expression: \"`%[1]s` - INTERVAL '%d' SECOND\"}", field, delaySeconds)
}

func creating(name, query string) string {
	return fmt.Sprintf("createPipeline(input: {name: %q, sql: %q, createOutput: true})", name, "INSERT INTO `"+name+"` "+query)
}

func editing(name, query string) string {
	return fmt.Sprintf("updatePipeline(id: %q, input: {sql: %q})", name, "INSERT INTO `"+name+"` "+query)
}

// addPipeline activates a pipeline that writes a query's result to the stream of its own name, which it creates if need be.
func (w *world) addPipeline(name, query string) {
	w.Helper()
	w.do("%s", creating(name, query))
	w.do("activatePipeline(id: %q)", name)
}

// notices runs a pipeline's mutation that must not be refused.
func (w *world) notices(mutation string) string {
	w.Helper()
	return w.Mutate(w, "mutation { "+mutation+" { notices "+userErrors+" } }").At("notices").String()
}

func (w *world) processed(pipelines ...string) {
	w.Helper()
	for _, name := range pipelines {
		w.until(name+" has caught up", func() bool {
			refused := w.Query(w, `mutation ($id: ID!) { awaitPipeline(id: $id, timeoutSeconds: 2) { userErrors { message } } }`, "id", name).At("userErrors").Each("message")
			require.NotRegexp(w, "has failed|is not active", refused)
			return len(refused) == 0
		})
	}
}

func (w *world) pipelineOf(name, selection string) servertest.JSON {
	w.Helper()
	return w.Query(w, "query ($id: ID!) { pipeline(id: $id) { "+selection+" } }", "id", name)
}

// result waits for a pipeline, and returns the records of the stream of its name.
func (w *world) result(pipeline string) []string {
	w.Helper()
	w.processed(pipeline)
	return w.retained(pipeline)
}

var sidesOfChange = regexp.MustCompile(`^{"op":"\w","before":(.*),"after":(.*)}$`)

// present waits for a pipeline, and returns the rows that the changes in the stream of its name leave, sorted.
func (w *world) present(pipeline string) []string {
	w.Helper()
	rows := []string{}
	for _, record := range w.result(pipeline) {
		sides := sidesOfChange.FindStringSubmatch(record)
		require.NotNil(w, sides, record)
		if before := sides[1]; before != "null" {
			require.Contains(w, rows, before)
			rows = slices.DeleteFunc(rows, func(row string) bool { return row == before })
		}
		if after := sides[2]; after != "null" {
			rows = append(rows, after)
		}
	}
	slices.Sort(rows)
	return rows
}

func (w *world) parkedBy(pipeline string) servertest.JSON {
	w.Helper()
	w.processed(pipeline)
	return w.pipelineOf(pipeline, "parkedRecords(first: 1000) { nodes { id recordId reason payload changeType } }").At("parkedRecords.nodes")
}

func deleting(id int) string { return fmt.Sprintf(`{"op": "d", "before": {"id": %d}}`, id) }
