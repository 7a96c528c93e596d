package table_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/records/importer/table"
)

// read returns each row as "LINE column=text ..." or "LINE! fault". The key is id, and the format CSV unless given.
func read(file string, opts table.Options) (rows []string, err error) {
	opts.Format, opts.Key = cmp.Or(opts.Format, table.CSV), []string{"id"}
	reader, err := table.Open(strings.NewReader(file), int64(len(file)), opts)
	for err == nil {
		var row table.Row
		if row, err = reader.Next(); err != nil {
			break
		}
		text := fmt.Sprint(row.Line)
		for _, cell := range row.Cells {
			text += fmt.Sprintf(" %s=%s", reader.Layout().Columns[cell.Column], cell.Text)
		}
		if row.Fault != "" {
			text = fmt.Sprintf("%d! %s", row.Line, row.Fault)
		}
		rows = append(rows, text)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

func TestFilesAsPeopleSaveThemGiveTheCleanRow(t *testing.T) {
	t.Parallel()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tname\r\n1\tKö, A\r\n")
	require.NoError(t, err)
	latin1, err := table.ParseEncoding("latin-1")
	require.NoError(t, err)
	for _, c := range []struct {
		file string
		line int
		opts table.Options
	}{
		{file: "\ufeffid,name\r\n1,\"Kö, A\"", line: 2},
		{file: utf16, line: 2},
		{file: "id;name\r1;Kö, A\r", line: 2},
		{file: "sep=:\nid:name\n1:Kö, A\n", line: 3},
		{file: "Report, \"May\";;\n\n id | name \n---|---\n|\n1|Kö, A\n \n", line: 6},
		{file: "id, name\n1, \"Kö, A\"\n", line: 2},
		{file: "id;name;;\n1;Kö, A;;\n", line: 2},
		{file: "id;name\n1;Kö, A;\n", line: 2},
		{file: ";id;name\n0;1;Kö, A\n", line: 2},
		{file: "id;name\n1;K\xf6, A\n", line: 2, opts: table.Options{Encoding: latin1}},
		{file: "Key^id\nid^name\n1^Kö, A\n", line: 3, opts: table.Options{Delimiter: '^', HeaderRow: 2}},
		{file: "\ufeff\n[\n{\"id\": 1,\n\"name\": \"K\\u00f6, A\"}\n]\n", line: 3, opts: table.Options{Format: table.JSON}},
		{file: `{"id": 1, "name": "Kö, A"}`, line: 1, opts: table.Options{Format: table.JSON}},
		{file: `[{"id": 1, "name": "Kö, A"}]`, line: 1, opts: table.Options{Format: table.JSONL}},
		{file: "\r{\"id\": 1, \" name\": \"Kö, A\"}\r\r", line: 2, opts: table.Options{Format: table.JSONL}},
	} {
		rows, err := read(c.file, c.opts)
		require.NoError(t, err, c.file)
		require.Equal(t, []string{fmt.Sprintf("%d id=1 name=Kö, A", c.line)}, rows, c.file)
	}
}

func TestAMalformedRowSpoilsNoOther(t *testing.T) {
	t.Parallel()
	for format, c := range map[table.Format]struct {
		file string
		want []string
	}{
		table.CSV: {"id,a,b\n1,\"x\ny\", z\n2,x\n3,x,y,z\n4,Smith, J,\nid,a,b\n5,\"x\"y,z\n6,5\" disk,\"a,b\"\n", []string{
			"2 id=1 a=x\ny b= z", "4! the row has only 2", "5! the row has 4 cells", "6! the row has 4 cells", "7! the row repeats the header",
			"8! a quoted value", `9 id=6 a=5" disk b=a,b`,
		}},
		table.JSONL: {"{\"id\":1,}\n7\n{\"id\":1,\"ID\":2}\n{\"id\":4}", []string{
			"1! the line is not valid JSON", `2! "7" is not an object`, `3! the object has the member "ID" twice`, "4 id=4",
		}},
	} {
		rows, err := read(c.file, table.Options{Format: format})
		require.NoError(t, err)
		require.Len(t, rows, len(c.want))
		for i, want := range c.want {
			require.True(t, strings.HasPrefix(rows[i], want), "%q does not start with %q", rows[i], want)
		}
	}
}

func TestUnreadableFilesAreRefusedWithLineAndCause(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 2*table.MaxRowBytes)
	for format, cases := range map[table.Format]map[string]string{
		table.CSV: {
			"the file is empty":                            "\n\n",
			"line 1: columns 2 and 3 have the same header": "id,a, A\n",
			`line 2: found no header with the key column`:  "Title\nkey,value\n1,2\n",
			`did you mean "ids"?`:                          "ids,a\n",
			"line 3: a quoted value is not closed":         "id,a\n1,x\n2,\"open\n3,x\n4,\"y\"\n",
			"line 2: a quoted value is not closed":         "id,a\n1,\"open\n2,x\n",
			"line 2: the row is longer than the 4 MiB":     "id,a\n1," + long,
			"more than the 2000 columns":                   "id" + strings.Repeat(",a", table.MaxColumns),
			"--encoding utf-16le":                          "i\x00d\x00\n\x00",
			"--encoding windows-1252":                      "id,Stra\xdfe\n",
			"--format xlsx":                                "PK\x03\x04",
		},
		table.JSON: {
			"line 4: the file is not valid JSON": "[{\"id\":1},\n{\n\"id\":2,\n\"a\":NaN}]",
			"line 2: the file ends before":       "[{\"id\":1},\n{\"id\":2}",
			"line 1: the file ends before":       "[{\"id\":1},",
			"more follows the end of the array":  `[{"id":1}] [{"id":2}]`,
			"line 1: the row is longer":          `[{"id":"` + long + `"}]`,
		},
		table.JSONL: {"--format json": "{\n\"id\": 1\n}", "line 2: the row is longer": "{}\n" + long},
		table.XLSX:  {"not a readable xlsx workbook": "id,a\n"},
	} {
		for want, file := range cases {
			_, err := read(file, table.Options{Format: format})
			require.ErrorContains(t, err, want)
		}
	}
}

func TestAnyTextSurvivesACSVWriter(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []string{"a", "b", " ", ",", ";", "\t", "|", `"`, "\n", "\r\n", "\rx", "東", "🏭"}
	for _, delimiter := range ",;\t|" {
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma = delimiter
		require.NoError(t, writer.Write([]string{"a", "id"}))
		var want []string
		for id, line := 0, 2; id < 5000; id++ {
			var text string
			for range random.IntN(12) {
				text += alphabet[random.IntN(len(alphabet))]
			}
			require.NoError(t, writer.Write([]string{text, fmt.Sprint(id)}))
			want = append(want, fmt.Sprintf("%d a=%s id=%d", line, text, id))
			line += 1 + strings.Count(text, "\n") + strings.Count(text, "\rx")
		}
		writer.Flush()
		rows, err := read(file.String(), table.Options{Quotes: table.QuotesEnclose})
		require.NoError(t, err)
		require.Equal(t, want, rows)
	}
}
