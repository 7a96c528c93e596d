package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestImportReportsProblemsByFileAndLine(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	path := sh.file("orders.csv", "Id,Total\n1,10\n2,lots\n3,30\n")
	args := func(more ...string) []string {
		return append([]string{"records", "import", path, "--type", "Order", "--key", "Id", "--column-type", "Total=integer"}, more...)
	}
	problem := path + `:3: column "Total": `

	require.Contains(t, sh.fails(1, args()...), problem)
	failed := jsonLines(t, sh.exits(1, args("-o", "json")...).stdout).At("0")
	require.Equal(t, "FAILED", failed.At("state").String())
	require.Equal(t, 3, failed.At("problems.0.line").Int())
	require.Contains(t, sh.ok(args("--skip-bad-rows", "--dry-run")...), "1 would be skipped. Nothing was stored.")
	require.Equal(t, "0\n", sh.ok("records", "count"))

	skipped := sh.exits(0, args("--skip-bad-rows")...)
	require.Equal(t, "Imported 3 rows of "+path+": 2 created, 0 updated, 0 unchanged, 0 deleted, 1 skipped\n", skipped.stdout)
	require.Contains(t, skipped.stderr, problem)
	require.NotContains(t, skipped.stderr, "\r", "only a terminal gets a progress bar")
	require.Contains(t, sh.ok(args("--bad-cells", "null")...), "1 created, 0 updated, 2 unchanged")

	require.Regexp(t, `^Error: --edge: write "Total" as `, sh.fails(1, args("--edge", "Total")...))
	require.Regexp(t, `^Error: --decimal-separator: `, sh.fails(1, args("--decimal-separator", "x")...))
	require.Contains(t, sh.fails(1, "records", "import", path+".gone", "--type", "Order", "--key", "Id"), "orders.csv.gone")
}

func TestImportNamesTheFlagThatSettlesADoubt(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	path := sh.file("parts.tsv", "id\tsize\tn\nbolt\t\"big\t10\nnut\tsmall\t5\npipe\t3/4\"\t15\nTotal\t\t30\n")
	args := func(more ...string) []string {
		return append([]string{"records", "import", path, "--type", "Part", "--key", "id"}, more...)
	}
	require.Contains(t, sh.fails(1, args("--skip-bad-rows")...), "pass --quotes text")
	require.Contains(t, sh.fails(1, args("--quotes", "text")...), "pass --summary-rows skip")
	require.Contains(t, sh.ok(args("--quotes", "text", "--summary-rows", "skip")...), "3 created")
	require.Regexp(t, `part.n +10\n`, sh.ok("records", "get", "/Part#import:bolt"))
	require.Regexp(t, `^Error: --summary-rows: `, sh.fails(1, args("--summary-rows", "drop")...))
	require.Regexp(t, `^Error: --hidden: a snapshot`, sh.fails(1, args("--hidden", "skip", "--snapshot")...))
	require.Regexp(t, `^Error: --forget: `, sh.fails(1, args("--forget", "colour")...))
}

func TestImportPassesEachReadingOption(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	file := "Report\nShop, city|No|Sum|Day|Note\nK\xf6ln|7|1.250|Jan 2, 2026|n/a, sorry\n"
	args := []string{"records", "import", "-", "--format", "csv", "--type", "/Sale", "--origin", "till", "--key", "Shop, city", "--key", "No",
		"--delimiter", "|", "--encoding", "windows-1252", "--header-row", "2", "--decimal-separator", ",", "--null", "n/a, sorry",
		"--column-type", "Sum=number", "--column-type", "Day=date", "--date-format", "Day=MMM d, yyyy"}
	sh.piping(file).ok(args...)
	sale := sh.get("records", "list")
	require.Regexp(t, `^/Sale#till:Köln.7$`, sale.At("origin_code").String())
	values := sale.At("properties").Value.(map[string]any)
	require.Equal(t, json.Number("1250"), values["sale.Sum"])
	require.Equal(t, "2026-01-02", values["sale.Day"])
	require.NotContains(t, values, "sale.Note")

	require.Equal(t, 1, sh.piping(strings.Replace(file, "1.250", "", 1)).get(append(args, "--keep-existing")...).At("unchanged").Int())
	other := strings.Replace(file, "|7|", "|8|", 1)
	require.Contains(t, sh.piping(other).fails(1, append(args, "--snapshot")...), "--force")
	require.Equal(t, 1, sh.piping(other).get(append(args, "--snapshot", "--force")...).At("deleted").Int())
}

func TestImportStoresNothingOfAnInputThatBreaksOff(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	broken := sh
	broken.stdin = io.MultiReader(strings.NewReader("Id\n1\n"), iotest.ErrReader(errors.New("the disk is gone")))
	require.Equal(t, "Error: the disk is gone\n", broken.fails(1, "records", "import", "-", "--format", "csv", "--type", "T", "--key", "Id"))
	require.Equal(t, "0\n", sh.ok("records", "count"))
}

func TestListsPageThroughEverythingUnlessLimited(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	file := "Id\n"
	var codes []string
	for i := range 1050 {
		file += fmt.Sprintln(i)
		codes = append(codes, fmt.Sprint("/Item#import:", i))
	}
	sh.piping(file).ok("records", "import", "-", "--format", "csv", "--type", "/Item", "--key", "Id")
	require.ElementsMatch(t, codes, sh.list("records", "list").Each("origin_code"))
	require.Len(t, sh.list("records", "list", "--limit", "201").Items(), 201)
	table := sh.ok("records", "list")
	require.Equal(t, 1051, strings.Count(table, "\n"))
	require.Equal(t, 1, strings.Count(table, "CODE"))
}

func TestRecordsAreSelectedByFilterTypeAndSearch(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.importCustomers()
	sh.ok("records", "set", "/Supplier#erp:1", "customer.Country=Germany", "--name", "Bosch")
	names := func(flags ...string) []string {
		return sh.list(append([]string{"records", "list"}, flags...)...).Each("name")
	}
	german := `{"field": "customer.Country", "op": "equals", "value": "germany"}`

	require.Equal(t, []string{"Köhler", "Bosch"}, names("--filter", german))
	require.Equal(t, []string{"Köhler"}, names("--filter", german, "--type", "Customer"))
	require.Equal(t, []string{"Bosch"}, names("--filter", "all: ["+german+"]", "--type", "/Supplier"))
	require.Empty(t, names("--filter", "{field: customer.Country, op: equals, value: germany, case_sensitive: true}"))
	require.Equal(t, []string{"Gruber"}, names("--search", "grub"))
	require.Equal(t, 4, sh.get("records", "count", "--type", "/Customer").At("count").Int())

	require.Regexp(t, `^Error: --filter: any\[1\]\.field: [^:]*customer\.Country`,
		sh.fails(1, "records", "list", "--type", "Customer", "--filter", "any: ["+german+", {field: customer.Contry, op: exists}]"))
	require.Contains(t, sh.fails(2, "records", "list", "--filter", "all: [{field: Name, op: is}]"), `all[0].op: "is" is not one of equals`)
	require.Contains(t, sh.fails(2, "records", "list", "--filter", "{field: Name, op: equals, valeu: x}"), "valeu")
}

func TestSetMergesUnlessToldToReplace(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	const code = "/Customer#crm:42"
	require.Equal(t, "Saved record /Customer#crm:42 (version 1)\n", sh.ok("records", "set", code, "customer.Note=a=b, c",
		"customer.Credit:=12345678901234567890.10", "--name", "Ada", "--tag", "vip", "--edge", "/ServedBy=/Employee#hr:3"))
	require.Equal(t, "Unchanged record /Customer#crm:42 (version 1)\n", sh.ok("records", "set", code, "customer.Note=a=b, c"))

	merged := sh.get("records", "set", code, "customer.Country=NO", "--unset", "customer.Note")
	require.JSONEq(t, `["vip"]`, merged.At("tags").String())
	require.Equal(t, `{"customer.Country":"NO","customer.Credit":12345678901234567890.10}`, merged.At("properties").String())
	require.Equal(t, "Ada", merged.At("name").String())
	require.Equal(t, "/Employee#hr:3", merged.At("outgoing_edges.0.to").String())
	require.Contains(t, sh.ok("records", "get", code, "-o", "yaml"), "properties:\n  customer.Country: \"NO\"\n  customer.Credit: 12345678901234567890.10\n")
	require.Regexp(t, `^Error: .*customer\.Credit.*"plenty"`, sh.fails(1, "records", "set", code, "customer.Credit=plenty"))

	require.Nil(t, sh.get("records", "set", code, "--name", "").At("name").Value)
	require.Equal(t, `{"customer.Country":"SE"}`, sh.get("records", "set", code, "customer.Country=SE", "--replace").At("properties").String())
	require.Equal(t, []string{"4", "3", "2", "1"}, sh.list("records", "history", code).Each("persist_version"))

	require.Contains(t, sh.fails(1, "records", "delete", code, "/Customer#crm:43"), "/Customer#crm:43")
	require.Equal(t, 1, sh.get("records", "delete", code).At("deleted").Int())
	require.Contains(t, sh.fails(1, "records", "get", code), "there is no record")
}

func TestStoredTextCannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	const code, name = "/Note#a:1", "a\x1b[2J\tb\r\nc\u009b\u202e\x7f <é>"
	sh.ok("records", "set", code, "note.Text="+name, "--name", name)

	for _, command := range [][]string{{"get", code}, {"list"}, {"history", code}} {
		require.Contains(t, sh.ok(append([]string{"records"}, command...)...), `a\x1b[2J\tb\r\nc\u009b\u202e\x7f <é>`)
		for _, format := range []string{"text", "json", "yaml"} {
			output := sh.ok(append([]string{"records", "-o", format}, command...)...)
			require.False(t, strings.ContainsAny(output, "\x1b\t\r\u009b\u202e\x7f"), "%s %s: %q", command, format, output)
		}
	}
	require.Equal(t, name, sh.get("records", "get", code).At("name").String())
	var record struct{ Name string }
	require.NoError(t, yaml.Unmarshal([]byte(sh.ok("records", "get", code, "-o", "yaml")), &record))
	require.Equal(t, name, record.Name)
}

func TestAKeysTypeChangesOnlyIfItsValuesConvert(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	sh.importCustomers()
	require.Contains(t, sh.fails(1, "vocabulary", "set-type", "customer.Country", "integer"), "Brazil")
	require.Equal(t, "Updated key customer.CustomerId (INTEGER)\n", sh.ok("vocabulary", "set-type", "customer.CustomerId", "integer"))
	require.Equal(t, "created", sh.get("vocabulary", "set-type", "crm.Since", "date").At("result").String())
	require.Equal(t, []string{"crm", "customer"}, sh.list("vocabulary", "list").Each("name"))
	require.Regexp(t, `\n  customer.CustomerId +INTEGER\n`, sh.ok("vocabulary", "get", "customer"))
	require.Contains(t, sh.fails(1, "vocabulary", "get", "custmer"), "customer")
	require.Equal(t, []string{"customer.Email"}, sh.list("fields", "email").Each("name"))
	require.Len(t, sh.list("fields", "--limit", "2").Items(), 2)
}
