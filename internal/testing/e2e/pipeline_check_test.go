package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/server/servertest"
)

func newShopWorld(t *testing.T) *world {
	w := newWorld(t)
	w.addRESTStream("orders", "id=int primary key", "customer=int", "total=decimal(10,2)", "tags=array<string>")
	w.addRESTStream("customers", "id=int primary key", "country=string")
	w.addShapedStream("clicks", `partitionKey: ["customer"], `+watermarkOn("t", 5), "customer=int", "t=timestamp(3)", "other=timestamp(3)")
	w.addRESTStream("numbers", "n=int not null", "note=string")
	return w
}

func (w *world) check(sql string) servertest.JSON {
	w.Helper()
	return w.Query(w, `query ($sql: String!) { checkPipeline(sql: $sql) {
		inputs output outputExists schema { primaryKey fields { name type } } problems { line column message } } }`, "sql", sql)
}

func TestOutputsSchemaAndKeyFollowFromTheQuery(t *testing.T) {
	w := newShopWorld(t)
	for query, want := range map[string]string{
		"SELECT *, n + 1, 'x' AS tag FROM numbers":                                      "n INT NOT NULL, note STRING, EXPR$2 INT NOT NULL, tag STRING NOT NULL; []",
		"SELECT total * 2 AS twice, id FROM orders":                                     `twice DECIMAL(21, 2), id INT NOT NULL; ["id"]`,
		"SELECT customer, SUM(total) AS s, COUNT(*) AS n FROM orders GROUP BY customer": `customer INT, s DECIMAL(38, 2), n BIGINT NOT NULL; ["customer"]`,
		"SELECT o.id, c.id FROM orders o LEFT JOIN customers c ON customer = c.id":      `id INT NOT NULL, id0 INT; ["id"]`,
		"SELECT DISTINCT note FROM numbers":                                             "note STRING; []",
		"SELECT customer, t FROM TABLE(to_change(clicks))":                              `customer INT, t TIMESTAMP(3); ["customer"]`,
		"SELECT op, `after`, ts_ms FROM TABLE(to_append(customers))":                    "op STRING NOT NULL, after ROW<id INT NOT NULL, country STRING>, ts_ms BIGINT NOT NULL; []",
		"SELECT window_end, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(t), INTERVAL '1' DAY)) GROUP BY window_start, window_end": "window_end TIMESTAMP(3) NOT NULL, n BIGINT NOT NULL; []",
	} {
		check := w.check(query)
		var fields []string
		for _, f := range check.At("schema.fields").Items() {
			fields = append(fields, f.At("name").String()+" "+f.At("type").String())
		}
		assert.Equal(t, want, strings.Join(fields, ", ")+"; "+check.At("schema.primaryKey").String(), "%s: %s", query, check.At("problems"))
	}
	check := w.check("INSERT INTO customers SELECT n, note FROM numbers")
	require.Equal(t, []string{`["numbers"]`, "customers", "true", "[]"},
		[]string{check.At("inputs").String(), check.At("output").String(), check.At("outputExists").String(), check.At("problems").String()})
}

// pipelineMistakes have a » where the error must point.
var pipelineMistakes = map[string]string{
	"INSERT INTO o SELECT n,\n  »Note FROM numbers":                                                              `did you mean "note"?`,
	"INSERT INTO o SELECT * FROM »numbrs":                                                                        `did you mean "numbers"?`,
	"INSERT INTO o SELECT * FROM numbers »ORDER BY n":                                                            "ORDER BY is not supported",
	"INSERT INTO o SELECT »id FROM orders o JOIN customers c ON customer = c.id":                                 "ambiguous",
	"INSERT INTO o SELECT »note, COUNT(*) FROM numbers GROUP BY n":                                               "must be in GROUP BY",
	"INSERT INTO o SELECT n FROM numbers GROUP BY »1":                                                            "repeat the expression",
	"INSERT INTO o SELECT n FROM numbers WHERE »SUM(n) > 1":                                                      "SUM is an aggregate",
	"INSERT INTO o SELECT n FROM numbers »JOIN customers ON n < id":                                              "needs an equality",
	"INSERT INTO o SELECT n FROM numbers UNION ALL »SELECT * FROM numbers":                                       "has 2 columns",
	"INSERT INTO o SELECT n FROM numbers, UNNEST(»note) AS t (x)":                                                "needs an ARRAY",
	"INSERT INTO o SELECT * FROM TABLE(to_change(»numbers))":                                                     "partition key",
	"INSERT INTO o SELECT * FROM TABLE(to_append(»numbers))":                                                     "needs a change stream",
	"INSERT INTO o SELECT t FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(»other), INTERVAL '1' DAY))":              "watermark",
	"INSERT INTO o SELECT id FROM orders WHERE RAND() »< 0.5":                                                    "would give another value",
	"INSERT INTO o SELECT »LAG(total) OVER (ORDER BY id) FROM orders":                                            "needs rows that stay",
	"INSERT INTO o SELECT LAG(t) OVER (ORDER BY »other) FROM clicks":                                             "watermark",
	"INSERT INTO o SELECT LAG(t, »customer) OVER (ORDER BY t) FROM clicks":                                       "from 1 to 1000",
	"INSERT INTO o SELECT LAG(t) OVER (ORDER BY t), »LAG(t) OVER (PARTITION BY customer ORDER BY t) FROM clicks": "the same OVER",
	"INSERT INTO o SELECT t FROM clicks WHERE »LAG(t) OVER (ORDER BY t) < t":                                     "select list",
	"INSERT INTO o »SELECT COUNT(*) FROM numbers":                                                                "select a constant for the key",
	"INSERT INTO o SELECT »NULL AS x FROM numbers":                                                               "NULL has no type",

	"INSERT INTO »numbers SELECT id FROM customers":                    "1 columns",
	"INSERT INTO »numbers SELECT id, country FROM customers":           "needs a change stream",
	"INSERT INTO customers SELECT »note, note FROM numbers":            `field "id"`,
	"INSERT INTO customers (id, »land) SELECT n, note FROM numbers":    `no physical field "land"`,
	"INSERT INTO »customers SELECT customer, 'x' FROM orders":          "does not tell the rows of this query apart",
	"INSERT INTO »numbers (note) SELECT CAST(t AS STRING) FROM clicks": "is NOT NULL, and no column fills it",

	"INSERT INTO o SELECT * FROM »pg_class":                      `"pg_class"`,
	"INSERT INTO o SELECT * FROM »data_entry":                    `"data_entry"`,
	"INSERT INTO o SELECT * FROM »sluice.secret":                 "a stream's name has one part",
	"INSERT INTO o SELECT * FROM »`sluice.secret`":               `"sluice.secret"`,
	"INSERT INTO »pipeline.input SELECT * FROM numbers":          "a stream's name has one part",
	"INSERT INTO o SELECT * FROM »golden":                        "export stream",
	"INSERT INTO o SELECT »ctid FROM numbers":                    "unknown column",
	"INSERT INTO o SELECT »current_setting('port') FROM numbers": "unknown function",
	"INSERT INTO o SELECT »pipeline_digest(note) FROM numbers":   "unknown function",
	"INSERT INTO o SELECT CAST(note AS »regclass) FROM numbers":  "unknown type",
	"INSERT INTO o SELECT * FROM numbers; »SELECT 1":             "one statement",
}

func TestMistakesAreRefusedOnSaveWithTheirPlace(t *testing.T) {
	w := newShopWorld(t)
	w.do(`createStream(input: {name: "golden"})`)
	for marked, cause := range pipelineMistakes {
		before, after, _ := strings.Cut(marked, "»")
		lines := strings.Split(before, "\n")
		line, column := len(lines), len(lines[len(lines)-1])+1
		refusal := w.refusal(`createPipeline(input: {name: "p", sql: %q, createOutput: true})`, before+after)
		assert.Regexp(t, fmt.Sprintf("^line %d, column %d: ", line, column), refusal, marked)
		assert.Contains(t, refusal, cause, marked)
		problem := w.check(before + after).At("problems.0")
		assert.Equal(t, refusal, fmt.Sprintf("line %s, column %s: %s", problem.At("line"), problem.At("column"), problem.At("message")), marked)
	}
	require.Contains(t, w.refusal(`createPipeline(input: {name: "p", sql: "SELECT * FROM numbers"})`), "begin with INSERT INTO")
	require.Contains(t, w.refusal(`createPipeline(input: {name: "p", sql: "INSERT INTO o SELECT * FROM numbers"})`), "create it first")
	require.Nil(t, w.stream("o", "id").Value)
}

func TestStatementsPastTheLimitsAreRefused(t *testing.T) {
	w := newShopWorld(t)
	doubling := "WITH q0 AS (SELECT n FROM numbers)"
	for i := range 40 {
		doubling += fmt.Sprintf(", q%d AS (SELECT n FROM q%d UNION ALL SELECT n FROM q%[2]d)", i+1, i)
	}
	sums := "SELECT n"
	for i := range 900 {
		sums += fmt.Sprintf(", SUM(n + %d)", i)
	}
	for query, cause := range map[string]string{
		sums + " FROM numbers GROUP BY n":                                                              "too large to run (tables can have at most 1600 columns)",
		"SELECT * FROM numbers" + strings.Repeat(" ", syntax.MaxLength):                                "bytes",
		"SELECT " + strings.Repeat("(", 1000):                                                          "400",
		doubling + " SELECT * FROM q40":                                                                "at most 200 streams and subqueries",
		"SELECT *" + strings.Repeat(", *", 1000) + " FROM numbers":                                     "columns",
		"SELECT t FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(t), INTERVAL '1' SECOND, INTERVAL '1' DAY))": "86400 windows",
	} {
		assert.Contains(t, w.refusal("%s", creating("p", query)), cause)
		assert.Contains(t, w.check(query).At("problems.0.message").String(), cause)
	}
}

func TestCycleIsRefusedHoweverLongItIs(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("first", "n=int")
	require.Contains(t, w.refusal("%s", creating("first", "SELECT * FROM `first`")), "cycle")
	require.Contains(t, w.check("INSERT INTO `first` SELECT * FROM `first`").At("problems.0.message").String(), "cycle")
	w.do("%s", creating("second", "SELECT * FROM `first`"))
	w.do("%s", creating("third", "SELECT * FROM `second`"))
	require.Regexp(t, `pipeline "second" → stream "second" → pipeline "third"`, w.refusal("%s", creating("first", "SELECT * FROM third")))
	require.Contains(t, w.refusal("%s", editing("second", "SELECT * FROM third")), "cycle")
	require.Contains(t, w.check("INSERT INTO `first` SELECT * FROM third").At("problems.0.message").String(), "cycle")

	w.addTargetOf("streams", "stream", "")
	w.set(1, "n", 1)
	w.run("feeder", `export: {target: streams, name: items, mappings: [{source: item.n, name: n, type: integer}]}`)
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "third", %s})`, propertiesOf("entity_type=/Copy", "key=n"))
	require.Contains(t, w.refusal("%s", creating("first", "SELECT CAST(`after`.n AS INT) FROM TABLE(to_append(items))")), `the golden records → stream "feeder" → stream "items"`)
}
