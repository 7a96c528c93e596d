package record

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/value"
)

// MaxPageBytes ends a page early, so that memory does not depend on how large records are.
const MaxPageBytes = 4 << 20

// valueOverhead is the size of a value.Value, which a null takes as well.
const valueOverhead = 24

// scanEntries runs a statement from project. It reads the columns as they come
// off the wire, since they are canonical texts already. cut says that the page filled up.
func (q *query) scanEntries(ctx context.Context, db database.Querier, sql string) (page Page, cut bool, err error) {
	rows, err := db.Query(ctx, sql, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, q.args...)...)
	if err != nil {
		return page, false, err
	}
	defer rows.Close()
	columns := make([]value.Value, colFields+len(q.Fields))
	for !cut && rows.Next() {
		page.Bytes += copyColumns(columns, rows.RawValues())
		entry, err := q.entry(columns)
		if err != nil {
			return page, false, err
		}
		page.Entries = append(page.Entries, entry)
		cut = page.Bytes >= MaxPageBytes
	}
	rows.Close()
	return page, cut, rows.Err()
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
	flags := number(colFlags)
	e := Entry{
		Position: number(colPosition), ID: columns[colID].Text, Version: columns[colVersion].Text, EdgesAt: number(colEdgesAt),
		Matches: flags&flagMatches != 0, Matched: flags&flagMatched != 0, IsNew: flags&flagNew != 0, CodesChanged: flags&flagCodesChanged != 0,
		Codes: columns[colCodes].Items(), Values: make([]value.Value, len(q.Fields)),
	}
	for i, f := range q.Fields {
		e.Values[i] = conform(f.Type, columns[colFields+i])
	}
	var err, previousErr error
	e.Edges, err = decodeEdges(columns[colEdges])
	e.PreviousEdges, previousErr = decodeEdges(columns[colPreviousEdges])
	return e, errors.Join(err, previousErr)
}

// conform returns null for a text from before its key's type changed, as filters do.
func conform(t value.Type, v value.Value) value.Value {
	if t == value.List {
		return value.OfList(v.Items())
	}
	if v.Present && value.IsCanonical(t, v.Text) {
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
