package schema_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/schema"
)

func orders(tb testing.TB) schema.Schema {
	tb.Helper()
	return define(tb, nil, "id=bigint primary key", "twice=AS id * 2", "note=string", "paid=boolean not null",
		"items=array<row<price decimal(20, 2), tags map<string, date>>>")
}

const order = `{"paid":"true","twice":null,"note":1.50,"id":"9007199254740993","items":[{"tags":{},"price":12345678901234567.89},null]}`

func TestDecodesARecordExactly(t *testing.T) {
	t.Parallel()
	s, input := orders(t), []byte("\ufeff "+order+"\n")
	row, err := schema.NewDecoder(s).Decode(input)
	require.NoError(t, err)
	clear(input)
	want := `{"id":9007199254740993,"twice":null,"note":"1.50","paid":true,"items":[{"price":12345678901234567.89,"tags":{}},null]}`
	require.Equal(t, want, string(s.AppendJSON(nil, row)))
}

var badRecords = []struct{ json, path, says string }{
	{`{"id":1}`, "paid", `field "paid" is missing`},
	{`{"id":null,"paid":true}`, "id", "is null"},
	{`{"id":1.5}`, "id", "not a whole number"},
	{`{"id":true}`, "id", "is a boolean, which BIGINT does not hold"},
	{`{"paid":1}`, "paid", "is a number"},
	{`{"note":{"a":[]},"id":1}`, "note", "is an object"},
	{`{"note":"Ac\u0000me"}`, "note", "NUL"},
	{`{"note":"\ud800"}`, "note", "Unicode"},
	{"{\"note\":\"\xff\"}", "note", "UTF-8"},
	{`{"id":1,"\u0069d":2}`, "id", "twice"},
	{`{"nose":[1],"id":1}`, "nose", `did you mean "note"`},
	{`{"twice":2}`, "twice", "computed"},
	{`{"items":[{},{},{"price":0.001,"tags":{}},{}]}`, "items.2.price", `field "items[2].price" has more digits`},
	{`{"items":[{"prize":1}]}`, "items.0.prize", `did you mean "price"`},
	{`{"items":[{"price":1,"tags":{},"price":1}]}`, "items.0.price", "twice"},
	{`{"items":[{"tags":{"a":"soon"}}]}`, "items.0.tags.a", "not a date"},
	{`{"items":"[]"}`, "items", "is a string, not an array"},
	{`[{"id":1}]`, "", "the record is an array, not an object"},
	{`null`, "", "the record is null"},
}

func TestNamesTheFieldThatDoesNotFit(t *testing.T) {
	t.Parallel()
	decoder := schema.NewDecoder(orders(t))
	for _, c := range badRecords {
		_, err := decoder.Decode([]byte(c.json))
		requireFault(t, err, c.path, c.says)
	}
	for json, says := range map[string]string{"": "ends too soon", `{"id":1,}`: "at byte 7", order + "x": "more follows"} {
		_, err := decoder.Decode([]byte(json))
		requireFault(t, err, "", says)
	}
}

func TestOptionsLoosenWhatARecordNeeds(t *testing.T) {
	t.Parallel()
	s := orders(t)
	decoder := schema.NewDecoder(s)
	decoder.IgnoreUnknown, decoder.KeyOnly = true, true
	row, err := decoder.Decode([]byte(`{"x":{"id":2},"id":1,"paid":null,"items":[{"y":[],"price":1}]}`))
	require.NoError(t, err)
	require.JSONEq(t, `{"id":1,"twice":null,"note":null,"paid":null,"items":[{"price":1.00,"tags":null}]}`, string(s.AppendJSON(nil, row)))
	_, err = decoder.Decode([]byte(`{"paid":true}`))
	requireFault(t, err, "id", "missing")
}

func TestReadsOnAfterABadEvent(t *testing.T) {
	t.Parallel()
	var events []string
	for _, c := range badRecords {
		events = append(events, c.json, order)
	}
	decoder := schema.NewDecoder(orders(t))
	want, err := decoder.Decode([]byte(order))
	require.NoError(t, err)
	var rows []schema.Row
	err = decoder.DecodeEvents([]byte("\ufeff"+`{ "events": [`+strings.Join(events, " ,\n")+"] }\n"), func(index int, row schema.Row, err error) error {
		require.Len(t, rows, index)
		if rows = append(rows, row); index%2 == 0 {
			requireFault(t, err, badRecords[index/2].path, badRecords[index/2].says)
			return nil
		}
		return err
	})
	require.NoError(t, err)
	require.Len(t, rows, len(events))
	for i := 1; i < len(rows); i += 2 {
		require.Equal(t, want, rows[i])
	}
}

func TestRefusesAMalformedBody(t *testing.T) {
	t.Parallel()
	decoder, goOn := schema.NewDecoder(orders(t)), func(int, schema.Row, error) error { return nil }
	require.NoError(t, decoder.DecodeEvents([]byte(`{"events":[]}`), goOn))
	for body, says := range map[string]string{
		"": "ends too soon", "[]": "not an object", "{}": "empty", `{"event":[]}`: `member "event"`, `{"events":{}}`: "not an array",
		`{"events":[],"events":[]}`: "after its events", `{"events":[]}{}`: "at byte 13", `{"events":[{"id":"x","note":tru}]}`: "at byte 31",
		`{"events":[{}`: "ends too soon", `{"events":[{}}`: "at byte 13", "\ufeff{x": "at byte 4",
		`{"events":[{"note":` + strings.Repeat("[", 1<<20): "depth",
	} {
		err := decoder.DecodeEvents([]byte(body), goOn)
		requireFault(t, err, "", says)
		require.Less(t, len(err.Error()), 200)
	}
	stop := errors.New("stop")
	require.Equal(t, stop, decoder.DecodeEvents([]byte(`{"events":[{},x]}`), func(int, schema.Row, error) error { return stop }))
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(order))
	f.Add([]byte(`{"id":1,"paid":false,"more":{"at":"2026-01-01T00:00:00+01","d":1e23,"i":"P1D","b":"AQI=","m":{"[1]":2},"t":"07:30"}}`))
	for _, c := range badRecords {
		f.Add([]byte(c.json))
	}
	spec := orders(f).Spec()
	spec.Fields = append(spec.Fields, schema.FieldSpec{Name: "more", Type: "row<at timestamp_ltz, d double, i interval, b bytes, m multiset<int array>, t time>"})
	s, err := spec.Define(nil)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, json []byte) {
		decoder := schema.NewDecoder(s)
		_ = decoder.DecodeEvents(fmt.Appendf(nil, `{"events":[%s]}`, json), func(_ int, row schema.Row, err error) error {
			require.NotEqual(t, row == nil, err == nil)
			return nil
		})
		row, err := decoder.Decode(json)
		if err != nil {
			require.NotEmpty(t, fault.List(err))
			return
		}
		again, err := decoder.Decode(s.AppendJSON(nil, row))
		require.NoError(t, err)
		require.Equal(t, row, again)
	})
}

func BenchmarkDecodeEvents(b *testing.B) {
	const event = `{"id":1234567,"name":"Ada Lovelace","city":"London","amount":19.99,"ratio":0.25,"paid":true,"at":"2026-12-31T23:59:59.5Z"}`
	decoder := schema.NewDecoder(define(b, nil, "id=bigint", "name=string", "city=string", "amount=decimal(10, 2)", "ratio=double", "paid=boolean", "at=timestamp_ltz(3)"))
	body := fmt.Appendf(nil, `{"events":[%s%s]}`, bytes.Repeat([]byte(event+","), 999), event)
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, decoder.DecodeEvents(body, func(_ int, _ schema.Row, err error) error { return err }))
	}
}
