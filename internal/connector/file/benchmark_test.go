package file_test

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/file/format"
	"github.com/sluice/sluice/internal/value"
)

// sampleRows have 18 columns and about 550 bytes, most of them random, so that they hardly compress.
func sampleRows(n int) (connector.Container, []connector.Row) {
	c := containerOf(append(connector.BuiltinColumns(connector.Synchronized), number("amount", ""), connector.Column{Name: "since", Type: value.Date})...)
	for i := range 10 {
		c.Columns = append(c.Columns, text(fmt.Sprint("field", i)))
	}
	rows := make([]connector.Row, n)
	for i := range rows {
		texts := []string{
			uuid.NewString(), "1", rand.Text()[:24], fmt.Sprint("/Customer#crm:", i), "/Customer", "2026-03-01T12:00:00.123456Z",
			fmt.Sprint(i, ".99"), "2020-02-29", `1 "High" St, Leeds`,
		}
		for len(texts) < len(c.Columns) {
			texts = append(texts, rand.Text()+rand.Text()[:16])
		}
		rows[i] = row(texts...)
	}
	return c, rows
}

// BenchmarkExport writes one file, of 5,000 rows for each iteration, and screens the rows as the engine does.
func BenchmarkExport(b *testing.B) {
	c, rows := sampleRows(5000)
	for _, kind := range []string{"folder", "s3", "azure"} {
		for _, name := range format.Names {
			b.Run(kind+"/"+name, func(b *testing.B) {
				target := places[kind](b).connect(b, connector.Settings{"format": name})
				b.ReportAllocs()
				b.ResetTimer()
				_, err := target.Export(b.Context(), c, "run", "out", func(yield func([]connector.Row, error) bool) {
					for range b.N {
						for i := range rows {
							if reason := target.Refuse(c, &rows[i]); reason != "" {
								b.Fatal(reason)
							}
						}
						if !yield(rows, nil) {
							return
						}
					}
				})
				require.NoError(b, err)
				b.ReportMetric(float64(b.N*len(rows))/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
