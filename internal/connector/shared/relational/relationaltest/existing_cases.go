package relationaltest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// RunExisting runs the cases that every SQL connector must pass with tables that someone else owns.
func RunExisting(t *testing.T, open func(*testing.T) Schema) {
	t.Helper()
	for name, run := range map[string]func(*accounts){
		"LeavesTheRestAlone":           leavesTheRestAlone,
		"AppliesEachOnLeave":           appliesEachOnLeave,
		"FollowsKeysThatChange":        followsKeysThatChange,
		"ParksBothSidesOfAClash":       parksBothSidesOfAClash,
		"WaitsForRowsWithoutInserting": waitsForRowsWithoutInserting,
		"SparesTheOwnersRows":          sparesTheOwnersRows,
		"KnowsItsRowsWithoutASerial":   knowsItsRowsWithoutASerial,
		"BlanksWhatIsNowHidden":        blanksWhatIsNowHidden,
		"FindsClashesInAFirstLoad":     findsClashesInAFirstLoad,
		"RefusesTablesThatDoNotSuit":   refusesTablesThatDoNotSuit,
		"RefusesAPartialIndex":         refusesAPartialIndex,
		"ParksValuesThatWouldChange":   parksValuesThatWouldChange,
		"SharesATable":                 sharesATable,
		"TakesTheLedgerToANewKey":      takesTheLedgerToANewKey,
		"ComparesAndPreviews":          comparesAndPreviews,
		"ErasesAndDrops":               erasesAndDrops,
		"AgreesWithAModel":             agreesWithAModel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := &accounts{Schema: open(t)}
			a.Matching = NewMatching(t, a.Schema.Target, "code", "label")
			a.create()
			run(a)
		})
	}
}

// accounts is a stream into a table whose owner has the rows f1 and f2.
type accounts struct {
	Schema
	*Matching
}

func (a *accounts) create() {
	a.Exec(fmt.Sprintf(`create table ~.accounts (id %s primary key, code %s not null unique, label varchar(10) null,
		city varchar(10) null, note varchar(10) not null default 'new', check (label <> 'poison'))`, a.Serial, a.Caseless))
	a.Exec("insert into ~.accounts (code, label, note) values ('f1', 'old', 'theirs'), ('f2', 'old', 'theirs')")
}

func (a *accounts) rows() []string {
	return a.Texts("select concat(code, ' ', coalesce(label, '-'), ' ', note) as name from ~.accounts order by code")
}

// has requires the table's rows, each as its code, label and note.
func (a *accounts) has(rows ...string) {
	a.TB.Helper()
	require.Equal(a.TB, rows, a.rows())
}

const (
	first  = "f1 old theirs"
	second = "f2 old theirs"
	clash  = "another record has the same code"
)

func leavesTheRestAlone(a *accounts) {
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "n2", `"C\`))
	a.has("f1 Ada theirs", second, "n1 Bob new", `n2 "C\ new`)
	a.Exec("update ~.accounts set note = 'edited' where code = 'n1'")
	a.LoadAll(Record("a", "f1", ""), Record("b", "n1", "bob "))
	a.has("f1 - theirs", second, "n1 bob  edited")

	stale := connector.Batch{Fence: connector.Fence{From: "earlier", To: "later"}, Rows: []connector.Row{Record("d", "n3", "Dee")}}
	require.ErrorIs(a.TB, a.Existing.Write(a.TB.Context(), a.Container, stale), connector.ErrFenced)
	a.Send(Record("a", "", "keyless"), Record("b", "n1", "poison"), Record("d", "n3", "Dee"))
	require.Contains(a.TB, a.Parked["a"], `no value for "code"`)
	a.RequireParked("", "a", "b")
	a.LoadAll(Record("a", "", "keyless"), Record("b", "n1", "poison"))
	a.has("f1 - theirs", second, "n1 bob  edited")
}

func appliesEachOnLeave(a *accounts) {
	for policy, want := range map[connector.OnLeave][]string{
		connector.LeaveDeleteOwn: {"f1 Ada theirs", "f2 Cy theirs"},
		connector.LeaveKeep:      {"f1 Ada theirs", "f2 Cy theirs", "n1 Bob new", "n2 Dee new"},
		connector.LeaveClear:     {"f1 - theirs", "f2 - theirs", "n1 - new", "n2 - new"},
		connector.LeaveDelete:    nil,
	} {
		a.Exec("drop table ~.accounts")
		a.create()
		a.Token, a.Container.Match.OnLeave = "", policy
		a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "f2", "Cy"), Record("d", "n2", "Dee"))
		a.Send(Record("a"), Record("b"), Record("unknown"))
		a.LoadAll()
		require.ElementsMatch(a.TB, want, a.rows(), policy)
	}
}

func followsKeysThatChange(a *accounts) {
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "n2", "Cy"))
	a.Exec("update ~.accounts set note = 'edited' where code = 'n1'")
	a.Send(Record("a", "n1", "Ada"), Record("b", "f1", "Bob"), Record("c", "n3", "Cy"))
	a.has("f1 Bob theirs", second, "n1 Ada edited", "n3 Cy new")

	// In two batches the first is a clash, and in a load the two records are far apart. No row is lost either way.
	a.Send(Record("a", "f1", "Ada"))
	a.RequireParked(clash, "a", "b")
	a.Send(Record("b", "n1", "Bob"))
	a.RequireParked("")
	a.has("f1 Ada theirs", second, "n1 Bob edited", "n3 Cy new")
	a.LoadAll(Record("b", "f1", "Bob"), Record("c", "n4", "Cy"), Record("a", "n1", "Ada"))
	a.has("f1 Bob theirs", second, "n1 Ada edited", "n4 Cy new")

	// Who inserted a row goes with the row.
	a.Send(Record("a"), Record("b"))
	a.has("f1 Bob theirs", second, "n4 Cy new")
}

func parksBothSidesOfAClash(a *accounts) {
	a.LoadAll(Record("a", "n1", "Ada"), Record("b", "N1", "Bob"), Record("c", "n2", "Cy"))
	a.RequireParked(clash, "a", "b")
	a.Send(Record("d", "N2", "Dee"), Record("b"))
	a.RequireParked(clash, "c", "d")
	a.has(first, second, "n1 Ada new", "n2 Cy new")
	require.Len(a.TB, a.Differences("a", "c", "d"), 2)

	// The row waits while a parked record wants it, and goes when none does.
	a.Send(Record("e", "n2", "Eve"), Record("c"))
	a.RequireParked(clash, "d", "e")
	a.has(first, second, "n1 Ada new", "n2 Cy new")
	a.Send(Record("d"), Record("e", "n3", "Eve"))
	a.RequireParked("")
	a.has(first, second, "n1 Ada new", "n3 Eve new")
}

func waitsForRowsWithoutInserting(a *accounts) {
	a.Container.Match.Insert, a.Container.Match.OnLeave = false, connector.LeaveDelete
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "n2", "Cy"))
	a.has("f1 Ada theirs", second)
	require.Empty(a.TB, a.Differences("a", "b", "c"))

	a.Exec("insert into ~.accounts (code, note) values ('n1', 'late'), ('n2', 'late')")
	a.Send(Record("c"))
	again, err := a.Existing.Recheck(a.TB.Context(), a.Container)
	require.NoError(a.TB, err)
	require.True(a.TB, again)
	a.SendRecalled()
	a.has("f1 Ada theirs", second, "n1 Bob late", "n2 - late")
}

func sparesTheOwnersRows(a *accounts) {
	a.Exec("create table ~.orders (account int references ~.accounts (id) on delete cascade)")
	a.Exec("create table ~.contracts (account int references ~.accounts (id))")
	defer a.Exec("drop table ~.orders; drop table ~.contracts")
	a.LoadAll(Record("a", "n1", "Ada"), Record("b", "n2", "Bob"), Record("c", "n3", "Cy"), Record("d", "f1", "Dee"), Record("e", "n4", "Eve"))
	a.Exec(`delete from ~.accounts where code in ('n1', 'f1'); insert into ~.accounts (code, note) values ('n1', 'remade');
		insert into ~.orders select id from ~.accounts where code = 'n2'; insert into ~.contracts select id from ~.accounts where code = 'n3';
		update ~.accounts set code = 'r4' where code = 'n4'`)
	a.Send(Record("a"), Record("b"), Record("c"), Record("d", "f1", "Di"), Record("e"))
	a.RequireParked("", "b", "c")
	require.Contains(a.TB, a.Parked["b"], "orders")
	a.has("f1 Di new", second, "n1 - remade", "n2 Bob new", "n3 Cy new", "r4 Eve new")

	a.Container.Match.OnLeave = connector.LeaveDelete
	a.Send(Record("b"))
	require.Empty(a.TB, a.Texts("select 'order' as name from ~.orders"))
}

// withoutSerial replaces the table with one whose only key is the code.
func (a *accounts) withoutSerial() {
	a.Exec("drop table ~.accounts")
	a.Exec("create table ~.accounts (code varchar(10) primary key, label varchar(10) null, city varchar(10) null, note varchar(10) not null default 'new')")
}

func knowsItsRowsWithoutASerial(a *accounts) {
	a.withoutSerial()
	a.Exec("insert into ~.accounts (code, note) values ('f1', 'theirs')")
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n2", "Bob"), Record("c", "n3", "Cy"), Record("d", "n4", "Dee"), Record("e", "n5", "Eve"))
	a.Exec("update ~.accounts set label = 'edited' where code = 'n2'; update ~.accounts set note = 'edited' where code = 'n3'")
	a.Send(Record("a"), Record("b"), Record("c", "n3", "Cyd"))
	a.Send(Record("c"))
	a.has("f1 Ada theirs", "n4 Dee new", "n5 Eve new")

	// Sluice's own changes, a new column among them, leave the rows its own.
	a.Container.Columns = append(a.Container.Columns, connector.Column{Name: "city", Type: value.Text})
	a.Container.Match.OnLeave = connector.LeaveClear
	a.LoadAll(Record("d", "n4", "Dee", "Oslo"))
	require.NoError(a.TB, a.Existing.Drop(a.TB.Context(), a.Container))
	a.has("f1 Ada theirs")
}

func blanksWhatIsNowHidden(a *accounts) {
	a.withoutSerial()
	a.Exec("insert into ~.accounts (code, label, note) values ('f1', 'old', 'theirs'), ('f2', 'old', 'theirs')")
	a.Container.Columns = append(a.Container.Columns, connector.Column{Name: "note", Type: value.Text})
	a.LoadAll(Record("a", "f1", "Ada", "x"), Record("b", "n1", "Bob", "x"), Record("c", "n2", "Cy", "x"))
	a.Send(Record("a"), Record("b", "", "Bob", "x"))

	a.Container.Match.Hidden = map[string]string{"label": "mask", "note": "mask"}
	var effect connector.Effect
	require.NoError(a.TB, a.Existing.PreviewHiding(a.TB.Context(), a.Container, &effect))
	require.Equal(a.TB, connector.Effect{Blanked: 2, NewlyHidden: []string{"label", "note"}}, effect)
	require.NoError(a.TB, a.Begin(true)) // A load that never ends does not count as having hidden them.
	rows := []connector.Row{Record("b", "", "*", "*"), Record("c", "n2", "*", "*")}
	a.LoadAll(rows...)
	a.has("f1 - ********", second, "n1 - ********", "n2 * *")

	// It is done once, so the owner can fill the row again.
	a.Exec("update ~.accounts set label = 'again' where code = 'f1'")
	a.LoadAll(rows...)
	a.Send(Record("b"))
	a.has("f1 again ********", second, "n2 * *")
}

func findsClashesInAFirstLoad(a *accounts) {
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "F1", "Cy"), Record("d", "n2", "Dee"),
		Record("e", "f2", "Eve"), Record("f", "f2", "Fay"), Record("g", "f2", "Gil"), Record("h", "n3", "Hal"))
	a.RequireParked(clash, "a", "c", "e", "f", "g")
	a.has("f1 Ada theirs", second, "n1 Bob new", "n2 Dee new", "n3 Hal new")
}

func refusesTablesThatDoNotSuit(a *accounts) {
	a.Exec(fmt.Sprintf("create table ~.wide (id %s primary key, code varchar(9) not null, n int not null, twice %s, part varchar(9) null)", a.Serial, a.Computed))
	refusal := func(change func(*connector.Container), columns ...string) string {
		m := NewMatching(a.TB, a.Schema.Target, columns...)
		m.Container.Name = "wide"
		change(&m.Container)
		return m.Refusal()
	}
	same := func(*connector.Container) {}
	require.Contains(a.TB, refusal(same, "code", "prt"), `no column "prt"; did you mean "part"?`)
	require.Regexp(a.TB, `no unique index on \(code\).*match on \(id\)\n.*column "n" of table "wide" needs a value`, refusal(same, "code"))
	require.Contains(a.TB, refusal(same, "code", "twice"), `"twice" of table "wide" is generated`)
	require.Contains(a.TB, refusal(same, "id", "code", "n"), "set insert to false")
	require.Contains(a.TB, refusal(func(c *connector.Container) { c.Match.OnLeave = connector.LeaveClear }, "code", "n"), `"n" of table "wide" takes no null`)
	require.Contains(a.TB, refusal(func(c *connector.Container) { c.Name = "absent" }, "code"), `there is no table "absent"`)

	described, err := a.Existing.Describe(a.TB.Context(), "wide")
	require.NoError(a.TB, err)
	require.Equal(a.TB, [][]string{{"id"}}, described.UniqueKeys)
	require.True(a.TB, described.Columns[1].Required && !described.Columns[0].Required && !described.Columns[3].Writable)

	// A running stream stops for a change to its table, and goes on once that is undone.
	a.LoadAll(Record("a", "n1", "Ada"))
	a.Exec("delete from ~.accounts; alter table ~.accounts add must int not null")
	RequireFault(a.TB, a.Write(Record("a", "n1", "Al")), `column "must" of table "accounts" needs a value`, "name")
	a.Exec("alter table ~.accounts drop column must")
	a.Send(Record("a", "n1", "Al"))
	a.has("n1 Al new")

	// The rows of a table that was made again are not Sluice's.
	a.Exec("drop table ~.accounts")
	RequireFault(a.TB, a.Write(Record("a")), "there is no table", "name")
	a.create()
	a.Exec("insert into ~.accounts (code, note) values ('n1', 'remade')")
	require.ErrorIs(a.TB, a.Write(Record("a")), connector.ErrLost)
	a.Token = ""
	a.LoadAll()
	a.has(first, second, "n1 - remade")
}

func refusesAPartialIndex(a *accounts) {
	a.Exec("create unique index some_labels on ~.accounts (label) where note = 'new'")
	a.Container.Match.On = []string{"label"}
	require.Contains(a.TB, a.Refusal(), "covers only some of the rows")
}

func parksValuesThatWouldChange(a *accounts) {
	a.Exec(fmt.Sprintf("create table ~.typed (n smallint primary key, word varchar(3) null, amount decimal(5,2) null, ratio real null, seen %s null, born date not null)", a.Seconds))
	m := NewMatching(a.TB, a.Schema.Target, "n", "word", "amount", "ratio", "seen", "born")
	m.Container.Name = "typed"
	good := []string{"1", "abc", "999.90", "0.1", "2026-03-01T12:00:00Z", "2026-03-01"}
	rows := []connector.Row{Record("good", good...)}
	for i, bad := range []string{"40000", "abc ", "1.005", "0.123456789", "2026-03-01T12:00:00.5Z", ""} {
		texts := slices.Clone(good)
		texts[0] = fmt.Sprint(i + 2)
		texts[i] = bad
		rows = append(rows, Record(m.Container.Columns[i].Name, texts...))
	}
	m.LoadAll(rows...)
	require.Len(a.TB, m.Parked, len(good))
	for column, reason := range m.Parked {
		require.Contains(a.TB, reason, fmt.Sprintf("column %q", column))
	}
	require.Empty(a.TB, m.Differences("good"))
}

func sharesATable(a *accounts) {
	cities := NewMatching(a.TB, a.Schema.Target, "code", "city")
	cities.Container.Owner = "another"
	a.LoadAll(Record("a", "n1", "Ada"), Record("b", "n2", "Bob"))
	cities.LoadAll(Record("a", "n1", "Oslo"), Record("b", "n2", "Rome"))

	// The row goes with the last stream that needs it.
	a.Send(Record("a"))
	a.has(first, second, "n1 - new", "n2 Bob new")
	require.Empty(a.TB, cities.Differences("a", "b"))
	cities.Send(Record("a"))
	a.has(first, second, "n2 Bob new")

	// A stream that inserts nothing needs no row, and fills it again when it is back.
	cities.Container.Match.Insert = false
	cities.LoadAll(Record("b", "n2", "Rome"))
	a.Send(Record("b"))
	a.has(first, second)
	a.Send(Record("b", "n2", "Bob"))
	_, err := cities.Existing.Recheck(a.TB.Context(), cities.Container)
	require.NoError(a.TB, err)
	cities.SendRecalled()
	require.Equal(a.TB, []string{"Rome"}, a.Texts("select city as name from ~.accounts where code = 'n2'"))

	cities.Container.Match.Insert = true
	cities.LoadAll(Record("b", "n2", "Rome"))
	require.NoError(a.TB, cities.Existing.Retire(a.TB.Context(), cities.Container))
	a.Send(Record("b"))
	a.has(first, second)
}

func takesTheLedgerToANewKey(a *accounts) {
	a.Exec("update ~.accounts set label = code")
	a.Exec("create unique index by_label on ~.accounts (label) where label is not null")
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "n2", ""))
	a.Container.Match.On = []string{"label"}
	require.Contains(a.TB, a.Refusal(), "1 of the stream's rows")
	a.Exec("update ~.accounts set label = 'Cy' where code = 'n2'")
	a.LoadAll(Record("b", "n9", "Bob"))
	a.has("f1 Ada theirs", "f2 f2 theirs", "n9 Bob new")
	a.Send(Record("b"))
	a.has("f1 Ada theirs", "f2 f2 theirs")
}

func comparesAndPreviews(a *accounts) {
	preview := func(rows ...connector.Row) (effect connector.Effect) {
		require.NoError(a.TB, a.Existing.Preview(a.TB.Context(), a.Container, rows, &effect))
		return effect
	}
	rows := []connector.Row{Record("a", "f1", "Ada"), Record("b", "f2", "old"), Record("c", "n1", "Cy"), Record("d", "n2", "Dee"), Record("e", "", "")}
	require.Equal(a.TB, connector.Effect{Inserted: 2, Updated: 1, Unchanged: 1, Refused: 1, Overwritten: 1, OverwrittenColumns: []string{"label"}}, preview(rows...))
	a.has(first, second)
	a.LoadAll(rows...)
	require.Equal(a.TB, connector.Effect{Updated: 1, Deleted: 1, Kept: 1}, preview(Record("a", "f1", "Al"), Record("b"), Record("c")))
	a.Container.Match.OnLeave = connector.LeaveDelete
	require.Equal(a.TB, connector.Effect{Deleted: 2, DeletedFound: 1}, preview(Record("b"), Record("c")))

	a.Exec("update ~.accounts set note = 'edited'; update ~.accounts set label = 'ADA' where code = 'f1'; delete from ~.accounts where code = 'n1'")
	a.Exec("insert into ~.accounts (code) values ('foreign')")
	delete(a.Records, "d")
	require.Equal(a.TB, map[string]connector.DifferenceKind{"a": connector.Different, "c": connector.Missing, "d": connector.Extra, "e": connector.Missing},
		a.Differences("a", "b", "c", "d", "e", "unknown"))

	page, next, err := a.Existing.Keys(a.TB.Context(), a.Container, "", 3)
	require.NoError(a.TB, err)
	rest, next, err := a.Existing.Keys(a.TB.Context(), a.Container, next, 3)
	require.NoError(a.TB, err)
	require.Len(a.TB, slices.Compact(slices.Sorted(slices.Values(append(page, rest...)))), 4)
	require.Empty(a.TB, next)
}

func erasesAndDrops(a *accounts) {
	a.Exec("create table ~.contracts (account int references ~.accounts (id))")
	defer a.Exec("drop table ~.contracts")
	a.LoadAll(Record("a", "f1", "Ada"), Record("b", "n1", "Bob"), Record("c", "n2", "Cy"), Record("d", "n3", "Dee"), Record("e", "f2", "Eve"))
	a.Exec("insert into ~.contracts select id from ~.accounts where code = 'n2'")
	a.Send(Record("a")) // The stream's own Delete may come first.
	for _, key := range []string{"a", "b", "c", "unknown"} {
		require.NoError(a.TB, a.Existing.Erase(a.TB.Context(), a.Container, connector.Erasure{Key: key}))
	}
	a.has("f1 - theirs", "f2 Eve theirs", "n2 - new", "n3 Dee new")

	a.Container.Match.OnLeave = connector.LeaveDelete
	require.NoError(a.TB, a.Existing.Drop(a.TB.Context(), a.Container))
	a.has("f1 - theirs", "f2 Eve theirs", "n2 - new")
	require.ErrorIs(a.TB, a.Write(Record("d")), connector.ErrLost)
}

// agreesWithAModel moves five records among five keys at random. After each step, just the records that share a key or that the
// table refuses must be parked, and every other record must have its row. Once all have left, only the owner's rows must remain.
func agreesWithAModel(a *accounts) {
	random := rand.New(rand.NewPCG(17, 1))
	codes, keys := []string{"f1", "n1", "N1", "n2", "n3", ""}, []string{"a", "b", "c", "d", "e"}
	a.LoadAll()
	for step := range 40 {
		next := maps.Clone(a.Records)
		var rows []connector.Row
		for _, i := range random.Perm(len(keys))[:1+random.IntN(3)] {
			row := Record(keys[i], codes[random.IntN(len(codes))], []string{"poison", "x", "y", "z", "w", "v"}[random.IntN(6)])
			next[row.Key] = row
			if random.IntN(3) == 0 {
				row = Record(row.Key)
				delete(next, row.Key)
			}
			rows = append(rows, row)
		}
		if random.IntN(8) == 0 {
			a.LoadAll(slices.SortedFunc(maps.Values(next), func(x, y connector.Row) int { return strings.Compare(x.Key, y.Key) })...)
		} else {
			a.Send(rows...)
		}
		a.requireModel(step)
	}
	a.Send(Record("a"), Record("b"), Record("c"), Record("d"), Record("e"))
	a.RequireParked("")
	require.Equal(a.TB, []string{"f1", "f2"}, a.Texts("select code as name from ~.accounts order by code"))
}

func (a *accounts) requireModel(step int) {
	wanted := map[string]int{}
	for _, row := range a.Records {
		wanted[strings.ToLower(row.Values[0].Text)]++
	}
	held := a.Texts("select concat(lower(code), ' ', label) as name from ~.accounts")
	var parked []string
	for key, row := range a.Records {
		code, label := strings.ToLower(row.Values[0].Text), row.Values[1].Text
		if code == "" || label == "poison" || wanted[code] > 1 {
			parked = append(parked, key)
		} else {
			require.Contains(a.TB, held, code+" "+label, "step %d: %v", step, a.Records)
		}
	}
	require.ElementsMatch(a.TB, parked, slices.Collect(maps.Keys(a.Parked)), "step %d: %v", step, a.Records)
}
