package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

// do runs a mutation that must not be refused.
func (w *world) do(format string, args ...any) {
	w.Helper()
	w.Mutate(w, "mutation { "+fmt.Sprintf(format, args...)+" { "+userErrors+" } }")
}

// refusal runs a mutation that must be refused, and returns why.
func (w *world) refusal(format string, args ...any) string {
	w.Helper()
	messages := w.Query(w, "mutation { "+fmt.Sprintf(format, args...)+" { "+userErrors+" } }").At("userErrors").Each("message")
	require.NotEmpty(w, messages)
	return strings.Join(messages, "\n")
}

// schemaOf writes a SchemaInput. A field is "name=type" or "name AS expression".
func schemaOf(fields ...string) string {
	var inputs []string
	for _, field := range fields {
		if name, expression, computed := strings.Cut(field, " AS "); computed {
			inputs = append(inputs, fmt.Sprintf("{name: %q, expression: %q}", name, expression))
		} else {
			name, fieldType, _ := strings.Cut(field, "=")
			inputs = append(inputs, fmt.Sprintf("{name: %q, type: %q}", name, fieldType))
		}
	}
	return "schema: {fields: [" + strings.Join(inputs, ", ") + "]}"
}

// propertiesOf writes a list of PairInput from "name=value".
func propertiesOf(pairs ...string) string {
	var inputs []string
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		inputs = append(inputs, fmt.Sprintf("{name: %q, value: %q}", name, text))
	}
	return "properties: [" + strings.Join(inputs, ", ") + "]"
}

// addRESTStream creates a stream, and an active rest source of the same name.
func (w *world) addRESTStream(name string, fields ...string) {
	w.Helper()
	w.do(`createConnection(input: {name: %q, connector: "rest", %s})`, name, schemaOf(fields...))
	w.do("activateConnection(id: %q)", name)
}

// addTableSink activates a sink into the warehouse's table of its own name.
func (w *world) addTableSink(name, stream string, properties ...string) {
	w.Helper()
	w.do(`createConnection(input: {name: %q, target: "dw", stream: %q, %s})`, name, stream, propertiesOf(append(properties, "table="+name)...))
	w.do("activateConnection(id: %q)", name)
}

func (w *world) caughtUp(connections ...string) {
	w.Helper()
	for _, name := range connections {
		w.do("awaitConnection(id: %q, timeoutSeconds: %f)", name, patience.Seconds())
	}
}

func (w *world) connectionOf(name, selection string) servertest.JSON {
	w.Helper()
	return w.Query(w, "query ($id: ID!) { connection(id: $id) { "+selection+" } }", "id", name)
}

// postBody sends a body to a rest source, with headers as pairs of a name and a value.
func (w *world) postBody(connection, body string, headers ...string) (status int, answer string) {
	w.Helper()
	status, answer = w.Send(w, http.MethodPost, "/v1alpha2/connections/"+connection+"/events", strings.NewReader(body), headers...)
	return status, strings.TrimSpace(answer)
}

// ingest posts events that must all be stored.
func (w *world) ingest(connection string, events ...string) {
	w.Helper()
	_, answer := w.postBody(connection, `{"events": [`+strings.Join(events, ",")+"]}")
	require.Equal(w, fmt.Sprintf(`{"count":%d}`, len(events)), answer)
}

var timeOfChange = regexp.MustCompile(`,"ts_ms":\d+`)

// retained returns a stream's records, without the times of changes.
func (w *world) retained(stream string) []string {
	w.Helper()
	preview := w.Subscribe(w, `subscription ($id: ID!) { streamPreview(id: $id, startPosition: EARLIEST, count: 1000, timeoutSeconds: 0.000001) { records { json } } }`, "id", stream)
	records := []string{}
	for _, record := range preview.Next(w).At("records").Each("json") {
		records = append(records, timeOfChange.ReplaceAllString(record, ""))
	}
	return records
}
