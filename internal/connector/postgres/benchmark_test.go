package postgres_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/value"
)

// BenchmarkFirstLoad stages batches of 5,000 rows of 18 columns and about 600
// bytes. By turns it copies the same rows, encoded beforehand, into an equal table.
func BenchmarkFirstLoad(b *testing.B) {
	const batchSize = 5000
	var columns []connector.Column
	var texts []string
	for i := range 12 {
		columns = append(columns, connector.Column{Name: fmt.Sprint("field", i), Type: value.Text})
		texts = append(texts, strings.Repeat("x", 38))
	}
	builtins := []string{"1", strings.Repeat("h", 24), "/Customer#crm:1234567", "/Customer", "2026-03-01T12:00:00.123456Z"}
	f := newFixture(b, connector.Synchronized, columns...)
	require.NoError(b, f.Begin(true))
	f.exec("create table raw (like customers including all)")

	var staging, copying time.Duration
	total := 0
	for b.Loop() {
		var encoded bytes.Buffer
		rows := make([]connector.Row, batchSize)
		for i := range rows {
			total++
			rows[i] = f.Row(fmt.Sprint(total), texts...)
			for j, text := range builtins {
				rows[i].Values[1+j] = value.Of(text)
			}
			fmt.Fprintf(&encoded, "%s\t%s\t%s\n", rows[i].Key, strings.Join(builtins, "\t"), strings.Join(texts, "\t"))
		}

		start := time.Now()
		require.NoError(b, f.Stage(rows...))
		staging += time.Since(start)

		start = time.Now()
		_, err := f.conn.PgConn().CopyFrom(b.Context(), &encoded, "copy raw from stdin")
		require.NoError(b, err)
		copying += time.Since(start)
	}
	b.ReportMetric(float64(total)/staging.Seconds(), "staged-rows/s")
	b.ReportMetric(float64(total)/copying.Seconds(), "copied-rows/s")
	b.ReportMetric(copying.Seconds()/staging.Seconds(), "of-raw-COPY")
}
