package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	batchSize = 1000
	sinkCount = 10
)

var streamTypes = map[string]string{"bigint": "bigint", "text": "string", "numeric": "decimal(12,2)", "boolean": "boolean", "timestamptz": "timestamp_ltz(0)"}

// events are the sample records, ready to send either way.
type events struct {
	bodies [][]byte
	// copyText is the same rows in COPY's text format. No sample has a character that it would escape.
	copyText []byte
}

func sampleEvents(count int) (e events) {
	var batch []any
	for id := 1; id <= count; id++ {
		record := sampleRecord(id, 0)
		record["since"] = record["since"].(time.Time).Format(time.RFC3339)
		for _, p := range properties {
			e.copyText = fmt.Appendf(e.copyText, "%v\t", record[p.name])
		}
		e.copyText[len(e.copyText)-1] = '\n'
		if batch = append(batch, record); len(batch) == batchSize || id == count {
			body, _ := json.Marshal(map[string]any{"events": batch})
			e.bodies, batch = append(e.bodies, body), nil
		}
	}
	return e
}

// addRESTStream creates a stream of the sample records, and an active source of the same name.
func (r *rig) addRESTStream(name string) error {
	var fields []string
	for _, p := range properties {
		fields = append(fields, fmt.Sprintf("{name: %s, type: %q}", p.name, streamTypes[p.column]))
	}
	return r.apply("{kind: connection, metadata: {name: %s}, spec: {connector: rest, schema_v2: {fields: [%s]}, execution: {active: true}}}", name, strings.Join(fields, ", "))
}

func (r *rig) removeAll(pattern string) error {
	return errors.Join(r.sluice(nil, "query", "--name", pattern, "-X", "deactivate"), r.sluice(nil, "query", "--name", pattern, "-X", "delete"))
}

func (r *rig) postAll(source string, bodies [][]byte, senders int) error {
	var posting errgroup.Group
	posting.SetLimit(senders)
	for _, body := range bodies {
		posting.Go(func() error {
			_, err := r.call(http.MethodPost, r.url+"/v1alpha2/connections/"+source+"/events", "application/json", body)
			return err
		})
	}
	return posting.Wait()
}

func (r *rig) countEntries(stream string) (count int, err error) {
	err = r.own.QueryRow(r.ctx, "select count(*) from sluice.data_entry where log_id = (select id from sluice.stream where name = $1)", stream).Scan(&count)
	return count, err
}

func restIngest(r *rig) error {
	r.records = r.size
	sample := sampleEvents(r.records)
	limit := side{
		name: "one COPY of all rows",
		prepare: func() error {
			_, err := r.warehouse.Exec(r.ctx, "drop table if exists ingested; create table ingested ("+propertyColumns()+")")
			return err
		},
		work: func() error {
			_, err := r.warehouse.PgConn().CopyFrom(r.ctx, bytes.NewReader(sample.copyText), "copy ingested from stdin")
			return err
		},
		check: func() error {
			var count int
			err := r.warehouse.QueryRow(r.ctx, "select count(*) from ingested").Scan(&count)
			return r.expectAll(count, err)
		},
	}
	for _, senders := range []int{1, 2} {
		sluice := side{
			name:    fmt.Sprintf("Sluice, %d at a time", senders),
			prepare: func() error { return errors.Join(r.removeAll("ingest"), r.addRESTStream("ingest")) },
			work:    func() error { return r.postAll("ingest", sample.bodies, senders) },
			check:   func() error { return r.expectAll(r.countEntries("ingest")) },
		}
		if err := r.compare(limit, sluice, 0.5); err != nil {
			return err
		}
	}
	return nil
}

// storageUnderSinks compares how much Sluice's whole database grows for a stream with one sink, and with ten.
func storageUnderSinks(r *rig) error {
	r.records = r.size
	bodies := sampleEvents(r.records).bodies
	var growth []int64
	for _, sinks := range []int{1, sinkCount} {
		grown, err := r.feedSinks(fmt.Sprintf("fan%d", sinks), sinks, bodies)
		if err != nil {
			return err
		}
		fmt.Printf("  %-28s %7d bytes a record\n", fmt.Sprintf("stored with %d of them", sinks), grown/int64(r.records))
		growth = append(growth, grown)
	}
	ratio := float64(growth[1]) / float64(growth[0])
	fmt.Printf("  %-28s %7.2f× %s\n", "ratio", ratio, against(ratio < 1.1, "under 1.10×"))
	return nil
}

func (r *rig) feedSinks(stream string, sinks int, bodies [][]byte) (grown int64, err error) {
	size := func() (bytes int64, err error) {
		err = r.own.QueryRow(r.ctx, "select pg_database_size(current_database())").Scan(&bytes)
		return bytes, err
	}
	tables := make([]string, sinks)
	err = r.addRESTStream(stream)
	for i := range tables {
		tables[i] = fmt.Sprintf("%s_%d", stream, i)
		err = errors.Join(err, r.apply(`{kind: connection, metadata: {name: %s}, spec: {
			target: warehouse, stream_name: %s, properties: {table: %[1]s}, execution: {active: true}}}`, tables[i], stream))
	}
	before, sizeErr := size()
	if err := errors.Join(err, sizeErr, r.postAll(stream, bodies, 2)); err != nil {
		return 0, err
	}
	for _, table := range tables {
		var count int
		if err = r.sluice(nil, "connection", "wait", table, "--timeout", "30m", "--strict"); err == nil {
			err = r.warehouse.QueryRow(r.ctx, "select count(*) from "+table).Scan(&count)
		}
		if err := r.expectAll(count, err); err != nil {
			return 0, err
		}
	}
	after, err := size()
	return after - before, err
}
