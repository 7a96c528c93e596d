package connectortest

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// dataStreamCases have containers without an Id: a change stream's when synchronized, and else mostly an append stream's.
var dataStreamCases = map[connector.Mode][]testCase{
	connector.Synchronized: append([]testCase{
		{"KeysRowsByAColumnOfAnyType", keysRowsByAnyType},
		{"KeysRowsBySeveralColumns", keysRowsBySeveralColumns},
		{"TakesNullForAKey", takesNullForAKey},
		{"KeepsOrRefusesAwkwardKeys", keepsOrRefusesAwkwardKeys},
		{"ReprocessesWithAnotherKey", reprocessesWithAnotherKey},
	}, anyDataStreamCases...),
	connector.EventLog: append([]testCase{
		{"AppendsRowsWithoutAKey", appendsRowsWithoutAKey},
		{"ListsChangesWithTheirOldValues", listsChangesWithOldValues},
	}, anyDataStreamCases...),
}

var anyDataStreamCases = []testCase{
	{"TakesBuiltinNamesForOrdinaryColumns", takesBuiltinNames},
	{"KeepsDecimalsAndDoubles", keepsDecimalsAndDoubles},
	{"ExtendsAContainerThatHasRows", extendsAContainer},
	{"RefusesToExtendOverOtherValues", refusesToExtendOverOtherValues},
}

// sends requires that the rows arrive by every path.
func (s *stream) sends(all ...fields) {
	s.t.Helper()
	require.Empty(s.t, s.roundTrip(func() []connector.Row { return s.dataRows(connector.Insert, all...) }))
}

// follows requires that live changes arrive, if the target takes any.
func (s *stream) follows(rows ...connector.Row) {
	s.t.Helper()
	if !s.spec.Scheduled {
		s.write(rows...)
		s.verify()
	}
}

func keysRowsByAnyType(s *stream) {
	for _, key := range []struct {
		connector.Column
		stays, goes string
	}{
		{keyColumn("k", value.Text), "Łódź '東京'", `a"\b`},
		{keyColumn("k", value.Integer), "9007199254740993", "9007199254740992"},
		{connector.Column{Name: "k", Type: value.Number, Precision: 20, Scale: 2, Key: true}, "12345678901234567.89", "12345678901234567.80"},
		{connector.Column{Name: "k", Type: value.Number, Float: true, Key: true}, "0.3", "0.30000000000000004"},
		{keyColumn("k", value.Boolean), "true", "false"},
		{keyColumn("k", value.Date), "0001-01-01", "9999-12-31"},
		{keyColumn("k", value.DateTime), "2026-12-31T23:59:59.999998Z", "2026-12-31T23:59:59.999999Z"},
	} {
		s.sinkTo(column(columnName, value.Text), key.Column)
		s.sends(fields{"k": key.stays, columnName: "first"}, fields{"k": key.goes})
		s.follows(s.dataRow(connector.Update, fields{"k": key.stays, columnName: "second"}), s.dataRow(connector.Delete, fields{"k": key.goes}))
	}
}

func keysRowsBySeveralColumns(s *stream) {
	s.sinkTo(decimalColumn("amount", 4, 2), keyColumn("shop", value.Text), column(columnName, value.Text), keyColumn("n", value.Integer))
	var all []fields
	for i := range 1200 { // Enough for a target's bulk path.
		all = append(all, fields{"shop": "shop " + strconv.Itoa(i%2), "n": strconv.Itoa(i / 2), columnName: "first", "amount": "1.50"})
	}
	s.sends(all...)
	s.follows(
		s.dataRow(connector.Delete, all[0]),
		s.dataRow(connector.Delete, fields{"shop": "shop 1", "n": "1", "amount": "12345.678"}), // Only its key has to fit.
		s.dataRow(connector.Delete, fields{"shop": "never there", "n": "2"}),
		s.dataRow(connector.Update, fields{"shop": "shop 0", "n": "2", columnName: "second"}))
	s.follows(s.dataRows(connector.Delete, all[100:]...)...)

	s.sinkTo(keyColumn("shop", value.Text), keyColumn("n", value.Integer))
	s.sends(all[:3]...)
	s.follows(s.dataRow(connector.Delete, all[0]))
}

// A pipeline's group can have a null key, which may come with a load or at any time after it.
func takesNullForAKey(s *stream) {
	s.sinkTo(keyColumn("k", value.Text), column(columnName, value.Text))
	s.sends(fields{"k": "a"})
	s.follows(s.dataRow(connector.Create, fields{columnName: "first"}))
	s.follows(s.dataRow(connector.Update, fields{columnName: "second"}), s.dataRow(connector.Update, fields{"k": "a", columnName: "second"}))
	if !s.harness.Irrevocable {
		s.sends(fields{"k": "a"})
	}
	s.sends(fields{"k": "a"}, fields{columnName: "third"})
	s.follows(s.dataRow(connector.Delete, fields{}))

	s.sinkTo(keyColumn("shop", value.Text), keyColumn("n", value.Integer), column(columnName, value.Text))
	s.sends(fields{"shop": "a", "n": "1"})
	s.sends(fields{"shop": "a", "n": "1"}, fields{"shop": "a"}, fields{"n": "1"}, fields{})
	s.follows(s.dataRow(connector.Delete, fields{"shop": "a"}), s.dataRow(connector.Update, fields{"n": "1", columnName: "first"}))
}

// A target may refuse a key, but must not take it for another.
func keepsOrRefusesAwkwardKeys(s *stream) {
	long := ""
	for len(long) < 4000 { // Random, as an index may compress its keys.
		long += rand.Text()
	}
	for valueType, keys := range map[value.Type]struct{ plain, awkward []string }{
		value.Text:     {[]string{"ab1", "AB1", "áb1", "-", long[:450]}, []string{"ab1 ", "", " ", long[:451], long}},
		value.DateTime: {[]string{"2026-01-01T00:00:00.000001Z"}, []string{"2026-01-01T00:00:00.000001001Z", "2026-01-01T00:00:00.000001002Z"}},
	} {
		s.sinkTo(keyColumn("k", valueType), column(columnName, value.Text))
		rowsOf := func(change connector.Change, keys ...string) (rows []connector.Row) {
			for _, key := range keys {
				rows = append(rows, s.dataRow(change, fields{"k": key, columnName: "under " + key}))
			}
			return rows
		}
		parked := s.roundTrip(func() []connector.Row { return rowsOf(connector.Insert, slices.Concat(keys.plain, keys.awkward)...) })
		require.Subset(s.t, keys.awkward, parked)
		s.follows(rowsOf(connector.Delete, keys.awkward...)...)
		s.follows(rowsOf(connector.Delete, keys.plain[0])...)
		s.follows(rowsOf(connector.Update, keys.plain...)...)
	}
}

func reprocessesWithAnotherKey(s *stream) {
	s.onlyIf(!s.harness.Irrevocable && !s.spec.Scheduled, "a container that a load replaces")
	s.sinkTo(keyColumn("a", value.Text), column("b", value.Text))
	s.sends(fields{"a": "x", "b": "1"}, fields{"a": "X", "b": "1"})
	s.container.Columns = []connector.Column{column("a", value.Text), keyColumn("b", value.Text)}
	s.sends(fields{"b": "y"}, fields{"b": "Y"})
	s.container.Mode, s.container.Columns = connector.EventLog, []connector.Column{column("a", value.Text), column("b", value.Text)}
	s.sends(fields{"a": "x"}, fields{"a": "x"})
	s.container.Mode, s.container.Columns = connector.Synchronized, []connector.Column{keyColumn("a", value.Text), keyColumn("b", value.Text)}
	s.sends(fields{"a": "x", "b": "y"}, fields{"a": "X", "b": "y"})
}

func appendsRowsWithoutAKey(s *stream) {
	s.sinkTo(column("shop", value.Text), column("n", value.Integer))
	twin := fields{"shop": "a", "n": "1"}
	s.sends(twin, twin, fields{})
	if s.spec.Scheduled {
		return
	}
	again := s.write(s.dataRows(connector.Create, slices.Repeat([]fields{twin}, 1200)...)...)
	if !s.harness.Irrevocable {
		s.replay(again)
	}
	s.verify()
	s.begin(false)
	s.stage(s.dataRow(connector.Insert, twin))
	s.publish()
	s.verify()
}

func listsChangesWithOldValues(s *stream) {
	builtins := connector.BuiltinColumns(connector.EventLog)[len(connector.BuiltinColumns(connector.Synchronized)):]
	s.sinkTo(append(builtins, column("id", value.Integer), column(columnName, value.Text))...)
	event := func(change connector.Change, id, name string) connector.Row {
		row := s.dataRow(change, fields{"id": id, columnName: name})
		row.Key = id
		return row
	}
	require.Empty(s.t, s.roundTrip(func() []connector.Row {
		return []connector.Row{event(connector.Create, "1", "new"), event(connector.Update, "2", "second"), event(connector.Delete, "3", "as it was")}
	}))
}

func takesBuiltinNames(s *stream) {
	columns, values := []connector.Column{{Name: connector.ColumnID, Type: value.Text, Key: !s.eventLog()}}, fields{connector.ColumnID: "not a UUID"}
	for _, name := range []string{
		connector.ColumnPersistVersion, connector.ColumnPersistHash, connector.ColumnOriginEntityCode, connector.ColumnTimestamp, connector.ColumnChangeType,
		connector.ColumnSequence, connector.ColumnEventID, connector.MemberCodes, "Code", "EntityId", "Ordinal",
	} {
		columns, values[name] = append(columns, column(name, value.Text)), strings.Repeat(name, 150)
	}
	s.sinkTo(columns...)
	if s.eventLog() {
		s.container.PartitionKey = []string{"Code", connector.ColumnID}
	}
	s.sends(values, fields{connector.ColumnID: "has nulls"})
}

func keepsDecimalsAndDoubles(s *stream) {
	s.sinkTo(s.idColumn(), decimalColumn("whole", 38, 0), decimalColumn("fine", 38, 37), decimalColumn("small", 5, 2),
		connector.Column{Name: "double", Type: value.Number, Float: true})
	nines, zeros := strings.Repeat("9", 38), strings.Repeat("0", 300)
	s.sends(
		fields{"id": "1", "whole": nines, "fine": "9." + nines[1:], "small": "-999.99", "double": "0.30000000000000004"},
		fields{"id": "2", "whole": "-" + nines, "fine": "0." + zeros[:36] + "1", "small": "0.10", "double": "-17" + zeros},
		fields{"id": "3", "double": "0." + zeros + "25"})
}

func (s *stream) extend() error {
	extender, ok := s.target.(connector.Extender)
	s.onlyIf(ok, "an Extender")
	return extender.Extend(s.t.Context(), s.container)
}

func extendsAContainer(s *stream) {
	id := s.idColumn()
	s.sinkTo(id, column("count", value.Integer), decimalColumn("amount", 4, 2), column("ratio", value.Integer), column("gone", value.Text))
	require.ErrorIs(s.t, s.extend(), connector.ErrLost)
	first := fields{"id": "1", "count": "2147483647", "amount": "99.99", "ratio": "-7"}
	s.reload(s.dataRow(connector.Insert, first))

	second := fields{"id": "2", "note": "new", "org.day": "2026-12-31", "amount": "12345.678"}
	columns := []connector.Column{column("note", value.Text), id, column("count", value.Integer), decimalColumn("amount", 8, 3), column("ratio", value.Integer)}
	if !s.spec.FixedTypes {
		columns[1].Type, columns[1].Precision = value.Number, 20
		columns[2], columns[4] = decimalColumn("count", 12, 2), column("ratio", value.Number)
		maps.Copy(second, fields{"id": "99999999999999999999", "count": "0.25", "ratio": "0.125"})
	}
	columns = append(columns, column("org.day", value.Date))
	s.container.Columns = columns
	for range 2 {
		s.reconnect()
		s.must(s.extend())
	}
	require.Equal(s.t, s.token, s.inspect())
	s.verify()
	s.follows(s.dataRow(connector.Create, second), s.dataRow(connector.Update, first))
	require.Error(s.t, s.rival().extend())
}

// A field can be removed, and come back with another type.
func refusesToExtendOverOtherValues(s *stream) {
	_, extends := s.target.(connector.Extender)
	s.onlyIf(extends, "an Extender")
	held := []connector.Column{s.idColumn(), column("text", value.Text), column("n", value.Integer)}
	s.sinkTo(held...)
	s.reload(s.dataRow(connector.Insert, fields{"id": "1", "text": "words", "n": "1000"}))
	for _, changed := range []connector.Column{column("text", value.Integer), decimalColumn("n", 4, 1)} {
		s.container.Columns = []connector.Column{s.idColumn(), changed}
		err := s.fails(s.extend())
		require.True(s.t, fault.Has(err, fault.CodeConflict), "%v is a conflict", err)
		require.ErrorContains(s.t, err, strconv.Quote(changed.Name))
	}
	s.container.Columns = held
	s.verify()
}
