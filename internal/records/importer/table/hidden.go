package table

import "github.com/sluice/sluice/internal/base/fault"

const chooseHidden = "pass --hidden keep to store hidden rows and columns, or --hidden skip to leave them out"

// dropHiddenColumns takes the names from the header's hidden columns, if those are to be left out. A key column stays.
func (g *grid) dropHiddenColumns() {
	for i, cell := range g.headerCells {
		if g.opts.Hidden == Skip && cell.marks&markHiddenColumn != 0 && i < len(g.header) && !g.isKey(g.header[i]) {
			g.header[i] = ""
		}
	}
}

// applyHidden empties the cells of a row that a person does not see, or refuses them if no option says what to do.
func (g *grid) applyHidden(row *Row) error {
	if g.opts.Hidden == Keep {
		return nil
	}
	for i, cell := range row.Cells {
		var name string
		if i < len(g.header) {
			name = g.header[i]
		}
		isHiddenColumn := cell.marks&markHiddenColumn != 0 && !g.isKey(name)
		switch {
		case cell.Text == "" || !row.isHidden && !isHiddenColumn:
		case g.opts.Hidden == Skip:
			row.Cells[i] = Cell{}
		case row.isHidden:
			return errorAt(row.Line, "the row is hidden or filtered out; %s", chooseHidden)
		case name != "":
			return &Error{Line: row.Line, Column: name, Message: "column " + fault.Quote(name) + " is hidden; " + chooseHidden}
		}
	}
	return nil
}
