package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

const crmAccounts = `kind: term
metadata: {name: recent-customers}
spec:
  filter:
    all:
      - {field: EntityType, op: equals, value: /Customer}
      - {field: customer.LastOrder, op: within_last, value: 30d}
---
kind: stream
metadata: {name: crm-accounts}
spec:
  filter: {term: recent-customers}
  export:
    target: dw
    name: accounts
    match_on: [customer_id]
    on_leave: delete_own
    mappings:
      - {source: customer.CustomerId, name: customer_id}
      - {source: /ServedBy->employee.Email, name: rep_email}
      - {source: /BilledTo<-invoice.Total, name: totals}
  execution: {active: true}`

func TestChinooksRecentCustomersFillAnExistingTableWithRelatedFields(t *testing.T) {
	customers, employees, invoices := pgtest.PublicData(t, "chinook/customers.csv"), pgtest.PublicData(t, "chinook/employees.csv"), pgtest.PublicData(t, "chinook/invoices.csv")
	w := newWorld(t)
	w.sluice("records", "import", customers, "--type", "/Customer", "--key", "CustomerId", "--edge", "SupportRepId=/ServedBy:/Employee")
	w.sluice("records", "import", employees, "--type", "/Employee", "--key", "EmployeeId")
	w.sluice("records", "import", invoices, "--type", "/Invoice", "--key", "InvoiceId", "--column-type", "Total=number", "--edge", "CustomerId=/BilledTo:/Customer")
	w.apply("{kind: vocabulary, metadata: {name: customer}, spec: {keys: {LastOrder: datetime}}}")
	const day = 24 * time.Hour
	ordered := func(customer int, ago time.Duration) {
		w.sluice("records", "set", fmt.Sprint("/Customer#import:", customer), "customer.LastOrder="+time.Now().Add(-ago).UTC().Format(time.RFC3339Nano))
	}
	ordered(1, day)
	ordered(2, 29*day)
	ordered(3, 31*day)
	w.exec(`create table accounts (id serial primary key, customer_id int not null unique, rep_email text, totals numeric[], note text);
		insert into accounts (customer_id, note) values (1, 'theirs'), (3, 'theirs'), (900, 'theirs')`)

	w.apply(crmAccounts)
	w.wait("crm-accounts")
	const rows = "select customer_id, coalesce(rep_email, '-'), (select coalesce(sum(total), 0)::text from unnest(totals) total), coalesce(note, '-') from accounts order by 1"
	w.expect(rows, "1 jane@chinookcorp.com 39.62 theirs", "2 steve@chinookcorp.com 37.62 -", "3 - 0 theirs", "900 - 0 theirs")

	w.sluice("records", "set", "/Employee#import:3", "employee.Email=j.peacock@chinookcorp.com")
	w.sluice("records", "delete", "/Invoice#import:98")
	ordered(2, 30*day-time.Second)
	w.eventually(rows, "1 j.peacock@chinookcorp.com 35.64 theirs", "3 - 0 theirs", "900 - 0 theirs")
	require.Contains(t, w.sluice("stream", "verify", "crm-accounts"), "0 missing, 0 extra, 0 different")
}
