package table

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// xmlPart streams the XML of one part of a workbook.
type xmlPart struct {
	window  window
	decoder *xml.Decoder
}

func (w *workbook) openPart(name string, limit uint64) (*xmlPart, error) {
	unzipped, err := w.unzip(name, limit)
	return newXMLPart(unzipped), err
}

func newXMLPart(text io.Reader) *xmlPart {
	p := &xmlPart{window: window{source: text}}
	p.decoder = xml.NewDecoder(&p.window)
	return p
}

// token never returns io.EOF, as every caller waits for an end tag.
func (p *xmlPart) token() (xml.Token, error) {
	token, err := p.decoder.RawToken()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

// skipTo reads up to the start of one of the elements or, returning io.EOF, to the end of the part's root.
func (p *xmlPart) skipTo(root string, elements ...string) (xml.StartElement, error) {
	for {
		p.window.take(p.decoder.InputOffset())
		token, err := p.token()
		switch token := token.(type) {
		case nil:
			return xml.StartElement{}, err
		case xml.StartElement:
			if slices.Contains(elements, token.Name.Local) {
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
	text                 string
	hasValue, hasFormula bool
	// formula is empty in a cell that shares another's. results is the range that an array formula fills.
	formula, results string
}

// content reads to the end of an element, joining its runs of text without their phonetic guides.
func (p *xmlPart) content(element string) (content, error) {
	var c content
	var text strings.Builder
	var inText, inFormula, inGuide bool
	for {
		token, err := p.token()
		switch token := token.(type) {
		case nil:
			return c, err
		case xml.StartElement:
			name := token.Name.Local
			inText, inFormula, inGuide = name == "v" || name == "t", name == "f", inGuide || name == "rPh"
			c.hasValue, c.hasFormula = c.hasValue || inText, c.hasFormula || inFormula
			if inFormula && attribute(token, "t") == "array" {
				c.results = attribute(token, "ref")
			}
		case xml.CharData:
			if inText && !inGuide {
				text.Write(token)
			}
			if inFormula {
				c.formula = string(token)
			}
		case xml.EndElement:
			inText, inFormula, inGuide = false, false, inGuide && token.Name.Local != "rPh"
			if token.Name.Local == element {
				c.text = text.String()
				return c, nil
			}
		}
	}
}

var escapedCharacters = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

// unescape reads the _x000D_ by which a workbook writes what XML cannot hold.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacters.ReplaceAllStringFunc(text, func(escapes string) string {
		var units []uint16
		for ; escapes != ""; escapes = escapes[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(escapes[2:6], 16, 16) // The pattern matched.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

func isTrue(xmlBoolean string) bool { return xmlBoolean == "1" || xmlBoolean == "true" }

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
