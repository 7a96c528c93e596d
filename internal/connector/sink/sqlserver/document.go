package sqlserver

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// batchDocument is the one parameter that holds a batch: a JSON object of lists of rows.
// Every value is a string, so none passes through a float, and nulls are left out.
type batchDocument struct {
	json  []byte
	lists int
	fits  bool
}

func newBatchDocument() batchDocument { return batchDocument{json: []byte("{"), fits: true} }

func (d *batchDocument) parameter() any { return text("batch", string(append(d.json, '}'))) }

// add appends a list of at least one row, and returns the table expression that reads it.
func (d *batchDocument) add(columns []column, rows [][]value.Value) string {
	if d.lists > 0 {
		d.json = append(d.json, ',')
	}
	list := "r" + strconv.Itoa(d.lists)
	d.lists++
	d.json = append(d.json, `"`+list+`":[`...)
	for _, row := range rows {
		d.fits = d.fits && fit(columns, row)
		separator := byte('{')
		for i, v := range row {
			if !v.Present {
				continue
			}
			d.json = append(strconv.AppendInt(append(d.json, separator, '"', 'c'), int64(i), 10), '"', ':')
			d.json, separator = value.AppendJSONString(d.json, columns[i].columnType.input(v.Text)), ','
		}
		if separator == '{' { // The row has only nulls.
			d.json = append(d.json, '{')
		}
		d.json = append(d.json, '}', ',')
	}
	d.json[len(d.json)-1] = ']'

	paths := make([]string, len(columns))
	for i, column := range columns {
		paths[i] = fmt.Sprintf("\n  %s %s '$.c%d'", quote(column.name), column.columnType, i)
	}
	return fmt.Sprintf("openjson(@batch, '$.%s') with (%s)", list, strings.Join(paths, ","))
}
