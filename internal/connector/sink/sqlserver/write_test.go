package sqlserver_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// lists decodes a script's one JSON parameter.
func lists(t *testing.T, r request) (lists map[string][]map[string]string) {
	t.Helper()
	require.Contains(t, r.declarations, "@batch nvarchar(max)")
	require.NoError(t, json.Unmarshal([]byte(r.parameters["@batch"]), &lists))
	return lists
}

func TestAValueArrivesUnchangedOrIsRefused(t *testing.T) {
	t.Parallel()
	const same, refused = "=", "!"
	emojiLast := strings.Repeat("a", 3999) + "😀"
	for i, c := range []struct {
		valueType          value.Type
		native, text, sent string
	}{
		{value.Text, "", "Łódź 東京 🏭 \"\\u0000\" \t\n'); --", same},
		{value.Text, "", strings.Repeat("é\\😀", 200_000), same},
		{value.Text, "", emojiLast, same},
		{value.Text, "nvarchar(4000)", emojiLast, refused},
		{value.Text, "nvarchar(4000)", emojiLast[1:], same},
		{value.Text, "nvarchar(3)", "ab1 ", refused},
		{value.Text, "varchar(max)", "Łódź", refused},
		{value.Text, "varchar(3)", "abcd", refused},
		{value.Text, "varchar(3)", "abc", same},
		{value.Integer, "", "9007199254740993", same},
		{value.Integer, "int", "2147483648", refused},
		{value.Integer, "int", "-2147483648", same},
		{value.Integer, "smallint", "32768", refused},
		{value.Integer, "tinyint", "-1", refused},
		{value.Integer, "decimal(3)", "100", same},
		{value.Number, "", "19.99", same},
		{value.Number, "", "1.15", same},
		{value.Number, "", "12345678901234567.89", same},
		{value.Number, "", "-" + strings.Repeat("9", 28) + ".9999999999", same},
		{value.Number, "", "1" + strings.Repeat("0", 28), refused},
		{value.Number, "", "0.00000000001", refused},
		{value.Number, "", "10." + strings.Repeat("0", 60), "10"},
		{value.Number, "NUMERIC(5, 2)", "1.005", refused},
		{value.Number, "nvarchar(max)", "1.10", same},
		{value.DateTime, "", "2026-12-31T23:59:59.999999Z", same},
		{value.DateTime, "", "0001-01-01T00:00:00Z", same},
		{value.DateTime, "", "9999-12-31T23:59:59.999999999Z", "9999-12-31T23:59:59.9999999Z"},
		{value.DateTime, "datetime2(0)", "2026-12-31T23:59:59.9Z", "2026-12-31T23:59:59"},
		{value.DateTime, "varchar(40)", "2026-12-31T23:59:59.999999999Z", same},
	} {
		t.Run(fmt.Sprint(i, c.valueType, c.native), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.Synchronized, connector.Column{Name: "v", Type: c.valueType, Native: c.native})
			f.Load.ID = "load"
			for method, send := range map[relational.Method]func(...connector.Row) error{relational.InPlace: f.Stage, "": f.Write} {
				f.stands(method)
				err := send(f.Row("null"), f.Row("a", c.text))
				if c.sent == refused {
					require.Len(t, refusals(t, err), 1)
					require.Contains(t, refusals(t, err)[1], `column "v" of table "customers" does not fit`)
					require.Empty(t, f.batches())
					continue
				}
				require.NoError(t, err)
				rows := lists(t, f.batches()[0])["r0"]
				require.NotContains(t, rows[0], "c6")
				require.Equal(t, strings.Replace(c.sent, same, c.text, 1), rows[1]["c6"])
			}
		})
	}
}

func TestABuiltinValueOrACodeThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.Container.Codes = true
	f.stands("")
	rows := []connector.Row{f.Row("a"), f.Row("b"), f.Row("c"), f.Row("d")}
	rows[0].Values[1] = value.Of("2147483648")
	rows[1].Values[4] = value.Value{}
	rows[3].Codes = []string{strings.Repeat("😀", 513)}
	require.Equal(t, map[int]string{
		0: `the value of column "PersistVersion" of table "customers" does not fit in int`,
		1: `column "EntityType" of table "customers" needs a value`,
		3: `the value of column "Code" of table "customersCodes" does not fit in nvarchar(1024)`,
	}, refusals(t, f.Write(rows...)))
}

func TestABatchOfAnySizeIsOneScriptWithTheSameParameters(t *testing.T) {
	t.Parallel()
	var columns []connector.Column
	var texts []string
	for i := range 22 {
		columns, texts = append(columns, connector.Column{Name: fmt.Sprint("f", i), Type: value.Text}), append(texts, "x")
	}
	f := newFixture(t, connector.Synchronized, columns...)
	var rows []connector.Row
	for i := range 2199 {
		rows = append(rows, f.Row(strconv.Itoa(i), texts...))
		if i >= 100 {
			rows[i].Change = connector.Delete
		}
	}
	for _, batch := range [][]connector.Row{rows, rows[99:101]} {
		f.stands("")
		require.NoError(t, f.Write(batch...))
	}
	sent := f.batches()
	require.Len(t, sent, 2)
	require.Len(t, lists(t, sent[0])["r0"], 2099)
	require.Len(t, lists(t, sent[0])["r1"], 100)
	require.Equal(t, sent[1].sql, sent[0].sql)
	require.Equal(t, sent[1].declarations, sent[0].declarations)
}

func TestCodesThatACollationConfusesGetKeysOfTheirOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.Container.Codes = true
	f.Load.ID = "load"
	f.stands(relational.InPlace)
	require.NoError(t, f.Stage(linked(f.Row("a")), linked(f.Row("b"))))
	var got []string
	for _, row := range lists(t, f.batches()[0])["r1"] {
		got = append(got, row["c3"]+strings.TrimPrefix(row["c1"], "/Customer#crm"))
	}
	require.Equal(t, []string{"0:ab1", "1:AB1", "2:ab1 ", "0:ab1", "1:AB1", "2:ab1 "}, got)
}

func TestADeadlockVictimTriesAgainAFewTimes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	for deadlocks, attempts := range map[int]int{2: 3, 99: 4} {
		f.stands("")
		left := deadlocks
		f.onBatch(func(request) []serverError {
			if left--; left < 0 {
				return nil
			}
			return []serverError{{1205, "Chosen as the deadlock victim."}}
		})
		if err := f.Write(f.Row("a")); deadlocks < attempts {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "deadlock")
			require.NotErrorAs(t, err, new(*connector.RefusedError))
		}
		require.Len(t, f.batches(), attempts)
	}
}

func TestTrialsFindTheRowsThatTheServerRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Load.ID = "load"
	f.stands(relational.Replacing)
	f.onBatch(func(r request) []serverError {
		switch batch := r.parameters["@batch"]; {
		case strings.Contains(batch, "poison"):
			return []serverError{{50001, "No poison."}, {3609, "The transaction ended in the trigger."}}
		case strings.Count(batch, "twin") > 1:
			return []serverError{{2601, "Duplicate in " + relational.Records.Staging("customers") + "."}}
		}
		return nil
	})
	err := f.Stage(f.Row("a", "twin"), f.Row("b", "poison"), f.Row("c"), f.Row("d"), f.Row("e", "twin"))
	require.Equal(t, map[int]string{1: "No poison. (error 50001)", 4: "Duplicate in customers. (error 2601)"}, refusals(t, err))
	for _, trial := range f.batches()[1:] {
		require.NotContains(t, trial.sql, "commit")
	}
}

func TestTheServersOwnTroubleParksNoRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.stands("")
	for number, throttling := range map[uint32]bool{9002: false, 1222: false, 229: false, 758302: false, 40501: true} {
		f.onBatch(func(request) []serverError { return []serverError{{number, "Trouble."}} })
		err := f.Write(f.Row("a"))
		require.ErrorContains(t, err, "Trouble.")
		require.NotErrorAs(t, err, new(*connector.RefusedError))
		if throttling {
			require.ErrorAs(t, err, new(*connector.ThrottledError))
		}
		sent := f.server.take()
		require.Len(t, sent, 3)
		require.Equal(t, "if @@trancount > 0 rollback transaction;", sent[2].sql)
	}
}

func TestARefusalThatNoTrialRepeatsIsNoSuccess(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.stands("")
	f.onBatch(func(r request) []serverError {
		if strings.Contains(r.sql, "commit") {
			return []serverError{{547, "Once."}}
		}
		return nil
	})
	require.ErrorContains(t, f.Write(f.Row("a")), "Once.")
}

func TestAStepThatIsOvertakenIsFenced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.stands("")
	f.onBatch(func(request) []serverError {
		f.at.Token = "another worker's"
		return []serverError{{758301, "The checkpoint has moved."}}
	})
	require.ErrorIs(t, f.Write(f.Row("a")), connector.ErrFenced)
	require.Len(t, f.batches(), 1)

	f.set(func() { f.at.Tables = nil })
	require.ErrorIs(t, f.Write(f.Row("a")), connector.ErrLost)
	require.Empty(t, f.batches())
}

func TestAForeignSideTableIsNeitherUsedNorDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.Container.Codes = true
	f.set(func() { f.foreign = []string{"customersCodes"} })
	_, err := f.Target.Inspect(t.Context(), f.Container)
	requireFault(t, err, "customersCodes", "name")
	requireFault(t, f.Begin(true), "take_over", "name")
	require.NoError(t, f.Target.Drop(t.Context(), f.Container))
	for _, sent := range f.server.take() {
		require.NotRegexp(t, "create|drop|delete", sent.sql)
	}
}

func TestHistoryIsOnlyWidened(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		had, wanted string
		valueType   value.Type
		allowed     bool
	}{
		{"int|4|10|0", "bigint", value.Integer, true},
		{"bigint|8|19|0", "int", value.Integer, false},
		{"bigint|8|19|0", "decimal(38,10)", value.Number, true},
		{"bigint|8|19|0", "decimal(20,2)", value.Number, false},
		{"numeric|9|18|2", "decimal(20,4)", value.Number, true},
		{"decimal|9|18|2", "decimal(18,4)", value.Number, false},
		{"decimal|9|18|2", "decimal(38,1)", value.Number, false},
		{"varchar|10|0|0", "nvarchar(10)", value.Text, true},
		{"nvarchar|20|0|0", "nvarchar(9)", value.Text, false},
		{"nvarchar|20|0|0", "varchar(max)", value.Text, false},
		{"nvarchar|-1|0|0", "nvarchar(4000)", value.Text, false},
		{"datetime2|7|23|3", "datetime2", value.DateTime, true},
		{"datetime2|8|27|7", "datetime2(3)", value.DateTime, false},
		{"date|3|10|0", "nvarchar(max)", value.Text, true},
		{"bigint|8|19|0", "nvarchar(20)", value.Text, true},
		{"bigint|8|19|0", "nvarchar(19)", value.Text, false},
		{"float|8|53|0", "nvarchar(max)", value.Text, false},
	} {
		f := newFixture(t, connector.EventLog, connector.Column{Name: "v", Type: c.valueType, Native: c.wanted})
		f.stands("")
		f.set(func() { f.shapes["customers"] = catalog(eventCatalog + "\ncolumn|v|" + c.had + "|1||0|0|0|") })
		if err := f.Begin(false); c.allowed {
			require.NoError(t, err, "%v", c)
		} else {
			require.True(t, fault.Has(err, fault.CodeConflict), "%v: %v", c, err)
		}
	}
}

func TestWhatBlocksAChangeIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.stands("")
	f.set(func() {
		f.otherwise = func(request) reply {
			return reply{errors: []serverError{{3729, "It is referenced by object 'report'."}}}
		}
	})
	requireFault(t, f.Target.Drop(t.Context(), f.Container), "'report'")
}

func TestABracketCannotEndAName(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, connector.Column{Name: "a]; drop table t; --", Type: value.Text})
	f.Container.Name = "x]y"
	f.stands("")
	require.NoError(t, f.Write(f.Row("a", "text")))
	sent := f.batches()[0].sql
	require.Contains(t, sent, "insert into [dbo].[x]]y] (")
	require.Contains(t, sent, "[a]]; drop table t; --]")
	require.NotContains(t, sent, "[a];")
}

func TestAKeyThatSQLServerCannotTellApartIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.Container.Columns = []connector.Column{textKey, {Name: "at", Type: value.DateTime, Key: true}}
	f.stands("")
	const at = "2026-01-01T00:00:00.1234567Z"
	reasons := refusals(t, f.Write(
		rowOf(connector.Insert, strings.Repeat("é", 445), at), rowOf(connector.Insert, strings.Repeat("é", 446), at),
		rowOf(connector.Insert, "ab1 ", at), rowOf(connector.Insert, "ab1", "2026-01-01T00:00:00.12345678Z")))
	require.Len(t, reasons, 3)
	require.Contains(t, reasons[1], "900 bytes")
	require.Contains(t, reasons[2], "ends in a space")
	require.Contains(t, reasons[3], "too fine")
}
