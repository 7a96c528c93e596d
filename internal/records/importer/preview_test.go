package importer_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/importer"
)

func TestPreviewFindsTheHeaderWithoutAKey(t *testing.T) {
	t.Parallel()
	const want = `{"Columns":["id","price","note"],"Rows":[["1","2,5","a"],["2","3,5",null],["3","1,5","c"]]}`
	for name, c := range map[string]struct {
		content string
		opts    options
	}{
		"plain.csv":      {content: "id,price,note\n1,\"2,5\",a\n2,\"3,5\",\n3,\"1,5\",c\n"},
		"semicolons.csv": {content: "\ufeffid;price;note\r\n1;2,5;a\r\n2;3,5;\r\n\r\n3;1,5;c"},
		"title.csv":      {content: "Prices, March\nExported;today;\n\n id ;price;note\n1;2,5;a\n2;3,5;\n3;1,5;c\n"},
		"sep.csv":        {content: "sep=|\nid|price|note\n1|2,5|a\n2|3,5|\n3|1,5|c\n"},
		"told.dat":       {"x:y:z\nid:price:note\n1:2,5:a\n2:3,5:\n3:1,5:c\n", options{Format: "csv", Delimiter: ":", HeaderRow: 2}},
		"lines.jsonl":    {content: `{"id":1,"price":"2,5","note":"a"}` + "\n" + `{"price":"3,5","id":2}` + "\n" + `{"id":3,"price":"1,5","note":"c"}`},
	} {
		preview, err := importer.PreviewFile(t.Context(), name, strings.NewReader(c.content), c.opts)
		require.NoError(t, err, name)
		got, _ := json.Marshal(preview)
		assert.JSONEq(t, want, string(got), name)
	}
}

func TestPreviewHasTwentyRowsAndNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	preview, err := importer.PreviewFile(t.Context(), "long.csv", strings.NewReader("id\n"+strings.Repeat("7\n", 500)), options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"id"}, preview.Columns)
	assert.Len(t, preview.Rows, 20)

	for _, c := range [][3]string{
		{"empty.csv", "", "the file is empty"},
		{"blank.csv", "\n\n", "the file is empty"},
		{"twice.csv", "id,ID\n1,2\n", "line 1: columns 1 and 2 have the same header"},
		{"notes.pdf", "x", "shows no format"},
		{"book.xlsx", "not a zip", "not a readable xlsx workbook"},
	} {
		_, err := importer.PreviewFile(t.Context(), c[0], strings.NewReader(c[1]), options{})
		assert.True(t, fault.Has(err, fault.CodeInvalid), c[0])
		assert.ErrorContains(t, err, c[2])
	}
}
