package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

// plan returns what `sluice plan -o json` says of each stream.
func (w *world) plan(yaml string) (plans []servertest.JSON) {
	w.Helper()
	stdout, stderr, ok := w.try(yaml, "plan", "-", "-o", "json")
	require.True(w, ok, stderr)
	for _, plan := range w.decodeAll([]byte(stdout)) {
		plans = append(plans, servertest.JSON{Value: plan})
	}
	return plans
}

func countsOf(plan servertest.JSON) string {
	return fmt.Sprintf("+%d ~%d -%d =%d", plan.At("added").Int(), plan.At("changed").Int(), plan.At("removed").Int(), plan.At("unchanged").Int())
}

// itemRows returns the rows of the table items by Id, without the columns that a plan leaves aside.
func (w *world) itemRows() map[string]object {
	w.Helper()
	var rows map[string]object
	require.NoError(w, json.Unmarshal([]byte(w.rows(`select coalesce(json_object_agg("Id",
		(select json_object_agg(key, value) from jsonb_each_text(to_jsonb(t) - 'Timestamp' - 'PersistHash'))), '{}') from items t`)[0]), &rows))
	return rows
}

func countsBetween(before, after map[string]object) string {
	var added, changed, unchanged int
	for id, row := range after {
		switch old, was := before[id]; {
		case !was:
			added++
		case maps.Equal(old, row):
			unchanged++
		default:
			changed++
		}
	}
	return fmt.Sprintf("+%d ~%d -%d =%d", added, changed, len(before)-changed-unchanged, unchanged)
}

// randomSpec is a stream's filter, actions and mappings, of which an edit changes one.
type randomSpec [3]string

func (s *randomSpec) change(random *rand.Rand, part int) {
	some := func(choices ...string) string {
		return strings.Join(slices.DeleteFunc(choices, func(string) bool { return random.IntN(2) == 0 }), ", ")
	}
	s[part] = [...]string{
		fmt.Sprintf("{any: [{field: item.n, op: between, value: [%d, %d]}, {all: [{field: EntityType, op: equals, value: Item}, {field: item.city, op: %s}]}]}",
			random.IntN(100), 100+random.IntN(100), []string{"equals, value: KÖLN", "not_exists", "matches, value: '^o'"}[random.IntN(3)]),
		some("{type: upper, field: item.city}", "{type: add_value, field: item.city, value: nowhere}",
			fmt.Sprintf("{type: mask, field: item.mail, when: {field: item.n, op: greater, value: %d}}", random.IntN(200)),
			"{type: replace, field: item.size, find: big, replacement: '9'}", "{type: hash, field: OriginEntityCode, when: {field: item.n, op: less, value: 20}}"),
		"{source: item.n, name: n}, {source: item.city, name: city}, {source: item.mail, name: mail}, " +
			[]string{"{source: item.size, name: size, type: integer}", "{source: item.size, name: size}", "{source: item.mail, name: size}", "{source: Name}"}[random.IntN(4)],
	}[part]
}

func (s *randomSpec) String() string {
	return fmt.Sprintf("filter: %s, actions: [%s], export: {target: dw, mappings: [%s]}", s[0], s[1], s[2])
}

func TestPlanCountsWhatTheApplyThenDoes(t *testing.T) {
	w := newWorld(t)
	random := rand.New(rand.NewPCG(8, 1))
	writeSome := func(count int) {
		var records []object
		for _, n := range random.Perm(200)[:count] {
			records = append(records, object{"code": code(n), "properties": object{
				"item.n": n, "item.mail": fmt.Sprintf("person%d@example.org", random.IntN(1000)),
				"item.city": []any{"Köln", "OSLO", "Oslo", nil}[random.IntN(4)], "item.size": []any{"1", "22", "big", nil}[random.IntN(4)],
			}})
		}
		w.write(records...)
	}
	writeSome(200)
	var spec randomSpec
	for part := range spec {
		spec.change(random, part)
	}
	created := w.plan(streamDocument("items", spec.String()))[0]
	require.Equal(t, "CREATED", created.At("outcome").String())
	w.run("items", spec.String())
	require.Equal(t, countsBetween(nil, w.itemRows()), countsOf(created))

	seen := map[string]int{}
	for round := range 18 {
		writeSome(10)
		w.wait("items")
		earlier := spec.String()
		spec.change(random, round%3)
		before, plan := w.itemRows(), w.plan(streamDocument("items", spec.String()))[0]
		w.define("items", spec.String())
		w.wait("items")
		after := w.itemRows()
		require.Equal(t, countsBetween(before, after), countsOf(plan), spec.String())
		require.Equal(t, w.stream("items", "failed").At("failed").Int(), plan.At("parked").Int(), spec.String())
		for _, sample := range plan.At("samples").Items() {
			if strings.Contains(earlier+spec.String(), "hash") {
				break // The table has the rows under other Ids than the records' own.
			}
			id := sample.At("record_id").String()
			for _, v := range sample.At("values").Items() {
				require.Equal(t, before[id][v.At("name").String()], v.At("before").Value)
				require.Equal(t, after[id][v.At("name").String()], v.At("after").Value)
			}
			seen[sample.At("change_type").String()]++
		}
		seen["parked"] += plan.At("parked").Int()
	}
	for _, kind := range []string{"INSERT", "UPDATE", "DELETE", "parked"} {
		require.Positive(t, seen[kind], "the edits never caused a %s", kind)
	}
}

func TestPlanSaysWhenTheTargetLacksThePresentDefinitionsRows(t *testing.T) {
	w := newWorld(t)
	w.fill(10)
	below := func(n int) string {
		return fmt.Sprintf("filter: {field: item.n, op: less, value: %d}, %s", n, itemsSpec("synchronized"))
	}
	w.define("items", below(8))
	plan := w.plan(streamDocument("items", below(4)))[0]
	w.run("items", below(4))
	require.Equal(t, countsBetween(nil, w.itemRows()), countsOf(plan), "a stream that was never started has no rows to remove")

	const warning = "has a load to finish"
	w.sluice("stream", "pause", "items")
	require.NotContains(t, w.plan(streamDocument("items", below(6)))[0].At("warnings").String(), warning)
	w.define("items", below(6))
	require.Contains(t, w.plan(streamDocument("items", below(9)))[0].At("warnings").String(), warning)
}

func TestPlanChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1, "zip", "007")
	w.run("items", `export: {target: dw, mappings: [{source: item.zip, name: zip}]}`)
	w.addTargetOf("inner", "stream", "")
	own := newOwnDatabase(w)
	state := func() []string {
		var rows []string
		for _, table := range []string{"stream", "stream_definition", "stream_copy", "audit", "owner", "folder", "vocabulary_key", "record_version", "record_log", "data_log"} {
			rows = append(rows, own.rows("select t::text from sluice."+table+" t order by 1")...)
		}
		return slices.Concat(rows, own.rows("select name, version from sluice.target order by 1"), own.rows("select id, revision, generation, position from sluice.reader"),
			w.rows("select table_name, column_name from information_schema.columns where table_schema = 'public' order by 1, 2"), w.rows("select * from items"))
	}
	before := state()
	plans := w.plan(fmt.Sprintf(`{kind: vocabulary, metadata: {name: item}, spec: {keys: {zip: integer, later: text}}}
---
{kind: target, metadata: {name: second}, spec: {connector: postgres, properties: {url: %q}}}
---
{kind: stream, metadata: {name: fresh, folder: New}, spec: {export: {target: second, auto_select: true}}}
---
{kind: stream, metadata: {name: feeder}, spec: {export: {target: inner, name: fed}}}`, w.warehouseURL))
	require.Len(t, plans, 3)
	w.Query(t, `{ planUpdate(id: "items", input: {export: {target: "dw", name: "other"}, dropOldData: true}) { plans { name } } }`)
	require.Equal(t, before, state())
}

func TestPlanFollowsAKeysNewTypeToTheStreamsThatUseIt(t *testing.T) {
	w := newWorld(t)
	for n, zip := range []string{"007", "8", "0100", "20"} {
		w.set(n, "zip", zip)
	}
	w.run("items", `filter: {all: [{field: item.zip, op: in, value: ["007", "08", "0100", "20"]}, {field: item.zip, op: not_equals, value: "100"}]},
		export: {target: dw, mappings: [{source: item.zip, name: zip}]}`)
	const retype = "{kind: vocabulary, metadata: {name: item}, spec: {keys: {zip: integer}}}"
	before, plan := w.itemRows(), w.plan(retype)[0]
	require.Contains(t, plan.At("losses").String(), "leading zeros")
	_, stderr, applied := w.try(retype, "apply", "--yes", "-")
	require.True(t, applied, stderr)
	w.wait("items")
	require.Equal(t, "+1 ~1 -1 =1", countsOf(plan))
	require.Equal(t, countsBetween(before, w.itemRows()), countsOf(plan))
	require.Contains(t, plan.At("warnings").String(), "another type: zip")
}

func TestPlanNamesColumnsAndWhatWouldStopBeingMasked(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1, "mail", "ada@example.org", "phone", "555-0100")
	w.set(2, "n", 2, "mail", "bob@example.org", "phone", "555-0199")
	const maskMail, hashPhone = "{type: mask, field: item.mail}", "{type: hash, field: item.phone}"
	spec := func(actions, mappings string) string {
		return "actions: [" + actions + "], export: {target: dw, mappings: [{source: item.mail, name: mail}, " + mappings + "]}"
	}
	const phone = "{source: item.phone, name: phone}"
	w.run("items", spec(maskMail+", "+hashPhone, phone))
	for edited, unmasked := range map[string]string{
		spec(maskMail, phone): `["item.phone"]`,
		spec("", phone):       `["item.mail","item.phone"]`,
		spec(maskMail+", {type: upper, field: item.phone}", phone):                                                              `["item.phone"]`,
		spec("{type: mask, field: item.mail, when: {field: item.n, op: equals, value: 1}}, "+hashPhone, phone):                  `["item.mail"]`,
		spec("{type: copy_value, field: item.mail, to: item.copy}, "+maskMail, "{source: item.copy}], allow_clear: [item.copy"): `["item.mail"]`,
		spec("{type: hash, field: item.mail}, {type: set_value, field: item.phone, value: none}", phone):                        `[]`,
		"filter: {field: item.n, op: equals, value: 9}, " + spec(hashPhone, phone):                                              `["item.mail"]`,
		spec(maskMail+", {type: copy_value, field: item.mail, to: item.copy}", "{source: item.copy}, {source: Name}"):           `[]`,
	} {
		require.Equal(t, unmasked, w.plan(streamDocument("items", edited))[0].At("unmasked_fields").String(), edited)
	}

	text, _, _ := w.try(streamDocument("items", spec("", "{source: item.n, name: n}")), "plan", "-")
	for _, line := range []string{
		"Stream items would be updated, and would send only the difference", "0 added, 2 changed, 0 removed", `Columns added +n\n`, `Columns removed +phone\n`,
		`No longer masked +item.mail\n`, `~ /Item#test:1 +mail: "\*{8}" → "ada@example.org", n: null → "1"`,
	} {
		require.Regexp(t, line, text)
	}
	_, refusal, ok := w.try(streamDocument("items", spec("", "{source: item.nn}")), "plan", "-")
	require.False(t, ok)
	require.Contains(t, refusal, `unknown field "item.nn"`)
}

func TestPlanOfAnUnsavedEdit(t *testing.T) {
	w := newWorld(t)
	w.fill(20)
	w.run("items", itemsSpec("synchronized"))
	planned := func(input string) servertest.JSON {
		return w.Query(t, `{ planUpdate(id: "items", input: {`+input+`}) {
			plans { outcome reprocesses added changed removed unchanged warnings samples { originCode } } `+userErrors+` } }`)
	}
	const elsewhere = `export: {target: "dw", name: "moved", mappings: [{source: "item.n"}]}`
	for input, want := range map[string]string{
		``:                   "UNCHANGED false +0 ~0 -0 =20",
		`description: "new"`: "UPDATED false +0 ~0 -0 =20",
		`filter: {field: "item.n", op: LESS, value: "4"}`: "UPDATED true +0 ~0 -17 =3",
		elsewhere:                        "UPDATED true +20 ~0 -0 =0",
		elsewhere + " dropOldData: true": "UPDATED true +20 ~0 -20 =0",
	} {
		plan := planned(input).At("plans.0")
		require.Equal(t, want, fmt.Sprint(plan.At("outcome"), " ", plan.At("reprocesses"), " ", countsOf(plan)), input)
	}
	moved := planned(elsewhere).At("plans.0")
	require.Contains(t, moved.At("warnings").String(), "its 20 rows stay")
	require.Equal(t, []string{code(1), code(2), code(3), code(4), code(5)}, moved.At("samples").Each("originCode"))
	require.Equal(t, `["input","mappings","0","source"]`, planned(`mappings: [{source: "item.m"}]`).At("userErrors.0.field").String())
	require.Equal(t, "CONFLICT", planned(`expectedVersion: 9`).At("userErrors.0.code").String())
}
