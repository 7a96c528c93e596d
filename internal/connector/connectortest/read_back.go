package connectortest

import (
	"maps"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

var readBackCases = []testCase{
	{"TellsEveryValueFromAnother", tellsEveryValueFromAnother},
	{"FindsMissingAndExtraRecords", findsMissingAndExtraRecords},
	{"FindsOtherEdgesAndCodes", findsOtherEdgesAndCodes},
	{"OverwritesAnEditByHand", overwritesAnEditByHand},
	{"ReadsOnlyItsOwnContainer", readsOnlyItsOwnContainer},
}

// version identifies a row that has been sent.
type version struct{ key, number string }

func (s *stream) comparer() connector.Comparer {
	target, ok := s.target.(connector.Comparer)
	require.True(s.t, ok, "a Verifiable connector makes a Comparer")
	return target
}

// differences returns, by key, the kind of each difference and then its fields.
func (s *stream) differences(rows ...connector.Row) map[string][]string {
	s.t.Helper()
	found, err := s.comparer().Compare(s.t.Context(), s.container, rows)
	s.must(err)
	byKey := map[string][]string{}
	for _, d := range found {
		byKey[rows[d.Index].Key] = append([]string{string(d.Kind)}, slices.Sorted(slices.Values(d.Fields))...)
	}
	return byKey
}

// heldKeys reads in pages of about a third, so that every case crosses a page's end.
func (s *stream) heldKeys() (all []string) {
	s.t.Helper()
	for after := ""; ; {
		keys, next, err := s.comparer().Keys(s.t.Context(), s.container, after, len(s.published)/3+1)
		s.must(err)
		all, after = append(all, keys...), next
		if after == "" {
			return slices.Sorted(slices.Values(all))
		}
	}
}

// readBack requires that the connector's own Compare and Keys find all that was sent, and nothing else. This shows that no case
// in the suite causes a false finding.
func (s *stream) readBack() {
	s.t.Helper()
	if !s.spec.Verifiable || s.eventLog() || !hasID(s.container) {
		return
	}
	var rows []connector.Row
	for key, record := range s.published {
		row := s.sent[version{key, record.Values[connector.ColumnPersistVersion]}]
		if row.Outgoing.Partial || row.Incoming.Partial {
			row.Outgoing, row.Incoming = record.Outgoing, record.Incoming
		}
		rows = append(rows, s.with(row, connector.ColumnTimestamp, value.Of("2030-01-01T00:00:00Z")))
	}
	require.Empty(s.t, s.differences(append(rows, s.remove("of no case"))...))
	require.Equal(s.t, slices.Sorted(maps.Keys(s.published)), s.heldKeys())
}

func (s *stream) remember(row connector.Row) {
	if hasID(s.container) {
		s.sent[version{row.Key, row.Values[s.indexOf(connector.ColumnPersistVersion)].Text}] = row
	}
}

func (s *stream) indexOf(column string) int {
	return slices.IndexFunc(s.container.Columns, func(c connector.Column) bool { return c.Name == column })
}

// with returns a copy of a row that has another value in one column.
func (s *stream) with(row connector.Row, column string, v value.Value) connector.Row {
	row.Values = slices.Clone(row.Values)
	row.Values[s.indexOf(column)] = v
	return row
}

// nearMisses are pairs of values that a careless comparison takes for the same. "null" stands for null.
var nearMisses = map[value.Type][][2]string{
	value.Text:     {{"a", "A"}, {"a", "a "}, {"", "null"}, {"1.0", "1"}, {"é", "e\u0301"}},
	value.Integer:  {{"9007199254740993", "9007199254740992"}, {"0", "null"}, {"10", "1"}, {"1", "-1"}},
	value.Number:   {{"12345678901234567.89", "12345678901234567.88"}, {"0.1", "0.01"}, {"100", "1.00"}},
	value.Boolean:  {{"true", "false"}, {"false", "null"}},
	value.Date:     {{"2026-01-02", "2026-02-01"}},
	value.DateTime: {{"2026-01-02T00:00:00Z", "2026-01-02T00:00:00.000001Z"}, {"2026-01-02T01:00:00Z", "2026-01-02T13:00:00Z"}},
	value.JSON:     {{`{"a":1}`, `{"a":"1"}`}, {`{"a":null}`, `{}`}, {`[1,2]`, `[2,1]`}, {`[9007199254740993]`, `[9007199254740992]`}},
	value.List:     {{`["a","b"]`, `["b","a"]`}, {`[]`, "null"}},
}

func tellsEveryValueFromAnother(s *stream) {
	var columns []connector.Column
	for valueType := range nearMisses {
		columns = append(columns, column("a_"+string(valueType), valueType))
	}
	s.mapTo(columns...)
	of := func(text string) value.Value {
		if text == "null" {
			return value.Value{}
		}
		return value.Of(text)
	}
	var held, others []connector.Row
	want := map[string][]string{}
	for _, column := range columns {
		for _, pair := range nearMisses[column.Type] {
			for i := range pair {
				row := s.row(connector.Insert, strconv.Itoa(len(held)), nil)
				held, others = append(held, s.with(row, column.Name, of(pair[i]))), append(others, s.with(row, column.Name, of(pair[1-i])))
				want[row.Key] = []string{"DIFFERENT", column.Name}
			}
		}
	}
	// A target may spell these in its own way.
	held = append(held, s.row(connector.Insert, "respelt", fields{"a_json": `{"bb":[1e3,-0,1.50,1E-2],"c":"<\u2028é>"}`, "a_number": "0.500"}))
	s.reload(held...)
	s.readBack()
	require.Equal(s.t, want, s.differences(others...))
}

func findsMissingAndExtraRecords(s *stream) {
	s.exportEdgesAndCodes(true)
	kept, extra, changed := s.insert("kept"), linked(s.insert("extra"), edge("x", nil)), s.insert("changed")
	s.reload(kept, extra, changed)
	missing := linked(s.insert("missing"), edge("x", nil))
	require.Equal(s.t, map[string][]string{
		missing.Key: {"MISSING"},
		extra.Key:   {"EXTRA"},
		changed.Key: {"DIFFERENT", connector.ColumnPersistHash, connector.ColumnPersistVersion, columnName},
	}, s.differences(missing, kept, s.remove("extra"), s.update("changed", "second"), s.remove("absent")))
}

func findsOtherEdgesAndCodes(s *stream) {
	s.exportEdgesAndCodes(true)
	x, y := edge("x", map[string]string{"since": "2020"}), edge("y", nil)
	rows := numbered(5, func(key string) connector.Row { return linked(s.insert(key), x, y) })
	s.reload(rows...)
	retargeted := y
	retargeted.Code += " "
	rows[0].Outgoing.Present = []connector.Edge{x}
	rows[1].Incoming.Present = []connector.Edge{x, y, edge("z", nil)}
	rows[2].Outgoing.Present = []connector.Edge{x, retargeted}
	rows[3].Incoming.Present = []connector.Edge{edge("x", map[string]string{"since": "2021"}), y}
	rows[4].Codes = append(slices.Clone(rows[4].Codes), "/Customer#erp:4")
	properties := connector.MemberIncoming
	if s.spec.EdgeChanges {
		properties = "IncomingEdgeProperties"
	}
	want := map[string][]string{}
	for i, field := range []string{connector.MemberOutgoing, connector.MemberIncoming, connector.MemberOutgoing, properties, connector.MemberCodes} {
		want[rows[i].Key] = []string{"DIFFERENT", field}
	}
	require.Equal(s.t, want, s.differences(rows...))
}

func overwritesAnEditByHand(s *stream) {
	row := s.insert("a")
	s.reload(row)
	for range 3 {
		s.system.Edit(s.t, s.container, row.Key, columnName, "once")
		s.system.Edit(s.t, s.container, row.Key, columnName, "twice")
		require.Equal(s.t, map[string][]string{row.Key: {"DIFFERENT", columnName}}, s.differences(row))
		s.overwrite(row)
		s.verify()
	}
	s.system.Edit(s.t, s.container, row.Key, columnName, "again")
	s.write(s.update("a", "the next change"))
	s.verify()
}

func readsOnlyItsOwnContainer(s *stream) {
	requireLost := func(s *stream) {
		_, err := s.comparer().Compare(s.t.Context(), s.container, []connector.Row{s.insert("a")})
		require.ErrorIs(s.t, err, connector.ErrLost)
		_, _, err = s.comparer().Keys(s.t.Context(), s.container, "", 1)
		require.ErrorIs(s.t, err, connector.ErrLost)
	}
	requireLost(s)
	s.reload(s.insert("a"))
	requireLost(s.rival())
	s.system.Remove(s.t, s.container)
	requireLost(s)
}
