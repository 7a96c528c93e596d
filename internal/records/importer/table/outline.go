package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// maxMerges bounds the merged ranges of a sheet that span rows, as they are held in memory.
const maxMerges = 1_000_000

// outline is what a sheet says about its cells after the last row, or in other parts.
type outline struct {
	// merges are the merged ranges that span rows, by their first row.
	merges []area
	// totals are the totals rows of the sheet's tables.
	totals []area
	// awaitsCalculation says that a spreadsheet program would calculate the sheet's formulas on opening it.
	awaitsCalculation bool
}

func (w *workbook) loadOutline(sheetPart string) (outline, error) {
	var o outline
	trailer, err := w.openTrailer(sheetPart)
	for err == nil {
		var element xml.StartElement
		element, err = trailer.skipTo("worksheet", "mergeCell", "sheetCalcPr")
		if merge := parseArea(attribute(element, "ref")); merge.lastRow > merge.firstRow && merge.firstColumn > 0 && merge.firstColumn <= MaxColumns {
			o.merges = append(o.merges, merge)
		}
		if len(o.merges) > maxMerges {
			return o, fault.Limit("the sheet has more than %d merged ranges; unmerge its cells, and fill them", maxMerges)
		}
		o.awaitsCalculation = o.awaitsCalculation || isTrue(attribute(element, "fullCalcOnLoad"))
	}
	if !errors.Is(err, io.EOF) {
		return o, err
	}
	slices.SortFunc(o.merges, func(a, b area) int { return cmp.Compare(a.firstRow, b.firstRow) })
	o.totals, err = w.loadTotalsRows(sheetPart)
	return o, err
}

var endOfRows = regexp.MustCompile(`</(\w+:)?$`)

// openTrailer returns the XML after a sheet's rows. Searching the bytes for their end takes a fraction of the time that parsing them would.
func (w *workbook) openTrailer(sheetPart string) (*xmlPart, error) {
	const name, longestStart = "sheetData>", 64
	content, err := w.parts[strings.ToLower(sheetPart)].Open() // Its size was checked when its rows were opened.
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(content, readAhead)
	for {
		held, err := text.Peek(readAhead)
		for from := 0; ; {
			found := bytes.Index(held[from:], []byte(name))
			if found < 0 {
				break
			}
			start := held[max(0, from+found-longestStart) : from+found]
			from += found + len(name)
			if endOfRows.Match(start) {
				_, _ = text.Discard(from) // That much is held.
				return newXMLPart(text), nil
			}
		}
		if err != nil {
			return nil, err // With io.EOF, the sheet has no rows.
		}
		_, _ = text.Discard(len(held) - longestStart - len(name))
	}
}

func (w *workbook) loadTotalsRows(sheetPart string) (totals []area, err error) {
	if w.parts[strings.ToLower(relationshipsPart(sheetPart))] == nil {
		return nil, nil
	}
	related, err := w.relationships(sheetPart)
	if err != nil {
		return nil, err
	}
	for _, r := range related {
		if path.Base(r.Type) != "table" {
			continue
		}
		var table struct {
			Area       string `xml:"ref,attr"`
			TotalsRows int64  `xml:"totalsRowCount,attr"`
		}
		if err := w.decodePart(r.Target, &table); err != nil {
			return nil, err
		}
		if table.TotalsRows > 0 {
			rows := parseArea(table.Area)
			rows.firstRow = rows.lastRow - table.TotalsRows + 1
			totals = append(totals, rows)
		}
	}
	return totals, nil
}
