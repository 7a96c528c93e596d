package cli_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

var (
	createdID = regexp.MustCompile(`^Created \w+ \S+ \(([0-9a-f]{8})\)\n$`)
	instants  = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
)

// create returns the id that a command prints of what it has made.
func (s shell) create(args ...string) string {
	s.t.Helper()
	output := s.ok(args...)
	require.Regexp(s.t, createdID, output)
	return createdID.FindStringSubmatch(output)[1]
}

func (s shell) post(url, token, body string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return strings.TrimSpace(string(answer))
}

func TestStreamCommandsPrintDecodablesShapes(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	id := sh.create("stream", "create", "--name", "my_stream", "--description", "raw data from prod Kafka", "--field", "raw_data=STRING")
	require.Equal(t, `Updated stream "`+id+`"`+"\n", sh.ok("stream", "update", id, "--field", "raw_data=STRING", "--field", "new_field=STRING"))
	require.Equal(t, `my_stream
  id                       `+id+`
  description              raw data from prod Kafka
  schema
    0  raw_data              STRING
    1  new_field             STRING
  create time              TIME
  update time              TIME
`, instants.ReplaceAllString(sh.ok("stream", "get", id), "TIME"))

	sh.create("stream", "create", "--name", "my_change_stream", "--description", "transactions from MYSQL database",
		"--field", "customerID=int not null", "--primary-key", "customerID", "--field", "productID=string not null", "--primary-key", "productID",
		"--field", "transaction=int")
	stream := sh.get("stream", "get", "my_change_stream")
	require.Equal(t, "CHANGE", stream.At("type").String())
	require.JSONEq(t, `["customerID", "productID"]`, stream.At("schema.primary_key").String())
}

func TestUpdateKeepsThePartsOfASchemaThatItDoesNotName(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.create("stream", "create", "--name", "clicks", "--field", "user=string", "--field", "at = timestamp(3)", "--computed-field", "same=user = 'a'",
		"--metadata-field", "place=offset", "--partition-key", "user", "--watermark", "at as at - INTERVAL '5' SECOND", "--retention", "1.5d")
	sh.ok("stream", "update", "clicks", "--partitions", "4", "--partition-key", "at")
	shown := sh.ok("stream", "get", "clicks")
	for _, line := range []string{
		`2  same +BOOLEAN AS user = 'a'`, `3  place +BIGINT.* METADATA FROM 'offset'`, `partition key +at\n`,
		`watermark +at AS at - INTERVAL '5' SECOND`, `retention +36h`, `partitions +4`,
	} {
		require.Regexp(t, line, shown)
	}
	sh.ok("stream", "update", "clicks", "--field", "at=timestamp(3)", "--watermark", "")
	require.JSONEq(t, `{"fields": [{"name": "at", "kind": "PHYSICAL", "type": "TIMESTAMP(3)", "expression": null, "key": null}],
		"primary_key": [], "partition_key": ["at"], "watermark": null}`, sh.get("stream", "get", "clicks").At("schema").String())

	require.Regexp(t, `--field: .*"n".*integr`, sh.fails(1, "stream", "create", "--name", "x", "--field", "n=integr"))
	require.Regexp(t, `--primary-key: .*"m"`, sh.fails(1, "stream", "create", "--name", "x", "--field", "n=int", "--primary-key", "m"))
	require.Contains(t, sh.fails(2, "stream", "create", "--name", "x", "--field", "n"), "NAME=TYPE")
}

func TestEventsFlowThroughAPipelineIntoATable(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	warehouse := pgtest.NewDatabase(t)
	sh.create("stream", "create", "--name", "orders", "--field", "id=int not null", "--field", "country=string", "--field", "total=decimal(10,2)")
	sh.create("connection", "create", "--name", "orders-in", "--type", "source", "--connector", "rest", "--stream-id", "orders")
	require.Contains(t, sh.exits(0, "conn", "activate", "orders-in", "--task-size", "S").stderr, "--task-size has no effect")
	require.Equal(t, `{"count":2}`, sh.post(sh.env["SLUICE_URL"]+"/v1alpha2/connections/orders-in/events", sh.env["SLUICE_TOKEN"],
		`{"events":[{"id":1,"country":"DE","total":19.99},{"id":2,"country":"DE","total":0.01}]}`))

	sh.piping("insert into country_totals select country, sum(total) as total from orders group by country\n").
		create("pipeline", "create", "--name", "totals", "--create-output", "-")
	sh.ok("pl", "activate", "totals", "--start-position", "latest", "--start-position", "orders=earliest")
	sh.create("connection", "create", "--name", "totals-out", "--type", "sink", "--connector", "postgres", "--stream-id", "country_totals",
		"--prop", "url="+warehouse, "--prop", "table=country_totals")
	sh.ok("connection", "activate", "totals-out")
	sh.ok("pipeline", "wait", "totals")
	sh.ok("connection", "wait", "totals-out")
	require.Equal(t, []string{"DE 20.00"}, column(t, warehouse, "select country || ' ' || total from country_totals"))

	require.Equal(t, "RUNNING", sh.get("pipeline", "get", "totals").At("actual_state").String())
	require.Regexp(t, `url +http://.*/v1alpha2/connections/\w{8}/events\n +target state +RUNNING`, sh.ok("connection", "get", "orders-in"))
	require.Contains(t, sh.ok("connection", "get", "orders-in", "-o", "json"), `"source_lag":null`)
	require.Equal(t, []string{"orders-in", "totals-out"}, sh.list("connection", "list").Each("name"))
	require.Regexp(t, `stream +orders +STREAMING +connection orders-in +pipeline totals`, sh.ok("lineage", "orders"))
	require.Len(t, sh.list("lineage").Items(), 6)

	got := sh.exits(0, "stream", "preview", "orders", "--start-position", "earliest", "--count", "1")
	require.Equal(t, outcome{0, `{"id":1,"country":"DE","total":19.99}` + "\n", "The preview ended after 1 record.\n"}, got)
	require.Equal(t, outcome{0, "", "The preview timed out after 0 records.\n"}, sh.run("stream", "preview", "orders", "--timeout", "1ms"))
	require.Equal(t, `{"twice":4}`+"\n", sh.ok("pipeline", "preview", "select id * 2 as twice from orders where id > 1", "--start-position", "earliest", "--count", "1"))
	require.Regexp(t, `line 2, column 3: .*totl`, sh.fails(1, "pipeline", "check", "select\n  totl from orders"))

	sh.create("stream", "clone", "orders", "--name", "orders2")
	sh.ok("stream", "clear", "orders")
	require.Empty(t, sh.ok("stream", "preview", "orders", "--start-position", "earliest", "--timeout", "1ms"))
	sh.ok("stream", "delete", "orders2")
	require.Regexp(t, `orders-in.*totals`, sh.fails(1, "stream", "delete", "orders"))
	require.Contains(t, sh.fails(1, "pipeline", "delete", "totals"), "deactivate")
	sh.ok("pipeline", "deactivate", "totals", "--force")
	sh.ok("pipeline", "delete", "totals")
	require.Contains(t, sh.fails(1, "connection", "create", "--name", "x", "--connector", "snowflake", "--stream-id", "orders"), `"snowflake" is not supported`)
}

func TestAPipelinesParkedRecordsCanBeListedAndDismissed(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.create("connection", "create", "--name", "in", "--connector", "rest", "--new-stream", "numbers", "--field", "n=int")
	sh.create("pipeline", "create", "--name", "invert", "--create-output", "insert into inverses select 10 / n as m from numbers")
	sh.ok("query", "-X", "activate", "--stabilize")
	sh.post(sh.env["SLUICE_URL"]+"/v1alpha2/connections/in/events", sh.env["SLUICE_TOKEN"], `{"events": [{"n": 0}, {"n": 5}]}`)
	require.Contains(t, sh.fails(1, "pipeline", "wait", "invert", "--strict"), "1 parked")
	require.Contains(t, sh.get("pipeline", "parked", "invert").At("reason").String(), "division by zero")
	require.Contains(t, sh.ok("pipeline", "log", "invert"), "division by zero")
	require.Equal(t, "Dismissed 1 parked record\n", sh.ok("pipeline", "dismiss", "invert"))
	sh.ok("pipeline", "wait", "invert", "--strict")
}
