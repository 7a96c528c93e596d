package streamlog_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// meteredLog is a change stream's log with one field, its key.
type meteredLog struct {
	*streamlog.Log
	t     *testing.T
	meter pgtest.Meter
}

func newMeteredLog(t *testing.T, meter pgtest.Meter, id string) meteredLog {
	t.Helper()
	keyed, err := schema.Spec{Fields: []schema.FieldSpec{{Name: "id", Type: "string primary key"}}}.Define(nil)
	require.NoError(t, err)
	log := &streamlog.Log{ID: id, Schema: keyed, Version: 1, Partitions: 1, RetentionSeconds: 3600}
	require.NoError(t, pgx.BeginFunc(t.Context(), meter.Pool, func(tx pgx.Tx) error { return log.Save(t.Context(), tx) }))
	_, err = meter.Pool.Exec(t.Context(), "insert into reader (id) values ($1)", id)
	require.NoError(t, err)
	return meteredLog{log, t, meter}
}

// put writes count rows, whose keys keyOf gives.
func (l meteredLog) put(count int, keyOf func(int) int) {
	l.t.Helper()
	changes := make([]streamlog.Change, count)
	for i := range changes {
		// Long keys make the index by key deeper than the one by position, as it is in any large log.
		changes[i] = streamlog.Change{Op: schema.Create, Row: schema.Row{value.Of(fmt.Sprintf("%0100d", keyOf(i)))}}
	}
	require.NoError(l.t, pgx.BeginFunc(l.t.Context(), l.meter.Pool, func(tx pgx.Tx) error {
		writer, err := l.Lock(l.t.Context(), tx)
		require.NoError(l.t, err)
		return writer.Append(l.t.Context(), changes)
	}))
}

func TestAChangeStreamCostsItsPageWhateverTheStatistics(t *testing.T) {
	t.Parallel()
	const written, batch, page, rowsPerEntry = 8000, 1000, 100, 5
	keysOfTheOther := map[string]int{"of a stream with two keys": 2, "of a stream with many keys": batch}
	for _, statistics := range []string{"none", "of a stream with two keys", "of a stream with many keys", "fresh"} {
		t.Run(statistics, func(t *testing.T) {
			t.Parallel()
			meter := pgtest.NewMeter(t)
			if keys, stale := keysOfTheOther[statistics]; stale {
				newMeteredLog(t, meter, "0000000a").put(written, func(i int) int { return i % keys })
				meter.Exec("analyze")
			}
			log := newMeteredLog(t, meter, "0000000b")
			for from := 0; from < written; from += batch {
				rows := meter.RowsRead(func() { log.put(batch, func(i int) int { return from + i }) })
				require.Less(t, rows, batch*rowsPerEntry, "a write")
			}
			log.put(page/2, func(i int) int { return 2 * i })
			if statistics == "fresh" {
				meter.Exec("analyze")
			}

			assert.Less(t, meter.RowsRead(func() {
				entries, err := log.Read(t.Context(), meter.Pool, 0, page)
				require.NoError(t, err)
				require.Len(t, entries, page)
			}), page*rowsPerEntry, "a page of entries")

			assert.Less(t, meter.RowsRead(func() {
				var last int
				require.NoError(t, meter.Pool.QueryRow(t.Context(), "select max(position) from (select position from "+
					log.Rows("$1", "$2")+" e order by position limit $3) page", 0, written+page/2, page).Scan(&last))
				require.Equal(t, page+page/2, last, "the rows that were written again are passed over")
			}), page*rowsPerEntry, "a page of rows")

			assert.Less(t, meter.RowsRead(func() {
				var position int
				require.NoError(t, meter.Pool.QueryRow(t.Context(), "select position from "+log.RowsOf("$3", "$1", "$2")+
					" e order by position limit 2", 0, written, []string{fmt.Sprintf("%0100d", written-1)}).Scan(&position))
				require.Equal(t, written, position)
			}), page, "a chosen row")
		})
	}
}
