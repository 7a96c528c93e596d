package postgrescdc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

func TestFollowsEveryKindOfChangeUnderEachReplicaIdentity(t *testing.T) {
	t.Parallel()
	const plain = `create table t (id int not null unique, n bigint, body text); alter table t alter body set storage external;`
	for name, table := range map[string]string{
		"default": documents,
		"full":    plain + `alter table t replica identity full`,
		"index":   plain + `create unique index i on t (id) include (n); alter table t replica identity using index i`,
		"partitioned": `create table t (id int primary key, n bigint, body text) partition by range (id);
			create table low (body text, n bigint, id int not null); alter table t attach partition low for values from (0) to (15);
			create table high partition of t default; alter table t alter body set storage external; alter table high replica identity full`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t, table)
			d.exec(`insert into t values (1, 1, repeat('a', 3000)), (2, null, '')`)
			e := d.engine("id int primary key", "n bigint", "body string")
			e.Start()
			e.AwaitRows(0, d.rows("t")...)
			require.Equal(t, 2, count(e.Changes(0), source.Snapshot))

			step := func(sql string) source.Change {
				d.exec(sql)
				e.AwaitRows(0, d.rows("t")...)
				return last(e)
			}
			inserted := step(`insert into t values (3, 3, 'c')`)
			require.Equal(t, `public.t ("3")`, inserted.Identity)
			require.Equal(t, name != "full", len(step(`update t set n = 5 where id = 1`).Unchanged) == 1)
			require.Equal(t, "1", step(`update t set id = 10 where id = 1`).Was[0].Text)
			step(`update t set id = 20 where id = 10`)
			require.Equal(t, source.Delete, step(`delete from t where id = 2`).Action)
			step(`insert into t values (4, 4, 'd'); truncate t; insert into t values (5, 5, 'e')`)
		})
	}
}

func TestReadsAKeyThatIsStoredApart(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (id text primary key, n int); alter table t alter id set storage external`)
	e := d.scanned()
	d.follow(e)
	d.exec(`insert into t values (repeat('k', 2500), 1)`, `update t set n = 2`)
	e.AwaitRows(0, d.rows("t")...)
}

func TestReadsTypesAlikeFromSnapshotAndLogWhateverTheDatabaseSets(t *testing.T) {
	t.Parallel()
	columns := []struct{ column, literal, field, json string }{
		{"bool", "true", "BOOLEAN", `true`},
		{"smallint", "-3", "SMALLINT", `-3`},
		{"bigint", "9223372036854775807", "BIGINT", `9223372036854775807`},
		{"numeric(19,2)", "12345678901234567.89", "DECIMAL(19,2)", `12345678901234567.89`},
		{"price", "1.5", "DECIMAL(6,2)", `1.50`},
		{"numeric", "1e40", "STRING", `"10000000000000000000000000000000000000000"`},
		{"numeric(3,-2)", "1200", "STRING", `"1200"`},
		{"real", "0.1", "FLOAT", `0.1`},
		{"float8", "0.30000000000000004", "DOUBLE", `0.30000000000000004`},
		{"varchar(5)", "é\"\\", "VARCHAR(5)", `"é\"\\"`},
		{"char(3)", "a", "VARCHAR(3)", `"a  "`},
		{"bytea", `\x00ff`, "BYTES", `"AP8="`},
		{"date", "2026-02-03", "DATE", `"2026-02-03"`},
		{"time(3)", "23:59:59.5", "TIME(3)", `"23:59:59.5"`},
		{"timestamp", "2026-02-03 04:05:06.000007", "TIMESTAMP(6)", `"2026-02-03 04:05:06.000007"`},
		{"timestamptz(0)", "2026-02-03 04:05:06+02", "TIMESTAMP_LTZ(0)", `"2026-02-03 02:05:06Z"`},
		{"interval", "1 month 2 hours", "STRING", `"P1MT2H"`},
		{"jsonb", `{"a":[1]}`, "STRING", `"{\"a\": [1]}"`},
		{"text[]", `{"a,b",NULL,"NULL","q\"",""}`, "ARRAY<STRING>", `["a,b",null,"NULL","q\"",""]`},
		{"int[][]", `{{1,2},{3,NULL}}`, "ARRAY<ARRAY<INT>>", `[[1,2],[3,null]]`},
		{"price[]", `[0:1]={1,2}`, "ARRAY<DECIMAL(6,2)>", `[1.00,2.00]`},
		{"bytea[]", `{"\\x00"}`, "ARRAY<BYTES>", `["AA=="]`},
		{"bool[]", `{}`, "ARRAY<BOOLEAN>", `[]`},
		{"box[]", `{(1,1),(0,0)}`, "STRING", `"{(1,1),(0,0)}"`},
	}
	var table, values, row string
	for i, c := range columns {
		table += fmt.Sprintf(", c%d %s", i, c.column)
		values += ", '" + c.literal + "'"
		row += fmt.Sprintf(`,"c%d":%s`, i, c.json)
	}
	d := newDatabase(t, "create domain price as numeric(6,2); create table t (id int primary key"+table+"); insert into t values (1"+values+")")
	for _, setting := range []string{"datestyle = 'German'", "timezone = 'Asia/Tokyo'", "bytea_output = escape", "extra_float_digits = -5", "intervalstyle = sql_standard"} {
		d.exec("alter database " + query[string](d, "select current_database()")[0] + " set " + setting)
	}
	e := d.scanned()
	for i, c := range columns {
		require.Equal(t, sourcetest.Bind(t, "c "+c.field).Schema.Fields[0].Type, e.Job.Bindings[0].Schema.Fields[i+1].Type, c.column)
	}
	d.follow(e)
	d.exec("insert into t values (2" + values + ")")
	e.AwaitRows(0, `{"id":1`+row+`}`, `{"id":2`+row+`}`)
}

func TestFillsFewerAndOtherFieldsThanScanGives(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (id int primary key, unused text, doc jsonb, list json, docs jsonb[], took interval, total numeric);
		insert into t values (1, 'x', '{"a":1}', '[1, 2]', array['{"a":2}'::jsonb], '1 day -1.5 seconds', 1.5)`)
	e := d.engine("took interval", "id bigint primary key", "doc row<a int>", "list array<int>", "docs array<map<string,int>>", "total decimal(5,2)")
	e.Start()
	e.AwaitRows(0, `{"took":86398.5,"id":1,"doc":{"a":1},"list":[1,2],"docs":[{"a":2}],"total":1.50}`)
}

func TestScansTablesWithTheirKeys(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create schema "Sales"; create table "Sales"."o.rders" (a int, b text, c int generated always as (a + 1) stored, primary key (b, a));
		create table events (at date not null) partition by range (at); create table old partition of events default;
		create view v as select 1; create unlogged table scratch (a int); create table empty ()`)
	all := d.scan(connector.Settings{})
	require.Len(t, all, 2)
	require.Equal(t, map[string]string{
		"database-name": query[string](d, "select current_database()")[0], "schema-name": "Sales", "table-name": "o.rders",
	}, all[0].Resource)
	require.Equal(t, []string{"b", "a"}, all[0].Schema.PrimaryKey)
	require.Len(t, all[0].Schema.Fields, 2)
	require.Equal(t, sourcetest.Bind(t, "at date not null").Schema, all[1].Schema)
	require.Equal(t, all[:1], d.scan(connector.Settings{"schema_name": "Sales"}))
	require.Equal(t, all[1:], d.scan(connector.Settings{"table": "public.events"}))

	e := d.scanned()
	d.follow(e)
	d.exec(`insert into "Sales"."o.rders" values (1, 'x'); insert into events values ('2026-01-01')`)
	e.AwaitRows(0, `{"a":1,"b":"x"}`)
	e.AwaitRows(1, `{"at":"2026-01-01"}`)
}

func TestGoesOnWhileColumnsComeAndStopsWhenAFieldsColumnGoes(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (spare int, id int primary key, n int)`)
	e := d.engine("id int primary key", "n int")
	run := d.follow(e)
	d.exec(`alter table t add extra int, drop spare`, `insert into t values (1, 1, 1)`)
	e.AwaitRows(0, `{"id":1,"n":1}`)

	// The log's row is older than the column of a new field.
	run.Stop()
	d.exec(`insert into t values (2, 2, 2)`, `alter table t add late int default 7`)
	e.Job.Bindings = []source.Binding{sourcetest.Bind(t, "id int primary key", "n int", "late int")}
	run = e.Start()
	e.AwaitRows(0, `{"id":1,"n":1,"late":7}`, `{"id":2,"n":2,"late":7}`)

	d.exec(`alter table t drop n`, `insert into t values (3, 3, 3)`)
	require.ErrorContains(t, run.Wait(), `no column for the stream's field "n"`)
	require.Len(t, e.Rows(0), 2)
}

func TestAppendsInsertsAndParksTheRest(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table bare (n int); create table parted (n int) partition by list (n); create table rest partition of parted default;
		insert into bare values (1), (1); insert into parted values (1)`)
	e := d.scanned()
	d.follow(e)
	d.exec(`update parted set n = 2`, `update bare set n = 2`, `delete from bare`, `truncate bare`, `insert into bare values (3); insert into parted values (3)`)
	e.AwaitRows(0, `{"n":1}`, `{"n":1}`, `{"n":3}`)
	e.AwaitRows(1, `{"n":1}`, `{"n":3}`)
	require.Len(t, e.Parked(0), 5)
	require.Len(t, e.Parked(1), 1)
	for _, parked := range e.Parked(0) {
		require.EqualError(t, e.Retry(parked), parked.Reason)
		require.Contains(t, parked.Reason, "takes only inserts")
	}

	d.exec(`create table later partition of parted for values in (4)`)
	e.Await("the new partition is published", func() bool {
		return len(query[bool](d, "select true from pg_publication_rel where prrelid = 'later'::regclass")) > 0
	})
	e.Await("the source has stored that", func() bool {
		return strings.Contains(string(e.State()), query[string](d, `select '"' || 'later'::regclass::oid || '"'`)[0])
	})
	d.exec(`insert into parted values (4)`, `delete from later`, `insert into parted values (5)`)
	e.AwaitRows(1, `{"n":1}`, `{"n":3}`, `{"n":4}`, `{"n":5}`)
	require.Len(t, e.Parked(1), 2)
}

func TestParksANoticeOnlyWhenAnAppendStreamsRowsChange(t *testing.T) {
	t.Parallel()
	alterations := []struct{ sql, says string }{
		{`alter table @ alter n type int using n + 1`, `column "n" was altered`},
		{`alter type @_mood rename value 'a' to 'b'`, "the type of a column was altered"},
		{`alter type @_mood add value 'c'; alter table @ alter n set default 1, alter s type text, add other int default 1`, ""},
		{`cluster @ using @_n`, ""},
		{`create table @_new partition of @ for values in (2)`, ""},
		{`create table @_new partition of @ for values in (2); insert into @ values (2); update @ set s = 't' where n = 2; delete from @ where n = 2`, "got rows before"},
		{`create table @_new (like @); insert into @_new values (2); alter table @ attach partition @_new for values in (2)`, "was attached"},
		{`drop table @_rest`, "a partition was detached, dropped"},
	}
	const firstPartitioned = 4
	d := newDatabase(t, "")
	in := func(i int, sql string) string { return strings.ReplaceAll(sql, "@", fmt.Sprint("t", i)) }
	for i := range alterations {
		table := `create type @_mood as enum ('a'); create table @ (n int, s varchar(9), mood @_mood)`
		if i >= firstPartitioned {
			table += ` partition by list (n); create table @_rest partition of @ default`
		}
		d.exec(in(i, table+`; create index @_n on @ (n); insert into @ values (1, 's', 'a')`))
	}
	e := d.scanned()
	d.follow(e).Stop()
	for i, alteration := range alterations {
		d.exec(in(i, alteration.sql))
	}
	d.follow(e)
	d.exec(in(firstPartitioned, `insert into @ values (2)`))
	e.AwaitRows(firstPartitioned, d.rows(in(firstPartitioned, "@"))...)
	for i, alteration := range alterations {
		var reasons string
		for _, parked := range e.Parked(i) {
			reasons += parked.Reason
		}
		require.Contains(t, reasons, alteration.says)
		require.Equal(t, alteration.says == "", reasons == "", "%s: %s", alteration.sql, reasons)
	}
}

func TestReadsATableThatOthersInheritFromOnlyIfTold(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t values (1)`)
	e := d.engine("id int primary key")
	run := d.follow(e)
	d.exec(`create table child () inherits (t); insert into child values (2)`)
	require.ErrorContains(t, run.Wait(), "set inherited_rows to leave_out")
	e.Job.Settings["inherited_rows"] = "leave_out"
	e.Start()
	d.exec(`insert into t values (3)`)
	e.AwaitRows(0, `{"id":1}`, `{"id":3}`)
}

func TestParksARowThatDoesNotFitUntilItsFieldIsWidened(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t values (1, 1000, 'a'), (2, 2, repeat('b', 3000))`)
	e := d.engine("id int primary key", "n tinyint", "body string")
	run := e.Start()
	first := e.AwaitParked(0, `public.t ("1")`)
	require.Contains(t, first.Reason, `field "n" is outside the range of TINYINT`)
	d.exec(`update t set n = 2000 where id = 2`)
	second := e.AwaitParked(0, `public.t ("2")`)
	require.EqualError(t, e.Retry(second), second.Reason)

	run.Stop()
	e.Job.Bindings = []source.Binding{sourcetest.Bind(t, "id int primary key", "n bigint", "body string")}
	require.NoError(t, e.Retry(first))
	require.NoError(t, e.Retry(second))
	require.ElementsMatch(t, d.rows("t"), e.Rows(0))
}

func TestNeverKeepsAStaleLargeValueAfterARowWasParked(t *testing.T) {
	t.Parallel()
	// With many rows, the source no longer remembers which ones they are.
	for _, rows := range []int{3, 600} {
		d := newDatabase(t, documents+fmt.Sprintf(`insert into t select i, 1, repeat('a', 3000) from generate_series(1, %d) i`, rows))
		e := d.engine("id int primary key", "n tinyint", "body string")
		run := d.follow(e)
		d.exec(`update t set n = 1000, body = repeat('b', 3000)`)
		e.Await("all are parked", func() bool { return len(e.Parked(0)) == rows })
		run.Stop()

		// By the time that these are read, another row has key 1 and none has key 2.
		d.exec(`update t set n = 2`, `update t set id = -id where id < 3`, `insert into t values (1, 3, repeat('c', 3000))`)
		e.Start()
		e.AwaitRows(0, d.rows("t")...)
		require.Empty(t, e.Parked(0))
		require.Less(t, len(e.State()), 1000)
	}
}

func TestLeavesTheSnapshotOutButNotLargeValues(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t values (1, 1, repeat('a', 3000)), (2, 2, 'b')`)
	e := d.scanned()
	e.Job.Latest = true
	d.follow(e).Stop()
	d.exec(`update t set n = 5 where id = 1`)
	e.Start()
	e.AwaitRows(0, `{"id":1,"n":5,"body":"`+large("a")+`"}`)
}
