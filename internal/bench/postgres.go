package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

func firstLoadIntoPostgres(r *rig) error {
	flatten, err := r.flatten()
	if err != nil {
		return err
	}
	var columns, names []string
	for _, p := range properties {
		columns, names = append(columns, p.name+" "+p.column), append(names, p.name)
	}
	var expected string
	checksum := func(table string) (sum string, err error) {
		var count int
		err = r.warehouse.QueryRow(r.ctx, fmt.Sprintf(`select count(*), sum(hashtextextended(row("Id", "OriginEntityCode", %s)::text, 0))::text from %s`,
			strings.Join(names, ", "), table)).Scan(&count, &sum)
		return sum, r.expectAll(count, err)
	}
	limit := side{
		name: "COPY (SELECT …) | COPY",
		prepare: func() error {
			_, err := r.warehouse.Exec(r.ctx, `drop table if exists copied; create table copied ("Id" uuid primary key, "PersistVersion" bigint,
				"PersistHash" text, "OriginEntityCode" text, "EntityType" text, "Timestamp" timestamptz, `+strings.Join(columns, ", ")+")")
			return err
		},
		work: func() error { return r.pipe(flatten, "copied") },
		check: func() (err error) {
			expected, err = checksum("copied")
			return err
		},
	}
	sluice := r.load("loaded", "warehouse", func() error {
		sum, err := checksum("loaded")
		if err == nil && sum != expected {
			return errors.New("the two tables differ")
		}
		return err
	})
	return errors.Join(r.compare(limit, sluice, 0.5), r.remove("loaded"))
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
