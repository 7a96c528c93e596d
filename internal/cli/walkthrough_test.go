package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

const streamsYAML = `kind: vocabulary
metadata: {name: customer}
spec:
  keys: {Country: text, Company: text, LastName: text, Email: text}
---
kind: target
metadata: {name: warehouse}
spec:
  connector: postgres
  properties: {url: "${DW_URL}", password: "${DW_PASSWORD}"}
---
kind: stream
metadata: {name: german-customers, description: For the Berlin office, folder: Sales}
spec:
  type: EXPORT
  filter:
    all:
      - {field: EntityType, op: equals, value: /Customer}
      - any:
          - {field: customer.Country, op: in, value: [Germany, Austria]}
          - {field: customer.Company, op: exists}
  actions:
    - {type: mask, field: customer.Email}
  export:
    target: warehouse
    name: customers
    mode: synchronized
    edges: [outgoing]
    mappings:
      - {source: customer.LastName, name: last_name}
      - {source: customer.Email}
`

func TestGoldenRecordsReachATable(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	warehouse := pgtest.NewDatabase(t)
	const name = "german-customers"
	exported := func() []string {
		sh.ok("stream", "wait", name, "--timeout", "60s")
		return column(t, warehouse, `select last_name || ' ' || "customer.Email" from customers order by "OriginEntityCode"`)
	}

	sh.importCustomers()
	sh.ok("records", "import", sh.file("invoices.csv", "InvoiceId,Total,InvoiceDate\n1,19.90,2026-01-02 03:04:05\n"),
		"--type", "/Invoice", "--key", "InvoiceId", "--column-type", "Total=number", "--column-type", "InvoiceDate=datetime")
	invoice := sh.get("records", "get", "/Invoice#import:1").At("properties").Value.(map[string]any)
	require.Equal(t, json.Number("19.90"), invoice["invoice.Total"])
	require.Equal(t, "2026-01-02T03:04:05Z", invoice["invoice.InvoiceDate"])

	manifest := sh.file("streams.yaml", streamsYAML)
	sh.env["DW_URL"] = warehouse
	require.Regexp(t, `streams\.yaml.*10.*DW_PASSWORD`, sh.fails(1, "apply", manifest))
	sh.env["DW_PASSWORD"] = pgtest.Password(t, warehouse)
	require.Contains(t, sh.exits(0, "apply", manifest, "--dry-run").stderr, "nothing has changed")
	require.Empty(t, sh.ok("stream", "list"))
	applied := sh.list("apply", manifest)
	require.Equal(t, []string{"vocabulary", "target", "stream"}, applied.Each("kind"))
	require.Equal(t, []string{"unchanged", "created", "created"}, applied.Each("result"))
	require.Regexp(t, `stream +german-customers +`+applied.At("2.id").String()+` +unchanged\n`, sh.ok("apply", manifest))

	printed := sh.ok("query", "--export")
	require.NotContains(t, printed, sh.env["DW_PASSWORD"])
	require.Equal(t, []string{"unchanged"}, sh.piping(sh.ok("query", "--kind", "stream", "--name", "german-*")).list("apply", "-").Each("result"))
	require.NotContains(t, sh.piping(printed).ok("apply", "-"), "updated")
	require.Equal(t, []string{"warehouse"}, sh.list("query", "--kind", "target").Each("metadata.name"))

	sh.fails(1, "stream", "wait", name)
	sh.ok("stream", "start", name)
	require.Equal(t, []string{"Gonçalves ********", "Köhler ********", "Gruber ********"}, exported())
	require.Equal(t, []string{"3"}, column(t, warehouse, `select count(*)::text from "customersOutgoingEdges"`))

	stream := sh.get("stream", "get", name).Value.(map[string]any)
	for member, want := range map[string]any{
		"id": applied.At("2.id").String(), "name": name, "type": "EXPORT", "status": "STREAMING", "indicators": []any{"EXPORTING"},
		"backlog": json.Number("0"), "exported": json.Number("3"), "failed": json.Number("0"), "folder": "Sales",
	} {
		require.Equal(t, want, stream[member], member)
	}
	require.Equal(t, "HEALTHY", sh.get("target", "get", "warehouse").At("health").String())

	t.Log("the views agree with the table")
	require.Contains(t, sh.ok("stream", "get", name), "\n    0  {type: MASK, field: customer.Email}\n")
	require.ElementsMatch(t, []string{"Gonçalves", "Köhler", "Gruber"}, sh.list("stream", "data", name).Each("last_name"))
	require.Regexp(t, `^Id .* last_name +customer.Email\n.*\*{8}\n$`, sh.ok("stream", "data", name, "--limit", "1"))
	preview := sh.exits(0, "stream", "preview-condition", name, "--limit", "2")
	require.Equal(t, 3, strings.Count(preview.stdout, "\n"))
	require.Equal(t, "The filter selects 3 records.\n", preview.stderr)
	require.Equal(t, []string{"INSERT", "INSERT", "INSERT"}, sh.list("stream", "log", name, "--area", "ingestion", "--from", "1h").Each("change_type"))
	require.Empty(t, sh.ok("stream", "log", name, "--severity", "warning,error"))
	require.Empty(t, sh.ok("stream", "log", name, "--to", "2020-01-01"))
	require.Equal(t, []string{name}, sh.list("records", "streams", "/Customer#import:2").Each("stream"))

	t.Log("changes follow")
	sh.ok("records", "import", sh.file("changes.jsonl", `{"CustomerId": 3, "Country": "Germany"}`+"\n"), "--type", "/Customer", "--key", "CustomerId")
	sh.ok("records", "import", sh.file("erp.csv", "CustomerId,Terms\n1,N/A\n3,30 days\n"),
		"--type", "/Customer", "--key", "CustomerId", "--vocabulary", "erp", "--null", "N/A", "--snapshot")
	require.Equal(t, "1\n", sh.ok("records", "count", "--filter", "{field: erp.Terms, op: exists}"))
	require.Equal(t, "Deleted 1 record\n", sh.ok("records", "delete", "/Customer#import:2"))
	want := []string{"Gonçalves ********", "Tremblay ********", "Gruber ********"}
	require.Equal(t, want, exported())

	pgtest.Exec(t, warehouse, "delete from customers")
	sh.ok("stream", "reprocess", name)
	require.Equal(t, want, exported())

	require.Contains(t, sh.fails(1, "target", "delete", "warehouse"), name)
	sh.ok("stream", "delete", name, "--drop-data")
	require.Equal(t, []string{"true"}, column(t, warehouse, "select (to_regclass('customers') is null)::text"))
	sh.ok("target", "delete", "warehouse")
}
