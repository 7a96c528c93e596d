package postgres_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestFirstLoadMakesNoSecondCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	require.NoError(t, f.Begin(true))
	require.NoError(t, f.Stage(f.Row("a", "Ada")))
	require.Equal(t, []string{"customers"}, f.tables())
	require.Equal(t, []string{"Ada"}, f.names())
}

func TestAFirstLoadGetsItsKeyWhenItIsPublished(t *testing.T) {
	t.Parallel()
	const keys = "select pg_get_constraintdef(oid) from pg_constraint where conrelid = 'customers'::regclass and contype = 'p'"
	for mode, key := range map[connector.Mode]string{connector.Synchronized: `PRIMARY KEY ("Id")`, connector.EventLog: `PRIMARY KEY ("EventId")`} {
		for _, begunAgain := range []bool{false, true} {
			f := newFixture(t, mode, name, connector.Column{Name: "initial", Type: value.Text, Native: "varchar(1)"})
			require.NoError(t, f.Begin(true))
			if begunAgain {
				require.NoError(t, f.Stage(f.Row("a", "Ada", "A")))
				require.NoError(t, f.Begin(true))
			}
			// A refused row sends its batch the slow way, which has to do without the key too.
			require.Len(t, refusals(t, f.Stage(f.Row("a", "Ada", "A"), f.Row("b", "Bob", "Bo"))), 1)
			require.NoError(t, f.Stage(f.Row("a", "Ada", "A")))
			require.NoError(t, f.Publish())
			require.Equal(t, []string{key}, f.texts(keys))
			require.Equal(t, []string{"Ada"}, f.names())
		}
	}
}

func TestARecordIsErasedFromALoadUnderAPublication(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.exec("create publication everything for all tables")
	for range 2 { // The second load goes into a staging copy.
		require.NoError(t, f.Begin(true))
		ada := f.Row("a", "Ada")
		require.NoError(t, f.Stage(ada, f.Row("b", "Bob")))
		require.NoError(t, f.Target.(connector.Eraser).Erase(t.Context(), f.Container, connector.Erasure{Key: ada.Key}))
		require.NoError(t, f.Publish())
		require.Equal(t, []string{"Bob"}, f.names())
	}
}

func TestViewsGrantsAndIndexesSurviveAReprocess(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, city)
	f.Reload(f.Row("a", "Ada", "Leeds"))
	f.exec(`create view names as select name, initial from (select name, left(name, 1) initial from customers) c;
		grant select on customers to public; create index by_name on customers (name);
		alter table customers add loud text generated always as (upper(name)) stored`)

	f.Container.Mode = connector.EventLog
	f.MapTo(name, connector.Column{Name: "city", Type: value.Integer})
	f.Reload(f.Row("b", "Bob", "7"))

	require.Equal(t, []string{"Bob"}, f.texts("select name from names"))
	require.Equal(t, []string{"BOB 8 true"}, f.texts("select concat_ws(' ', loud, city + 1, has_table_privilege('public', 'customers', 'select')::text) from customers"))
	require.Equal(t, []string{"by_name", "customers_pkey"}, f.texts("select indexname from pg_indexes where tablename = 'customers' order by 1"))
	require.Equal(t, []string{"customers"}, f.tables())
}

func TestAViewThatBlocksAChangeIsNamedAndTheOldCopyStays(t *testing.T) {
	t.Parallel()
	for change, columns := range map[string][]connector.Column{"drop": {name}, "retype": {name, {Name: "city", Type: value.Integer}}} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.Synchronized, name, city)
			f.Reload(f.Row("a", "Ada", "Leeds"))
			f.exec("create view cities as select city from customers")
			f.MapTo(columns...)
			require.NoError(t, f.Begin(true))
			require.NoError(t, f.Stage(f.Row("b", "Bob")))
			requireFault(t, f.Publish(), "view cities")
			require.Equal(t, []string{"Leeds"}, f.texts("table cities"))

			f.exec("drop view cities")
			require.NoError(t, f.Publish())
			require.Equal(t, []string{"Bob"}, f.names())
		})
	}
}

func TestAnOlderSnapshotKeepsTheOldCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"))
	f.exec("begin isolation level repeatable read; select from customers")
	f.Reload(f.Row("b", "Bob"))
	require.Equal(t, []string{"Ada"}, f.names())
	f.exec("commit")
	require.Equal(t, []string{"Bob"}, f.names())
}

func TestAReprocessSparesRowsThatReferToRecordsThatStay(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"), f.Row("b", "Bob"))
	f.exec(`create table notes (customer uuid references customers on delete cascade, note text);
		insert into notes select "Id", name from customers`)
	f.Reload(f.Row("a", "Ada L."), f.Row("c", "Cy"))
	require.Equal(t, []string{"Ada L.", "Cy"}, f.names())
	require.Equal(t, []string{"Ada"}, f.texts("select note from notes"))
}

func TestStageRefusesWhatTheLiveTableWould(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"))
	f.exec("alter table customers alter name set not null, add constraint short check (length(name) < 4), add unique (name)")
	require.NoError(t, f.Begin(true))
	reasons := refusals(t, f.Stage(f.Row("a", "Ada"), f.Row("b"), f.Row("c", "Cyrus"), f.Row("d", "Ada")))
	require.Len(t, reasons, 3)
	require.Contains(t, reasons[1], `"name" of relation "customers" violates not-null`)
	require.Contains(t, reasons[2], `"short"`)
	require.Contains(t, reasons[3], "unique")
}

func TestUnwantedSideTablesAreDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Container.Codes, f.Container.Outgoing = true, true
	f.Reload(f.Row("a", "Ada"))
	f.Container.Codes, f.Container.Outgoing, f.Container.Incoming = false, false, true
	f.Reload(f.Row("a", "Ada"))
	require.ElementsMatch(t, []string{"customers", "customersIncomingEdges", "customersIncomingEdgeProperties"}, f.tables())
}

func TestAppendingConvertsEarlierEventsOnlyWithoutLoss(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, connector.Column{Name: "name", Type: value.Number})
	f.Reload(f.Row("a", "1.25"))
	for _, lossy := range []connector.Column{{Name: "name", Type: value.Integer}, {Name: "name", Type: value.Number, Native: "numeric(5,1)"}} {
		f.MapTo(lossy)
		requireFault(t, f.Begin(false), `column "name"`)
	}
	f.MapTo(name)
	require.NoError(t, f.Begin(false))
	require.NoError(t, f.Stage(f.Row("a", "Ada")))
	require.NoError(t, f.Publish())
	require.Equal(t, []string{"1.25", "Ada"}, f.names())
}

func TestALostStagingCopyOrSideTableIsNoticed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Container.Codes = true
	f.Reload(f.Row("a", "Ada"))
	f.exec(`drop table "customersCodes"`)
	require.ErrorIs(t, f.Write(f.Row("b", "Bob")), connector.ErrLost)

	require.NoError(t, f.Begin(true))
	f.exec("drop table " + quote(f.tables()[1]))
	require.ErrorIs(t, f.Stage(f.Row("b", "Bob")), connector.ErrLost)
	require.ErrorIs(t, f.Publish(), connector.ErrLost)
	f.Reload(f.Row("b", "Bob"))

	f.exec("drop table sluice_checkpoint")
	require.ErrorIs(t, f.Write(f.Row("c", "Cy")), connector.ErrLost)
}

func TestATableMadeAgainByHandIsNotOurs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"))
	f.exec("create table twin (like customers including all); drop table customers; alter table twin rename to customers")
	require.ErrorIs(t, f.Write(f.Row("b", "Bob")), connector.ErrLost)
	requireFault(t, f.Begin(true), "take_over", "name")
	require.NoError(t, f.Target.Drop(t.Context(), f.Container))
	require.Equal(t, []string{"customers"}, f.tables())
	require.Empty(t, f.names())
}

func TestAForeignSideTableOrAViewIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.exec(`create table "customersCodes" as select 1 theirs; create view "customersOutgoingEdges" as select 1`)
	f.Reload(f.Row("a", "Ada"))
	f.Container.Codes = true
	requireFault(t, f.Begin(true), `"customersCodes"`, "name")

	f.Container.TakeOver = true
	row := f.Row("a", "Ada")
	row.Codes = []string{"/Customer#crm:a"}
	f.Reload(row)
	require.Equal(t, row.Codes, f.texts(`select "Code" from "customersCodes"`))
	f.Container.Outgoing = true
	requireFault(t, f.Begin(true), "a view", "name")
}

func TestADatabaseRestoredFromADumpGoesOn(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("pg_dump"); err != nil {
		pgtest.Missing(t, "pg_dump is not on the PATH")
	}
	f := newFixture(t, connector.Synchronized, name)
	f.Container.Codes = true
	f.Reload(f.Row("a", "Ada"))

	dump, err := exec.CommandContext(t.Context(), "pg_dump", f.database).Output()
	require.NoError(t, err)
	f.use(t, pgtest.NewDatabase(t))
	restore := exec.CommandContext(t.Context(), "psql", "-X", "-v", "ON_ERROR_STOP=1", f.database)
	restore.Stdin = bytes.NewReader(dump)
	output, err := restore.CombinedOutput()
	require.NoError(t, err, "%s", output)

	require.NoError(t, f.Write(f.Row("b", "Bob")))
	require.Equal(t, []string{"Ada", "Bob"}, f.names())
}

func TestFirstLoadsBeginAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	var group errgroup.Group
	for i := range 10 {
		group.Go(func() error {
			return f.Target.Begin(t.Context(), containerOf(fmt.Sprint("t", i), connector.Synchronized), connector.Load{ID: "1"}, connector.Fence{To: "1"})
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, f.tables(), 10)
}
