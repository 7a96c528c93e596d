package cli_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// The documents are out of order, as in files that have grown.
const decodableYAML = `
kind: pipeline
metadata: {name: big-visits, tags: {team: web}}
spec_version: v2
spec:
  type: SQL
  sql: |
    INSERT INTO big SELECT page, seconds FROM ` + "`page-visits`" + ` WHERE seconds > 10
  execution: {active: true, task_count: 1, task_size: M, initial_start_positions: {page-visits: earliest}}
---
kind: connection
metadata: {name: visits-in, description: ""}
spec_version: v2
spec:
  connector: rest
  type: source
  stream_name: page-visits
  schema_v2:
    fields: &visit
      - {kind: physical, name: page, type: STRING NOT NULL}
      - {kind: physical, name: seconds, type: INTEGER}
    constraints: {}
  properties: {api-key: visits-key, format: json, parse-error-policy: FAIL}
  is_auto_schema_evolving: false
  execution: {active: true}
---
kind: connection
metadata: {name: big-out}
spec:
  connector: postgres
  type: sink
  properties: {url: "${WAREHOUSE}"}
  stream_mappings:
    - {stream_name: big, external_resource_specifier: {table-name: big_visits}}
  execution: {active: true}
---
kind: stream
metadata: {name: page-visits}
spec_version: v1
spec:
  type: APPEND
  schema_v2:
    fields:
      - {kind: physical, name: page, type: STRING NOT NULL}
      - {kind: physical, name: seconds, type: INTEGER}
      - {kind: metadata, name: seen, key: timestamp, type: TIMESTAMP_LTZ(3)}
      - {kind: computed, name: minutes, expression: seconds / 60}
    watermarks:
      - {name: seen, expression: "seen - INTERVAL '5' SECOND"}
  properties: {partition.count: "1", compaction.enable: "false"}
---
kind: stream
metadata: {name: big}
spec:
  schema_v2:
    fields:
      - {name: page, type: STRING NOT NULL}
      - {name: seconds, type: INT}
    constraints: {primary_key: [page]}
---
kind: secret
metadata: {name: visits-key}
spec: {value_file: "${KEY_FILE}"}
`

func TestDecodablesFilesApplyRunAndComeBack(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.env["WAREHOUSE"], sh.env["KEY_FILE"] = pgtest.NewDatabase(t), sh.file("key.txt", "\uFEFFa key of some length\r\n")
	file := sh.file("all.yaml", strings.ReplaceAll(decodableYAML, "\n", "\r\n"))
	sh.ok("apply", file, "--dry-run")
	require.Empty(t, sh.ok("query"))
	got := sh.exits(0, "apply", file, "-o", "json")
	require.Equal(t, []string{"page-visits", "big", "visits-key", "visits-in", "big-out", "big-visits"}, jsonLines(t, got.stdout).Each("name"))
	for _, ignored := range []string{"metadata.tags", "size of tasks", "compaction.enable"} {
		require.Contains(t, got.stderr, ignored+" has no effect")
	}

	source := sh.get("query", "--name", "visits-in", "--keep-ids", "--no-spec", "--stabilize")
	require.Equal(t, "RUNNING", source.At("status.actual_state").String())
	require.Nil(t, source.At("spec").Value)
	require.Equal(t, `{"count":3}`, sh.post(source.At("status.properties.url").String(), base64.StdEncoding.EncodeToString([]byte("a key of some length")),
		`{"events": [{"page": "/a", "seconds": 20}, {"page": "/b", "seconds": 1}, {"page": "/a", "seconds": 30}]}`))
	sh.ok("pipeline", "wait", "big-visits")
	sh.ok("connection", "wait", source.At("metadata.id").String())
	sh.ok("connection", "wait", "big-out")
	require.Equal(t, []string{"/a 30"}, column(t, sh.env["WAREHOUSE"], "select page || ' ' || seconds from big_visits"))

	printed := sh.ok("query", "--keep-ids")
	require.NotContains(t, printed, "a key of")
	require.NotContains(t, sh.ok("query", "--export"), "status:")
	for _, again := range []string{file, sh.file("printed.yaml", printed)} {
		require.Equal(t, strings.Fields(strings.Repeat("unchanged ", 6)), sh.list("apply", again).Each("result"))
	}

	stopped := sh.piping(strings.ReplaceAll(printed, "active: true", "active: false")).list("apply", "-")
	require.Equal(t, []string{"unchanged", "unchanged", "unchanged", "updated", "updated", "updated"}, stopped.Each("result"))
	require.Contains(t, sh.fails(2, "query", "-X", "delete"), "everything")
	require.Len(t, sh.list("query", "--name", "*", "-X", "delete").Items(), 6)
	require.Empty(t, sh.ok("query"))
}

func TestAMistakeInAnyDocumentIsPlacedAndNothingIsApplied(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.env["WAREHOUSE"], sh.env["KEY_FILE"] = pgtest.NewDatabase(t), sh.file("key.txt", "a key of some length")
	for _, c := range []struct{ old, typed, want string }{
		{"seconds, type: INT}", "seconds, type: INTT}", `stdin:\d+: stream "big": spec.schema_v2.fields\[1\].type`},
		{"primary_key: [page]", "primary_key: [pgae]", `spec.schema_v2.constraints.primary_key.*"page"`},
		{"kind: computed", "kind: physical", "makes this one computed"},
		{"type: APPEND", "type: CHANGE", "needs a primary key"},
		{"connector: postgres", "connector: snowflake", `connection "big-out": spec.connector: .*"snowflake" is not supported`},
		{"type: SQL", "type: JAVA\n  entry_class: a.B", `type "JAVA" is not supported`},
		{"WHERE seconds", "WHERE secs", `pipeline "big-visits": spec.sql: .*line 1, column \d+.*secs`},
		{"page-visits: earliest", "page-visits: first", "earliest or latest"},
		{"page-visits: earliest", "big: earliest", "initial_start_positions.*does not read"},
		{"${KEY_FILE}", "/no/such/key", "value_file: open /no/such/key"},
	} {
		require.Regexp(t, c.want, sh.piping(strings.Replace(decodableYAML, c.old, c.typed, 1)).fails(1, "apply", "-"))
	}
	require.Empty(t, sh.ok("query"))
}

func TestAScanPrintsWhatApplyTakes(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	shop := pgtest.NewDatabase(t)
	pgtest.Exec(t, shop, `create table orders (id int primary key, "${note}" text); create table audit (line text); create table "order lines" (n int primary key)`)
	sh.piping(pgtest.Password(t, shop)+"\n").ok("secret", "set", "shop-password", "-")
	scanned := sh.ok("connection", "scan", "--name", "shop", "--connector", "postgres-cdc", "--type", "source", "--prop", "url="+shop, "--prop", "password=shop-password",
		"--include-pattern", "table-name=^order", "--output-resource-name-template", "stream-name=shop-{table-name}")
	require.ElementsMatch(t, []string{"shop", "shop-orders", "shop-order lines"}, sh.piping(scanned).list("apply", "-").Each("name"))
	require.Equal(t, []string{"id", "${note}"}, sh.get("stream", "get", "shop-orders").At("schema.fields").Each("name"))
	require.Contains(t, sh.fails(1, "secret", "delete", "shop-password"), `connection "shop" refers to it`)
}

func TestASinkWithSeveralMappingsBecomesAConnectionForEach(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	warehouse := pgtest.NewDatabase(t)
	for _, name := range []string{"shop_a", "shop_b", "other"} {
		sh.ok("connection", "create", "--name", name, "--connector", "datagen", "--prop", "count=3", "--prop", "delay=1")
		sh.ok("connection", "activate", name)
	}
	scanned := sh.ok("connection", "scan", "--name", "dw", "--connector", "postgres", "--type", "sink", "--prop", "url="+warehouse,
		"--include-pattern", "stream-name=^shop", "--output-resource-name-template", "table-name=raw_{stream-name}")
	file := sh.file("sink.yaml", scanned)
	got := sh.exits(0, "apply", file, "-o", "json")
	require.Equal(t, []string{"dw-shop_a", "dw-shop_b"}, jsonLines(t, got.stdout).Each("name"))
	require.Contains(t, got.stderr, "each is a connection of its own")
	require.Equal(t, []string{"unchanged", "unchanged"}, sh.list("apply", file).Each("result"))
	sh.ok("query", "--name", "dw-*", "-X", "activate")
	for _, name := range []string{"shop_a", "shop_b"} {
		sh.ok("stream", "preview", name, "--start-position", "earliest", "--count", "3")
		sh.ok("connection", "wait", "dw-"+name)
		require.Equal(t, []string{"3"}, column(t, warehouse, "select count(*)::text from raw_"+name))
	}
}

func TestASourceReadsOnlyTheTablesThatAreNewToIt(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.env["SHOP"] = pgtest.NewDatabase(t)
	pgtest.Exec(t, sh.env["SHOP"], "create table a (n int); create table b (n int); create table c (n int); insert into a values (1)")
	apply := func(tables ...string) string {
		var mappings []string
		for _, table := range tables {
			mappings = append(mappings, "{stream_name: "+table+", external_resource_specifier: {table-name: "+table+"}}")
		}
		got := sh.piping(`{kind: connection, metadata: {name: shop}, spec: {connector: postgres-cdc, properties: {url: "${SHOP}"},
			execution: {active: true}, stream_mappings: [`+strings.Join(mappings, ", ")+"]}}").exits(0, "apply", "-")
		sh.ok("connection", "wait", "shop")
		return got.stdout + got.stderr
	}
	for _, name := range []string{"a", "b", "c"} {
		sh.ok("stream", "create", "--name", name, "--field", "n=int")
	}
	apply("a", "b")
	require.Contains(t, apply("b", "a"), "unchanged")
	require.Equal(t, 1, sh.get("stream", "get", "a").At("exported").Int())
	apply("c", "a", "b")
	require.Equal(t, 1, sh.get("stream", "get", "a").At("exported").Int())
	sh.ok("connection", "delete", "shop", "--force")
}
