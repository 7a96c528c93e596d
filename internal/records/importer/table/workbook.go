package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/sluice/sluice/internal/base/fault"
)

// The limits of a workbook, unzipped: for all parts that are opened, and for those held in memory.
const (
	MaxUnzippedBytes = 2 << 30
	MaxStringsBytes  = 256 << 20
	maxIndexBytes    = 32 << 20
)

// workbook reads xlsx itself, as excelize's row stream gives neither a cell's
// type nor its format, and takes a damaged sheet for a shorter one.
type workbook struct {
	parts   map[string]*zip.File // By name in lower case.
	sheets  []sheetEntry
	is1904  bool
	formats []*numberFormat // By style.
	*Cache
	// isPending says that the workbook asks to be calculated, and neverCalculated that no spreadsheet program has saved it.
	isPending, neverCalculated bool
	// unzipped adds up the sizes of the parts opened so far.
	unzipped uint64
}

// Cache has what a reading of a workbook loads before its first row.
type Cache struct {
	strings *sharedStrings
	// chosenOutline is that of the sheet which the options choose.
	chosenOutline *outline
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

func damaged(cause error) error {
	if fault.List(cause) != nil {
		return cause
	}
	return fault.Invalid("the file is not a readable xlsx workbook (%v); save it again as xlsx, without a password, or name its real format with --format", cause)
}

// isCandidate reports whether the sheet is the one that is asked for or, if none is, a visible one.
func (e sheetEntry) isCandidate(opts Options) bool {
	if opts.Sheet != "" {
		return Fold(opts.Sheet) == Fold(e.Name)
	}
	return e.State == "" || e.State == "visible"
}

func openWorkbook(file io.ReaderAt, size int64, opts Options) (Reader, error) {
	w, err := loadWorkbook(file, size, cmp.Or(opts.Cache, &Cache{}))
	if err != nil {
		return nil, err
	}
	return w.chooseSheet(opts)
}

func loadWorkbook(file io.ReaderAt, size int64, cache *Cache) (*workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, damaged(err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader) // It is faster than the standard one, and a sheet is unzipped twice.
	w := &workbook{Cache: cache, parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		w.parts[strings.ToLower(part.Name)] = part
	}
	if err := w.load(); err != nil {
		return nil, damaged(err)
	}
	return w, nil
}

// chooseSheet opens the named sheet, or else the only visible one with the key columns.
func (w *workbook) chooseSheet(opts Options) (Reader, error) {
	var names, matching []string
	var chosen, likeliest *grid
	var chosenRows *sheet
	for _, entry := range w.sheets {
		names = append(names, entry.Name)
		if !entry.isCandidate(opts) {
			continue
		}
		rows, err := w.openSheet(entry, opts)
		if err != nil {
			return nil, damaged(err)
		}
		g, found, err := findHeader(rows, opts)
		switch {
		case err != nil:
			return nil, err
		case found:
			chosen, chosenRows, matching = g, rows, append(matching, entry.Name)
		case likeliest == nil || len(g.header) > len(likeliest.header):
			likeliest = g
		}
	}
	switch {
	case len(matching) > 1:
		return nil, fault.Invalid("the sheets %s all have the key columns; choose one with --sheet", QuoteAll(matching))
	case chosen == nil && likeliest == nil:
		return nil, fault.Invalid("the workbook has no sheet %s; pass --sheet with one of %s", fault.Quote(opts.Sheet), QuoteAll(names))
	case chosen == nil:
		return nil, likeliest.noHeader(opts, "--key, --sheet and --header-row")
	case opts.Sheet == "" && len(names) > 1:
		chosen.layout.Notices = []string{fmt.Sprintf("Of %d sheets, only %s is read; --sheet chooses another.", len(names), fault.Quote(matching[0]))}
	}
	if w.chosenOutline == nil {
		o, err := w.loadOutline(chosenRows.partName)
		if err != nil {
			return nil, damaged(err)
		}
		w.chosenOutline = &o
	}
	chosenRows.outline = *w.chosenOutline
	return chosen.start()
}

func (w *workbook) load() error {
	roots, err := w.relationships("")
	if err != nil {
		return err
	}
	main := slices.IndexFunc(roots, func(r relationship) bool { return path.Base(r.Type) == "officeDocument" })
	if main < 0 {
		return errors.New("it has no document")
	}
	var index struct {
		Properties struct {
			Is1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets      []sheetEntry `xml:"sheets>sheet"`
		Calculation *calculation `xml:"calcPr"`
	}
	if err := w.decodePart(roots[main].Target, &index); err != nil {
		return err
	}
	w.isPending, w.neverCalculated = index.Calculation.isPending(), index.Calculation == nil || w.isWrittenByLibrary()
	related, err := w.relationships(roots[main].Target)
	if err != nil {
		return err
	}
	sheetParts := map[string]string{}
	for _, r := range related {
		switch path.Base(r.Type) {
		case "worksheet":
			sheetParts[r.ID] = r.Target
		case "styles":
			err = w.loadFormats(r.Target)
		case "sharedStrings":
			err = w.loadStrings(r.Target)
		}
		if err != nil {
			return err
		}
	}
	for _, entry := range index.Sheets {
		entry.part = sheetParts[entry.ID]
		if entry.part != "" {
			w.sheets = append(w.sheets, entry)
		}
	}
	w.is1904 = index.Properties.Is1904
	if len(w.sheets) == 0 {
		return errors.New("it has no sheet")
	}
	return nil
}

func relationshipsPart(part string) string {
	folder, name := path.Split(part)
	return folder + "_rels/" + name + ".rels"
}

// relationships returns what a part refers to, with each Target as a part's name.
func (w *workbook) relationships(part string) ([]relationship, error) {
	folder, _ := path.Split(part)
	var list struct{ Relationship []relationship }
	err := w.decodePart(relationshipsPart(part), &list)
	for i, r := range list.Relationship {
		if !path.IsAbs(r.Target) {
			r.Target = path.Join(folder, r.Target)
		}
		list.Relationship[i].Target = strings.TrimPrefix(r.Target, "/")
	}
	return list.Relationship, err
}

func (w *workbook) unzip(name string, limit uint64) (io.Reader, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return nil, fmt.Errorf("it lacks %s", fault.Quote(name))
	}
	// Package zip fails a part that turns out longer than it says.
	if part.UncompressedSize64 > limit {
		return nil, fault.Limit("the workbook's %s unzips to more than %d MiB; save the sheet as CSV", fault.Quote(name), limit>>20)
	}
	w.unzipped += part.UncompressedSize64
	if w.unzipped > MaxUnzippedBytes {
		return nil, fault.Limit("the workbook unzips to more than %d MiB; pass --sheet, or save the sheet as CSV", MaxUnzippedBytes>>20)
	}
	return part.Open() // It holds nothing that needs closing.
}

func (w *workbook) decodePart(name string, into any) error {
	content, err := w.unzip(name, maxIndexBytes)
	if err != nil {
		return err
	}
	return xml.NewDecoder(content).Decode(into)
}

// sharedStrings are the texts that cells refer to by number, end to end.
type sharedStrings struct {
	text strings.Builder
	ends []uint32
}

func (s *sharedStrings) at(i int) (string, bool) {
	if s == nil || i < 0 || i >= len(s.ends) {
		return "", false
	}
	var start uint32
	if i > 0 {
		start = s.ends[i-1]
	}
	// Copy the text, or a header that outlives its reader would keep all the texts.
	return strings.Clone(s.text.String()[start:s.ends[i]]), true
}

func (w *workbook) loadStrings(name string) error {
	if w.strings != nil {
		return nil
	}
	loaded := &sharedStrings{}
	part, err := w.openPart(name, MaxStringsBytes)
	if err == nil {
		// Reserve the XML's size, which the texts cannot exceed. Growing step by step would take several times as much.
		loaded.text.Grow(int(w.parts[strings.ToLower(name)].UncompressedSize64))
	}
	for err == nil {
		_, err = part.skipTo("sst", "si")
		if err == nil {
			var item content
			item, err = part.content("si")
			loaded.text.WriteString(unescape(item.text))
			loaded.ends = append(loaded.ends, uint32(loaded.text.Len()))
		}
	}
	if errors.Is(err, io.EOF) {
		w.strings = loaded
		return nil
	}
	return err
}
