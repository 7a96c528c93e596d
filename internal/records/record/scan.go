package record

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// MaxPageBytes ends a page early, so that memory does not depend on how large records are.
const MaxPageBytes = 4 << 20

// valueOverhead is the size of a value.Value, which a null takes as well.
const valueOverhead = 24

// scanEntries runs a statement from project. It reads the columns as they come
// off the wire, since they are canonical texts already. It sets the page's Next
// if the page filled up or has limit entries.
func (q *query) scanEntries(ctx context.Context, db database.Querier, sql string, limit int, page *Page) error {
	rows, err := db.Query(ctx, sql, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, q.args...)...)
	if err != nil {
		return fault.Wrap(err, "read the record log")
	}
	defer rows.Close()
	columns := make([]value.Value, colFields+len(q.Fields)+indirectColumns)
	var entry Entry
	for rows.Next() {
		page.count++
		page.Bytes += copyColumns(columns, rows.RawValues())
		entry, err = q.entry(columns)
		if err != nil {
			return err
		}
		if q.Each != nil {
			q.Each(&entry)
		} else {
			entry.Values = slices.Clone(entry.Values)
			page.Entries = append(page.Entries, entry)
		}
		if page.count == limit || page.Bytes >= MaxPageBytes && !q.unpaged {
			page.Next = entry.Position
			break
		}
	}
	rows.Close()
	return fault.Wrap(rows.Err(), "read the record log")
}

// copyColumns copies a row out of the connection's buffer in one allocation, and returns its size.
func copyColumns(columns []value.Value, raw [][]byte) int {
	size := 0
	for _, column := range raw {
		size += len(column)
	}
	var all strings.Builder
	all.Grow(size)
	for i, column := range raw {
		all.Write(column)
		columns[i] = value.Value{Text: all.String()[all.Len()-len(column):], Present: column != nil}
	}
	return size + valueOverhead*len(raw)
}

func (q *query) entry(columns []value.Value) (Entry, error) {
	number := func(column int) int64 {
		if !columns[column].Present {
			return 0
		}
		n, _ := strconv.ParseInt(columns[column].Text, 10, 64) // These columns are integers.
		return n
	}
	flags, indirect := number(colFlags), colFields+len(q.Fields)
	e := Entry{
		Position: number(colPosition), ID: columns[colID].Text, Version: columns[colVersion].Text, EdgesAt: number(colEdgesAt),
		Matches: flags&flagMatches != 0, Matched: flags&flagMatched != 0, IsNew: flags&flagNew != 0, AllEdges: flags&flagAllEdges != 0,
		Codes: columns[colCodes].Items(), Values: columns[colFields:indirect],
		Unsure: flags&flagUnsure != 0, AfterErasure: flags&flagAfterErasure != 0,
		TooLong: columns[indirect+colTooLong].Text, Subject: number(indirect + colSubject),
	}
	for i, f := range q.Fields {
		e.Values[i] = conform(f, e.Values[i])
	}
	var err, previousErr error
	e.Edges, err = decodeEdges(columns[colEdges])
	e.PreviousEdges, previousErr = decodeEdges(columns[colPreviousEdges])
	return e, errors.Join(err, previousErr)
}

// conform returns null for a text from before its key's type changed, as filters do.
func conform(f field.Field, v value.Value) value.Value {
	switch {
	case f.IsRelated() && !v.Present, f.Via.Incoming && v.Text == field.TooLong:
		return v
	case f.Type == value.List:
		return value.OfList(v.Items())
	case v.Present && value.IsCanonical(f.Type, v.Text):
		return v
	}
	return value.Value{}
}

func decodeEdges(column value.Value) ([]Edge, error) {
	if !column.Present {
		return nil, nil
	}
	var edges []Edge
	err := json.Unmarshal([]byte(column.Text), &edges)
	return edges, err
}
