package elasticsearch_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
)

// BenchmarkFirstLoad stages each batch, and posts it as one ready-made bulk body to an equal index.
func BenchmarkFirstLoad(b *testing.B) {
	const batchRows = 5000
	var columns []connector.Column
	for i := range 11 {
		columns = append(columns, text(fmt.Sprint("customer.field", i)))
	}
	s, bare := newStream(b, columns...), newStream(b, columns...)
	load := s.begin()
	bare.begin()
	documents := connector.NewDocuments(s.container)

	var staging, posting time.Duration
	count := 0
	for b.Loop() {
		var rows []connector.Row
		var body []byte
		for range batchRows {
			count++
			mapped := values{"name": fmt.Sprint("Customer ", count)}
			for i, column := range columns {
				mapped[column.Name] = fmt.Sprint("value ", i, " of customer ", count*(i+1)%9973)
			}
			row := s.Row(connector.Insert, strconv.Itoa(count), mapped)
			rows = append(rows, row)
			body = append(documents.Append(fmt.Appendf(body, `{"index":{"_id":%q}}`+"\n", row.Key), &row), '\n')
		}
		ready := string(body)

		start := time.Now()
		require.NoError(b, s.stage(load, rows...))
		staging += time.Since(start)

		start = time.Now()
		answer := bare.must("POST /"+bare.container.Name+"/_bulk?filter_path=errors", ready)
		posting += time.Since(start)
		require.JSONEq(b, `{"errors":false}`, string(answer))
	}
	b.ReportMetric(float64(count)/staging.Seconds(), "rows/s")
	b.ReportMetric(float64(count)/posting.Seconds(), "bare-rows/s")
	b.ReportMetric(posting.Seconds()/staging.Seconds(), "ratio")
}
