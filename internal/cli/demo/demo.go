// Package demo fills a server with sample records and running streams.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/records/recordservice"
)

//go:embed streams.yaml
var definitions string

const sampleQuery = "select name, country, account, credit_limit from demo.suppliers order by name limit 5"

// Demo exports to the schema demo of Sluice's own database, so that it needs nothing else.
type Demo struct {
	Records     *recordservice.Service
	Manifests   *manifest.Service
	Exports     *exportstream.Service
	DatabaseURL string
}

// Run sets the demo up, or back to its start, and prints the result with what to try next.
func (d Demo) Run(ctx context.Context, out io.Writer) error {
	warehouse, err := pgx.Connect(ctx, d.DatabaseURL)
	if err != nil {
		return err
	}
	defer func() { _ = warehouse.Close(ctx) }()
	if _, err := warehouse.Exec(ctx, "create schema if not exists demo"); err != nil {
		return err
	}
	records := sampleRecords()
	if _, err := d.Records.Write(ctx, records); err != nil {
		return err
	}
	files := []manifest.File{{Name: "demo", Content: definitions}}
	if _, err := d.Manifests.Apply(ctx, files, map[string]string{"DATABASE_URL": d.DatabaseURL}, false); err != nil {
		return err
	}
	for _, name := range []string{"european-suppliers", "supplier-changes", "supplier-feed"} {
		if _, err := d.Exports.Start(ctx, name); err != nil {
			return err
		}
		if _, err := d.Exports.Await(ctx, name, time.Minute, false); err != nil {
			return err
		}
	}
	table, err := readSample(ctx, warehouse)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, `
The demo has %d golden records. The stream european-suppliers keeps some of them, masked, in the table demo.suppliers:

%s
In another terminal, change a record and watch the table follow:

  %[3]s records set '/Supplier#demo:1' supplier.creditLimit=99999.99
  %[3]s stream log european-suppliers --limit 3
  %[3]s stream preview country_credit --start-position earliest --count 7
  psql '%[4]s' -c '%[5]s'

`, len(records), table, programName(), withoutPassword(d.DatabaseURL), sampleQuery)
	return err
}

func readSample(ctx context.Context, warehouse *pgx.Conn) (string, error) {
	rows, err := warehouse.Query(ctx, sampleQuery)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "  name\tcountry\taccount\tcredit_limit")
	var name, country, account, creditLimit string
	_, err = pgx.ForEachRow(rows, []any{&name, &country, &account, &creditLimit}, func() error {
		_, err := fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", name, country, account, creditLimit)
		return err
	})
	_ = table.Flush() // It writes to memory.
	return text.String(), err
}

// programName returns the words that run this program again.
func programName() string {
	if strings.Contains(filepath.ToSlash(os.Args[0]), "/go-build") {
		return "go run ./cmd/sluice"
	}
	return os.Args[0]
}

func withoutPassword(databaseURL string) string {
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		return "DATABASE_URL"
	}
	if parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	}
	if query := parsed.Query(); query.Has("password") {
		query.Del("password")
		parsed.RawQuery = query.Encode()
	}
	return parsed.String()
}
