package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// headerSearchRows is how many rows with content are looked at for the header.
const headerSearchRows = 100

var tooManyCells = fmt.Sprintf("the row has more than the %d columns that a file can have", MaxColumns)

// source gives the rows of a delimited file or a sheet, with cells by position
// and none after the last value. width counts the cells as written, and is 0 in
// a sheet, whose rows cannot be ragged.
type source interface {
	next() (row Row, width int, err error)
}

// grid reads a source whose columns are named by a header.
type grid struct {
	source source
	opts   Options
	layout Layout
	// header has a name for each position, up to the last one that is not empty.
	header      []string
	headerCells []Cell
	// A row may end in empty cells if it is as wide as the header or the first row.
	// Otherwise they more likely come from a delimiter inside a value.
	headerWidth, firstWidth int
	reportedUnnamed         map[int]bool
	// remarked has, by position, the marks that a notice has told of.
	remarked []mark
	cells    []Cell
}

// findHeader reads up to the header. If that fails, the grid has the likeliest row as its header.
func findHeader(from source, opts Options) (g *grid, found bool, err error) {
	g = &grid{source: from, opts: opts, reportedUnnamed: map[int]bool{}}
	for seen := 0; seen < headerSearchRows || opts.HeaderRow > 0; {
		row, width, err := from.next()
		if errors.Is(err, io.EOF) || opts.HeaderRow > 0 && row.Line > opts.HeaderRow {
			break
		}
		if err != nil {
			return g, false, err
		}
		if row.Line < opts.HeaderRow || isBlank(row.Cells) && row.Fault == "" {
			continue
		}
		seen++
		if row.Fault == tooManyCells {
			g.headerWidth = width
			return g, false, errorAt(row.Line, "%s", tooManyCells)
		}
		names := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			names[i] = strings.TrimSpace(cell.Text)
		}
		found = missingColumn(names, opts.Key) == ""
		if found || len(names) > len(g.header) {
			g.header, g.headerWidth, g.layout.HeaderLine = names, width, row.Line
		}
		if found && swallowsRows(row, width) {
			return g, false, strayQuote(row)
		}
		if found {
			g.headerCells = slices.Clone(row.Cells)
			break
		}
	}
	return g, found, nil
}

// swallowsRows reports whether a quoted value spans lines of which two or more would be whole rows without it.
func swallowsRows(row Row, wholeWidths ...int) bool {
	whole := 0
	for _, width := range row.lineWidths {
		if slices.Contains(wholeWidths, width) {
			whole++
		}
	}
	return whole > 1
}

func strayQuote(row Row) error {
	return errorAt(row.Line, "a quote on this line opens a value that takes in the following lines, which look like rows of their own; "+
		"pass --quotes text if quotes are ordinary characters in this file, or --quotes enclose if the value really spans those lines")
}

func (g *grid) isKey(column string) bool {
	return slices.ContainsFunc(g.opts.Key, func(key string) bool { return Fold(key) == Fold(column) })
}

func (g *grid) note(format string, args ...any) {
	g.layout.Notices = append(g.layout.Notices, fmt.Sprintf(format, args...))
}

func missingColumn(names, wanted []string) string {
	for _, column := range wanted {
		folded := Fold(column)
		if !slices.ContainsFunc(names, func(name string) bool { return Fold(name) == folded }) {
			return column
		}
	}
	return ""
}

// noHeader explains why findHeader failed. flags are those that may help.
func (g *grid) noHeader(opts Options, flags string) error {
	if g.header == nil {
		if opts.HeaderRow > 0 {
			return errorAt(opts.HeaderRow, "no header is on this line; check --header-row")
		}
		return fault.Invalid("the file is empty")
	}
	if err := g.checkHeaderText(); err != nil {
		return err
	}
	missing := missingColumn(g.header, opts.Key)
	hint := fault.Suggest(missing, g.header)
	if hint == "" {
		hint = "; check " + flags
	}
	return errorAt(g.layout.HeaderLine, "found no header with the key column %s: this line has %s%s", fault.Quote(missing), QuoteAll(g.header), hint)
}

// QuoteAll lists the first few of some names, for a message.
func QuoteAll(names []string) string {
	const most = 12
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fault.Quote(names[i])
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

func (g *grid) checkHeaderText() error {
	for _, name := range g.header {
		if err := CheckText(name); err != nil {
			return errorAt(g.layout.HeaderLine, "the header %s %v", fault.Quote(name), err)
		}
	}
	return nil
}

// start makes columns of the header that findHeader found.
func (g *grid) start() (Reader, error) {
	if err := g.checkHeaderText(); err != nil {
		return nil, err
	}
	g.dropHiddenColumns()
	for len(g.header) > 1 && g.header[len(g.header)-1] == "" {
		g.header = g.header[:len(g.header)-1]
	}
	positions := map[string]int{}
	for i, name := range g.header {
		if name == "" {
			continue
		}
		if first, repeated := positions[Fold(name)]; repeated {
			return nil, &Error{g.layout.HeaderLine, name, fmt.Sprintf("columns %d and %d have the same header, %s; rename one of them", first+1, i+1, fault.Quote(name))}
		}
		positions[Fold(name)] = i
		g.layout.Columns = append(g.layout.Columns, name)
	}
	g.remarked = make([]mark, len(g.header))
	return newSummaryFilter(g), nil
}

func (g *grid) Layout() *Layout { return &g.layout }

func (g *grid) Next() (Row, error) {
	for {
		row, width, err := g.source.next()
		if err != nil || row.Fault != "" {
			return row, err
		}
		if swallowsRows(row, len(g.header), g.headerWidth, width) {
			return row, strayQuote(row)
		}
		if row.hasHidden {
			if err := g.applyHidden(&row); err != nil {
				return row, err
			}
		}
		if isBlank(row.Cells) {
			continue
		}
		row.Fault = g.misshapen(row.Cells, width)
		row.Cells = g.byColumn(row.Cells)
		return row, nil
	}
}

func (g *grid) misshapen(cells []Cell, width int) string {
	if g.firstWidth == 0 {
		g.firstWidth = width
	}
	named := len(g.header)
	overflows := len(cells) > named && !isBlank(cells[named:])
	switch {
	case overflows && width <= g.headerWidth:
		return fmt.Sprintf("the row has %s in column %d, which has no header; add one, or check --header-row", fault.Quote(cells[len(cells)-1].Text), len(cells))
	case overflows, width > max(named, g.headerWidth) && width != g.firstWidth:
		return fmt.Sprintf("the row has %d cells and the header has %d; put quotes around a value that holds the delimiter", width, named)
	case 0 < width && width < named:
		return fmt.Sprintf("the row has only %d of the header's %d cells; add the missing ones, even if they are empty", width, named)
	case named > 1 && slices.EqualFunc(cells, g.header, isName):
		return "the row repeats the header; remove it"
	}
	return ""
}

func isName(cell Cell, name string) bool {
	return strings.EqualFold(strings.Trim(cell.Text, " \ufeff"), name)
}

func (g *grid) byColumn(cells []Cell) []Cell {
	g.cells = g.cells[:0]
	for i, name := range g.header {
		var cell Cell
		if i < len(cells) {
			cell = cells[i]
		}
		if name != "" {
			cell.Column = len(g.cells)
			g.cells = append(g.cells, cell)
			if news := cell.marks & (markPercent | markShortened) &^ g.remarked[i]; news != 0 {
				g.remarked[i] |= news
				g.remark(name, news)
			}
		} else if strings.TrimSpace(cell.Text) != "" && !g.reportedUnnamed[i] {
			g.reportedUnnamed[i] = true
			g.note("Column %d has no header, so its values are left out.", i+1)
		}
	}
	return g.cells
}

// remark tells how a column's values differ from what its cells show.
func (g *grid) remark(column string, marks mark) {
	if marks&markPercent != 0 {
		g.note("Column %s shows percentages. They are stored as fractions: 15%% is 0.15.", fault.Quote(column))
	}
	if marks&markShortened != 0 {
		g.note("Column %s shows some values rounded or shortened. They are read in full.", fault.Quote(column))
	}
}

// isBlank reports whether cells hold nothing but spaces, or rules such as -----.
func isBlank(cells []Cell) bool {
	for _, cell := range cells {
		text := strings.TrimSpace(cell.Text)
		if text != "" && (len(text) < 3 || strings.Trim(text, "-=") != "") {
			return false
		}
	}
	return true
}
