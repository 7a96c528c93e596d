package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/records/field"
)

// properties are each record's 12, with their types in Sluice and in PostgreSQL. As JSON they come to about 600 bytes.
var properties = []struct{ name, kind, column string }{
	{"id", "integer", "bigint"}, {"company", "text", "text"}, {"email", "text", "text"}, {"phone", "text", "text"},
	{"street", "text", "text"}, {"city", "text", "text"}, {"country", "text", "text"}, {"segment", "integer", "bigint"},
	{"credit", "number", "numeric"}, {"active", "boolean", "boolean"}, {"since", "datetime", "timestamptz"}, {"notes", "text", "text"},
}

// segments is how many values the property segment has.
const segments = 1000

var words = strings.Fields("alder birch cedar harbour north quay trading works supply freight münster łódź annual review invoice terms contact prefers delivery weekly")

func vocabulary() string {
	var keys []string
	for _, p := range properties {
		keys = append(keys, p.name+": "+p.kind)
	}
	return "{kind: vocabulary, metadata: {name: customer}, spec: {keys: {" + strings.Join(keys, ", ") + "}}}"
}

// streamDocument exports every property under its short name, with the e-mail address masked.
func streamDocument(name, target string) string {
	return filteredStreamDocument(name, target, "{field: EntityType, op: equals, value: /Customer}")
}

func filteredStreamDocument(name, target, filter string) string {
	var mappings []string
	for _, p := range properties {
		mappings = append(mappings, fmt.Sprintf("{source: customer.%s, name: %[1]s}", p.name))
	}
	return fmt.Sprintf(`{kind: stream, metadata: {name: %s}, spec: {filter: %s,
		actions: [{type: mask, field: customer.email}], export: {target: %s, mappings: [%s]}}}`, name, filter, target, strings.Join(mappings, ", "))
}

// sampleRecord has other values in each edition.
func sampleRecord(id, edition int) map[string]any {
	random := rand.New(rand.NewPCG(uint64(id), uint64(edition)))
	text := func(count int) string {
		chosen := make([]string, count)
		for i := range chosen {
			chosen[i] = words[random.IntN(len(words))]
		}
		return strings.Join(chosen, " ")
	}
	return map[string]any{
		"id": id, "company": text(4), "email": fmt.Sprintf("orders-%d@example.com", id), "phone": fmt.Sprintf("+44 20 %08d", random.IntN(1e8)),
		"street": strconv.Itoa(random.IntN(300)) + " " + text(3), "city": text(1), "country": text(1), "segment": id % segments,
		"credit": json.Number(fmt.Sprintf("%d.%02d", random.IntN(100_000), random.IntN(100))), "active": id%7 != 0,
		"since": time.Unix(1_500_000_000+random.Int64N(250_000_000), 0).UTC(), "notes": text(42),
	}
}

// writeRecords makes a file of the records with the ids first to last, and returns its name.
func (r *rig) writeRecords(first, last, edition int) (string, error) {
	file, err := os.Create(r.path("customers.jsonl"))
	if err != nil {
		return "", err
	}
	lines := bufio.NewWriter(file)
	encoder := json.NewEncoder(lines)
	for id := first; id <= last && err == nil; id++ {
		err = encoder.Encode(sampleRecord(id, edition))
	}
	return file.Name(), errors.Join(err, lines.Flush(), file.Close())
}

func (r *rig) importRecords(file, origin string) error {
	return r.sluice(nil, "records", "import", file, "--type", "/Customer", "--key", "id", "--origin", origin)
}

// growTo imports records until there are that many.
func (r *rig) growTo(count int) error {
	if count <= r.records {
		return nil
	}
	file, err := r.writeRecords(r.records+1, count, 0)
	if err != nil {
		return err
	}
	r.records = count
	return r.importRecords(file, "import")
}

// flatten makes a plain table of an edition's JSON documents, and returns the query that turns it into the
// rows that Sluice exports. It computes neither Id nor hash. The table is vacuumed and analysed, which favours
// the rival. It is not made from Sluice's tables, because reading those would prepare them for Sluice.
func (r *rig) flatten(edition int) (string, error) {
	_, err := r.own.Exec(r.ctx, "drop table if exists documents; create table documents (id uuid, code text, doc jsonb)")
	if err != nil {
		return "", err
	}
	_, err = r.own.CopyFrom(r.ctx, pgx.Identifier{"documents"}, []string{"id", "code", "doc"}, pgx.CopyFromSlice(r.records, func(i int) ([]any, error) {
		code := field.Code(fmt.Sprint("/Customer#import:", i+1))
		return []any{[16]byte(code.ID()), string(code), storedDocument(sampleRecord(i+1, edition))}, nil
	}))
	if err == nil {
		_, err = r.own.Exec(r.ctx, "vacuum analyze documents")
	}
	columns := []string{`id as "Id"`, `1 as "PersistVersion"`, `'0123456789abcdef01234567' as "PersistHash"`,
		`code as "OriginEntityCode"`, `'/Customer' as "EntityType"`, `now() as "Timestamp"`}
	for _, p := range properties {
		source := "doc ->> 'customer." + p.name + "'"
		if p.name == "email" {
			source = "'********'"
		}
		columns = append(columns, source+" as "+p.name)
	}
	return "select " + strings.Join(columns, ", ") + " from documents", err
}

// storedDocument returns a record as Sluice stores it: texts under the names of their keys.
func storedDocument(record map[string]any) map[string]string {
	document := make(map[string]string, len(record))
	for name, v := range record {
		if instant, isTime := v.(time.Time); isTime {
			v = instant.Format(time.RFC3339)
		}
		document["customer."+name] = fmt.Sprint(v)
	}
	return document
}

// load is the side on which a new stream to a target makes its first load.
func (r *rig) load(name, target string, check func() error) side {
	exists := false
	return side{
		name: "Sluice",
		prepare: func() error {
			if exists {
				if err := r.remove(name); err != nil {
					return err
				}
			}
			exists = true
			return r.apply("%s", streamDocument(name, target))
		},
		work: func() error {
			return r.query(`mutation { startStream(id: %q) { userErrors { message } }
				awaitStream(id: %[1]q, timeoutSeconds: 1800, strict: true) { userErrors { message } } }`, name)
		},
		check: check,
	}
}

func (r *rig) remove(stream string) error {
	return r.sluice(nil, "stream", "delete", stream, "--drop-data")
}

func (r *rig) expectAll(count int, err error) error {
	if err == nil && count != r.records {
		return fmt.Errorf("found %d rows instead of %d", count, r.records)
	}
	return err
}
