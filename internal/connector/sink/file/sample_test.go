package file_test

import (
	"crypto/rand"
	"fmt"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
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
