package graph_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/server/servertest"
)

// numbered repeats a format with each number below count.
func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestAnOperationPastALimitIsRefusedWithThatLimit(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	const loop = "export { target { streams { "
	for limit, operations := range map[string][]string{
		"15000 tokens": {`{ records(filter: {field: "Name", op: IN, value: [` + strings.Repeat("1 ", graph.MaxTokens) + `]}) { totalCount } }`},
		"128 brackets": {`{ records(filter: ` + strings.Repeat("{all: [", 70) + strings.Repeat("]}", 70) + `) { totalCount } }`},
		"1000 fields": {
			"{" + numbered(" v%d_%d: version", graph.MaxSelections+1) + "}",
			"{ ...f0 }" + numbered("fragment f%d on Query { ...f%[2]d ...f%[2]d }", 40),
			"{ version }" + numbered("fragment f%d on Query { ...f%[2]d ...f%[2]d }", 40),
		},
		"2 MiB":    {"{" + strings.Repeat("v", graph.MaxDocumentBytes) + "}"},
		"50 times": {"{" + strings.Repeat(" me { id id }", 26) + "}"},
		"20 deep":  {`{ stream(id: "a") { ` + strings.Repeat(loop, 7) + "id" + strings.Repeat("} } }", 7) + "} }"},
		"costs at most 1000000": {
			`{ streams(first: 1000) { nodes { log(first: 1000) { nodes { at } } } } }`,
			`query($n: Int! = 1000) { records(first: $n) { nodes { ...past } } } fragment past on Record { history(first: $n) { nodes { id } } }`,
			`{ streams(first: 1000) { nodes { activity(stepMinutes: 1) { start } } } }`,
			`{ stream(id: "a") { ` + strings.Repeat(loop, 4) + "id" + strings.Repeat("} } }", 4) + "} }",
		},
		"0 to 1000 items": {`{ streams(first: 2000000) { nodes { id } } }`},
	} {
		for _, operation := range operations {
			refused := srv.Post(t, operation)
			require.Len(t, refused.Errors, 1, "%.200s", operation)
			require.Equal(t, "LIMIT", refused.Errors[0].Extensions["code"])
			require.Contains(t, refused.Errors[0].Message, limit)
		}
	}
	cycle := srv.Post(t, `{ ...a } fragment a on Query { ...a }`)
	require.Contains(t, cycle.Errors[0].Message, "within itself")
}

func TestRealUseIsWithinTheLimits(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	srv.Query(t, `{ streams(first: 1000) { totalCount nodes { id name status indicators backlog exported failed lagSeconds folder { name }
		owners { name } export { target { name health } mappings { source name } } activity(minutes: 60, stepMinutes: 1) { publishing { count } }
		monitoring { parked load { done total secondsLeft } ingestion { count perSecond } publishing { count perSecond } } } } }`)
	srv.Query(t, "{ me {"+numbered(" v%d_%d: id", graph.MaxSelections-1)+"} }")

	// Each of the command line's queries, with the largest page. Other variables matter neither to the limits nor here.
	files, err := filepath.Glob("../internal/cli/client/operations/*.graphql")
	require.NoError(t, err)
	var all ast.Source
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		all.Input += string(text)
	}
	document, err := parser.ParseQuery(&all)
	require.NoError(t, err)
	require.NotEmpty(t, document.Operations)
	for _, operation := range document.Operations {
		estimate, err := graph.Estimate(all.Input, operation.Name, map[string]any{"first": 1000})
		require.NoError(t, err)
		require.LessOrEqual(t, estimate, float64(graph.MaxCost), operation.Name)
	}
}

func sendBody(t *testing.T, srv *servertest.Server, contentType string, body io.Reader) (status int, answer string) {
	t.Helper()
	return srv.Send(t, http.MethodPost, "/graphql", body, "Content-Type", contentType, "Expect", "100-continue")
}

func TestARequestHasOnlySoManyBytesBesideItsFile(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	padded := func(size int) string { return `{"query": "{ version }"` + strings.Repeat(" ", size-24) + "}" }
	upload := func(operations, places, file string) (int, string) {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for _, part := range [][2]string{{"operations", operations}, {"map", places}, {"0", file}} {
			require.NoError(t, form.WriteField(part[0], part[1]))
		}
		require.NoError(t, form.Close())
		return sendBody(t, srv, form.FormDataContentType(), io.MultiReader(&body))
	}

	status, _ := sendBody(t, srv, "application/json", strings.NewReader(padded(graph.MaxRequestBytes)))
	require.Equal(t, http.StatusOK, status)
	tooLarge := padded(graph.MaxRequestBytes + 1)
	for _, body := range []io.Reader{strings.NewReader(tooLarge), io.MultiReader(strings.NewReader(tooLarge))} { // With and without a length.
		status, answer := sendBody(t, srv, "application/json", body)
		require.Equal(t, http.StatusRequestEntityTooLarge, status)
		require.Contains(t, answer, "at most 32 MiB")
	}

	const places = `{"0": ["variables.file"]}`
	status, answer := upload(padded(1<<20+1), places, "")
	require.Equal(t, http.StatusRequestEntityTooLarge, status, answer)
	require.Contains(t, answer, "at most 1 MiB")
	status, answer = upload(padded(100), places+strings.Repeat(" ", 5000), "")
	require.Equal(t, http.StatusRequestEntityTooLarge, status, answer)
	_, answer = upload(`{"query": "{ version }", "variables": {"file": null}}`, places, tooLarge)
	require.JSONEq(t, `{"data": {"version": "test"}}`, answer)

	conn, _, err := websocket.Dial(t.Context(), srv.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // Dial closes it.
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	_ = conn.Write(t.Context(), websocket.MessageText, []byte(padded(graph.MaxMessageBytes+2))) // The server may close first.
	_, _, err = conn.Read(t.Context())
	require.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err), err)
}

func TestAMalformedRequestIsNotRepeatedInTheAnswer(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	status, answer := sendBody(t, srv, "application/json", strings.NewReader(`{"variables": {"password": "hunter2"},`))
	require.Equal(t, http.StatusBadRequest, status)
	require.NotContains(t, answer, "hunter2")

	plain := srv.Post(t, `subscription { streamChanges { name } }`)
	require.Equal(t, http.StatusNotAcceptable, plain.Status)
	require.Contains(t, plain.Errors[0].Message, "text/event-stream")
}
