package table

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

const jsonSpace = " \t\r\n"

// objects makes rows of JSON objects, and columns of their members.
type objects struct {
	// read returns the next value's text, and its row without cells.
	read   func() (string, Row, error)
	layout Layout
	// byName has each column under its folded name and its first spelling.
	byName map[string]int
	// lastUse has, for each column, the count at the last object that had it.
	lastUse []int64
	count   int64
	cells   []Cell
}

// openJSON reads an array of objects, or objects that follow each other.
func openJSON(text io.Reader, format Format) (Reader, error) {
	buffered := bufio.NewReaderSize(text, readAhead)
	start, _ := buffered.Peek(readAhead) // An error recurs when the rows are read.
	if bytes.IndexByte(start[:min(len(start), 2)], 0) >= 0 {
		return nil, errorAt(1, "the line %v", CheckText("\x00"))
	}
	isArray := bytes.HasPrefix(bytes.TrimLeft(start, jsonSpace), []byte("["))
	o := &objects{byName: map[string]int{}}
	if format == JSONL && !isArray {
		o.read = jsonLines(buffered)
		return o, nil
	}
	stream := &jsonStream{window: window{source: buffered}, line: 1, inArray: isArray}
	stream.decoder = json.NewDecoder(&stream.window)
	o.read = stream.read
	if isArray {
		if _, err := stream.decoder.Token(); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (o *objects) Layout() *Layout { return &o.layout }

func (o *objects) Next() (Row, error) {
	text, row, err := o.read()
	if err != nil || row.Fault != "" {
		return row, err
	}
	object := gjson.Parse(text)
	if !object.IsObject() {
		row.Fault = fmt.Sprintf(`%s is not an object such as {"id": 1}`, fault.Quote(text))
		return row, nil
	}
	o.count++
	o.cells = o.cells[:0]
	for name, member := range object.ForEach {
		column := o.column(name.Str)
		if column < 0 {
			return row, errorAt(row.Line, "the objects have more than the %d different members that a file can have", MaxColumns)
		}
		if o.lastUse[column] == o.count {
			row.Fault = fmt.Sprintf("the object has the member %s twice; remove or rename one", fault.Quote(name.Str))
			return row, nil
		}
		o.lastUse[column] = o.count
		o.cells = append(o.cells, jsonCell(column, member))
	}
	row.Cells, row.Bytes = o.cells, len(text)
	return row, nil
}

// column finds or adds a column. It returns -1 if there are too many.
func (o *objects) column(name string) int {
	if column, known := o.byName[name]; known {
		return column
	}
	if column, known := o.byName[Fold(name)]; known {
		return column
	}
	column := len(o.layout.Columns)
	if column == MaxColumns {
		return -1
	}
	name = strings.Clone(name) // It would keep its whole row in memory.
	o.byName[name], o.byName[Fold(name)] = column, column
	o.layout.Columns, o.lastUse = append(o.layout.Columns, strings.TrimSpace(name)), append(o.lastUse, 0)
	return column
}

func jsonCell(column int, member gjson.Result) Cell {
	cell := Cell{Column: column, Input: value.Input{Text: member.Raw}}
	switch member.Type {
	case gjson.Null:
		cell.Text = ""
	case gjson.String:
		cell.Text, cell.Type = member.Str, value.Text
		// The parser puts U+FFFD for half a surrogate pair.
		if strings.Contains(member.Str, "\ufffd") && !strings.Contains(member.Raw, "\ufffd") && !strings.Contains(strings.ToLower(member.Raw), `\ufffd`) {
			cell.Fault = `has a \u escape that is half of a character`
		}
	case gjson.Number:
		cell.Type = value.Number
	case gjson.True, gjson.False:
		cell.Type = value.Boolean
	case gjson.JSON:
		cell.Type = value.JSON
	}
	return cell
}

// jsonLines reads each line on its own, so that a broken one spoils no other.
func jsonLines(text io.Reader) func() (string, Row, error) {
	lines := newLineScanner(text)
	var number int64
	return func() (string, Row, error) {
		for lines.Scan() {
			number++
			line, row := bytes.Trim(lines.Bytes(), jsonSpace+"\ufeff"), Row{Line: number}
			if len(line) == 0 {
				continue
			}
			if !isJSON(line) {
				row.Fault = fmt.Sprintf("the line is not valid JSON: %v", json.Unmarshal(line, new(any)))
				if string(line) == "{" {
					return "", row, errorAt(number, "the object spans lines, which JSON Lines does not allow; pass --format json")
				}
			}
			return string(line), row, nil
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return "", Row{}, errorAt(number+1, "%v", errRowTooLong)
		case err != nil:
			return "", Row{}, err
		}
		return "", Row{}, io.EOF
	}
}

// isJSON leaves long lines to encoding/json, which is several times slower and limits how deep they nest.
func isJSON(line []byte) bool {
	const maxDepth = 10_000
	return len(line) <= maxDepth && gjson.ValidBytes(line) || json.Valid(line)
}

// jsonStream reads values that may span lines, or share one.
type jsonStream struct {
	window  window
	decoder *json.Decoder
	inArray bool
	closed  bool
	raw     json.RawMessage
	// line is where the window starts, and lastLine where the last value did.
	line, lastLine, count int64
}

func (s *jsonStream) read() (string, Row, error) {
	if s.inArray && !s.decoder.More() {
		if _, err := s.decoder.Token(); err != nil {
			return "", Row{}, s.explain(err)
		}
		s.inArray, s.closed = false, true
	}
	err := s.decoder.Decode(&s.raw)
	if errors.Is(err, io.EOF) && !s.inArray {
		return "", Row{}, io.EOF
	}
	if err != nil {
		return "", Row{}, s.explain(err)
	}
	s.line += countLines(s.window.take(s.decoder.InputOffset()))
	row := Row{Line: s.line - countLines(s.raw)}
	if s.closed {
		return "", row, errorAt(row.Line, "more follows the end of the array; put all objects in one array, or one on each line")
	}
	s.count++
	if row.Line == s.lastLine {
		row.Object = s.count
	}
	s.lastLine = row.Line
	return string(s.raw), row, nil
}

func (s *jsonStream) explain(err error) error {
	// The decoder stands before the value that it failed on.
	s.line += countLines(s.window.take(s.decoder.InputOffset()))
	rest := bytes.TrimLeft(s.window.held, jsonSpace)
	line := s.line + countLines(s.window.held) - countLines(rest)
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, errRowTooLong):
		return errorAt(line, "%v; the file must be an array of objects, with nothing around it", err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errorAt(line, "the file ends before its JSON does; was it cut short?")
	case errors.As(err, &syntax):
		// The decoder's own offset leaves out what Token has read.
		if errors.As(json.Unmarshal(rest, new(any)), &syntax) && syntax.Error() == err.Error() {
			line += countLines(rest[:max(0, syntax.Offset-1)])
		}
		return errorAt(line, "the file is not valid JSON: %v", err)
	}
	return err
}
