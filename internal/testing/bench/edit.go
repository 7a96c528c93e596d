package main

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// filterEdit sets an edit of a filter against the first load before it. The edit takes half a percent of the records out of the
// stream, and brings as many in.
func filterEdit(r *rig) error {
	const moved = segments / 200
	document := func(from, to int) string {
		return filteredStreamDocument("edited", "warehouse",
			fmt.Sprintf("{all: [{field: EntityType, op: equals, value: /Customer}, {field: customer.segment, op: between, value: [%d, %d]}]}", from, to))
	}
	load := r.load("edited", "warehouse", nothing)
	create := load.prepare
	load.name, load.prepare = "first load", func() error {
		return errors.Join(create(), r.apply("%s", document(moved, segments-1)))
	}

	var loadedAt time.Time
	var loaded, written, peak int
	edit := side{
		name: "edit",
		prepare: func() error {
			err := r.warehouse.QueryRow(r.ctx, `select max("Timestamp"), count(*) from edited`).Scan(&loadedAt, &loaded)
			r.stopServer() // The new process's peak is that of the edit.
			return errors.Join(err, r.startServer())
		},
		work: func() error {
			// With JSON output, apply makes no plan first.
			if err := r.sluice(strings.NewReader(document(0, segments-1-moved)), "apply", "-", "-o", "json"); err != nil {
				return err
			}
			return r.query(`mutation { awaitStream(id: "edited", timeoutSeconds: 1800, strict: true) { userErrors { message } } }`)
		},
		check: func() error {
			var kept, entered, stale int
			err := r.warehouse.QueryRow(r.ctx, `select count(*) filter (where "Timestamp" <= $1), count(*) filter (where "Timestamp" > $1),
				count(*) filter (where segment >= $2) from edited`, loadedAt, segments-moved).Scan(&kept, &entered, &stale)
			if err != nil {
				return err
			}
			if stale > 0 || kept+entered != loaded {
				return fmt.Errorf("the table has %d rows instead of %d, and %d of them have left the filter", kept+entered, loaded, stale)
			}
			written = entered + loaded - kept
			used, err := r.peakMemory()
			peak = max(peak, used)
			return err
		},
	}
	if err := r.compare(load, edit, 3); err != nil {
		return err
	}
	fmt.Printf("  %.2f%% of the records were written or deleted %s\n", 100*float64(written)/float64(r.records), against(written <= r.records/100, "1%"))
	printPeakMemory(peak)
	return r.remove("edited")
}
