package cli_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

func TestANewTypeReadsValuesAsAnImportDoes(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	sh := newShell(t, srv.URL, srv.Token)
	load := func(file string, flags ...string) {
		sh.piping(file).ok(append([]string{"records", "import", "-", "--format", "csv", "--type", "/T", "--key", "id"}, flags...)...)
	}
	setType := func(args ...string) []string { return append([]string{"vocabulary", "set-type"}, args...) }
	load("id,day,due,sum,rate,paid,zip\n1,01/02/2024,01/02/2024,\"1,234\",\"1,234\",Yes,0171\n2,13/02/2024,N/A,\"1,234.50\", ,nein,70174\n",
		"--name", "day", "--edge", "zip=/In:/Area")

	require.Contains(t, sh.exits(0, setType("t.day", "date")...).stderr, "dates are read with the day first")
	sh.ok(setType("t.sum", "number")...)
	sh.ok(setType("t.paid", "boolean")...)
	require.Contains(t, sh.fails(1, setType("t.due", "date")...), "--date-format, as in dd/MM/yyyy")
	require.Contains(t, sh.exits(0, setType("t.due", "date", "--date-format", "MM/dd/yyyy", "--null", "N/A")...).stderr, "loses the 1 of its 2 values")
	require.Contains(t, sh.fails(1, setType("t.rate", "number")...), "--decimal-separator")
	require.Contains(t, sh.fails(1, setType("t.rate", "number", "--decimal-separator", "x")...), "--decimal-separator: ")
	sh.ok(setType("t.rate", "number", "--decimal-separator", ",")...)
	const zeros = `loses the leading zeros in 1 of its 2 values: "0171" becomes 171 in record /T#import:1`
	require.Contains(t, sh.exits(0, setType("t.zip", "integer", "--dry-run")...).stderr, zeros)
	unconfirmed := sh.fails(1, setType("t.zip", "integer")...)
	require.Contains(t, unconfirmed, zeros)
	require.Contains(t, unconfirmed, "--yes")
	require.Contains(t, sh.piping("kind: vocabulary\nmetadata: {name: t}\nspec: {keys: {zip: number}}\n").fails(1, "apply", "-"), zeros)
	require.Regexp(t, `t.zip +TEXT`, sh.ok("vocabulary", "get", "t"))
	require.Contains(t, sh.exits(0, setType("t.zip", "integer", "--yes")...).stderr, zeros)

	stored := func(code string) servertest.JSON {
		return srv.Query(t, fmt.Sprintf(`{ record(id: %q) { name properties { value } } }`, code))
	}
	require.Equal(t, []string{"2024-02-01", "2024-01-02", "1", "true", "1.234", "1234", "171"}, stored("/T#import:1").At("properties").Each("value"))
	require.Equal(t, []string{"2024-02-13", "2", "false", "1234.50", "70174"}, stored("/T#import:2").At("properties").Each("value"))
	require.Equal(t, "2024-02-01", stored("/T#import:1").At("name").String())
	require.Contains(t, sh.ok("records", "get", "/T#import:1"), "/Area#import:0171")

	file := "id,code\n1,007\n"
	for id := 2; id <= 413; id++ {
		file += fmt.Sprintf("%d,x\n", id)
	}
	load(file)
	refusal := sh.fails(1, setType("t.code", "integer")...)
	require.Contains(t, refusal, "313 more values of t.code cannot become integer: 412 of its 413 in all")
	require.Contains(t, refusal, `"007" becomes 7`)
	answer := srv.Query(t, `mutation { declareKeys(input: {name: "t.code", type: INTEGER}) { misfitCount } }`)
	require.Equal(t, 412, answer.At("misfitCount").Int())

	load("id\n13/02/2024\n", "--vocabulary", "days")
	require.Contains(t, sh.fails(1, setType("days.id", "date")...), "the next import would make a second record")
}
