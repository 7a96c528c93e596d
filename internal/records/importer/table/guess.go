package table

import (
	"bufio"
	"cmp"
	"io"
	"slices"
)

// GuessHeader fills in the header's line, the delimiter and the sheet, which Open would
// find by the key columns, for a caller who knows none yet. What is wrong with the file is left to Open.
func GuessHeader(file io.ReaderAt, size int64, opts Options) Options {
	best, likeliest := shape{}, opts
	consider := func(rows source, candidate Options) {
		s := shapeOf(rows, opts.HeaderRow)
		if cmp.Or(s.regular-best.regular, s.width-best.width) > 0 {
			best, likeliest = s, candidate
			likeliest.HeaderRow = cmp.Or(opts.HeaderRow, s.headerLine)
		}
	}
	switch opts.Format {
	case CSV, TSV:
		start, _ := bufio.NewReaderSize(decode(file, size, opts.Encoding), readAhead).Peek(readAhead)
		for _, delimiter := range delimiters(start, opts) {
			candidate := opts
			candidate.Delimiter = delimiter
			consider(newDelimited(decode(file, size, opts.Encoding), delimiter, opts.Quotes), candidate)
		}
	case XLSX:
		w, err := loadWorkbook(file, size, &Cache{})
		for i := 0; err == nil && i < len(w.sheets); i++ {
			if entry := w.sheets[i]; entry.isCandidate(opts) {
				if rows, err := w.openSheet(entry, opts); err == nil {
					candidate := opts
					candidate.Sheet = entry.Name
					consider(rows, candidate)
				}
			}
		}
	}
	return likeliest
}

// shape is how much the first rows of a source look like a table.
type shape struct {
	// width is the commonest, and regular how many rows have it, unless it is 1.
	width, regular int
	// headerLine is the first that reaches as far as most do. Titles above it are shorter.
	headerLine int64
}

func shapeOf(rows source, fromLine int64) (s shape) {
	var lines []int64
	var widths, reaches []int
	for len(lines) < headerSearchRows {
		row, width, err := rows.next()
		if err != nil {
			break
		}
		if row.Line >= fromLine && !isBlank(row.Cells) {
			lines, widths, reaches = append(lines, row.Line), append(widths, max(width, len(row.Cells))), append(reaches, len(row.Cells))
		}
	}
	if lines == nil {
		return s
	}
	s.width, s.regular = commonest(widths)
	if s.width == 1 {
		s.regular = 0
	}
	usual, _ := commonest(reaches)
	s.headerLine = lines[slices.IndexFunc(reaches, func(reach int) bool { return reach >= usual })]
	return s
}

// commonest returns the largest of the numbers that occur most often, and how often that is.
func commonest(numbers []int) (number, count int) {
	counts := map[int]int{}
	for _, n := range numbers {
		counts[n]++
		if cmp.Or(counts[n]-count, n-number) > 0 {
			number, count = n, counts[n]
		}
	}
	return number, count
}
