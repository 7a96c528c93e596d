package table

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// sheet reads the rows of one sheet.
type sheet struct {
	*workbook
	opts     Options
	partName string
	// outline is empty until the header is found, as most sheets of a workbook are read no further.
	outline outline
	part    *xmlPart
	line    int64
	cells   []Cell

	hiddenColumns [MaxColumns + 1]bool
	// merged has, by column, the merged range that began there last.
	merged map[int]mergedCell
	// arrayEnds has, by column, the last row that an array formula fills.
	arrayEnds [MaxColumns + 1]int64
}

// mergedCell is a value that is shown down to a row.
type mergedCell struct {
	Cell
	lastRow int64
}

func (w *workbook) openSheet(entry sheetEntry, opts Options) (*sheet, error) {
	part, err := w.openPart(entry.part, MaxUnzippedBytes)
	return &sheet{workbook: w, opts: opts, partName: entry.part, part: part, merged: map[int]mergedCell{}}, err
}

func (s *sheet) next() (Row, int, error) {
	row, err := s.readRow()
	switch {
	case errors.Is(err, errRowTooLong):
		err = errorAt(s.line, "%v", err)
	case err != nil && !errors.Is(err, io.EOF):
		err = damaged(err)
	}
	return row, 0, err
}

// startRow reads up to the next row's start, past the columns' settings that come before the first.
func (s *sheet) startRow() (xml.StartElement, error) {
	for {
		start, err := s.part.skipTo("worksheet", "row", "col")
		if err != nil || start.Name.Local == "row" {
			return start, err
		}
		first, _ := strconv.Atoi(attribute(start, "min")) // Without it, the setting is for no column.
		last, _ := strconv.Atoi(attribute(start, "max"))
		for column := max(first, 1); column <= min(last, MaxColumns); column++ {
			s.hiddenColumns[column] = isTrue(attribute(start, "hidden")) || attribute(start, "width") == "0"
		}
	}
}

func (s *sheet) readRow() (Row, error) {
	start, err := s.startRow()
	if err != nil {
		return Row{}, err
	}
	s.line++
	if number, err := strconv.ParseUint(attribute(start, "r"), 10, 31); err == nil {
		s.line = int64(number)
	}
	row := Row{Line: s.line, Cells: s.cells[:0], isHidden: isTrue(attribute(start, "hidden")) || attribute(start, "ht") == "0"}
	for position := 0; ; {
		token, err := s.part.token()
		if err != nil {
			return Row{}, err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" {
			s.fillMerged(&row)
			s.markCells(&row)
			s.cells = row.Cells
			return row, nil
		}
		element, ok := token.(xml.StartElement)
		if !ok || element.Name.Local != "c" {
			continue
		}
		position = max(position+1, columnNumber(attribute(element, "r")))
		cell, err := s.readCell(element, position)
		switch {
		case err != nil:
			return Row{}, err
		case cell.Text == "":
		case position > MaxColumns:
			row.Fault, row.Cells = tooManyCells, row.Cells[:0]
		default:
			row.Cells = setCell(row.Cells, position, cell)
		}
	}
}

func setCell(cells []Cell, column int, cell Cell) []Cell {
	cells = append(cells, make([]Cell, max(0, column-len(cells)))...)
	cells[column-1] = cell
	return cells
}

// fillMerged gives a row the values of the merged ranges that reach down to it. A row that has nothing else stays empty.
// Ranges that begin in the header, or above it, are left alone.
func (s *sheet) fillMerged(row *Row) {
	hasOwnValues := len(row.Cells) > 0
	for column, merged := range s.merged {
		if merged.lastRow < s.line {
			delete(s.merged, column)
		} else if hasOwnValues {
			row.Cells = setCell(row.Cells, column, merged.Cell)
		}
	}
	for ; len(s.outline.merges) > 0 && s.outline.merges[0].firstRow <= s.line; s.outline.merges = s.outline.merges[1:] {
		merge := s.outline.merges[0]
		if merge.firstRow < s.line || merge.firstColumn > len(row.Cells) || row.Cells[merge.firstColumn-1].Text == "" {
			continue
		}
		s.merged[merge.firstColumn] = mergedCell{Cell: row.Cells[merge.firstColumn-1], lastRow: merge.lastRow}
	}
}

func (s *sheet) markCells(row *Row) {
	row.hasHidden = row.isHidden
	for i := range row.Cells {
		if s.hiddenColumns[i+1] {
			row.Cells[i].marks |= markHiddenColumn
			row.hasHidden = true
		}
		if slices.ContainsFunc(s.outline.totals, func(a area) bool { return a.holds(s.line, i+1) }) {
			row.Cells[i].marks |= markTableTotal
		}
	}
}

func (s *sheet) readCell(element xml.StartElement, column int) (Cell, error) {
	c, err := s.part.content("c")
	if err != nil {
		return Cell{}, err
	}
	if c.results != "" {
		results := parseArea(c.results)
		for filled := results.firstColumn; filled <= min(results.lastColumn, MaxColumns); filled++ {
			s.arrayEnds[filled] = results.lastRow
		}
	}
	kind := attribute(element, "t")
	cell, err := s.savedCell(c.text, kind, attribute(element, "s"))
	if c.hasFormula || column <= MaxColumns && s.line <= s.arrayEnds[column] {
		if reason := s.formulaFault(c, kind); reason != "" {
			cell = faultyCell("=…", reason)
		}
		if sumsCellsAbove(c.formula, s.line, column) {
			cell.marks |= markColumnSum
		}
	}
	return cell, err
}

// savedCell reads the value that a cell of a kind and a style has saved.
func (s *sheet) savedCell(text, kind, style string) (Cell, error) {
	if text == "" {
		return Cell{}, nil
	}
	format := &generalFormat
	if index, _ := strconv.Atoi(style); 0 <= index && index < len(s.formats) { // A cell without a style has the first.
		format = s.formats[index]
	}
	switch kind {
	case "s":
		index, err := strconv.Atoi(strings.TrimSpace(text))
		shared, found := s.strings.at(index)
		if err != nil || !found {
			return Cell{}, fmt.Errorf("row %d refers to a text that it lacks", s.line)
		}
		return format.textCell(shared, s.opts.SavedValues), nil
	case "str", "inlineStr":
		return format.textCell(unescape(text), s.opts.SavedValues), nil
	case "b":
		return typedCell(value.Boolean, strconv.FormatBool(isTrue(text))), nil
	case "e":
		return faultyCell(text, "is a formula's error"), nil
	case "d":
		return format.isoCell(text), nil
	}
	return format.cell(strings.TrimSpace(text), s.is1904, s.opts.SavedValues), nil
}

func typedCell(t value.Type, text string) Cell { return Cell{Input: value.Input{Text: text, Type: t}} }

func faultyCell(text, reason string) Cell {
	cell := typedCell(value.Text, text)
	cell.Fault = reason
	return cell
}
