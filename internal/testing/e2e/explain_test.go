package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

func (w *world) explain(key any) servertest.JSON {
	w.Helper()
	return servertest.JSON{Value: w.decodeAll([]byte(w.sluice("stream", "explain", "items", code(key), "-o", "json")))[0]}
}

const explained = `filter: {all: [{field: EntityType, op: equals, value: Item}, {any: [{field: item.n, op: less, value: 4}, {field: item.city, op: in, value: [Oslo, Bergen]}]}]},
	actions: [{type: mask, field: item.mail, keep_last: 4}, {type: upper, field: item.city, when: {field: item.n, op: greater, value: 2}},
		{type: mask, field: item.pin, keep_first: 3}, {type: hash, field: item.pin}, {type: mask, field: item.note, keep_first: 5}],
	export: {target: dw, mappings: [{source: item.n, name: n}, {source: item.mail, name: mail}, {source: item.city, name: city}, {source: item.pin, name: pin}]}`

func (w *world) fillExplained() {
	for n, city := range []any{"Tromsø", nil, "Oslo", "Köln", "bergen", "Paris"} {
		w.set(n, "n", n, "city", city, "mail", fmt.Sprintf("person%d@example.org", n), "pin", "pin-secret", "note", "noted-secret")
	}
	w.run("items", explained)
}

func TestExplainAgreesWithWhatIsDelivered(t *testing.T) {
	w := newWorld(t)
	w.fillExplained()
	table := w.itemRows()
	require.Len(t, table, 5)
	for n := range 6 {
		x := w.explain(n)
		row, delivered := table[x.At("record_id").String()]
		require.Equal(t, delivered, x.At("matches").Value)
		require.Equal(t, map[bool]string{true: "DELIVERED", false: "NOT_SENT"}[delivered], x.At("delivery").String())
		sent := object{}
		for _, cell := range x.At("row").Items() {
			sent[cell.At("name").String()] = cell.At("value").Value
		}
		if delivered {
			w.expect(`select "PersistHash" from items where n = `+fmt.Sprint(n), sent["PersistHash"].(string))
			delete(sent, "PersistHash")
			delete(sent, "Timestamp")
			require.Equal(t, row, sent)
		}
	}

	x := w.explain(4)
	require.Equal(t, []string{"all", "EntityType equals Item", "any", "item.n less 4", "item.city in Oslo, Bergen"}, x.At("rules").Each("description"))
	require.Equal(t, []string{"0", "1", "1", "2", "2"}, x.At("rules").Each("depth"))
	require.Equal(t, []string{"null", "/Item", "null", "4", "bergen"}, x.At("rules").Each("value"))
	require.Equal(t, []string{"true", "true", "true", "false", "true"}, x.At("rules").Each("passed"))
	require.JSONEq(t, `[{"name": "item.city", "before": "bergen", "after": "BERGEN"}]`, x.At("actions.1.changes").String())
	require.Equal(t, false, w.explain(2).At("actions.1.ran").Value)

	text := w.sluice("stream", "explain", "items", code(4))
	require.Contains(t, text, `FAIL  item.n less 4, saw "4"`)
	require.Contains(t, text, `item.mail: "person4@example.org" → "********.org"`)
	require.Contains(t, w.refused("stream", "explain", "items", code(99)), "no record has")
}

func TestExplainWithholdsUnmaskedValuesWithoutTheRecordsClaim(t *testing.T) {
	w := newWorld(t)
	w.fillExplained()
	w.exec("alter table items add constraint secret_reason check (n <> 13)")
	w.set(4, "n", 13)
	w.wait("items")
	w.do(`createRole(input: {name: "operator", levels: {streams: ACCOUNTABLE}})`)
	operator := *w
	operator.Client = w.server.NewUser(t, "olga", "operator")

	whole, x := w.explain(4), operator.explain(4)
	require.Equal(t, true, x.At("withheld").Value)
	require.Equal(t, whole.At("rules").Each("passed"), x.At("rules").Each("passed"))
	require.Equal(t, "PARKED", x.At("delivery").String())
	for _, secret := range []string{"person4", "bergen", "BERGEN", `"13"`, "pin-", "pin*", "noted", "test:4", "secret_reason", whole.At("row.2.value").String()} {
		require.Contains(t, whole.String(), secret)
		require.NotContains(t, x.String(), secret)
	}
	require.Equal(t, []string{"null", "********.org", "null", whole.At("row.9.value").String()}, x.At("row").Each("value")[6:])
	require.Equal(t, "********.org", x.At("actions.0.changes.0.after").String())
}

func TestExplainFollowsARecordThroughTheQueue(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		w := newWorld(t)
		w.fill(2)
		expect := func(key int, state, detail string) {
			t.Helper()
			x := w.explain(key)
			require.Equal(t, state, x.At("delivery").String(), x.At("delivery_detail"))
			require.Contains(t, x.At("delivery_detail").String(), detail)
		}
		w.define("items", "filter: {field: item.n, op: less, value: 50}, "+itemsSpec(mode))
		expect(1, "NOT_SENT", "is NEW")
		w.sluice("stream", "start", "items")
		w.wait("items")
		expect(1, "DELIVERED", "version 1")

		w.sluice("stream", "pause", "items")
		w.set(1, "n", 13)
		w.set(2, "n", 70)
		w.set(3, "n", 80)
		expect(1, "QUEUED", "Version 2 waits for the stream, which is PAUSED")
		expect(2, "QUEUED", "its deletion")
		expect(3, "NOT_SENT", "does not pass")

		w.exec(refuseThirteen)
		w.sluice("stream", "start", "items")
		w.wait("items")
		expect(1, "PARKED", "no_thirteen")
		expect(2, "NOT_SENT", "does not pass")
		w.sluice("stream", "dismiss", "items")
		expect(1, "NOT_SENT", "dismissed")

		w.set(1, "n", 14)
		w.wait("items")
		expect(1, "DELIVERED", "version 3")
		w.sluice("stream", "stop", "items")
		expect(1, "NOT_SENT", "is STOPPED")
	})
}

func TestExplainNamesTheActionThatFails(t *testing.T) {
	w := newWorld(t)
	w.set(1, "born", "soon")
	w.run("items", `actions: [{type: normalize_date, field: item.born}, {type: upper, field: Name}], export: {target: dw, mappings: [{source: item.born}]}`)
	x := w.explain(1)
	require.Contains(t, x.At("actions.0.error").String(), "normalize_date of item.born")
	require.Equal(t, []string{"true", "false"}, x.At("actions").Each("ran"))
	require.Empty(t, x.At("row").Items())
	require.Equal(t, "PARKED", x.At("delivery").String())
}
