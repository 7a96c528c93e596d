//go:build unix

package e2e_test

import (
	"context"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func (w *world) addCDC(name, table string) {
	w.Helper()
	w.do(`createConnection(input: {name: %q, connector: "postgres-cdc", %s})`, name, propertiesOf("url="+w.warehouseURL, "table="+table))
	w.do("activateConnection(id: %q)", name)
}

func (w *world) dropCDC(name string) {
	w.Helper()
	const slots = "select count(*) from pg_replication_slots where database = current_database()"
	w.expect(slots, "1")
	w.do("deleteConnection(id: %q, force: true)", name)
	w.expect(slots, "0")
}

func TestSourceTableStaysExactThroughGoldenRecordsAndAKill(t *testing.T) {
	cities, err := os.Open(pgtest.PublicData(t, "world-cities.csv"))
	require.NoError(t, err)
	defer cities.Close()
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	w.exec("create table cities (name text, country text, subcountry text, geonameid int primary key)")
	require.NoError(t, w.warehouse.AcquireFunc(t.Context(), func(conn *pgxpool.Conn) error {
		_, err := conn.Conn().PgConn().CopyFrom(t.Context(), cities, "copy cities from stdin (format csv, header)")
		return err
	}))
	first := launch(t, "--database-url", database).ready(t)
	w.Client = first.Client
	w.addTarget(w.warehouseURL)
	w.apply("{kind: vocabulary, metadata: {name: city}, spec: {keys: {name: text, country: text, subcountry: text, geonameid: integer}}}")
	w.run("german", `filter: {field: city.country, op: equals, value: Germany}, actions: [{type: mask, field: city.subcountry}], export: {target: dw, mappings: [
		{source: city.geonameid, name: id}, {source: city.name, name: name}, {source: city.subcountry, name: state}]}`)

	writing, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	writers.Go(func() {
		random := rand.New(rand.NewPCG(5, 5))
		changes := []string{
			"update cities set name = left(name, 30) || '.'", "update cities set country = 'Germany'", "update cities set country = 'Elsewhere'",
			"update cities set geonameid = -geonameid", "delete from cities",
		}
		for writing.Err() == nil {
			_, err := w.warehouse.Exec(t.Context(), changes[random.IntN(len(changes))]+" where abs(geonameid) % 5000 = $1", random.IntN(5000))
			assert.NoError(t, err)
			_, err = w.warehouse.Exec(t.Context(), "select pg_sleep(0.02)")
			assert.NoError(t, err)
		}
	})
	defer writers.Wait()
	defer stop()
	w.addCDC("cities", "cities")
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "cities", %s})`, propertiesOf("entity_type=/City"))
	w.do(`activateConnection(id: "golden")`)

	stored := func() int { return w.stream("cities", "exported").At("exported").Int() }
	w.until("the snapshot has begun", func() bool { return stored() > 0 })
	first.kill()
	second := launch(t, "--database-url", database).ready(t)
	w.Client = second.Client
	w.eventually("select count(*) > 1000 from german", "t")
	before := stored()
	w.until("changes flow", func() bool { return stored() > before+50 })
	second.kill()
	w.Client = launch(t, "--database-url", database).ready(t).Client
	before = stored()
	w.until("changes flow again", func() bool { return stored() > before+50 })
	stop()
	writers.Wait()

	w.eventually(`select count(*) from (select geonameid as id, name, case when subcountry is not null then '********' end as state from cities where country = 'Germany') want
		full join german got using (id) where (want.name, want.state) is distinct from (got.name, got.state)`, "0")
	w.do(`awaitConnection(id: "golden", strict: true)`)
	require.Equal(t, w.rows("select count(*) from cities")[0], w.Query(t, "{ records { totalCount } }").At("totalCount").String())
	require.NotEqual(t, "null", w.connectionOf("cities", "sourceLag { bytes }").At("sourceLag.bytes").String())
	w.dropCDC("cities")
}

func TestUnchangedLargeValuesKeyChangesAndTruncateReachTheSink(t *testing.T) {
	w := newWorld(t)
	w.exec(`create table notes (id int primary key, n int, body text); alter table notes alter body set storage external;
		insert into notes values (1, 1, repeat('a', 9000))`)
	w.addCDC("notes", "notes")
	w.addTableSink("copy", "notes")
	const copied = "select id, n, length(body) from copy order by 1"
	w.eventually(copied, "1 1 9000")
	w.exec(`update notes set n = 2; update notes set id = 10;
		insert into notes values (2, 1, repeat('b', 8000)); update notes set n = 3, id = 20 where id = 2; update notes set n = n + 1`)
	w.eventually(copied, "10 3 9000", "20 4 8000")
	w.exec("truncate notes; insert into notes values (3, 0, 'c')")
	w.eventually(copied, "3 0 1")

	w.do(`deactivateConnection(id: "notes")`)
	w.exec("delete from notes; insert into notes values (4, 0, 'd')")
	w.do(`activateConnection(id: "notes", force: true)`)
	w.eventually(copied, "4 0 1")
	w.dropCDC("notes")
}

func TestWaitingForASourceCoversItsSnapshotAndItsLog(t *testing.T) {
	w := newWorld(t)
	w.exec("create table numbers as select generate_series(1, 12000) as n; alter table numbers add primary key (n)")
	stored := func() int {
		w.caughtUp("numbers")
		return w.stream("numbers", "exported").At("exported").Int()
	}
	w.addCDC("numbers", "numbers")
	require.Equal(t, 12000, stored())
	w.exec("set synchronous_commit = off; delete from numbers where n > 6000")
	require.Equal(t, 18000, stored())
	require.Equal(t, 18000, stored())
	w.dropCDC("numbers")
}

func TestALostSlotAndOneThatIsLeftBehindAreReported(t *testing.T) {
	w := newWorld(t)
	w.exec("create table numbers (n int primary key)")
	w.addCDC("numbers", "numbers")
	w.caughtUp("numbers")
	w.do(`deactivateConnection(id: "numbers")`)
	const ours = " from pg_replication_slots where database = current_database()"
	w.eventually("select active"+ours, "f")
	w.exec("select pg_drop_replication_slot(slot_name)" + ours)
	w.do(`activateConnection(id: "numbers")`)
	w.caughtUp("numbers")
	require.Regexp(t, "A new snapshot.*slot .* is gone", w.connectionOf("numbers", "log { nodes { message } }").At("log.nodes").Each("message"))

	w.do(`updateConnection(id: "numbers", input: {%s})`, propertiesOf("url="+strings.Replace(w.warehouseURL, "://", "://nobody", 1)))
	deleted := w.Mutate(t, `mutation { deleteConnection(id: "numbers", force: true) { notices `+userErrors+` } }`)
	require.Contains(t, deleted.At("notices.0").String(), "could not be removed")
	w.eventually("select active"+ours, "f")
	w.exec("select pg_drop_replication_slot(slot_name)" + ours)
}
