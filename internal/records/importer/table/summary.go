package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	// unitsLookahead is how many rows show what the columns under a row of units hold.
	unitsLookahead = 5
	// maxSummaryNotices is how many of the rows that are left out are named.
	maxSummaryNotices = 20
)

// verdict says what a row is, if it is no data.
type verdict struct {
	kind      string
	isCertain bool
}

const (
	kindTotals = "a row of totals"
	kindUnits  = "a row of units"
	kindDashes = "a row of placeholders"
	kindNote   = "a footnote"
)

// summaryFilter keeps rows of totals, rows of units and footnotes from becoming records.
// It leaves out those that are certain, and makes bad rows of the doubtful ones.
type summaryFilter struct {
	*grid
	skipsDoubtful bool
	// keys are the indexes of the key columns.
	keys []int

	// ahead has the rows that were read to judge an earlier one, and aheadErr what ended that reading.
	ahead    []Row
	aheadErr error
	started  bool

	// hasGaps says, by column, whether one of the rows of data so far had an empty cell. count counts those rows.
	hasGaps                   []bool
	count                     int64
	keyHadSpace, keyHadLetter bool
	leftOut                   int

	// amounts has the numbers of the row that is being judged. sums adds up those of all rows of data, and
	// groupSums those since the last row of totals. All three are by column.
	amounts         []float64
	sums, groupSums []columnSum
}

// columnHabit is what some cells of a column have had.
type columnHabit struct{ figures, words bool }

func (h *columnHabit) add(text string) {
	h.figures = h.figures || isFigure(text)
	h.words = h.words || !isFigure(text) && !isPlaceholder(text)
}

func (h columnHabit) onlyFigures() bool { return h.figures && !h.words }

func newSummaryFilter(g *grid) Reader {
	if g.opts.SummaryRows == Keep || len(g.opts.Key) == 0 {
		return g
	}
	f := &summaryFilter{grid: g, skipsDoubtful: g.opts.SummaryRows == Skip, hasGaps: make([]bool, len(g.layout.Columns))}
	f.amounts, f.sums, f.groupSums = make([]float64, len(f.hasGaps)), make([]columnSum, len(f.hasGaps)), make([]columnSum, len(f.hasGaps))
	for i, name := range g.layout.Columns {
		if g.isKey(name) {
			f.keys = append(f.keys, i)
		}
	}
	return f
}

func (f *summaryFilter) Next() (Row, error) {
	for {
		isFirst := !f.started
		row, err := f.take()
		if err != nil || len(row.Cells) != len(f.hasGaps) {
			return row, err
		}
		v := f.judge(row.Cells, isFirst)
		if v.kind == "" {
			v = f.judgeSums(&row)
		}
		if v.kind == kindTotals {
			clear(f.groupSums)
		}
		switch {
		case v.kind == "":
			f.observe(row)
			return row, nil
		case v.isCertain || f.skipsDoubtful:
			f.noteLeftOut(row, v)
		default:
			row.Fault = fmt.Sprintf("the row that starts with %s looks like %s, not a record; pass --summary-rows skip to leave such rows out, or --summary-rows keep to store them",
				fault.Quote(row.Cells[firstFilled(row.Cells)].Text), v.kind)
			return row, nil
		}
	}
}

// readAhead reads until count rows are ahead, or the file ends. That overwrites the cells of the last row that was taken.
func (f *summaryFilter) readAhead(count int) {
	for f.aheadErr == nil && len(f.ahead) < count {
		var row Row
		row, f.aheadErr = f.grid.Next()
		if f.aheadErr == nil {
			row.Cells = slices.Clone(row.Cells)
			f.ahead = append(f.ahead, row)
		}
	}
}

func (f *summaryFilter) take() (Row, error) {
	if !f.started {
		f.readAhead(unitsLookahead + 1)
	}
	f.started = true
	if len(f.ahead) > 0 {
		row := f.ahead[0]
		f.ahead = slices.Delete(f.ahead, 0, 1)
		return row, nil
	}
	if f.aheadErr != nil {
		return Row{}, f.aheadErr
	}
	return f.grid.Next()
}

func (f *summaryFilter) observe(row Row) {
	if row.Fault != "" {
		return
	}
	f.count++
	for i := range row.Cells {
		f.hasGaps[i] = f.hasGaps[i] || row.Cells[i].Text == ""
		f.sums[i].add(f.amounts[i])
		f.groupSums[i].add(f.amounts[i])
	}
	key := row.Cells[f.keys[0]].Text
	f.keyHadSpace = f.keyHadSpace || strings.Contains(key, " ")
	f.keyHadLetter = f.keyHadLetter || strings.ContainsFunc(key, unicode.IsLetter)
}

// keysAreNumbers reports whether the rows so far have had numbers or dates as keys.
func (f *summaryFilter) keysAreNumbers() bool { return f.count > 0 && !f.keyHadLetter }

func (f *summaryFilter) noteLeftOut(row Row, v verdict) {
	f.leftOut++
	switch {
	case f.leftOut <= maxSummaryNotices:
		f.note("Line %d is %s, so it is left out; --summary-rows keep stores such rows.", row.Line, v.kind)
	case f.leftOut == maxSummaryNotices+1:
		f.note("From line %d on, more such rows are left out.", row.Line)
	}
}

func (f *summaryFilter) judge(cells []Cell, isFirst bool) verdict {
	if firstFilled(cells) < 0 {
		return verdict{}
	}
	if isPlaceholder(cells[f.keys[0]].Text) && !slices.ContainsFunc(cells, func(c Cell) bool { return !isPlaceholder(c.Text) }) {
		return verdict{kindDashes, true}
	}
	if v := f.judgeTotals(cells); v.kind != "" {
		return v
	}
	if isFirst {
		return f.judgeUnits(cells)
	}
	return f.judgeOddKey(cells)
}

// judgeTotals goes by what a workbook says of the cells, and then by a label such as Total.
func (f *summaryFilter) judgeTotals(cells []Cell) verdict {
	key := cells[f.keys[0]]
	// No record has an empty key, and none is likely to have a word where all others have numbers.
	keyIsOdd := strings.TrimSpace(key.Text) == "" || f.keysAreNumbers() && !isFigure(key.Text)
	var marks mark
	for i := range cells {
		marks |= cells[i].marks
	}
	switch {
	case marks&markTableTotal != 0 && (key.Text == "" || key.marks&markTableTotal != 0):
		return verdict{kindTotals, true}
	case marks&markColumnSum != 0:
		return verdict{kindTotals, keyIsOdd}
	}
	first := firstFilled(cells)
	for i := range cells {
		if i != first && !slices.Contains(f.keys, i) || isFigure(cells[i].Text) {
			continue
		}
		hasWords, hasNewGap := f.othersOf(cells, i)
		if hasWords && !hasNewGap {
			continue
		}
		switch isWhole, isPart := matchTotalsLabel(cells[i].Text); {
		case isWhole:
			return verdict{kindTotals, keyIsOdd && !hasWords}
		case isPart && !hasWords && (keyIsOdd || hasNewGap):
			return verdict{kindTotals, false}
		}
	}
	return verdict{}
}

// othersOf describes the cells beside a label and the key: whether one has words,
// and whether one is empty in a column that all rows above have filled.
func (f *summaryFilter) othersOf(cells []Cell, label int) (hasWords, hasNewGap bool) {
	for i := range cells {
		switch text := cells[i].Text; {
		case i == label:
		case text == "":
			hasNewGap = hasNewGap || f.count > 0 && !f.hasGaps[i]
		case !hasWords && !slices.Contains(f.keys, i):
			hasWords = !isFigure(text) && !isPlaceholder(text)
		}
	}
	return hasWords, hasNewGap
}

// judgeOddKey finds footnotes, and totals under a label that is not known: the
// key is unlike those above, and the row has no other words and lacks a usual value.
func (f *summaryFilter) judgeOddKey(cells []Cell) verdict {
	key := strings.TrimSpace(cells[f.keys[0]].Text)
	isPhrase := !f.keyHadSpace && strings.Contains(key, " ")
	isWord := f.keysAreNumbers() && !isFigure(key) && !strings.ContainsAny(key, digits)
	if f.count < 2 || key == "" || !isPhrase && !isWord {
		return verdict{}
	}
	hasWords, hasNewGap := f.othersOf(cells, f.keys[0])
	switch {
	case hasWords || !hasNewGap:
	case firstFilled(cells) == f.keys[0] && firstFilled(cells[f.keys[0]+1:]) < 0:
		return verdict{kindNote, false}
	case f.keysAreNumbers():
		return verdict{kindTotals, false}
	}
	return verdict{}
}

// judgeSums finds totals under any label, by a number that is the sum of those above it. That can be
// chance. So the key must be a word among numbers, or the row must be the column's last and sum three or more.
func (f *summaryFilter) judgeSums(row *Row) verdict {
	grouping := ','
	if f.layout.Delimiter == ';' {
		grouping = '.'
	}
	for i := range row.Cells {
		f.amounts[i] = amountOf(row.Cells[i].Text, grouping)
	}
	if isFigure(row.Cells[f.keys[0]].Text) {
		return verdict{}
	}
	for i, amount := range f.amounts {
		if f.keysAreNumbers() && (f.sums[i].equals(amount, 2) || f.groupSums[i].equals(amount, 2)) {
			return verdict{kindTotals, false}
		}
		if f.sums[i].equals(amount, 3) {
			row.Cells = slices.Clone(row.Cells)
			f.readAhead(1)
			if len(f.ahead) == 0 || i >= len(f.ahead[0].Cells) || !isFigure(f.ahead[0].Cells[i].Text) {
				return verdict{kindTotals, false}
			}
		}
	}
	return verdict{}
}

// judgeUnits compares the first row with those below it. A row of units has no figures, where they do.
func (f *summaryFilter) judgeUnits(cells []Cell) verdict {
	below := make([]columnHabit, len(cells))
	for _, row := range f.ahead {
		for i := 0; row.Fault == "" && i < len(row.Cells); i++ {
			below[i].add(row.Cells[i].Text)
		}
	}
	var units, aboveFigures, others int
	for i, cell := range cells {
		switch {
		case isUnit(cell.Text) && (below[i].onlyFigures() || isBracketed(cell.Text)):
			units++
		case isFigure(cell.Text):
			return verdict{}
		case isPlaceholder(cell.Text) || i == f.keys[0]:
		case below[i].onlyFigures():
			aboveFigures++
		default:
			others++
		}
	}
	key := cells[f.keys[0]].Text
	switch {
	case isPlaceholder(key) && units > 0 && others == 0:
		return verdict{kindUnits, true}
	case strings.TrimSpace(key) == "":
		return verdict{}
	case isPlaceholder(key), units > 0 && others == 0, below[f.keys[0]].onlyFigures() && units+aboveFigures > 0:
		return verdict{kindUnits, false}
	}
	return verdict{}
}

// firstFilled returns the index of the first cell with a value, or -1.
func firstFilled(cells []Cell) int {
	return slices.IndexFunc(cells, func(c Cell) bool { return c.Text != "" })
}
