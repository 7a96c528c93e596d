package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
)

func exportedColumns() []string {
	names := []string{"Id", "PersistVersion", "PersistHash", "OriginEntityCode", "EntityType", "Timestamp"}
	for _, p := range properties {
		names = append(names, p.name)
	}
	return names
}

func propertyColumns() string {
	var columns []string
	for _, p := range properties {
		columns = append(columns, p.name+" "+p.column)
	}
	return strings.Join(columns, ", ")
}

// newTable makes an empty table like the one that Sluice exports to.
func (r *rig) newTable(name string) error {
	_, err := r.warehouse.Exec(r.ctx, fmt.Sprintf(`drop table if exists %s; create table %[1]s ("Id" uuid primary key, "PersistVersion" bigint,
		"PersistHash" text, "OriginEntityCode" text, "EntityType" text, "Timestamp" timestamptz, %s)`, name, propertyColumns()))
	return err
}

// sameAsCopied returns a check that a table has all records, with the values of the table copied.
func (r *rig) sameAsCopied(table string) func() error {
	checksum := func(table string) (sum string, err error) {
		var count int
		err = r.warehouse.QueryRow(r.ctx, fmt.Sprintf(`select count(*), sum(hashtextextended(row("Id", "OriginEntityCode", %s)::text, 0))::text from %s`,
			strings.Join(exportedColumns()[6:], ", "), table)).Scan(&count, &sum)
		return sum, r.expectAll(count, err)
	}
	return func() error {
		want, wantErr := checksum("copied")
		got, err := checksum(table)
		if err := errors.Join(wantErr, err); err != nil || got == want {
			return err
		}
		return fmt.Errorf("the tables copied and %s differ", table)
	}
}

// coldLoad does what a new user does: it imports into a new database and starts a stream at once. Each round has its own database.
func coldLoad(r *rig) error {
	var copying, loading []time.Duration
	for range r.rounds {
		err := r.beside(r.size, func(cold *rig) error {
			loaded, err := cold.time(cold.load("loaded", "warehouse", nothing))
			if err != nil {
				return err
			}
			flatten, err := cold.flatten(0)
			if err != nil {
				return err
			}
			copied, err := cold.time(side{
				prepare: func() error { return cold.newTable("copied") },
				work:    func() error { return cold.pipe(flatten, "copied") },
				check:   cold.sameAsCopied("loaded"),
			})
			copying, loading = append(copying, copied), append(loading, loaded)
			return err
		})
		if err != nil {
			return err
		}
	}
	report(r.size, []rival{{side{name: "COPY (SELECT …) | COPY"}, 0.7}, {side: side{name: "Sluice"}}}, [][]time.Duration{copying, loading})
	return nil
}

func firstLoadIntoPostgres(r *rig) error {
	flatten, err := r.flatten(0)
	if err != nil {
		return err
	}
	bento, err := r.bento(flatten, "peer", "")
	if err != nil {
		return err
	}
	into := func(name, table string, work func() error) side {
		return side{name, func() error { return r.newTable(table) }, work, r.sameAsCopied(table)}
	}
	// Sluice builds its key at the end, and so can whoever writes the COPY.
	keyLast := into("the same, with the key last", "keyed_last", func() error {
		alter := func(action string) error {
			return fault.ErrorOf(r.warehouse.Exec(r.ctx, "alter table keyed_last "+action))
		}
		return errors.Join(alter("drop constraint keyed_last_pkey"), r.pipe(flatten, "keyed_last"), alter(`add primary key ("Id")`))
	})
	err = r.race(r.records, r.load("loaded", "warehouse", r.sameAsCopied("loaded")),
		rival{into("COPY (SELECT …) | COPY", "copied", func() error { return r.pipe(flatten, "copied") }), 0.7},
		rival{keyLast, 0.7}, rival{into("Bento", "peer", bento), 4})
	return errors.Join(err, r.remove("loaded"))
}

// catchUp has every record change while the stream is paused.
func catchUp(r *rig) error {
	flatten, err := r.flatten(0)
	if err != nil {
		return err
	}
	var assignments []string
	for _, name := range exportedColumns()[1:] {
		assignments = append(assignments, fmt.Sprintf("%q = excluded.%[1]q", name))
	}
	upsert := `on conflict ("Id") do update set ` + strings.Join(assignments, ", ")
	bento, err := r.bento(flatten, "peer", upsert)
	sluice := r.load("loaded", "warehouse", r.sameAsCopied("loaded"))
	err = errors.Join(err, r.newTable("copied"), r.pipe(flatten, "copied"), r.newTable("peer"), r.pipe(flatten, "peer"), sluice.prepare(), sluice.work())
	if err != nil {
		return err
	}
	exec := func(sql string) error { return fault.ErrorOf(r.warehouse.Exec(r.ctx, sql)) }
	edition := 0
	byHand := side{
		name: "COPY and upsert",
		prepare: func() error {
			edition++
			file, err := r.writeRecords(1, r.records, edition)
			if err != nil {
				return err
			}
			return errors.Join(r.sluice(nil, "stream", "pause", "loaded"), r.importRecords(file, "import"),
				fault.ErrorOf(r.flatten(edition)), exec("vacuum analyze copied, peer"))
		},
		work: func() error {
			return errors.Join(exec("begin; create temporary table batch (like copied) on commit drop"), r.pipe(flatten, "batch"),
				exec("insert into copied select * from batch "+upsert+"; commit"))
		},
		check: r.sameAsCopied("copied"),
	}
	sluice.prepare = nothing
	return r.race(r.records, sluice, rival{byHand, 0.8}, rival{side{"Bento", nothing, bento, r.sameAsCopied("peer")}, 2})
}

// scaling loads ten times the records of a second server, each time in a new process, whose peak memory is then that of a load.
func scaling(large *rig) error {
	return large.beside(large.records/10, func(small *rig) error {
		loadOf := func(r *rig) side {
			s := r.load("scaled", "warehouse", func() error {
				var count int
				err := r.warehouse.QueryRow(r.ctx, "select count(*) from scaled").Scan(&count)
				return r.expectAll(count, err)
			})
			s.name = fmt.Sprintf("Sluice, %d records", r.records)
			return s
		}
		large.stopServer()
		if err := large.startServer(); err != nil {
			return err
		}
		rigs, perRecord := []*rig{small, large}, make([][]time.Duration, 2)
		sides := []side{loadOf(small), loadOf(large)}
		for range large.rounds {
			for i, r := range rigs {
				took, err := r.time(sides[i])
				if err != nil {
					return err
				}
				perRecord[i] = append(perRecord[i], took/time.Duration(r.records))
			}
		}
		for i, s := range sides {
			fmt.Printf("  %-28s %7.1f µs a record\n", s.name, median(perRecord[i]).Seconds()*1e6)
		}
		ratio := median(perRecord[1]).Seconds() / median(perRecord[0]).Seconds()
		fmt.Printf("  %-28s %7.2f× %s\n", "ratio", ratio, against(ratio <= 1.3, "1.30× or less"))
		peak, err := large.peakMemory()
		printPeakMemory(peak)
		return errors.Join(err, large.remove("scaled"))
	})
}

// pipe copies a query's rows from Sluice's database to a table of the warehouse, both ends working at once.
func (r *rig) pipe(query, table string) error {
	from, to := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(to, 64<<10)
		_, err := r.own.PgConn().CopyTo(r.ctx, buffered, "copy ("+query+") to stdout")
		to.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	_, err := r.warehouse.PgConn().CopyFrom(r.ctx, from, "copy "+table+" from stdin")
	return errors.Join(err, from.Close())
}
