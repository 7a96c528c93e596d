package table

import (
	"regexp"
	"slices"
	"strings"
)

const (
	recalculate = "open the workbook in a spreadsheet program, recalculate and save it"
	// orSavedValues ends the fault of a cell that may show something else than it stores.
	orSavedValues = ", or pass --saved-values to take the saved value"
)

// calculation is a workbook's calcPr element, which every spreadsheet program writes.
type calculation struct {
	OnLoad    string `xml:"fullCalcOnLoad,attr"`
	Completed string `xml:"calcCompleted,attr"`
}

// isPending reports whether a spreadsheet program would calculate the formulas before showing them.
func (c *calculation) isPending() bool {
	return c != nil && (isTrue(c.OnLoad) || c.Completed != "" && !isTrue(c.Completed))
}

// libraries write workbooks under their own name, and need not calculate formulas.
var libraries = []string{"excelize", "apache poi", "npoi", "openpyxl", "sheetjs", "epplus", "closedxml", "xlsx"}

func (w *workbook) isWrittenByLibrary() bool {
	var properties struct{ Application string }
	_ = w.decodePart("docProps/app.xml", &properties) // The part is optional.
	return slices.ContainsFunc(libraries, func(name string) bool { return strings.Contains(strings.ToLower(properties.Application), name) })
}

// formulaFault says why a formula's saved result cannot be taken, or is "".
func (s *sheet) formulaFault(c content, kind string) string {
	switch {
	case c.text == "" && (kind != "str" || !c.hasValue):
		return "is a formula with no saved result; " + recalculate
	case s.opts.SavedValues:
		return ""
	case s.isPending || s.outline.awaitsCalculation:
		return "is a formula that awaits calculation, so its saved result may be wrong; " + recalculate + orSavedValues
	case s.neverCalculated && (c.text == "0" || c.text == "0.0" || c.text == ""):
		return "is a formula that no spreadsheet program has calculated, so its saved result may be a placeholder; " + recalculate + orSavedValues
	}
	return ""
}

var sumOfRange = regexp.MustCompile(`^=?(?:SUM\(|SUBTOTAL\(\d+, ?)([$A-Z0-9]+:[$A-Z0-9]+)\)$`)

// sumsCellsAbove reports whether a formula adds up cells above it in its own column.
func sumsCellsAbove(formula string, row int64, column int) bool {
	if !strings.Contains(formula, "SU") {
		return false
	}
	match := sumOfRange.FindStringSubmatch(formula)
	if match == nil {
		return false
	}
	summed := parseArea(match[1])
	return summed.firstColumn == column && summed.lastColumn == column && 0 < summed.lastRow && summed.lastRow < row
}
