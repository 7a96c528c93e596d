package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// erasureReport returns the copies as erase does, without erasing.
func (w *world) erasureReport(reference string) (copies []string) {
	w.Helper()
	for _, listed := range w.decodeAll([]byte(w.sluice("records", "erasure", reference, "-o", "json")))[0]["copies"].([]any) {
		copies = append(copies, members([]object{listed.(object)}, "through", "state", "place")...)
	}
	return copies
}

func TestErasureCannotBeLiftedUntilItsDeletionsAreDone(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", itemsSpec("synchronized"))
	w.sluice("stream", "stop", "items")
	w.exec(`create table orders (item uuid references items); insert into orders select "Id" from items where n = 1`)
	require.Contains(t, w.refused("records", "erasure", code(1)), "no erased record")
	require.Equal(t, []string{"items PENDING table items in dw"}, w.erase(code(1)))
	require.Regexp(t, "pending: table items in dw, through items.*orders_item_fkey", w.refused("records", "lift-erasure", code(1)))

	w.exec("drop table orders")
	w.until("the report follows", func() bool {
		return slices.Equal(w.erasureReport(code(1)), []string{"items DELETED table items in dw"})
	})
	w.expect(mirror, "2 2")
	w.sluice("records", "lift-erasure", code(1))
	w.set(1, "n", 10)
	w.sluice("stream", "start", "items")
	w.wait("items")
	w.expect(mirror, "1 10", "2 2")
}

func TestErasureSaysDeletedOnlyWhereTheRecordWas(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	const withEdges = "export: {target: dw, edges: [outgoing]}"
	w.run("early", "export: {target: dw}")
	w.sluice("stream", "pause", "early")
	w.set(3, "n", 3)
	w.write(object{"code": code(2), "edges": []object{{"type": "Knows", "to": code(3)}}})
	w.run("all", "export: {target: dw}")
	w.run("linked", "filter: {field: item.n, op: equals, value: 2}, "+withEdges)
	w.run("unlinked", "filter: {field: item.n, op: equals, value: 1}, "+withEdges)

	require.Equal(t, []string{
		"all DELETED table all in dw", "early ABSENT table early in dw",
		"linked DELETED other records' edges in table linked in dw", "unlinked ABSENT other records' edges in table unlinked in dw",
	}, w.erase(code(3)))
}

func TestErasureNamesTheLinkedRecords(t *testing.T) {
	w := newWorld(t)
	billed := func(id, address string) object {
		return object{"code": code(id), "properties": object{"item.billing": address}, "edges": []object{{"type": "BilledTo", "to": code(1)}}}
	}
	w.set(1, "street", "Main Street 1")
	w.set("stranger", "street", "Main Street 1")
	w.write(billed("same", "Main Street 1"), billed("other", "Elm 2"))

	for _, report := range []string{w.sluice("records", "erase", code(1), "--yes"), w.sluice("records", "erasure", code(1))} {
		require.Contains(t, report, code("same")+" keeps the erased record's values in item.billing.")
		require.Contains(t, report, code("other")+" keeps its own values.")
		require.NotContains(t, report, "stranger")
	}
	w.erase(code("same"))
	report := w.Query(t, "query ($id: ID!) { erasureReport(id: $id) { linkedRecordCount linkedRecords { code } } }", "id", code(1))
	require.Equal(t, []string{code("other")}, report.At("linkedRecords").Each("code"))
	require.EqualValues(t, 1, report.At("linkedRecordCount").Int())
}

func TestErasurePurgesADefinitionOnceItIsEdited(t *testing.T) {
	w := newWorld(t)
	w.set(1, "mail", "zyx@example.org")
	w.define("names-it", "filter: {field: item.mail, op: not_equals, value: zyx@example.org}")
	w.addRESTStream("mails", "mail=string")
	w.addPipeline("others", "SELECT mail FROM mails WHERE mail <> 'zyx@example.org'")
	require.Equal(t, []string{"names-it UNREACHABLE the stream's definition", "others UNREACHABLE the pipeline's definition"}, w.erase(code(1)))

	w.define("names-it", "filter: {field: item.mail, op: exists}")
	w.do("%s", editing("others", "SELECT mail FROM mails"))
	w.until("the report follows", func() bool { return w.erasureReport(code(1))[0] == "names-it DELETED the stream's definition" })
	w.requireNothingPersonal()
}

func TestEraseFindsRowsUnderAnIdThatIsHidden(t *testing.T) {
	w := newWorld(t)
	const person = "/Person#import:zyx@example.org"
	w.importAs("Person", "email,surname,age\nzyx@example.org,Zyxson,36\nbob@example.org,Okonkwo,51\n", "--key", "email", "--name", "surname")
	w.write(object{"code": bobCode, "edges": []object{{"type": "Knows", "to": person}}})
	w.addTargetOf("inner", "stream", "")
	compacted := w.addKafka("bus")
	const table = "export: {target: dw, edges: [outgoing], " + mapPeople + "}"
	w.run("hidden", hidePeople+table)
	w.run("changed", table)
	w.run("topic", hidePeople+"export: {target: bus, "+mapPeople+"}")
	w.run("to-stream", hidePeople+"export: {target: inner, name: fed, "+mapPeople+"}")
	w.run("events", "export: {target: dw, mode: event_log, "+mapPeople+"}")
	w.sluice("stream", "stop", "hidden", "changed", "topic", "to-stream", "events")
	w.define("changed", hidePeople+table)

	require.Subset(t, w.erase(person), []string{
		"hidden DELETED table hidden in dw", "changed DELETED table changed in dw", "topic DELETED topic topic in bus", "to-stream DELETED stream fed in inner",
	})
	w.requireNothingPersonal()
	for _, name := range []string{"hidden", "changed"} {
		w.expect(`select age, (select count(*) from "`+name+`OutgoingEdges") from `+name, "51 0")
	}
	require.Equal(t, []string{"51"}, members(compacted("topic"), "age"))
	require.NotContains(t, strings.Join(w.retained("fed"), ""), `"age":"36"`)
}
