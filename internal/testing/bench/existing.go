package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// loadIntoExistingTable loads into a table that has columns of its owner's, and older values for every second record.
func loadIntoExistingTable(r *rig) error {
	flatten, err := r.flatten(0)
	if err != nil {
		return err
	}
	var names, assignments []string
	for _, p := range properties {
		names = append(names, p.name)
		if p.name != "id" {
			assignments = append(assignments, fmt.Sprintf("%s = excluded.%[1]s", p.name))
		}
	}
	columns := strings.Join(names, ", ")
	exec := func(format string, args ...any) error {
		return fault.ErrorOf(r.warehouse.Exec(r.ctx, fmt.Sprintf(format, args...)))
	}
	ownersTable := func(name string) error {
		return exec(`drop table if exists %s; create table %[1]s (%s, remark text not null default '', primary key (id));
			insert into %[1]s (id, company, remark) select id, 'older', 'theirs' from generate_series(2, %[3]d, 2) id`, name, propertyColumns(), r.records)
	}

	byHand := side{
		name:    "COPY and upsert",
		prepare: func() error { return ownersTable("upserted") },
		work: func() error {
			return errors.Join(exec("begin; create temporary table batch (%s) on commit drop", propertyColumns()),
				r.pipe(fmt.Sprintf("select %s from (%s) flat", columns, flatten), "batch"),
				exec("insert into upserted (%s) table batch on conflict (id) do update set %s; commit", columns, strings.Join(assignments, ", ")))
		},
		check: nothing,
	}

	var peak int
	sluice := r.load("matched", "warehouse", func() error {
		const checksum = "(select (count(*), sum(hashtextextended(t::text, 0))) from %s t)"
		var same bool
		err := r.warehouse.QueryRow(r.ctx, fmt.Sprintf("select "+checksum+" = "+checksum, "matched", "upserted")).Scan(&same)
		if err == nil && !same {
			err = errors.New("the tables matched and upserted differ")
		}
		used, memoryErr := r.peakMemory()
		peak = max(peak, used)
		return errors.Join(err, memoryErr, exec("drop table matched"), r.remove("matched"))
	})
	sluice.prepare = func() error {
		r.stopServer() // The new process's peak is that of the load.
		document := strings.Replace(streamDocument("matched", "warehouse"), "mappings:", "match_on: [id], mappings:", 1)
		return errors.Join(r.startServer(), ownersTable("matched"), r.apply("%s", document))
	}
	if err := r.compare(byHand, sluice, 0.7); err != nil {
		return err
	}
	printPeakMemory(peak)
	return exec("drop table upserted")
}
