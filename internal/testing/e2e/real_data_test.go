package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestCitiesOfGermanyFollowEveryChange(t *testing.T) {
	cities := pgtest.PublicData(t, "world-cities.csv")
	w := newWorld(t)
	w.sluice("records", "import", cities, "--type", "/City", "--key", "geonameid", "--name", "name")
	w.run("german-cities", `filter: {field: city.country, op: equals, value: germany}, export: {target: dw, name: cities, auto_select: true}`)
	w.expect(`select count(*), count(distinct "city.geonameid"), min("city.country"), max("city.country") from cities`, "1139 1139 Germany Germany")

	const berlin, hamburg, munich = "/City#import:2950159", "/City#import:2911298", "/City#import:2867714"
	w.sluice("records", "set", berlin, "city.name=Spree-Athen")
	w.eventually(`select "city.name", "PersistVersion" from cities where "OriginEntityCode" = '`+berlin+`'`, "Spree-Athen 2")
	w.sluice("records", "set", hamburg, "city.country=Denmark")
	w.eventually(`select count(*) from cities`, "1138")
	w.sluice("records", "delete", munich)
	w.eventually(`select count(*), count(*) filter (where "OriginEntityCode" in ('`+hamburg+`', '`+munich+`')) from cities`, "1137 0")
}

func TestChinookArrivesMaskedRenamedAndExact(t *testing.T) {
	customers, employees, invoices := pgtest.PublicData(t, "chinook/customers.csv"), pgtest.PublicData(t, "chinook/employees.csv"), pgtest.PublicData(t, "chinook/invoices.csv")
	w := newWorld(t)
	w.sluice("records", "import", customers, "--type", "/Customer", "--key", "CustomerId", "--name", "LastName", "--edge", "SupportRepId=/ServedBy:/Employee")
	w.sluice("records", "import", employees, "--type", "/Employee", "--key", "EmployeeId")
	w.sluice("records", "import", invoices, "--type", "/Invoice", "--key", "InvoiceId", "--column-type", "Total=number", "--column-type", "InvoiceDate=datetime")
	w.run("customers", `filter: {field: EntityType, op: equals, value: Customer}, actions: [{type: mask, field: customer.Email}],
		export: {target: dw, edges: [outgoing], mappings: [
			{source: customer.LastName, name: last_name}, {source: customer.email, name: email}, {source: customer.PostalCode, name: postcode}]}`)
	w.run("employees", `filter: {field: EntityType, op: equals, value: /Employee}, export: {target: dw, edges: [incoming]}`)
	w.run("invoices", `filter: {field: EntityType, op: equals, value: /Invoice}, export: {target: dw, mappings: [{source: invoice.Total, name: total}]}`)

	w.expect(`select count(*), min(email), max(email) from customers`, "59 ******** ********")
	w.expect(`select last_name, postcode from customers where "OriginEntityCode" = '/Customer#import:4'`, "Hansen 0171")
	reps := []string{"/Employee#import:3 21", "/Employee#import:4 20", "/Employee#import:5 18"}
	w.expect(`select "ToCode", count(*) from "customersOutgoingEdges" e join customers c on c."Id" = e."EntityId"
		where "EdgeType" = '/ServedBy' group by 1 order by 1`, reps...)
	w.expect(`select "OriginEntityCode", count(*) from "employeesIncomingEdges" e join employees c on c."Id" = e."EntityId" group by 1 order by 1`, reps...)
	w.expect(`select count(*), sum(total) from invoices`, "412 2328.60")
	require.Contains(t, w.sluice("records", "get", "/Customer#import:1"), "luisg@embraer.com.br")
}
