//go:build unix

package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// In the statements of this test, @t is a table, @n a number that is new each round, and @p the publication.

// The tables are large enough for two chunks, and their bodies are left out of the log when they do not change.
const (
	modelTypes   = `create type @t_mood as enum ('low', 'mood0'); create type @t_pair as (a int);`
	modelColumns = `(id int primary key, n bigint, body text, mood @t_mood, pair @t_pair, at timestamptz)`
	modelRows    = `alter table @t alter body set storage external;
		insert into @t select i, i, repeat('b', i % 7 / 6 * 3000), (enum_range(null::@t_mood))[1 + i % 2], row(i)::@t_pair,
			(array['infinity', '-infinity', '2026-01-01'])[1 + i % 3]::timestamptz from generate_series(0, 299) i;`
	modelPlain       = modelTypes + `create table @t ` + modelColumns + `;` + modelRows
	modelPartitioned = modelTypes + `create table @t ` + modelColumns + ` partition by range (id);
		create table @t_low partition of @t for values from (0) to (150); create table @t_high partition of @t for values from (150) to (300);` + modelRows
)

type alteration struct {
	name string
	// transactions run one after the other.
	transactions []string
}

var (
	anyTableAlterations = []alteration{
		{"rewrite", []string{`alter table @t alter n type bigint using n + 1000`}},
		{"column with a default", []string{`alter table @t add extra@n int default @n`}},
		{"column dropped and added", []string{`alter table @t drop n, add n bigint default @n`}},
		{"enum label", []string{`do $$ begin execute format('alter type @t_mood rename value %L to %L', enum_last(null::@t_mood), 'mood@n'); end $$`}},
		{"composite", []string{`alter type @t_pair add attribute b@n int`}},
		{"publication entry", []string{`alter publication @p drop table @t; delete from @t where id % 11 = @n; alter publication @p add table @t`}},
	}
	plainAlterations = []alteration{
		{"swap", []string{`create table @t_next (like @t including all); insert into @t_next select * from @t where id % 5 <> @n % 5;
			update @t_next set n = @n where id < 50; alter table @t rename to @t_old@n; alter table @t_next rename to @t`}},
		{"other identity for a while", []string{
			`alter table @t add k int not null default 0; update @t set k = id; create unique index @t_k on @t (k); alter table @t replica identity using index @t_k;
			 delete from @t where id % 13 = @n;
			update @t set id = id + 1000 * @n where id % 17 = 0 and id < 300; alter table @t replica identity default, drop k`}},
	}
	partitionAlterations = []alteration{
		{"attach", []string{`create table @t_@n (like @t including all); insert into @t_@n (id, n) select 1000 * @n + i, i from generate_series(1, 5) i`,
			`alter table @t attach partition @t_@n for values from (1000 * @n) to (1000 * @n + 999)`}},
		{"detach, edit and attach", []string{`alter table @t detach partition @t_high; update @t_high set n = @n; delete from @t_high where id % 9 = @n;
			alter table @t attach partition @t_high for values from (150) to (300)`}},
		{"partition truncated", []string{`truncate @t_low`}},
		{"partition dropped", []string{`drop table @t_high; create table @t_high partition of @t for values from (150) to (300)`}},
		{"short-lived partition", []string{`create table @t_brief partition of @t for values from (-9) to (0); insert into @t (id) values (-1); drop table @t_brief`}},
	}
)

func randomWrite(random *rand.Rand) string {
	id, other := random.IntN(300), random.IntN(300)
	writes := []string{
		fmt.Sprintf("insert into @t (id, n, body, at) values (%d, %d, repeat('%[2]d', 3000), 'infinity') on conflict do nothing", id, other),
		fmt.Sprintf("update @t set n = %d where id between %d and %[2]d + 5", other, id),
		fmt.Sprintf("update @t set body = repeat('%d', 3000), mood = enum_last(mood) where id = %d", other, id),
		fmt.Sprintf("update @t set id = %d where id = %d and not exists (select from @t where id = %[1]d)", other, id),
		fmt.Sprintf("delete from @t where id = %d", id),
	}
	return writes[random.IntN(len(writes))]
}

// Each round alters every table in one way, so that no alteration is mended by another's read. The seed chooses what
// is written and altered, and the scheduler how that interleaves with the reads and the kills.
func TestSinksEqualTheirTablesWhateverIsDoneToThem(t *testing.T) {
	t.Parallel()
	const seed, rounds = 15, 2
	random := rand.New(rand.NewPCG(seed, seed))
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	server := launch(t, "--database-url", database).ready(t)
	w.Client = server.Client
	w.addTarget(w.warehouseURL)

	// Each table takes the alterations in turn, from another start, so every round has them all.
	plans := map[string][]alteration{}
	for kind, alterations := range map[string][]alteration{
		"plain": slices.Concat(anyTableAlterations, plainAlterations), "parted": slices.Concat(anyTableAlterations[:2], partitionAlterations),
	} {
		order := rand.New(rand.NewPCG(seed, uint64(len(kind)))).Perm(len(alterations))
		for i := range alterations {
			table := fmt.Sprint(kind, i)
			for round := range rounds {
				plans[table] = append(plans[table], alterations[order[(i+round)%len(order)]])
			}
			w.exec(strings.ReplaceAll(map[string]string{"plain": modelPlain, "parted": modelPartitioned}[kind], "@t", table))
		}
	}
	tables := slices.Sorted(maps.Keys(plans))
	for _, table := range tables {
		w.do(`createStream(input: {name: %q, %s})`, table,
			schemaOf("id=int primary key", "n=bigint", "body=string", "mood=string", "pair=string", "at=timestamp_ltz(6)"))
		w.addTableSink(table+"_copy", table)
	}
	w.do(`createConnection(input: {name: "shop", connector: "postgres-cdc", %s, %s})`, propertiesOf("url="+w.warehouseURL, "new_columns=add"), mappingsOf(tables...))
	w.do(`activateConnection(id: "shop")`)
	w.caughtUp("shop")
	publication := w.rows("select pubname from pg_publication")[0]

	for round := range rounds {
		stopWriting := w.keepWriting(rand.New(rand.NewPCG(seed, uint64(round))), tables)
		if round%2 == 1 {
			w.do(`deactivateConnection(id: "shop")`)
		}
		for _, i := range random.Perm(len(tables)) {
			for _, sql := range plans[tables[i]][round].transactions {
				w.execDespiteDeadlocks(strings.NewReplacer("@t", tables[i], "@n", fmt.Sprint(round+1), "@p", publication).Replace(sql))
			}
		}
		w.do(`activateConnection(id: "shop")`)
		before := w.ingested("shop")
		w.until("the source is at work", func() bool { return w.ingested("shop") > before+100 })
		server.kill()
		server = launch(t, "--database-url", database).ready(t)
		w.Client = server.Client
		stopWriting()
		w.caughtUp("shop")
		assert.Zero(t, w.connectionOf("shop", "monitoring { parked }").At("monitoring.parked").Int(), "round %d: rows are parked", round)
		for _, table := range tables {
			w.caughtUp(table + "_copy")
			assert.Empty(t, w.differences(table, table+"_copy"), "round %d: %s of %s", round, plans[table][round].name, table)
		}
		require.False(t, t.Failed())
	}
	w.dropCDC("shop")
}

// keepWriting changes rows of the tables at random until the function that it returns is called.
func (w *world) keepWriting(random *rand.Rand, tables []string) (stop func()) {
	writing, cancel := context.WithCancel(w.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for writing.Err() == nil {
			sql := strings.ReplaceAll(randomWrite(random), "@t", tables[random.IntN(len(tables))])
			_, err := w.warehouse.Exec(context.WithoutCancel(writing), sql+"; select pg_sleep(0.003)")
			if pgclient.ServerError(err).Code != deadlock && !assert.NoError(w, err, sql) {
				return
			}
		}
	})
	stop = func() { cancel(); writer.Wait() }
	w.Cleanup(stop)
	return stop
}

const deadlock = "40P01"

func (w *world) execDespiteDeadlocks(sql string) {
	w.Helper()
	w.until("the statement has run", func() bool {
		_, err := w.warehouse.Exec(w.Context(), sql)
		if pgclient.ServerError(err).Code == deadlock {
			return false
		}
		require.NoError(w, err, sql)
		return true
	})
}

// differences returns the first few ids of the rows that are not the same in a table and its copy, in any of the table's columns.
// If the copy lacks a column, it returns the error that says so.
func (w *world) differences(table, copied string) []string {
	w.Helper()
	columns := w.rows(fmt.Sprintf("select string_agg(attname || '::text', ', ') from pg_attribute where attrelid = '%s'::regclass and attnum > 0 and not attisdropped", table))[0]
	ids, err := readRows(w.Context(), w.warehouse, fmt.Sprintf(`select id from ((select %s from %s except all select %[1]s from %[3]s) union all
		(select %[1]s from %[3]s except all select %[1]s from %[2]s)) differing limit 5`, columns, table, copied))
	if err != nil {
		return []string{err.Error()}
	}
	return ids
}

// mappingsOf maps each table to the stream of its name.
func mappingsOf(tables ...string) string {
	var mappings []string
	for _, table := range tables {
		mappings = append(mappings, fmt.Sprintf(`{stream: %q, resource: [{name: "table-name", value: %[1]q}]}`, table))
	}
	return "streamMappings: [" + strings.Join(mappings, ", ") + "]"
}
