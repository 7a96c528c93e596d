package table

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// xmlPart streams the XML of one part of a workbook.
type xmlPart struct {
	window  window
	decoder *xml.Decoder
}

func (w *workbook) openPart(name string, limit uint64) (*xmlPart, error) {
	unzipped, err := w.unzip(name, limit)
	p := &xmlPart{window: window{source: unzipped}}
	p.decoder = xml.NewDecoder(&p.window)
	return p, err
}

// token never returns io.EOF, as every caller waits for an end tag.
func (p *xmlPart) token() (xml.Token, error) {
	token, err := p.decoder.RawToken()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

// skipTo reads up to the start of an element or, returning io.EOF, to the end of the part's root.
func (p *xmlPart) skipTo(element, root string) (xml.StartElement, error) {
	for {
		p.window.take(p.decoder.InputOffset())
		token, err := p.token()
		switch token := token.(type) {
		case nil:
			return xml.StartElement{}, err
		case xml.StartElement:
			if token.Name.Local == element {
				return token, nil
			}
		case xml.EndElement:
			if token.Name.Local == root {
				// The part's checksum is tested at its end.
				if _, err := io.Copy(io.Discard, p.window.source); err != nil {
					return xml.StartElement{}, err
				}
				return xml.StartElement{}, io.EOF
			}
		}
	}
}

// content is what a cell or a shared string holds.
type content struct {
	text       string
	hasFormula bool
}

// content reads to the end of an element, joining its runs of text without their phonetic guides.
func (p *xmlPart) content(element string) (content, error) {
	var c content
	var text strings.Builder
	var inText, inGuide bool
	for {
		token, err := p.token()
		switch token := token.(type) {
		case nil:
			return c, err
		case xml.StartElement:
			name := token.Name.Local
			inText, inGuide, c.hasFormula = name == "v" || name == "t", inGuide || name == "rPh", c.hasFormula || name == "f"
		case xml.CharData:
			if inText && !inGuide {
				text.Write(token)
			}
		case xml.EndElement:
			inText, inGuide = false, inGuide && token.Name.Local != "rPh"
			if token.Name.Local == element {
				c.text = text.String()
				return c, nil
			}
		}
	}
}

var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape reads the _x000D_ by which a workbook writes what XML cannot hold.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // The pattern matched.
		return string(rune(code))
	})
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

type sheet struct {
	*workbook
	part  *xmlPart
	line  int64
	cells []Cell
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

func (s *sheet) readRow() (Row, error) {
	start, err := s.part.skipTo("row", "worksheet")
	if err != nil {
		return Row{}, err
	}
	s.line++
	if number, err := strconv.ParseUint(attribute(start, "r"), 10, 31); err == nil {
		s.line = int64(number)
	}
	row := Row{Line: s.line, Cells: s.cells[:0]}
	for position := 0; ; {
		token, err := s.part.token()
		if err != nil {
			return Row{}, err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" {
			s.cells = row.Cells
			return row, nil
		}
		element, ok := token.(xml.StartElement)
		if !ok || element.Name.Local != "c" {
			continue
		}
		position = max(position+1, columnNumber(attribute(element, "r")))
		cell, err := s.readCell(element)
		switch {
		case err != nil:
			return Row{}, err
		case cell.Text == "":
		case position > MaxColumns:
			row.Fault, row.Cells = tooManyCells, row.Cells[:0]
		default:
			row.Cells = append(append(row.Cells, make([]Cell, position-1-len(row.Cells))...), cell)
		}
	}
}

// columnNumber returns 28 for AB7, and 0 for no reference.
func columnNumber(reference string) (number int) {
	for _, letter := range reference {
		if letter < 'A' || letter > 'Z' || number > MaxColumns {
			break
		}
		number = 26*number + int(letter-'A') + 1
	}
	return number
}

func (s *sheet) readCell(element xml.StartElement) (Cell, error) {
	c, err := s.part.content("c")
	kind := attribute(element, "t")
	switch {
	case err != nil:
		return Cell{}, err
	case c.text == "" && c.hasFormula && kind != "str":
		return faultyCell("=…", "is a formula with no saved result; open the workbook in a spreadsheet program and save it"), nil
	case c.text == "":
		return Cell{}, nil
	}
	switch kind {
	case "s":
		index, err := strconv.Atoi(strings.TrimSpace(c.text))
		text, found := s.strings.at(index)
		if err != nil || !found {
			return Cell{}, fmt.Errorf("row %d refers to a text that it lacks", s.line)
		}
		return typedCell(value.Text, text), nil
	case "str", "inlineStr":
		return typedCell(value.Text, unescape(c.text)), nil
	case "b":
		return typedCell(value.Boolean, strconv.FormatBool(c.text == "1" || c.text == "true")), nil
	case "e":
		return faultyCell(c.text, "is a formula's error"), nil
	}
	var format numberFormat
	style, _ := strconv.Atoi(attribute(element, "s")) // A cell without one has the first.
	if 0 <= style && style < len(s.formats) {
		format = s.formats[style]
	}
	if kind == "d" {
		return format.isoCell(c.text), nil
	}
	return format.cell(strings.TrimSpace(c.text), s.is1904), nil
}

func typedCell(t value.Type, text string) Cell { return Cell{Input: value.Input{Text: text, Type: t}} }

func faultyCell(text, reason string) Cell {
	cell := typedCell(value.Text, text)
	cell.Fault = reason
	return cell
}
