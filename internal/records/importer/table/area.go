package table

import (
	"strconv"
	"strings"
)

// area is a range of cells. Rows and columns count from 1.
type area struct {
	firstRow, lastRow       int64
	firstColumn, lastColumn int
}

// parseArea reads B2:D9, $B$2:$D$9 or B2. What it cannot read holds no cell.
func parseArea(reference string) area {
	from, to, isRange := strings.Cut(strings.ReplaceAll(reference, "$", ""), ":")
	if !isRange {
		to = from
	}
	return area{firstRow: rowNumber(from), lastRow: rowNumber(to), firstColumn: columnNumber(from), lastColumn: columnNumber(to)}
}

func (a area) holds(row int64, column int) bool {
	return a.firstRow <= row && row <= a.lastRow && a.firstColumn <= column && column <= a.lastColumn
}

// rowNumber returns 7 for AB7, and 0 for no reference.
func rowNumber(reference string) int64 {
	number, _ := strconv.ParseInt(strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 10, 64)
	return number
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
