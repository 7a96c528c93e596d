package monitor_test

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const (
	watchFigures = `subscription { streamMonitoring(id: "items") { status backlog lagSeconds parked load { done total secondsLeft }
		ingestion { count } processing { count } publishing { count perSecond } exceptions { count } } }`
	watchLog = `subscription($where: LogWhere, $last: Int! = 0) {
		streamLog(id: "items", where: $where, last: $last) { missed lines { severity area message recordId } } }`
	watchChanges = `subscription { streamChanges { kind name status previousStatus reason stream { name } } }`
)

// site is a server with the target warehouse and the stream items, which is not started.
type site struct {
	*servertest.Server
	t         testing.TB
	warehouse string
	written   int
}

func newSite(t testing.TB) *site {
	s := &site{Server: servertest.Start(t), t: t, warehouse: pgtest.NewDatabase(t)}
	s.apply(fmt.Sprintf(`kind: target
metadata: {name: warehouse}
spec: {connector: postgres, properties: {url: %q}}
---
kind: stream
metadata: {name: items, folder: Stock}
spec:
  filter: {field: EntityType, op: equals, value: /Item}
  export: {target: warehouse, mappings: [{source: Name, name: name}]}`, s.warehouse))
	return s
}

func (s *site) apply(yaml string) {
	s.t.Helper()
	s.Mutate(s.t, `mutation($yaml: String!) { apply(input: {files: [{name: "test", content: $yaml}]}) { userErrors { message } } }`, "yaml", yaml)
}

// do runs a mutation that takes only an id.
func (s *site) do(mutation, id string) {
	s.t.Helper()
	s.Mutate(s.t, `mutation($id: ID!) { `+mutation+`(id: $id) { userErrors { message } } }`, "id", id)
}

// write adds records of a type, all with the same name.
func (s *site) write(entityType, name string, count int) {
	s.t.Helper()
	records := make([]map[string]string, count)
	for i := range records {
		s.written++
		records[i] = map[string]string{"code": fmt.Sprintf("%s#test:%d", entityType, s.written), "name": name}
	}
	s.Mutate(s.t, `mutation($records: [RecordInput!]!) { writeRecords(input: $records) { userErrors { message } } }`, "records", records)
}

// deliver writes items and waits until they have been delivered or parked.
func (s *site) deliver(name string, count int) {
	s.t.Helper()
	s.write("/Item", name, count)
	s.do("awaitStream", "items")
}

// start starts items, with a table that refuses the name "bad".
func (s *site) start() {
	s.t.Helper()
	s.do("startStream", "items")
	s.do("awaitStream", "items")
	pgtest.Exec(s.t, s.warehouse, "alter table items add constraint no_bad_name check (name <> 'bad')")
}

// userWith returns a client of a new user with a role of its own, such as "streams: INFORMED".
func (s *site) userWith(name, levels string) servertest.Client {
	s.t.Helper()
	s.Mutate(s.t, `mutation($name: String!) { createRole(input: {name: $name, levels: {`+levels+`}}) { userErrors { message } } }`, "name", name)
	return s.NewUser(s.t, name, name)
}

// gather reads events that are lists until they have had count items.
func gather(t *testing.T, events *servertest.Subscription, count int) servertest.JSON {
	t.Helper()
	var all []any
	for len(all) < count {
		all = append(all, events.Next(t).Value.([]any)...)
	}
	return servertest.JSON{Value: all}
}
