//go:build unix

package e2e_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/xuri/excelize/v2"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// reading is what a page needs beyond being followed from top to bottom, on a server with the sample customers.
type reading struct {
	start startingPoint
	// before sets up what the page takes as given, and after checks what it says will happen.
	before, after func(r *reader)
	// excused has the reason why a command or a block, named by its start, is not run.
	excused map[string]string
}

type startingPoint int

const (
	sampleCustomers startingPoint = iota
	emptyServer
	noServer
)

func TestTheManualsExamplesWorkAsWritten(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	for name := range readings {
		require.Contains(t, pages, name)
	}
	for name, p := range pages {
		plan, planned := readings[name]
		if len(p.examples) == 0 && !planned {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			if plan.start != noServer {
				r.server = servertest.Start(t)
				r.Client = r.server.Client
				r.env["SLUICE_URL"], r.env["SLUICE_TOKEN"] = r.URL, r.Token
			}
			if plan.start == sampleCustomers {
				r.follow(pages["docs/cli.md"].examples[:1])
			}
			if r.excused = plan.excused; plan.before != nil {
				plan.before(r)
			}
			r.follow(p.examples)
			r.requireNothingOutdated()
			if plan.after != nil {
				plan.after(r)
			}
		})
	}
}

const (
	aDiagram   = "It is a diagram."
	testsOfCI  = "It runs a package's tests, which CI does."
	tooLong    = "It takes many minutes."
	needDocker = "It needs Docker."
)

var readings = map[string]reading{
	"README.md": {
		excused: map[string]string{"make test": "It runs this test."},
		before: func(r *reader) {
			r.standIns["go run ./cmd/sluice"] = "sluice" // The test binary is the program.
			r.standIns[`"$(mktemp -d)"`] = r.TempDir()
			r.standIns["postgres://app@127.0.0.1/dw"] = `"$WAREHOUSE_URL"`
		},
		after: func(r *reader) {
			r.expect("select name, account, credit_limit from suppliers order by 1",
				"Alder Bay Castings ********9003 5000.00", "Cedar Hill Logistics ********7009 800.00")
		},
	},
	"docs/getting-started.md": {start: emptyServer},
	"docs/cli.md":             {start: emptyServer, before: func(r *reader) { r.failing = regexp.MustCompile(`Contry`) }},
	"docs/concepts.md":        {start: noServer, excused: map[string]string{"file, API": aDiagram}},
	"docs/architecture.md":    {start: noServer, excused: map[string]string{"file, GraphQL": aDiagram}},
	"docs/guarantees.md":      {start: noServer, excused: map[string]string{"make chaos": tooLong}},
	"docs/performance.md":     {start: noServer, excused: map[string]string{"make bench": tooLong, "RUN='make bench'": tooLong}},
	"docs/monitoring.md":      {excused: map[string]string{"scrape_configs:": "It is for Prometheus."}},
	"docs/access.md": {before: func(r *reader) {
		// A provider is first asked when someone signs in.
		nobody := r.mock(http.NotFound)
		r.standIns["https://id.example.com"], r.standIns["https://sluice.example.com"] = nobody, nobody
		r.env["SLUICE_DATABASE_URL"] = pgtest.NewDatabase(r.T)
	}},
	"docs/how-to/send-to-a-webhook.md": {
		before: func(r *reader) { r.env["HOOK_URL"] = r.mock(func(http.ResponseWriter, *http.Request) {}) },
		after:  func(r *reader) { require.Equal(r, 5, r.stream("customer-events", "exported").At("exported").Int()) },
	},
	"docs/how-to/copy-a-table.md": {
		before: func(r *reader) {
			r.env["SHOP_URL"] = pgtest.NewDatabase(r.T)
			pgtest.Exec(r.T, r.env["SHOP_URL"], "create table invoices (id int primary key); insert into invoices values (7)")
		},
		after: func(r *reader) { r.expect("select id from invoices", "7") },
	},
	"docs/api.md": {before: func(r *reader) {
		r.standIns["ws://127.0.0.1:8080"] = strings.Replace(r.URL, "http", "ws", 1)
		r.languages["js"] = subscribeInNode
	}},
	"docs/operations.md": {
		excused: map[string]string{"docker build": needDocker, "docker run": needDocker},
		before: func(r *reader) {
			r.standIns["0.0.0.0:8080"] = "127.0.0.1:0"
			r.standIns["postgres://sluice@db.example.com/sluice"] = quoted(pgtest.NewDatabase(r.T))
			r.standIns[`"$SLUICE_DATABASE_URL"`] = quoted(r.server.Config.DatabaseURL)
			r.env["EMPTY_DATABASE_URL"] = pgtest.NewDatabase(r.T)
		},
		after: func(r *reader) {
			r.moveTo(r.env["EMPTY_DATABASE_URL"])
			require.Equal(r, 3, r.stream("german-customers", "exported").At("exported").Int())
		},
	},
	"docs/targets.md": {
		before: func(r *reader) {
			r.standIns["postgres://app@db.example.com/dw"], r.env["DW_PASSWORD"] = r.warehouseURL, pgtest.Password(r.T, r.warehouseURL)
		},
		after: func(r *reader) { r.sluice("target", "check", "warehouse") },
	},
	"docs/streams.md": {after: func(r *reader) {
		r.wait("german-customers")
		r.expect(`select last_name, "customer.Email" from customers order by 1`, "Brandt ********", "Vogt ********")
	}},
	"docs/filters-and-actions.md": {
		before: func(r *reader) {
			r.languages["yaml"] = func(r *reader, members string) {
				r.applyFile("kind: stream\nmetadata: {name: example}\nspec:\n  " + strings.ReplaceAll(members, "\n", "\n  ") +
					"export: {target: warehouse, mappings: [{source: customer.Phone, name: phone}, {source: report.Gross, name: gross}]}")
			}
			r.languages["text"] = func(r *reader, expressions string) {
				for expression := range strings.Lines(expressions) {
					r.run("computed", `actions: [{type: expression, field: report.Result, expression: %q}],
						export: {target: warehouse, mappings: [{source: report.Result, name: result}]}`, expression)
					r.expect("select count(*) from computed", "5")
				}
			}
		},
		after: func(r *reader) {
			r.sluice("stream", "start", "example")
			r.wait("example")
			r.expect("select phone, gross::numeric(12, 2) from example order by 2 desc limit 2", "********1 01 1487500.00", "********0103 368900.00")
		},
	},
	"docs/importing.md": {before: func(r *reader) {
		r.save("erp.csv", "CustomerId,Terms\n1,30 days\n2,N/A\n")
		invoices := excelize.NewFile()
		require.NoError(r, invoices.SetSheetRow("Sheet1", "A1", &[]any{"InvoiceId", "Total"}))
		require.NoError(r, invoices.SetSheetRow("Sheet1", "A2", &[]any{1, 19.99}))
		require.NoError(r, invoices.SaveAs(filepath.Join(r.dir, "invoices.xlsx")))
	}},
	"docs/verification.md": {before: func(r *reader) {
		r.failing = regexp.MustCompile(`verify german-customers$`)
		r.exec(`update customers set "Id" = '0b0e7c1a-52c4-4d5e-9a53-0c6f6f1f7d11' where last_name = 'Vogt';
			update customers set last_name = 'Brand' where last_name = 'Brandt'`)
	}},
	"docs/erasure.md": {before: func(r *reader) {
		r.run("customer-events", "export: {target: warehouse, name: changes, mode: event_log}")
		r.sluice("records", "set", "/Customer#import:2", "customer.City=Ulm")
	}},
	"docs/data-streams.md": {
		before: func(r *reader) { r.env["BOOKINGS_KEY"] = "a key" },
		after: func(r *reader) {
			r.ingest("bookings-in", `{"id": 1, "placed": "2026-12-31 10:00:00"}`)
			r.sluice("pipeline", "wait", "count-bookings")
			require.Equal(r, []string{`{"op":"c","before":null,"after":{"placed_on":"2026-12-31","bookings":1}}`}, r.retained("daily"))
			r.sluice("stream", "start", "customers-export")
			r.wait("customers-export")
			require.Len(r, r.retained("customers"), 5)
		},
	},
	"docs/pipelines.md": {
		before: func(r *reader) {
			count := 0
			r.languages["sql"] = func(r *reader, query string) {
				count++
				r.sluice("pipeline", "create", "--name", fmt.Sprint("query", count), "--create-output", fmt.Sprint("INSERT INTO result", count, " ", query))
			}
		},
		after: func(r *reader) {
			r.sluice("query", "-X", "activate")
			r.ingest("shops", `{"id": 1, "country": "NO"}`)
			r.ingest("sales", `{"shop": 1, "total": 19.99}`)
			r.ingest("clicks", `{"visitor": 1, "page": "home", "clicked_at": "2026-12-31 10:00:00"}`, `{"visitor": 1, "page": "cart", "clicked_at": "2026-12-31 10:02:00"}`)
			for _, pipeline := range []string{"revenue", "query1", "query2"} {
				r.sluice("pipeline", "wait", pipeline)
			}
			require.Equal(r, []string{`{"op":"c","before":null,"after":{"country":"NO","total":19.99}}`}, r.retained("country_revenue"))
			require.Equal(r, []string{`{"window_start":"2026-12-31 10:00:00","page":"home","views":1}`}, r.retained("result1"))
			require.Equal(r, []string{`{"page":"home","came_from":"outside"}`}, r.retained("result2"))
		},
	},
	"docs/connections.md": {
		before: func(r *reader) {
			geo := pgtest.NewDatabase(r.T)
			pgtest.Exec(r.T, geo, "create table cities (name text primary key); insert into cities values ('Graz')")
			r.standIns["postgres://app@db.example.com/geo"] = quoted(geo)
		},
		after: func(r *reader) {
			r.eventually("select name from cities", "Graz")
			r.sluice("connection", "delete", "cities", "--force")
		},
	},
	"docs/connectors/postgres-cdc.md": {
		start: emptyServer,
		before: func(r *reader) {
			r.exec("create schema sales; create table sales.invoices (id int primary key); insert into sales.invoices values (1)")
			r.standIns["postgres://app@db.example.com:5432/shop"] = quoted(r.warehouseURL)
		},
		after: func(r *reader) {
			r.caughtUp("invoices")
			require.Equal(r, []string{`{"op":"r","before":null,"after":{"id":1}}`}, r.retained("invoices"))
			r.dropCDC("invoices")
		},
	},
	"docs/connectors/kafka-source.md": {
		start: emptyServer,
		before: func(r *reader) {
			r.standIns["kafka.example.com:9092"] = r.brokerWith("shop.stock", `{"op": "c", "after": {"item": 1, "quantity": 8}}`)
		},
		after: func(r *reader) {
			r.caughtUp("stock")
			require.Equal(r, []string{`{"op":"c","before":null,"after":{"item":1,"quantity":8}}`}, r.retained("stock"))
		},
	},
	"docs/connectors/datagen.md": {
		start:   emptyServer,
		excused: map[string]string{"[2026-12-31T": "It is a sample of random output."},
		after: func(r *reader) {
			require.Contains(r, r.sluice("stream", "preview", "requests", "--start-position", "earliest", "--count", "1"), " HTTP/")
		},
	},
	"docs/connectors/file.md": {
		start:   emptyServer,
		excused: map[string]string{"SLUICE_CI_SERVERS='seaweedfs azurite'": testsOfCI},
		before: func(r *reader) {
			bucket := r.mock(func(response http.ResponseWriter, request *http.Request) {
				if !strings.HasPrefix(request.URL.Path, "/exports/sales/") {
					response.WriteHeader(http.StatusForbidden)
				}
			})
			// Without keys of its own, the target would look for the machine's.
			r.standIns[`"s3://exports/sales"`] = fmt.Sprintf(`"s3://exports/sales", endpoint: %q, access_key_id: id, secret_access_key: secret`, bucket)
		},
		after: func(r *reader) { r.sluice("target", "check", "lake") },
	},
	"docs/connectors/postgres.md": {start: emptyServer, before: grantToANewUser},
	"docs/connectors/http.md": {start: noServer, excused: map[string]string{
		"POST /path": "It is a sample of what Sluice sends.", "SLUICE_TEST_HTTP_URL=": "It needs the reader's endpoint.",
	}},
	"docs/connectors/kafka.md": {start: noServer, excused: map[string]string{"SLUICE_TEST_KAFKA_BROKERS=": "It needs a real Kafka."}},
	"docs/connectors/sqlserver.md": {start: noServer, excused: map[string]string{
		"grant ": "It needs a real SQL Server.", "SLUICE_TEST_SQLSERVER_URL=": "It needs a real SQL Server.",
		"SLUICE_CI_SERVERS=tsql": "It rewrites files of the checkout.",
	}},
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// brokerWith returns the address of a broker that has one message.
func (r *reader) brokerWith(topic, message string) string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic))
	require.NoError(r, err)
	r.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	require.NoError(r, err)
	defer producer.Close()
	require.NoError(r, producer.ProduceSync(r.Context(), &kgo.Record{Topic: topic, Value: []byte(message)}).FirstErr())
	return cluster.ListenAddrs()[0]
}

// subscribeInNode has a subtest of its own, so that the rest of the page runs where graphql-ws is missing.
func subscribeInNode(r *reader, script string) {
	r.Run("graphql-ws", func(t *testing.T) {
		folder := os.Getenv("SLUICE_TEST_GRAPHQL_SCRIPTS")
		if folder == "" {
			pgtest.Missing(t, "no graphql-ws: run `.ci/run test`, which sets SLUICE_TEST_GRAPHQL_SCRIPTS")
		}
		inner := *r
		inner.world = &world{T: t}
		require.NoError(t, os.Symlink(filepath.Join(folder, "node_modules"), filepath.Join(r.dir, "node_modules")))
		inner.save("example.mjs", `import { createClient } from "graphql-ws"; import ws from "ws";
			globalThis.WebSocket ??= ws; const token = process.env.SLUICE_TOKEN;`+script)
		inner.runUntil("node example.mjs", "german-customers")
	})
}

// grantToANewUser requires that a block of grants is what a user lacks to be exported to.
func grantToANewUser(r *reader) {
	user, password := "test_"+strings.ToLower(rand.Text()), rand.Text()
	database := r.rows("select current_database()")[0]
	r.exec(fmt.Sprintf("create schema sales; create role %s login password '%s'; revoke temporary on database %s from public", user, password, database))
	r.Cleanup(func() { pgtest.Exec(r.T, r.warehouseURL, fmt.Sprintf("drop owned by %s; drop role %[1]s", user)) })
	address, err := url.Parse(r.warehouseURL)
	require.NoError(r, err)
	address.User = url.UserPassword(user, password)
	r.standIns["to sluice"], r.standIns["database crm"] = "to "+user, "database "+database
	r.languages["sql"] = func(r *reader, grants string) {
		if policy, found := strings.CutPrefix(grants, "create policy"); found {
			r.exec("alter table sales.items enable row level security, force row level security")
			r.exec("create policy" + strings.Replace(policy, "on customers", "on sales.items", 1))
			r.sluice("stream", "verify", "items")
			return
		}
		r.refused("target", "test", "--connector", "postgres", "--prop", "url="+address.String(), "--prop", "schema=sales")
		r.exec(grants)
		r.addTargetOf("crm", "postgres", "url: %q, schema: sales", address)
		r.fill(1)
		r.run("items", "export: {target: crm}")
		r.expect("select count(*) from sales.items", "1")
	}
}
