package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// importing is the side on which a file is imported, each time as new records.
func (r *rig) importing(name, file string, count int) side {
	return side{
		name: name, prepare: nothing,
		work: func() error {
			r.records += count
			return r.importRecords(file, fmt.Sprint("round", r.records))
		},
		check: func() error {
			var stored int
			err := r.own.QueryRow(r.ctx, "select count(*) from sluice.record_version").Scan(&stored)
			return r.expectAll(stored, err)
		},
	}
}

func fileImport(r *rig) error {
	count := r.size
	file, err := r.writeRecords(1, count, 0)
	if err != nil {
		return err
	}
	if _, err := r.warehouse.Exec(r.ctx, "create table documents (id uuid primary key, doc jsonb)"); err != nil {
		return err
	}
	bare := side{
		name: "a bare batched upsert", prepare: nothing, work: func() error { return r.upsertLines(file) },
		check: func() error {
			var stored int
			err := r.warehouse.QueryRow(r.ctx, "select count(*) from documents").Scan(&stored)
			return r.expectAll(stored-count, err)
		},
	}
	return r.race(count, r.importing("Sluice", file, count), rival{bare, 0.6})
}

// upsertLines stores each line of a file as it is, in transactions as large as an import's.
func (r *rig) upsertLines(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); ; {
		var ids [][16]byte
		var documents []string
		for len(ids) < 2000 && lines.Scan() {
			ids, documents = append(ids, uuid.New()), append(documents, lines.Text())
		}
		if len(ids) == 0 {
			return lines.Err()
		}
		_, err := r.warehouse.Exec(r.ctx, `insert into documents select id, doc::jsonb from unnest($1::uuid[], $2::text[]) given (id, doc)
			on conflict (id) do update set doc = excluded.doc`, ids, documents)
		if err != nil {
			return err
		}
	}
}

// startSegments starts streams that share the records evenly, each with a table of its name, and waits for their first loads.
func (r *rig) startSegments(count int) (names []string, err error) {
	var documents []string
	for i := range count {
		names = append(names, "segment_"+strconv.Itoa(i))
		filter := fmt.Sprintf("{field: customer.segment, op: between, value: [%d, %d]}", i*segments/count, (i+1)*segments/count-1)
		documents = append(documents, filteredStreamDocument(names[i], "warehouse", filter))
	}
	return names, errors.Join(r.apply("%s", strings.Join(documents, "\n---\n")), r.sluice(nil, append([]string{"stream", "start"}, names...)...), r.await(names...))
}

func (r *rig) await(streams ...string) error {
	for _, name := range streams {
		if err := r.query("mutation { awaitStream(id: %q, timeoutSeconds: 3600, strict: true) { userErrors { message } } }", name); err != nil {
			return err
		}
	}
	return nil
}

func importUnderStreams(busy *rig) error {
	count := busy.size
	return busy.beside(0, func(quiet *rig) error {
		file, err := busy.writeRecords(1, count, 0)
		names, startErr := busy.startSegments(100)
		if err := errors.Join(err, startErr); err != nil {
			return err
		}
		imported := busy.importing("with 100 streams, caught up", file, count)
		sluice := imported
		sluice.work = func() error { return errors.Join(imported.work(), busy.await(names...)) }
		sluice.check = func() error {
			var delivered int
			err := busy.warehouse.QueryRow(busy.ctx, "select (select count(*) from "+strings.Join(names, ") + (select count(*) from ")+")").Scan(&delivered)
			return busy.expectAll(delivered, err)
		}
		return busy.race(count, sluice, rival{quiet.importing("an import with no streams", file, count), 0.25})
	})
}
