package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// kind is a pipeline's query. once is the same for PostgreSQL, if that needs other words, and
// output has the fields of its stream, if they do not follow from it.
type kind struct {
	name, query, once string
	output            []string
}

// The views give PostgreSQL what the table functions give a pipeline. A click's watermark is set by those before it.
const modelTables = `
	create table orders (id int primary key, customer int, amount numeric(8, 2), qty int, status text collate "C", weight float8, tags text[]);
	create table customers (id int primary key, country text collate "C", tier int);
	create table clicks (id int, customer int, page text collate "C", n int, at timestamptz, tags text[]);
	create table order_changes (op text, id int, old_qty int, qty int);
	create view newest_clicks as select distinct on (customer) * from clicks order by customer, id desc;
	create view timed_clicks as select *, max(at) over (order by id rows between unbounded preceding and 1 preceding) - interval '5 seconds' as watermark,
		max(at) over () - interval '5 seconds' as last_watermark from clicks;
	create view released as select * from timed_clicks where at <= last_watermark and coalesce(at >= watermark, true);
	create function windows(slide interval, size interval) returns table (id int, customer int, page text, n int, window_start timestamptz, window_end timestamptz, late bool, closed bool)
		language sql as $$
		select id, customer, page, n, start, start + size, coalesce(start + size <= watermark, false), start + size <= last_watermark
		from timed_clicks, generate_series(timestamptz '2026-02-28 23:50Z', '2026-03-01 01:00Z', slide) start
		where start <= at and at < start + size $$;
	create view tumbled as select * from windows('10 seconds', '10 seconds') where closed and not late;
	create view hopped as select * from windows('4 seconds', '10 seconds') where closed and not late`

const (
	tumbled = "TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(`at`), INTERVAL '10' SECOND))"
	hopped  = "TABLE(HOP(TABLE clicks, DESCRIPTOR(`at`), INTERVAL '4' SECOND, INTERVAL '10' SECOND))"
	newest  = "TABLE(to_change(clicks))"
)

var inPostgreSQL = strings.NewReplacer(tumbled, "tumbled", hopped, "hopped", newest, "newest_clicks", "`", `"`)

var kinds = []kind{
	{name: "append_filter", query: "SELECT id, UPPER(page) AS page, n * 2 AS twice FROM clicks WHERE n > 2 AND page LIKE '%a%'"},
	{name: "change_filter", query: "SELECT id, amount * qty AS total, CASE WHEN qty > 2 THEN 'many' ELSE status END AS size FROM orders WHERE status <> 'void'"},
	{name: "subqueries", query: "WITH big AS (SELECT * FROM orders WHERE qty > 1) SELECT id, q FROM (SELECT id, qty + 1 AS q FROM big) b WHERE q < 5"},
	{name: "to_change", query: "SELECT customer, page, n FROM " + newest + " WHERE n > 1"},
	{
		name: "to_append", query: "SELECT op, COALESCE(`after`.id, `before`.id) AS id, `before`.qty AS old_qty, `after`.qty FROM TABLE(to_append(orders))",
		once: "select * from order_changes",
	},
	{name: "upsert", query: "SELECT customer, n FROM clicks", once: "select customer, n from newest_clicks", output: []string{"customer=int primary key", "n=int"}},
	{name: "append_unnest", query: "SELECT id, tag FROM clicks, UNNEST(tags) AS t (tag)"},
	{name: "change_unnest", query: "SELECT id, place, tag FROM orders CROSS JOIN UNNEST(tags) WITH ORDINALITY AS t (tag, place)"},
	{name: "unnest_group", query: "SELECT COALESCE(tag, '-') AS tag, COUNT(*) AS n FROM orders LEFT JOIN UNNEST(tags) AS t (tag) ON TRUE GROUP BY COALESCE(tag, '-')"},
	{name: "unnest_twice", query: "SELECT status, MIN(x) AS low, MIN(y) AS next, COUNT(DISTINCT y) AS n FROM orders, UNNEST(tags) AS a (x), UNNEST(tags) AS b (y) WHERE x < y GROUP BY status"},
	{name: "group_list", query: "SELECT status, qty, COUNT(*) AS n FROM orders WHERE qty IS NOT NULL GROUP BY (status, qty)"},
	{
		name: "group_inner_row", query: "SELECT r.inside.s, COUNT(*) AS n FROM (SELECT CAST(ROW(id, ROW(page)) AS ROW<id INT, inside ROW<s STRING>>) AS r FROM clicks) GROUP BY r.inside",
		once: "select page, count(*) from clicks group by page", output: []string{"s=string primary key", "n=bigint"},
	},
	{
		name: "guarded_join", query: "SELECT o.id, c.country FROM orders o LEFT JOIN customers c ON o.qty <> 0 AND 4 / o.qty = c.id",
		once: "select o.id, c.country from orders o left join customers c on 4 / nullif(o.qty, 0) = c.id",
	},
	{
		name: "guarded_comma_join", query: "SELECT o.id, c.country FROM customers c, orders o WHERE o.status <> 'void' AND o.qty <> 0 AND c.id = 4 / o.qty",
		once: "select o.id, c.country from orders o join customers c on 4 / nullif(o.qty, 0) = c.id where status <> 'void'",
	},
	{name: "append_union", query: "SELECT id, page FROM clicks WHERE n < 3 UNION ALL SELECT id, 'again' FROM clicks WHERE n > 1"},
	{name: "change_union", query: "SELECT 'order' AS kind, id, qty FROM orders UNION ALL SELECT 'customer', id, tier FROM customers"},
	{name: "union_group", query: "SELECT k, SUM(v) AS v FROM (SELECT customer AS k, qty AS v FROM orders UNION ALL SELECT customer, n FROM clicks) u WHERE k IS NOT NULL GROUP BY k"},
	{
		name: "change_group",
		query: `SELECT status, COUNT(*) AS n, COUNT(qty) AS counted, SUM(amount) AS total, SUM(weight) AS weight, MIN(amount) AS low, MAX(amount) AS high,
			AVG(amount) AS mean, AVG(qty) AS mean_qty, MAX(qty) FILTER (WHERE amount > 0) AS most FROM orders GROUP BY status`,
		once: `select status, count(*), count(qty), sum(amount), sum(weight), min(amount), max(amount),
			round(avg(amount), 6), trunc(avg(qty)), max(qty) filter (where amount > 0) from orders group by status`,
	},
	{
		name: "append_group", query: "SELECT customer, COUNT(*) AS c, SUM(n) AS s, MIN(page) AS low, MAX(`at`) AS high, COUNT(DISTINCT page) AS pages, AVG(n) AS mean FROM clicks GROUP BY customer",
		once: "select customer, count(*), sum(n), min(page), max(at), count(distinct page), trunc(avg(n)) from clicks group by customer",
	},
	{name: "distinct_values", query: "SELECT COALESCE(customer, 0) AS c, COUNT(DISTINCT status) AS n, SUM(DISTINCT qty) AS s, MIN(status) AS low, MAX(qty) AS high FROM orders GROUP BY COALESCE(customer, 0)"},
	{name: "one_group", query: "SELECT 1 AS id, COUNT(*) AS n, SUM(amount) AS total, MAX(status) AS high FROM orders WHERE qty = 4"},
	{name: "group_having", query: "SELECT status, qty, SUM(amount) AS total FROM orders WHERE qty IS NOT NULL GROUP BY status, qty HAVING COUNT(*) > 1 AND MIN(amount) < 20"},
	{name: "group_of_groups", query: "SELECT n, COUNT(*) AS customers, MAX(total) AS high FROM (SELECT COUNT(*) AS n, SUM(amount) AS total FROM orders GROUP BY customer) g GROUP BY n"},
	{name: "append_distinct", query: "SELECT DISTINCT customer, page FROM clicks"},
	{name: "change_distinct", query: "SELECT DISTINCT status, customer FROM orders WHERE customer IS NOT NULL"},
	{name: "inner_join", query: "SELECT o.id, c.country, o.amount FROM orders o JOIN customers c ON o.customer = c.id"},
	{name: "left_join", query: "SELECT o.id, c.country, o.qty FROM orders o LEFT JOIN customers c ON c.id = o.customer AND o.qty > c.tier"},
	{name: "left_join_group", query: "SELECT c.id, COUNT(*) AS pairs, COUNT(o.id) AS n, MAX(o.amount) AS high FROM customers c LEFT JOIN orders o ON o.customer = c.id GROUP BY c.id"},
	{name: "unmatched", query: "SELECT c.id FROM customers c LEFT JOIN orders o ON o.customer = c.id AND o.status = 'paid' WHERE o.id IS NULL"},
	{name: "join_group", query: "SELECT country, SUM(amount) AS total, COUNT(*) AS n FROM orders o, customers c WHERE o.customer = c.id GROUP BY country"},
	{name: "self_join", query: "SELECT a.id, b.id AS other, b.status FROM orders a JOIN orders b ON a.customer = b.customer AND a.qty = b.qty"},
	{name: "left_self_join", query: "SELECT a.id, COUNT(b.id) AS n, SUM(b.amount) AS total FROM orders a LEFT JOIN orders b ON a.customer = b.customer AND a.qty < b.qty GROUP BY a.id"},
	{name: "append_join", query: "SELECT a.page, b.n FROM clicks a JOIN clicks b ON a.customer = b.customer AND a.n = b.n WHERE a.page = 'cart'"},
	{name: "mixed_join", query: "SELECT k.id, c.country FROM clicks k LEFT JOIN customers c ON k.customer = c.id", output: []string{"id=int primary key", "country=string"}},
	{
		name: "three_way_join",
		query: `SELECT o.id, c.country, k.page, g.n FROM orders o JOIN customers c ON o.customer = c.id LEFT JOIN ` + newest + ` k ON k.customer = c.id
			LEFT JOIN (SELECT status, COUNT(*) AS n FROM orders GROUP BY status) g ON g.status = o.status`,
	},
	{name: "tumble", query: "SELECT window_start, window_end, page, COUNT(*) AS c, SUM(n) AS s, MAX(n) AS high, COUNT(DISTINCT customer) AS customers FROM " + tumbled + " GROUP BY window_start, window_end, page"},
	{name: "hop", query: "SELECT window_start, window_end, COUNT(*) AS c, MIN(n) AS low FROM " + hopped + " GROUP BY window_start, window_end HAVING COUNT(*) > 1"},
	{
		name: "lag", query: "SELECT id, n - LAG(n) OVER (PARTITION BY customer ORDER BY `at`) AS gain, LAG(n, 2, -1) OVER (PARTITION BY customer ORDER BY `at`) AS older FROM clicks WHERE page <> 'home'",
		once: "select id, n - lag(n) over w, lag(n, 2, -1) over w from released where page <> 'home' window w as (partition by customer order by at, id)",
	},
	{
		name:  "tumble_lag",
		query: "SELECT window_end, c - LAG(c) OVER (ORDER BY window_time) AS gain FROM (SELECT window_end, window_time, COUNT(*) AS c FROM " + tumbled + " GROUP BY window_start, window_end, window_time)",
		once:  "select window_end, count(*) - lag(count(*)) over (order by window_end) from tumbled group by window_end",
	},
	{name: "tumble_join", query: "SELECT country, SUM(c) AS c FROM (SELECT customer, COUNT(*) AS c FROM " + tumbled + " GROUP BY window_start, window_end, customer) t JOIN customers ON customer = id GROUP BY country"},
}

// shop makes the same random changes to streams and to the warehouse's tables.
type shop struct {
	*world
	*rand.Rand
	clicks int
}

func oneOf[T any](s *shop, values ...T) T { return values[s.IntN(len(values))] }

// sometimes returns a value or, one time in eight, null.
func (s *shop) sometimes(value any) any {
	if s.IntN(8) == 0 {
		return nil
	}
	return value
}

func (s *shop) tags() any {
	return s.sometimes([]any{oneOf(s, "a", "b"), oneOf(s, "b", "c"), "d"}[:s.IntN(4)])
}

func (s *shop) change(table string, ids, count int, row func() object) {
	var events, statements []string
	for range count {
		id, fields := s.IntN(ids), row()
		fields["id"] = id
		text, err := json.Marshal(fields)
		require.NoError(s, err)
		var exists bool
		if table == "orders" {
			statements = append(statements, fmt.Sprintf("create temporary table old as select (select qty from orders where id = %d) as qty, exists (select from orders where id = %[1]d) as existed", id))
		}
		statements = append(statements, fmt.Sprintf("delete from %s where id = %d", table, id))
		if exists = s.IntN(4) > 0; exists {
			statements = append(statements, fmt.Sprintf("insert into %s select * from json_populate_record(null::%[1]s, '%s')", table, text))
		} else {
			text = []byte(deleting(id))
		}
		events = append(events, string(text))
		if table == "orders" {
			statements = append(statements, fmt.Sprintf(`insert into order_changes select case when not %t then 'd' when existed then 'u' else 'c' end,
				%d, qty, (select qty from orders where id = %[2]d) from old; drop table old`, exists, id))
		}
	}
	s.ingest(table, events...)
	s.exec(strings.Join(statements, ";"))
}

func (s *shop) click(count int) {
	var events []string
	for range count {
		s.clicks++
		at := time.Date(2026, 3, 1, 0, 0, s.clicks-oneOf(s, 0, 0, 0, 2, 6, 12, 25), 0, time.UTC)
		text, err := json.Marshal(object{
			"id": s.clicks, "customer": s.IntN(8), "page": oneOf(s, "cart", "home", "Sale"), "n": s.sometimes(s.IntN(5)), "at": at, "tags": s.tags(),
		})
		require.NoError(s, err)
		events = append(events, string(text))
	}
	s.ingest("clicks", events...)
	s.exec("insert into clicks select * from json_populate_recordset(null::clicks, '[" + strings.Join(events, ",") + "]')")
}

func (s *shop) trade() {
	s.change("orders", 30, 1+s.IntN(30), func() object {
		return object{
			"customer": s.sometimes(s.IntN(8)), "amount": s.sometimes(float64(s.IntN(6000)-1000) / 100), "qty": s.sometimes(s.IntN(5)),
			"status": oneOf(s, "paid", "open", "void", "Über"), "weight": s.sometimes(float64(s.IntN(40)) / 4), "tags": s.tags(),
		}
	})
	s.change("customers", 8, 1+s.IntN(6), func() object { return object{"country": oneOf(s, "DE", "FR", "PL"), "tier": s.sometimes(s.IntN(4))} })
	s.click(1 + s.IntN(25))
}

func (s *shop) compare(k kind) {
	s.Helper()
	s.processed(k.name)
	s.caughtUp("got_" + k.name)
	assert.ElementsMatch(s, s.rows(cmp.Or(k.once, inPostgreSQL.Replace(k.query))), s.rows("select * from got_"+k.name), k.name)
	for _, reason := range s.parkedBy(k.name).Each("reason") {
		assert.Contains(s, reason, "it is late", k.name)
	}
}

func TestEachKindOfPipelineEqualsItsQueryRunOnce(t *testing.T) {
	const seed, rounds = 20260301, 8
	w := newWorld(t)
	s := &shop{world: w, Rand: rand.New(rand.NewPCG(seed, 0))}
	w.exec(modelTables)
	w.addRESTStream("orders", "id=int primary key", "customer=int", "amount=decimal(8,2)", "qty=int", "status=string", "weight=double", "tags=array<string>")
	w.addRESTStream("customers", "id=int primary key", "country=string", "tier=int")
	w.addShapedStream("clicks", `partitionKey: ["customer"], `+watermarkOn("at", 5), "id=int", "customer=int", "page=string", "n=int", "at=timestamp_ltz(3)", "tags=array<string>")
	s.trade()
	for _, k := range kinds {
		if k.output != nil {
			w.do("createStream(input: {name: %q, %s})", k.name, schemaOf(k.output...))
		}
		w.addPipeline(k.name, k.query)
		w.addTableSink("got_"+k.name, k.name)
	}
	for round := 1; round <= rounds; round++ {
		s.trade()
		for _, k := range kinds {
			if w.processed(k.name); round%4 == 0 {
				s.compare(k)
			}
		}
	}
	for name, slide := range map[string]string{"tumble": "10 seconds", "hop": "4 seconds"} {
		late := w.rows(fmt.Sprintf("select count(*) from (select from windows('%s', '10 seconds') group by id having bool_and(late)) l", slide))[0]
		require.NotEqual(t, "0", late)
		require.Equal(t, late, w.pipelineOf(name, "lateRows").At("lateRows").String(), name)
	}

	// A change stream comes to the same rows from all the history in one batch.
	s.trade()
	for _, k := range kinds {
		if w.stream(k.name, "type").At("type").String() == "CHANGE" {
			w.do("activatePipeline(id: %q, force: true)", k.name)
		}
	}
	for _, k := range kinds {
		s.compare(k)
		require.NotEmpty(t, w.rows("select from got_"+k.name), "%s shows nothing with this seed", k.name)
	}
}
