package server_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestEveryFieldObeysItsAccessRule(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../schema.graphql")
	require.NoError(t, err)
	schema := gqlparser.MustLoadSchema(&ast.Source{Input: string(source)})
	unruled := map[string]bool{}
	for _, root := range []*ast.Definition{schema.Query, schema.Mutation, schema.Subscription} {
		for i := 0; root != nil && i < len(root.Fields); i++ {
			if name := root.Fields[i].Name; !strings.HasPrefix(name, "__") {
				unruled[root.Name+"."+name] = true
			}
		}
	}

	m := newMatrix(t)
	for _, r := range rules {
		document, problems := gqlparser.LoadQueryWithRules(schema, r.operation, nil)
		require.Empty(t, problems, r.operation)
		field := document.Operations[0].SelectionSet[0].(*ast.Field)
		name := field.ObjectDefinition.Name + "." + field.Name
		delete(unruled, name)
		t.Run(name, func(t *testing.T) { m.check(t, r) })
	}
	require.Empty(t, slices.Sorted(maps.Keys(unruled)), "these fields need a rule in auth_rules_test.go")
}

// matrix is a server with a user for each set of levels that has been asked for.
type matrix struct {
	*servertest.Server
	users map[string]servertest.Client
	names int
}

func newMatrix(t *testing.T) *matrix {
	m := &matrix{Server: servertest.Start(t), users: map[string]servertest.Client{}}
	for _, field := range []string{
		`setFeature(name: "duplicate-actions", enabled: true)`,
		`writeRecord(input: {code: "/Customer#crm:1", properties: {customer: {email: "a@example.com"}}})`,
		`createTarget(input: {name: "warehouse", connector: "postgres", properties: [{name: "url", value: "` + pgtest.NewDatabase(t) + `"}]})`,
		`createStream(input: {name: "running", filter: {field: "customer.email", op: EXISTS},
			export: {target: "warehouse", mappings: [{source: "customer.email"}]}})`,
		`createStream(input: {name: "parking", filter: {field: "customer.email", op: EXISTS},
			export: {target: "warehouse", mappings: [{source: "customer.email", type: "integer"}]}})`,
		`createTerm(input: {name: "named", filter: {field: "Name", op: EXISTS}})`,
		`createStream(input: {name: "events", ` + oneField + `})`,
		`createConnection(input: {name: "hook", connector: "http", stream: "events", properties: [{name: "url", value: "http://127.0.0.1/never-activated"}]})`,
		`startStream(id: "running")`, `startStream(id: "parking")`, `awaitStream(id: "running")`, `awaitStream(id: "parking")`,
		`createTarget(input: {name: "inside", connector: "stream", properties: []})`,
		`createStream(input: {name: "feeding", filter: {field: "customer.email", op: EXISTS},
			export: {target: "inside", name: "emails", mappings: [{source: "customer.email", name: "email"}]}})`,
		`startStream(id: "feeding")`, `awaitStream(id: "feeding")`,
		`createPipeline(input: {name: "casting", sql: "INSERT INTO numbers SELECT CAST(after.email AS INT) FROM TABLE(to_append(emails))", createOutput: true})`,
		`activatePipeline(id: "casting")`, `awaitPipeline(id: "casting")`,
	} {
		m.Mutate(t, mutation(field))
	}
	return m
}

// callers varies each claim that matters through all levels: once with just
// enough of the rest, which must do, and once with all of the rest, which must not help.
func (r rule) callers() []access.Levels {
	callers := []access.Levels{r.needs}
	for claim, needed := range r.needs {
		for level := access.None; level <= accountable; level++ {
			least, most := maps.Clone(r.needs), access.Levels{}
			for _, other := range access.Claims {
				most[other] = accountable
			}
			least[claim], most[claim] = level, level
			if level > needed {
				callers = append(callers, least)
			}
			if level < needed || claim == r.owned && level < accountable {
				callers = append(callers, most)
			}
		}
	}
	return callers
}

func (m *matrix) check(t *testing.T, r rule) {
	for _, token := range []string{"", "sluice_unknown"} {
		status, body := m.send(t, token, r.operation)
		require.Equal(t, http.StatusUnauthorized, status, body)
	}
	for _, levels := range r.callers() {
		enough := true
		for claim, needed := range r.needs {
			enough = enough && levels[claim] >= needed
		}
		m.attempt(t, r, levels, false, enough && (r.owned == "" || levels[r.owned] == accountable))
		if r.owned != "" {
			m.attempt(t, r, levels, true, enough)
		}
	}
}

var errorCode = regexp.MustCompile(`"code":"(\w+)"`)

func (m *matrix) attempt(t *testing.T, r rule, levels access.Levels, owner, allowed bool) {
	t.Helper()
	user, token := m.user(t, levels)
	operation, things := m.furnish(t, r.operation, user, owner)
	lastChange := func() string { return m.Query(t, `{ auditLog(first: 1) { nodes { id } } }`).String() }
	before := lastChange()
	_, body := m.send(t, token, operation)
	about := fmt.Sprintf("%s\nas %s, owner: %t\n%s", operation, user, owner, body)

	switch {
	case allowed:
		require.NotContains(t, body, `"errors"`, about)
		require.NotContains(t, body, "FORBIDDEN", about)
		require.Contains(t, body, r.withholds, about)
		return
	case r.withholds != "":
		require.NotContains(t, body, r.withholds, about)
		return
	}
	require.Contains(t, body, `"code":"FORBIDDEN"`, about)
	require.Equal(t, before, lastChange(), about)

	// A caller with none of a claim must not learn what exists from how a near miss is refused.
	if len(r.needs) == 1 && slices.Contains(slices.Collect(maps.Values(levels)), access.None) {
		for _, name := range things {
			operation = strings.ReplaceAll(operation, name, name+"x")
		}
		_, body = m.send(t, token, operation)
		require.Equal(t, []string{`"code":"FORBIDDEN"`}, slices.Compact(errorCode.FindAllString(body, -1)), "%s\n%s", operation, body)
		require.NotContains(t, body, "did you mean", operation)
	}
}

func (m *matrix) user(t *testing.T, levels access.Levels) (name, token string) {
	grants := strings.NewReplacer("STREAMS", "streams", "EXPORT_TARGETS", "exportTargets", "RECORDS", "records", "ADMINISTRATION", "administration")
	for _, claim := range access.Claims {
		name += grants.Replace(string(claim)) + ":" + strings.ToUpper(levels[claim].String()) + ","
	}
	if _, exists := m.users[name]; !exists {
		m.Mutate(t, mutation(`createRole(input: {name: "`+name+`", levels: {`+name+`}})`))
		m.users[name] = m.NewUser(t, name, name)
	}
	return name, m.users[name].Token
}

// furnish makes the things that an operation stands for, and returns it with their names.
func (m *matrix) furnish(t *testing.T, operation, user string, owner bool) (_ string, things []string) {
	for _, thing := range []struct {
		kind, prefix, create string
		ownable              bool
	}{
		{"STREAM", "", `createStream(input: {name: "NEW_"})`, true},
		{"DATA", "", `createStream(input: {name: "NEW_", ` + oneField + `})`, true},
		{"CONNECTION", "", `createConnection(input: {name: "NEW_", connector: "rest", stream: "events"})`, true},
		{"PIPELINE", "", `createPipeline(input: {name: "NEW_", sql: "INSERT INTO NEW_ SELECT * FROM events", createOutput: true})`, true},
		{"SECRET", "", `putSecret(input: {name: "NEW_", value: "x"})`, true},
		{"TERM", "", `createTerm(input: {name: "NEW_", filter: {field: "Name", op: EXISTS}})`, true},
		{"FOLDER", "", `createFolder(name: "NEW_")`, true},
		{"TARGET", "", `createTarget(input: {name: "NEW_", ` + fileTarget + `})`, true},
		{"ROLE", "", `createRole(input: {name: "NEW_"})`, false},
		{"USER", "", `createUser(input: {name: "NEW_"})`, false},
		{"RECORD", "/Thing#test:", `writeRecord(input: {code: "NEW_"})`, false},
		{"KEY", "spare.", `declareKeys(input: [{name: "NEW_", type: TEXT}])`, false},
		{"NEW", "", "", false},
	} {
		if !strings.Contains(operation, thing.kind+"_") {
			continue
		}
		m.names++
		name := fmt.Sprintf("%sthing%05d", thing.prefix, m.names)
		operation, things = strings.ReplaceAll(operation, thing.kind+"_", name), append(things, name)
		if thing.create != "" {
			m.Mutate(t, mutation(strings.ReplaceAll(thing.create, "NEW_", name)))
		}
		if owner && thing.ownable {
			m.Mutate(t, mutation(fmt.Sprintf(`addOwner(kind: %s, id: %q, user: %q)`, strings.Replace(thing.kind, "DATA", "STREAM", 1), name, user)))
		}
	}
	return operation, things
}

// send uses the transport that suits an operation. Of a subscription it returns the first event.
func (m *matrix) send(t *testing.T, token, operation string) (status int, body string) {
	t.Helper()
	content, err := json.Marshal(map[string]any{"query": operation, "variables": map[string]any{"file": nil}})
	require.NoError(t, err)
	contentType := "application/json"
	if strings.Contains(operation, "Upload!") {
		content, contentType = uploading(t, content)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL+"/graphql", bytes.NewReader(content))
	require.NoError(t, err)
	request.Header.Set("Content-Type", contentType)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if strings.HasPrefix(operation, "subscription") {
		request.Header.Set("Accept", "text/event-stream")
	}
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer answer.Body.Close()
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/event-stream") {
		return answer.StatusCode, firstEvent(t, answer.Body)
	}
	all, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	return answer.StatusCode, string(all)
}

func firstEvent(t *testing.T, events io.Reader) string {
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		if data, isData := strings.CutPrefix(line, "data: "); isData {
			return data
		}
	}
}

func uploading(t *testing.T, operations []byte) (content []byte, contentType string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(t, form.WriteField("operations", string(operations)))
	require.NoError(t, form.WriteField("map", `{"0": ["variables.file"]}`))
	file, err := form.CreateFormFile("0", "things.csv")
	require.NoError(t, err)
	_, err = io.WriteString(file, "id\n1\n")
	require.NoError(t, err)
	require.NoError(t, form.Close())
	return body.Bytes(), form.FormDataContentType()
}
