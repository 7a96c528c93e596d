package record_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const (
	importedRecords = 8000
	pageRecords     = 100
	// rowsPerRecord allows for a version, the one before it and a few probes of indexes.
	rowsPerRecord = 6
)

// spokes returns writes of the records from one number up to another, each with an edge to the record "hub".
func spokes(from, to int, n string) (writes []record.Write) {
	for key := from; key < to; key++ {
		write := number(key, n)
		write.Edges = []record.Edge{{Type: "/Spoke", To: code("hub")}}
		writes = append(writes, write)
	}
	return writes
}

func TestReadsCostTheirPageWhateverTheStatistics(t *testing.T) {
	t.Parallel()
	for _, statistics := range []string{"none", "from before the import", "fresh"} {
		t.Run(statistics, func(t *testing.T) {
			t.Parallel()
			meter := pgtest.NewMeter(t)
			f := fixture{t, record.NewStore(meter.Pool, func() {}), meter.Pool}
			// Statistics of this log say that every version is of one record.
			var edits []record.Write
			for n := range 300 {
				edits = append(edits, number("hub", strconv.Itoa(n)))
			}
			f.write(edits...)
			if statistics == "from before the import" {
				meter.Exec("analyze")
			}
			start := f.head()
			for from := 0; from < importedRecords; from += 1000 {
				rows := meter.RowsRead(func() { f.write(spokes(from, from+1000, "1")...) })
				require.Less(t, rows, 1000*rowsPerRecord, "an import's batch")
			}
			f.write(spokes(importedRecords/2, importedRecords, "2")...)
			if statistics == "fresh" {
				meter.Exec("analyze")
			}
			for name, read := range pageReads(f, start) {
				rows := meter.RowsRead(func() { require.NoError(t, read(), name) })
				assert.Less(t, rows, pageRecords*rowsPerRecord, name)
			}
		})
	}
}

// pageReads returns the reads and writes that concern at most pageRecords records. The import began after start.
func pageReads(f fixture, start int64) map[string]func() error {
	ctx, head, hub := f.Context(), f.head(), []string{string(code("hub"))}
	positive, err := filter.Compile(&filter.Node{Field: "item.n", Op: filter.Greater, Value: []string{"0"}}, field.NewCatalog(numbers.Fields...).Lookup)
	require.NoError(f, err)
	selection := record.Selection{Filter: positive, Fields: numbers.Fields}
	var ids []uuid.UUID
	var keys []string
	for key := range pageRecords {
		ids, keys = append(ids, code(key).ID()), append(keys, code(key).ID().String())
	}
	fullPage := func(page record.Page, err error) error {
		assert.Len(f, page.Entries, pageRecords)
		return err
	}
	return map[string]func() error{
		"a snapshot":       func() error { return fullPage(f.Snapshot(ctx, selection, head, start, pageRecords)) },
		"changes":          func() error { return fullPage(f.Changes(ctx, selection, start, head, pageRecords)) },
		"chosen records":   func() error { return fullPage(f.At(ctx, selection, head, 0, keys)) },
		"current versions": func() error { return fault.ErrorOf(f.Get(ctx, ids)) },
		"membership":       func() error { return fault.ErrorOf(f.Unselected(ctx, selection, head, keys)) },
		"all positions":    func() error { return fault.ErrorOf(f.AllPositions(ctx, keys)) },
		"positions":        func() error { return fault.ErrorOf(f.Positions(ctx, code("hub").ID(), pageRecords)) },
		"in transit":       func() error { return fault.ErrorOf(f.InTransit(ctx, head-10, head, keys)) },
		"history": func() error {
			_, _, err := f.History(ctx, code("hub").ID(), math.MaxInt64, pageRecords)
			return err
		},
		"the last erasure": func() error {
			_, _, err := f.LastErasure(ctx, head-10)
			return err
		},
		"incoming edges": func() error {
			return fault.ErrorOf(f.Incoming(ctx, []record.IncomingRequest{{Codes: hub, At: head}}, pageRecords))
		},
		"a page of incoming edges": func() error {
			_, _, err := f.IncomingNow(ctx, hub, record.EdgeCursor{}, pageRecords)
			return err
		},
		"removed edges": func() error {
			at := f.head() + 1
			f.write(record.Write{Code: code(pageRecords), ClearEdgeTypes: []string{"/Spoke"}})
			changes, err := f.Incoming(ctx, []record.IncomingRequest{{Codes: hub, At: at, Changes: true}}, 0)
			if err == nil {
				assert.Len(f, changes[0], 1)
			}
			return err
		},
		"a prepared batch": func() error {
			batch, err := f.Prepare(ctx, spokes(1000, 1000+pageRecords, "3"))
			require.NoError(f, err)
			return fault.ErrorOf(f.Commit(ctx, batch))
		},
	}
}
