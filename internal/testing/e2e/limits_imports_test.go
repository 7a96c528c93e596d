//go:build linux

package e2e_test

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// importWritten imports the file that a function writes.
func (w *world) importWritten(name string, write func(io.Writer), flags ...string) string {
	file, err := os.Create(filepath.Join(w.TempDir(), name))
	require.NoError(w, err)
	defer os.Remove(file.Name())
	buffered := bufio.NewWriter(file)
	write(buffered)
	require.NoError(w, buffered.Flush())
	require.NoError(w, file.Close())
	return w.command("", append([]string{"records", "import", file.Name(), "--type", "/Item", "--key", "c0"}, flags...)...)
}

// importRows imports a header and numbered rows, whose format takes the number.
func (w *world) importRows(name, header string, count int, row string, flags ...string) string {
	return w.importWritten(name, func(file io.Writer) {
		fmt.Fprintln(file, header)
		for n := range count {
			fmt.Fprintf(file, row+"\n", n)
		}
	}, flags...)
}

// importWorkbook imports a workbook whose shared texts, and whose sheet, are filled up to sizes.
func (w *world) importWorkbook(textBytes int, text string, sheetBytes int) string {
	return w.importWritten("items.xlsx", func(file io.Writer) {
		archive := zip.NewWriter(file)
		add := func(name, head, filler, tail string, size int) {
			part, err := archive.Create(name)
			require.NoError(w, err)
			fmt.Fprint(part, head)
			chunk := strings.Repeat(filler, 64)
			for size -= len(head) + len(tail); size > len(chunk); size -= len(chunk) {
				fmt.Fprint(part, chunk)
			}
			fmt.Fprint(part, strings.Repeat(" ", max(size, 0)), tail)
		}
		add("_rels/.rels", `<Relationships><Relationship Type="officeDocument" Target="book.xml"/></Relationships>`, "", "", 0)
		add("book.xml", `<workbook><sheets><sheet name="Items" id="s"/></sheets></workbook>`, "", "", 0)
		add("_rels/book.xml.rels", `<Relationships><Relationship Id="s" Type="worksheet" Target="sheet.xml"/>
			<Relationship Type="sharedStrings" Target="texts.xml"/></Relationships>`, "", "", 0)
		add("texts.xml", "<sst><si><t>c0</t></si>", "<si><t>"+text+"</t></si>", "</sst>", textBytes)
		add("sheet.xml", `<worksheet><sheetData><row><c t="s"><v>0</v></c></row>`, `<row><c t="s"><v>1</v></c></row>`+strings.Repeat(" ", 4000), "</sheetData></worksheet>", sheetBytes)
		require.NoError(w, archive.Close())
	}, "--dry-run")
}

func importWideRows(w *world, columns int) string {
	return w.importRows("items.csv", numbered(columns, "c@"), 400, "%d"+strings.Repeat(",1", columns-1))
}

func importLongRows(w *world, size int) string {
	return w.importRows("items.csv", "c0,text", 20, "%02d,"+letters(size-4))
}

func importTrials() []trial {
	return []trial{
		{name: "CSV columns", limit: 2000, quick: true, refusal: "2000", try: importWideRows},
		{name: "JSON members", limit: 2000, refusal: "2000", try: func(w *world, size int) string {
			return w.importRows("items.jsonl", `{"c0":"first"}`, size-1, `{"c0":"%d","m%[1]d":1}`)
		}},
		{name: "CSV row of one cell", limit: 4 * mebibyte, answer: "1048576", try: importLongRows},
		{name: "CSV row that is too long", limit: 5 * mebibyte, answer: "4 MiB", try: importLongRows},
		{name: "CSV row of empty cells", limit: 4 * mebibyte, try: func(w *world, size int) string {
			return w.importRows("items.csv", "c0", 20, "%02d"+strings.Repeat(",", size-3))
		}},
		{name: "JSON row", limit: 4 * mebibyte, try: func(w *world, size int) string {
			return w.importRows("items.jsonl", `{"c0":"first"}`, 10, `{"c0":"%d","list":[`+numbered(size/3-10, "{}")+"]}", "--skip-bad-rows")
		}},
		{name: "imported record", limit: mebibyte, refusal: "1048576", try: func(w *world, size int) string {
			return w.importRows("items.csv", "c0,text", 40, "%02d,"+letters(size-len("item.c000item.text")))
		}},
		{name: "imports at once", limit: 2000, try: atOnce(6, importWideRows)},
		{name: "shared texts long", limit: 256 * mebibyte, refusal: "256 MiB", try: func(w *world, size int) string { return w.importWorkbook(size, letters(1000), 300_000) }},
		{name: "shared texts short", limit: 256 * mebibyte, try: func(w *world, size int) string { return w.importWorkbook(size, "x", 300_000) }},
		{name: "workbook unzipped", limit: 2048*mebibyte - 1_000_000, slow: true, try: func(w *world, size int) string { return w.importWorkbook(2000, "x", size) }},
		{name: "rows", limit: 20_000_000, refusal: "20000000", slow: true, try: func(w *world, size int) string {
			return w.importRows("items.csv", "c0", size, "%d", "--dry-run")
		}},
		{name: "file", limit: 2048, refusal: "2 GiB", slow: true, try: func(w *world, size int) string {
			return w.importRows("items.csv", "c0,text", size*1024-1, "%07d,"+letters(1015), "--dry-run")
		}},
	}
}
