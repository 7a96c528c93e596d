package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A pipeline that has lived through erasures must give what a new one gives over the rows that are left.
func TestPipelineAfterErasuresEqualsANewOne(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("facts", `partitionKey: ["team"]`, "who=string not null", "team=int not null", "n=int not null", "parts=array<int>")
	w.addRESTStream("teams", "team=int primary key", "league=int not null")
	w.addRecordsSink("facts", "key=who")
	// The first column of a result that changes is its key.
	changing := map[string]string{
		"whole":   "SELECT 1 AS id, COUNT(*) AS c, AVG(n) AS a, MIN(n) AS lo, MAX(who) AS hi FROM facts",
		"leagues": "SELECT league, SUM(DISTINCT n) AS s, MAX(n) AS hi FROM facts JOIN teams ON facts.team = teams.team GROUP BY league HAVING COUNT(*) > 2",
		"padded":  "SELECT t.team, COUNT(f.who) AS c, MIN(f.who) AS lo FROM teams t LEFT JOIN facts f ON f.team = t.team GROUP BY t.team",
		"pairs":   "SELECT a.team, COUNT(*) AS c, MAX(a.n + b.n) AS hi FROM facts a JOIN facts b ON a.team = b.team GROUP BY a.team",
		"nested":  "SELECT c, COUNT(*) AS people FROM (SELECT who, COUNT(*) AS c FROM facts GROUP BY who) GROUP BY c",
		"kinds":   "SELECT team, COUNT(*) AS c, MAX(who) AS hi FROM (SELECT DISTINCT team, who FROM facts) GROUP BY team",
		"spread":  "SELECT part, MAX(who) AS hi FROM (SELECT part, who FROM facts, UNNEST(parts) AS p (part) UNION ALL SELECT n, who FROM facts) WHERE part > 0 GROUP BY part",
		"newest":  "SELECT team, who, n FROM TABLE(to_change(facts))",
	}
	staying := map[string]string{
		"plain":  "SELECT team, n FROM facts WHERE n > 2",
		"unique": "SELECT DISTINCT team, n FROM facts",
		"twins":  "SELECT a.who, b.n FROM facts a JOIN facts b ON a.n = b.n AND a.team = b.team",
	}
	start := func(suffix string) {
		for _, queries := range []map[string]string{changing, staying} {
			for name, query := range queries {
				w.addPipeline(name+suffix, query)
			}
		}
	}
	start("")

	random := rand.New(rand.NewPCG(1, 2))
	const people, erasures = 7, 3
	for erased := range erasures {
		var facts []string
		for range 20 {
			facts = append(facts, fmt.Sprintf(`{"who": "p%d", "team": %d, "n": %d, "parts": [%d, %d]}`,
				random.IntN(people-erased), random.IntN(4), random.IntN(9), random.IntN(3), random.IntN(12)))
		}
		last := fmt.Sprint("p", people-1-erased)
		w.ingest("facts", append(facts, fmt.Sprintf(`{"who": %q, "team": %d, "n": %d}`, last, erased, 100+erased))...)
		w.ingest("teams", fmt.Sprintf(`{"team": %d, "league": %d}`, erased, erased%2), fmt.Sprintf(`{"team": 3, "league": %d}`, erased))
		w.caughtUp("golden")
		w.erase(code(last))
	}

	start("_anew")
	for name := range changing {
		rows := w.rowsAfterErasure(name + "_anew")
		require.NotEmpty(t, rows, name)
		require.Equal(t, rows, w.rowsAfterErasure(name), name)
	}
	for name := range staying {
		rows := w.result(name + "_anew")
		require.NotEmpty(t, rows, name)
		require.ElementsMatch(t, rows, w.result(name), name)
	}
}

func TestEraseLeavesAValueThatOnlyContainsTheRecords(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addPipeline("streets", "SELECT CONCAT('at ', street) AS street FROM events")
	w.set(6, "n", 6, "street", "Linden 7")
	w.set(7, "n", 7, "street", "Linden 77")
	w.set(8, "n", 8, "street", "Old-Linden 7")
	w.wait("to-events")
	w.processed("streets")
	w.sluice("stream", "pause", "to-events")
	w.sluice("stream", "clear", "events")

	w.erase(code(6))
	streets := w.result("streets")
	require.NotContains(t, streets, `{"street":"at Linden 7"}`)
	require.Subset(t, streets, []string{`{"street":"at Linden 77"}`, `{"street":"at Old-Linden 7"}`})
}

func TestEraseMissesNothingThatFlowsThroughPipelinesMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addPipeline("streets", "SELECT street, COUNT(*) AS living FROM people GROUP BY street")
	w.addPipeline("most", "SELECT city, MAX(street) AS street FROM events WHERE city IS NOT NULL GROUP BY city")
	w.addTableSink("t_streets", "streets")
	w.addTableSink("t_most", "most")
	people := []string{code(1), code("zyx-a"), code("zyx-b")}

	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := 0; !done.Load(); n++ {
			for _, person := range people {
				w.Post(t, "mutation ($input: [RecordInput!]!) { writeRecords(input: $input) { created } }", "input", []object{
					{"code": person, "properties": object{"item.n": n, "item.city": "Oslo", "item.street": fmt.Sprint("zyx ", n)}},
				})
			}
		}
	})
	for _, person := range people {
		exported := w.stream("to-events", "exported").At("exported").Int()
		w.until("changes flow", func() bool { return w.stream("to-events", "exported").At("exported").Int() > exported+3 })
		w.erase(person)
	}
	done.Store(true)
	writer.Wait()
	w.wait("to-people", "to-events")
	w.processed("streets", "most")
	w.eventually("select street from t_streets order by 1", "Elm 2", "Oak 3")
	w.eventually("select city, street from t_most order by 1", "Oslo Elm 2", "Rome Oak 3")
	w.until("nothing is left", func() bool { return len(tablesWith(w.dump(w.server.Config.DatabaseURL), personal)) == 0 })
}
