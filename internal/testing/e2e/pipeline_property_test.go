package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// term is a part of a statement. safe is the same for PostgreSQL without its errors, and fails is when the pipeline's would have one.
type term struct{ sql, safe, fails string }

func sure(sql string) term { return term{sql, sql, "false"} }

var (
	sources = []string{
		"sales s JOIN shops p ON s.shop = p.id",
		"sales s LEFT JOIN shops p ON s.shop = p.id",
		"(SELECT id, shop, total, quantity, price, region AS country, shop AS staff FROM sales) s",
	}
	amounts = []term{
		sure("total"),
		sure("total * 100"),
		{"total / quantity", "total / nullif(quantity, 0)", "quantity = 0 and total is not null"},
		{"total / staff", "total / nullif(staff, 0)", "staff = 0 and total is not null"},
		{"CAST(price AS INT)", "nullif(price, 'sold out')::int", "price = 'sold out'"},
	}
	conditions = []term{
		sure("TRUE"),
		sure("total > 20"),
		{"12 / quantity > 3", "12 / nullif(quantity, 0) > 3", "quantity = 0"},
	}
	// These are over the sum of a group, which is %s.
	totals = []term{
		sure("%s"),
		sure("%s * 100"),
		{"1000 / MOD(%s, 3)", "1000 / nullif(mod(%s, 3), 0)", "mod(%s, 3) = 0"},
	}
	groupings = []string{"", "", "country", "shop", "country, shop"}
)

// randomPipeline is a statement made of parts. It has one row for each sale, or with groups one for each group.
type randomPipeline struct {
	name, source, groups     string
	amount, condition, total term
}

func (p randomPipeline) query() string {
	if p.groups == "" {
		return fmt.Sprintf("SELECT s.id, country, %s AS amount FROM %s WHERE %s", p.amount.sql, p.source, p.condition.sql)
	}
	return fmt.Sprintf("SELECT %s, %s AS amount FROM %s WHERE %s GROUP BY %[1]s",
		p.groups, fmt.Sprintf(p.total.sql, "SUM("+p.amount.sql+")"), p.source, p.condition.sql)
}

// expected returns PostgreSQL's queries of the result without the rows that fail, and of those rows.
func (p randomPipeline) expected() (result, failing string) {
	fails := fmt.Sprintf("(%s or %s and %s) is true", p.condition.fails, p.condition.safe, p.amount.fails)
	good := fmt.Sprintf("from %s where %s and not %s", p.source, p.condition.safe, fails)
	failing = fmt.Sprintf("select from %s where %s", p.source, fails)
	if p.groups == "" {
		return fmt.Sprintf("select s.id, country, %s %s", p.amount.safe, good), failing
	}
	ofSum := func(sql string) string { return strings.ReplaceAll(sql, "%s", "sum("+p.amount.safe+")") }
	groups := fmt.Sprintf("%s group by %s having (%s) is", good, p.groups, ofSum(p.total.fails))
	return fmt.Sprintf("select %s, %s %s not true", p.groups, ofSum(p.total.safe), groups), failing + " union all select " + groups + " true"
}

func (s *shop) sell() {
	s.change("sales", 16, 1+s.IntN(14), func() object {
		return object{
			"shop": s.sometimes(s.IntN(5)), "total": s.sometimes(s.IntN(60)), "quantity": s.sometimes(s.IntN(5)),
			"price": s.sometimes(oneOf(s, "10", "25", "7", "sold out")), "region": oneOf[any](s, "DE", "", "␀null", nil),
		}
	})
	s.change("shops", 5, 1+s.IntN(3), func() object {
		return object{"country": oneOf[any](s, "DE", "FR", nil), "staff": s.sometimes(s.IntN(4))}
	})
}

// edit changes one part of a pipeline. Once an input has been cleared, an edit that needs its records is refused.
func (s *shop) edit(p *randomPipeline, wasCleared bool) {
	next := *p
	switch s.IntN(4) {
	case 0:
		next.condition = oneOf(s, conditions...)
	case 1:
		next.total = oneOf(s, totals...)
	default:
		next.amount, next.total = oneOf(s, amounts...), oneOf(s, next.total, oneOf(s, totals...))
	}
	refused := s.Query(s, "mutation { "+editing(p.name, next.query())+" { "+userErrors+" } }").At("userErrors").Each("message")
	if len(refused) == 0 {
		*p = next
		return
	}
	require.True(s, wasCleared, refused)
	require.Contains(s, refused[0], "cannot be built anew")
}

// detour has a pipeline write another stream while some sales are made.
func (s *shop) detour(p *randomPipeline) {
	s.do("updatePipeline(id: %q, input: {sql: %q, createOutput: true})", p.name, "INSERT INTO "+p.name+"_other "+p.query())
	s.sell()
	s.sell()
	s.processed(p.name)
	s.do("%s", editing(p.name, p.query()))
}

// rowsIn counts the rows that a change stream's own records leave. After a clear, it can have deletes of rows that it lacks.
func (s *shop) rowsIn(stream string) int {
	rows := map[string]bool{}
	for _, record := range s.retained(stream) {
		sides := sidesOfChange.FindStringSubmatch(record)
		delete(rows, sides[1])
		rows[sides[2]] = true
	}
	delete(rows, "null")
	return len(rows)
}

func (s *shop) check(p *randomPipeline, mayBeDismissed bool, round int) {
	s.processed(p.name)
	s.caughtUp("got_" + p.name)
	result, failing := p.expected()
	about := fmt.Sprintf("round %d: %s", round, p.query())
	want, parked, failures := s.rows(result), len(s.parkedBy(p.name).Items()), len(s.rows(failing))
	assert.ElementsMatch(s, want, s.rows("select * from got_"+p.name), about)
	assert.Equal(s, len(want), s.rowsIn(p.name), about)
	switch {
	case mayBeDismissed:
		assert.LessOrEqual(s, parked, failures, about)
	case p.groups == "":
		assert.Equal(s, failures, parked, about)
	default:
		// Rows that are equal in all that a grouping reads are parked as one.
		assert.True(s, parked <= failures && (parked > 0) == (failures > 0), "%d rows fail and %d are parked in %s", failures, parked, about)
	}
}

func TestRandomPipelinesEqualTheirStatementsThroughBadValuesEditsAndClears(t *testing.T) {
	const seed, count, rounds, inputsClearedIn = 20261231, 8, 8, 6
	w := newWorld(t)
	s := &shop{world: w, Rand: rand.New(rand.NewPCG(seed, 0))}
	w.exec(`create table sales (id int primary key, shop int, total int, quantity int, price text, region text);
		create table shops (id int primary key, country text, staff int)`)
	w.addRESTStream("sales", "id=int primary key", "shop=int", "total=int", "quantity=int", "price=string", "region=string")
	w.addRESTStream("shops", "id=int primary key", "country=string", "staff=int")
	s.sell()
	var pipelines []*randomPipeline
	for i := range count {
		p := &randomPipeline{
			name: fmt.Sprint("result", i), source: sources[i%len(sources)], groups: groupings[i%len(groupings)],
			amount: oneOf(s, amounts...), condition: oneOf(s, conditions...), total: oneOf(s, totals...),
		}
		w.addPipeline(p.name, p.query())
		w.addTableSink("got_"+p.name, p.name)
		pipelines = append(pipelines, p)
	}
	dismissed := map[string]bool{}
	for round := 1; round <= rounds && !t.Failed(); round++ {
		if round == inputsClearedIn {
			w.do(`clearStream(id: "sales")`)
			w.do(`clearStream(id: "shops")`)
		}
		s.sell()
		for _, p := range pipelines {
			switch action := s.IntN(12); {
			case action < 5:
				s.edit(p, round >= inputsClearedIn)
			case action < 7:
				w.do("clearStream(id: %q)", p.name)
			case action < 9 && round < inputsClearedIn:
				s.detour(p)
			case action == 9:
				w.do("retryFlowRecords(kind: PIPELINE, id: %q)", p.name)
			case action == 10:
				w.do("dismissFlowRecords(kind: PIPELINE, id: %q)", p.name)
				dismissed[p.name] = true
			}
		}
		for _, p := range pipelines {
			s.check(p, dismissed[p.name], round)
		}
	}
}
