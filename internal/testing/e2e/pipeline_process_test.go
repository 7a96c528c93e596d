//go:build unix

package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// put writes rows, which are keyed by id, to a change stream and to the warehouse's table of the same name.
func (w *world) put(name string, rows []object) {
	w.Helper()
	text, err := json.Marshal(rows)
	require.NoError(w, err)
	_, answer := w.postBody(name, `{"events": `+string(text)+"}")
	require.Equal(w, fmt.Sprintf(`{"count":%d}`, len(rows)), answer)
	given := fmt.Sprintf("json_populate_recordset(null::%s, $rows$%s$rows$)", name, text)
	w.exec(fmt.Sprintf("delete from %s where id in (select id from %s); insert into %[1]s select * from %[2]s", name, given))
}

func chinookRows(t *testing.T, name string, row func(cells []string) object) (rows []object) {
	text, err := os.ReadFile(pgtest.PublicData(t, "chinook/"+name+".csv"))
	require.NoError(t, err)
	lines, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	require.NoError(t, err)
	for _, cells := range lines[1:] {
		rows = append(rows, row(cells))
	}
	return rows
}

func TestChinookTotalsByCountrySurviveChangesAndKills(t *testing.T) {
	customers := chinookRows(t, "customers", func(c []string) object { return object{"id": json.Number(c[0]), "country": c[7]} })
	invoices := chinookRows(t, "invoices", func(c []string) object {
		return object{"id": json.Number(c[0]), "customer": json.Number(c[1]), "total": json.Number(c[8])}
	})
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	running := launch(t, "--database-url", database).ready(t)
	w.Client = running.Client
	w.addTarget(w.warehouseURL)
	w.exec("create table customers (id int, country text); create table invoices (id int, customer int, total numeric(10, 2))")
	w.addRESTStream("customers", "id=int primary key", "country=string")
	w.addRESTStream("invoices", "id=int primary key", "customer=int", "total=decimal(10,2)")
	const query = "SELECT c.country, SUM(i.total) AS total, COUNT(*) AS invoices FROM invoices i JOIN customers c ON i.customer = c.id GROUP BY c.country"
	w.addPipeline("by_country", query)
	w.addPipeline("changes", "SELECT op FROM TABLE(to_append(invoices))")
	w.addTableSink("totals", "by_country")
	w.put("invoices", invoices)
	w.put("customers", customers)
	changes := len(invoices)
	expectExact := func() {
		w.processed("by_country", "changes")
		w.caughtUp("totals")
		require.ElementsMatch(t, w.rows(query), w.rows("select * from totals"))
		require.Equal(t, changes, w.stream("changes", "monitoring { ingestion { count } }").At("monitoring.ingestion.count").Int())
	}
	expectExact()
	w.expect("select count(*), sum(total), sum(invoices) from totals", "24 2328.60 412")

	pool, err := pgxpool.New(t.Context(), database)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	own, random := &world{T: t, warehouse: pool}, rand.New(rand.NewPCG(412, 59))
	// The server dies once with the state changed and no output written, and once with both done and its place not yet moved.
	for _, table := range []string{"data_log where id = (select output_id from sluice.pipeline where name = 'by_country')", "reader_input"} {
		blocker, err := pool.Begin(t.Context())
		require.NoError(t, err)
		_, err = blocker.Exec(t.Context(), "select from sluice."+table+" for update")
		require.NoError(t, err)
		for _, invoice := range invoices[:200] {
			invoice["customer"], invoice["total"] = 1+random.IntN(len(customers)), float64(random.IntN(3000))/100
		}
		w.put("invoices", invoices[:200])
		gone := 1 + random.IntN(200)
		w.ingest("invoices", deleting(gone))
		w.ingest("customers", deleting(gone%50))
		w.exec(fmt.Sprintf("delete from invoices where id = %d; delete from customers where id = %d", gone, gone%50))
		w.put("customers", []object{{"id": 50 + random.IntN(9), "country": "Iceland"}})
		changes += 201

		own.eventually(`select count(*) > 0 from pg_stat_activity join pg_locks l using (pid) join pg_class c on c.oid = l.relation
			where datname = current_database() and wait_event_type = 'Lock' and relname ~ '^pipeline_[0-9a-f]{8}_'`, "t")
		running.kill()
		require.NoError(t, blocker.Rollback(t.Context()))
		running = launch(t, "--database-url", database).ready(t)
		w.Client = running.Client
		expectExact()
	}
}
