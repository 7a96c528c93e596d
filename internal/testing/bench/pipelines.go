package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	orderFields = `fields: [{name: "id", type: "bigint"}, {name: "customer", type: "int"}, {name: "status", type: "string"},
		{name: "quantity", type: "int"}, {name: "price", type: "decimal(10,2)"}, {name: "email", type: "string"}, {name: "note", type: "string"}]`
	// customers is how many groups the orders fall into.
	customers = 1000
	// ordersPerPost keeps a request well under the limit of a body.
	ordersPerPost = 10_000
)

// change runs mutations one after another.
func (r *rig) change(mutations ...string) error {
	var fields []string
	for i, mutation := range mutations {
		fields = append(fields, fmt.Sprintf("m%d: %s { userErrors { message } }", i, mutation))
	}
	return r.query("mutation { %s }", strings.Join(fields, " "))
}

func (r *rig) addOrderStream(name string) error {
	return r.change(fmt.Sprintf(`createConnection(input: {name: %q, connector: "rest", schema: {%s}})`, name, orderFields), fmt.Sprintf("activateConnection(id: %q)", name))
}

// postOrders sends the orders with the ids in [from, to). One in four is void.
func (r *rig) postOrders(stream string, from, to int) error {
	for ; from < to; from += ordersPerPost {
		body := []byte(`{"events":[`)
		for id := from; id < min(from+ordersPerPost, to); id++ {
			body = fmt.Appendf(body, `{"id":%d,"customer":%d,"status":%q,"quantity":%d,"price":%d.%02d,"email":"orders-%[1]d@example.com","note":"%[7]s %s %s"},`,
				id, id%customers, []string{"paid", "open", "sent", "void"}[id%4], 1+id%9, id%997, id%100, words[id%len(words)], words[id%7], words[id%11])
		}
		if _, err := r.call(http.MethodPost, r.url+"/v1alpha2/connections/"+stream+"/events", "application/json", append(body[:len(body)-1], "]}"...)); err != nil {
			return err
		}
	}
	return nil
}

func creatingPipeline(name, query string) string {
	return fmt.Sprintf("createPipeline(input: {name: %q, sql: %q, createOutput: true})", name, "INSERT INTO "+name+" "+query)
}

func (r *rig) runPipeline(name string) error {
	return r.change(fmt.Sprintf("activatePipeline(id: %q)", name), fmt.Sprintf("awaitPipeline(id: %q, timeoutSeconds: 1800, strict: true)", name))
}

// entriesOf is the SQL for a stream's stored records.
func entriesOf(stream string) string {
	return "sluice.data_entry where log_id = (select id from sluice.stream where name = '" + stream + "')"
}

// filterAndProject compares a pipeline with one statement that reads the same stored records and writes the same
// ones. To show what the stored form costs, it also compares it with that statement between two typed tables.
func filterAndProject(r *rig) error {
	r.records = r.size
	const query = "SELECT id, customer, UPPER(status) AS status, quantity * price AS total, email FROM orders WHERE status <> 'void'"
	exec := func(statements ...string) (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = r.own.Exec(r.ctx, statements[i])
		}
		return err
	}
	err := errors.Join(r.addOrderStream("orders"), r.postOrders("orders", 0, r.records), exec(`create table orders as select after[1]::bigint as id,
		after[2]::int as customer, after[3] as status, after[4]::int as quantity, after[5]::numeric(10, 2) as price, after[6] as email, after[7] as note from `+entriesOf("orders")))
	if err != nil {
		return err
	}
	single := func(name, columns, query string) side {
		return side{
			name: name,
			prepare: func() error {
				return exec("drop table if exists projected", "create table projected ("+columns+")", "vacuum analyze orders")
			},
			work:  func() error { return exec("insert into projected " + query) },
			check: func() error { return nil },
		}
	}
	sluice := func(fields string) side {
		return side{
			name:    "Sluice",
			prepare: func() error { return r.change(creatingPipeline("live", query)) },
			work:    func() error { return r.runPipeline("live") },
			check: func() error {
				err := r.expectSame("select "+fields+" from projected", "select after from "+entriesOf("live"))
				return errors.Join(err, r.change(`deletePipeline(id: "live", force: true)`, `deleteStream(id: "live")`))
			},
		}
	}
	stored := single("INSERT … SELECT", "like sluice.data_entry including all", `(log_id, position, written_at, op, after) select log_id, position, now(), 'c',
		array[after[1], after[2], upper(after[3]), (after[4]::int * after[5]::numeric)::text, after[6]] from `+entriesOf("orders")+" and after[3] <> 'void'")
	typed := single("the same on typed tables", "id bigint primary key, customer int, status text, total numeric(21, 2), email text", query)
	return errors.Join(r.compare(stored, sluice("after"), 0.5), r.compare(typed, sluice("array[id::text, customer::text, status, total::text, email]"), 0.5))
}

func (r *rig) expectSame(want, got string) error {
	var same bool
	checksum := "(select row(count(*), sum(hashtextextended(t::text, 0))) from (%s) t)"
	if err := r.own.QueryRow(r.ctx, fmt.Sprintf("select "+checksum+" = "+checksum, want, got)).Scan(&same); err != nil || same {
		return err
	}
	return errors.New("the pipeline's result differs from PostgreSQL's")
}

// groupedSum times equal batches of two pipelines with the same groups, of which one has ten times the history.
func groupedSum(r *rig) error {
	r.records = r.size
	const query = "SELECT customer, SUM(price) AS total FROM %s GROUP BY customer"
	type history struct {
		stream      string
		began, next int
		times       []time.Duration
	}
	// All timed batches together add half of the shorter history.
	histories, batches := []*history{{stream: "young", began: r.records}, {stream: "aged", began: 10 * r.records}}, 2*r.rounds
	batch := r.records / batches / 2
	for _, h := range histories {
		h.next = h.began
		err := errors.Join(r.addOrderStream(h.stream), r.postOrders(h.stream, 0, h.next), r.change(creatingPipeline(h.stream+"_totals", fmt.Sprintf(query, h.stream))))
		if err := errors.Join(err, r.runPipeline(h.stream+"_totals")); err != nil {
			return err
		}
	}
	for range batches {
		for _, h := range histories {
			name := h.stream + "_totals"
			took, err := r.time(side{
				prepare: func() error {
					h.next += batch
					return errors.Join(r.change(fmt.Sprintf("deactivatePipeline(id: %q)", name)), r.postOrders(h.stream, h.next-batch, h.next))
				},
				work:  func() error { return r.runPipeline(name) },
				check: func() error { return nil },
			})
			if h.times = append(h.times, took); err != nil {
				return err
			}
		}
	}
	for _, h := range histories {
		err := r.expectSame("select array[after[2], sum(after[5]::numeric)::text] from "+entriesOf(h.stream)+" group by after[2]",
			"select distinct on (key) after from "+entriesOf(h.stream+"_totals")+" order by key, position desc")
		if err != nil {
			return err
		}
		fmt.Printf("  %-28s %7.1f ms for %d records (%.1f to %.1f)\n", fmt.Sprint("after ", h.began, " records"),
			1000*median(h.times).Seconds(), batch, 1000*slices.Min(h.times).Seconds(), 1000*slices.Max(h.times).Seconds())
	}
	ratio := median(histories[1].times).Seconds() / median(histories[0].times).Seconds()
	fmt.Printf("  %-28s %7.2f× %s\n", "ratio", ratio, against(ratio < 1.2, "under 1.20×"))
	return nil
}
