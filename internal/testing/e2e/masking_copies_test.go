package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	maskMailOnly = "actions: [{type: mask, field: item.mail}], "
	mapLogin     = "mappings: [{source: item.mail, name: mail}, {source: item.login, name: login}]"
)

// addLogins writes three records, two of which have their address as their login.
func (w *world) addLogins() {
	w.set(1, "mail", "ada@example.org", "login", "ADA@example.org")
	w.set(2, "mail", "bob@example.org", "login", "bob@example.org")
	w.set(3, "mail", "eve@example.org", "login", "eve")
}

func TestSavingRefusesACopyOfAHiddenFieldUnlessItIsAllowed(t *testing.T) {
	w := newWorld(t)
	w.addLogins()
	for spec, refusal := range map[string]string{
		maskMailOnly + "export: {target: dw, " + mapLogin + "}":                                     `mappings\[1\]: item.login is a copy of item.mail.*allow_clear`,
		maskMailOnly + "export: {target: dw, auto_select: true}":                                    "item.login is a copy of item.mail",
		"actions: [{type: delete_value, field: item.mail}], export: {target: dw, " + mapLogin + "}": "item.login is a copy of item.mail",
		maskMailOnly + "export: {target: dw, allow_clear: [item.logn], " + mapLogin + "}":           `allow_clear\[0\]: .*did you mean "item.login"`,
		maskMailOnly + "export: {target: dw, allow_clear: [Name], mappings: [{source: Name}]}":      "always hidden in Name",
		`actions: [{type: expression, field: item.loud, expression: "upper(item.mail)"}, {type: mask, field: item.mail}],
			export: {target: dw, mappings: [{source: item.loud}]}`: "item.loud is a copy of item.mail",
		`actions: [{type: copy_value, field: item.mail, to: item.key}, {type: hash, field: item.key}],
			export: {target: dw, mappings: [{source: item.key}, {source: item.mail}]}`: "item.mail is hidden only in a copy",
		// No record is needed to see this one.
		`filter: {field: Name, op: exists}, actions: [{type: copy_value, field: item.mail, to: item.copy}, {type: mask, field: item.mail}],
			export: {target: dw, mappings: [{source: item.copy}]}`: "item.copy is a copy of item.mail",
	} {
		refused := w.applyRefused("%s", streamDocument("items", spec))
		require.Regexp(t, refusal, refused)
		require.NotContains(t, refused, "example.org")
	}

	w.run("items", maskMailOnly+"export: {target: dw, allow_clear: [item.login], "+mapLogin+"}")
	w.expect(`select mail, login from items where login like 'bob%'`, "******** bob@example.org")
	require.Contains(t, w.applyRefused("%s", streamDocument("items", maskMailOnly+"export: {target: dw, "+mapLogin+"}")), "is a copy")
	w.define("both", `actions: [{type: mask, field: item.mail}, {type: hash, field: item.login}], export: {target: dw, auto_select: true}`)
}

func TestOccasionalMatchOnlyWarns(t *testing.T) {
	w := newWorld(t)
	w.importAs("City", "id,name,region\n1,Berlin,Berlin\n2,Munich,Bavaria\n3,Kassel,Hesse\n", "--key", "id", "--name", "name")
	const spec = "actions: [{type: mask, field: city.region}], export: {target: dw, mappings: [{source: Name}, {source: city.name, name: city}]}"
	require.Contains(t, w.define("cities", spec), `city.region is masked, but its value still goes out through the column "city" in some records`)
	w.run("cities", spec)
	w.expect(`select "OriginEntityCode", "Name", city from cities order by 1 limit 1`, "/City#import:1 Berlin Berlin")
}

func TestCopyThatArrivesAfterTheSaveIsHiddenUntilItIsAllowed(t *testing.T) {
	w := newWorld(t)
	w.declareTexts("item", "mail", "login", "zip")
	const spec = maskMailOnly + "export: {target: dw, mode: event_log, %smappings: [{source: item.login, name: login}, {source: item.zip, name: zip}]}"
	const discarding = "keep_history: false, "
	w.run("items", spec, discarding)
	w.set(0, "zip", "1")
	w.wait("items")
	w.addLogins()
	w.wait("items")
	w.expectNoneOf(w.rows("table items"), "example.org")
	w.expect(`select count(*) from items where "ChangeType" = 'Create'`, "4")
	require.Contains(t, w.stream("items", "warnings").String(), "item.login is a copy of item.mail, so it is hidden too")

	// What leaves the exported values alone is not refused, whether a user does it or Sluice.
	require.Contains(t, w.define("items", spec, discarding), "unchanged")
	w.do(`updateStream(id: "items", input: {description: "Logins"})`)
	w.sluice("vocabulary", "set-type", "item.zip", "integer")
	w.addTarget(strings.Replace(w.warehouseURL, "127.0.0.1", "localhost", 1))
	w.wait("items")
	w.expectNoneOf(w.rows("table items"), "example.org")

	w.run("items", spec, "allow_clear: [login], ")
	w.expect(`select count(*) from items where login = 'bob@example.org'`, "1")
}

func TestAllowClearNeedsTheRightToReadRecordsAndAloneSendsNothing(t *testing.T) {
	w := newWorld(t)
	w.set(1, "mail", "ada@example.org", "login", "countess")
	const spec = maskMailOnly + "export: {target: dw, mode: event_log, %s" + mapLogin + "}"
	w.run("items", spec, "")
	w.do(`createRole(input: {name: "operator", levels: {streams: ACCOUNTABLE, exportTargets: INFORMED}})`)
	require.Contains(t, w.as("operator").applyRefused(streamDocument("items", spec), "allow_clear: [item.login], "), "changing what a stream exports")
	w.run("items", spec, "allow_clear: [item.login], ")
	w.expect(`select count(*) from items`, "1")

	// The running stream follows each such edit all the same.
	w.set(2, "mail", "bob@example.org", "login", "bob@example.org")
	w.wait("items")
	w.expect(`select login from items order by "Sequence"`, "countess", "bob@example.org")
	w.remove(2)
	w.run("items", spec, "")
	w.remove(1)
	w.set(3, "mail", "eve@example.org", "login", "eve@example.org")
	w.wait("items")
	w.expectNoneOf(w.rows("table items"), "eve@")
}

func TestTakingOverNeedsTheRightToChangeTheTarget(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1)
	w.exec("create table payroll (id int); insert into payroll values (7)")
	steward := w.as("steward")
	spec := func(name string, takeOver bool) string {
		return fmt.Sprintf("export: {target: dw, name: %s, take_over: %t}", name, takeOver)
	}
	const refusal = "taking over a table"
	require.Contains(t, steward.applyRefused("%s", streamDocument("items", spec("payroll", true))), refusal)
	steward.define("items", spec("items", false))
	require.Contains(t, steward.applyRefused("%s", streamDocument("items", spec("items", true))), refusal)

	w.define("items", spec("items", true))
	steward.define("items", "filter: {field: item.n, op: exists}, "+spec("items", true))
	require.Contains(t, steward.applyRefused("%s", streamDocument("items", spec("payroll", true))), refusal)
	steward.define("items", spec("items", false))
	require.Contains(t, steward.refused("stream", "restore", "items", "2"), refusal)
	w.expect("table payroll", "7")
}
