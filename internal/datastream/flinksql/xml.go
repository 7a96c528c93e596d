package flinksql

import (
	"fmt"

	"github.com/sluice/sluice/internal/datastream/flinksql/pattern"
)

var xmlFunctions = map[string]function{"XPATHS": xpaths}

// maxXPaths is well within the columns that PostgreSQL allows a table function.
const maxXPaths = 500

func xpaths(c *call) Expr {
	c.count(3, 1+2*maxXPaths)
	if len(c.args)%2 == 0 {
		fail(c, "XPATHS takes a document, and then pairs of a name and a path")
	}
	t := mapOf(stringType, stringType)
	var names, values, columns []Expr
	for i := 1; i < len(c.args); i += 2 {
		path, err := pattern.XPath(c.literal(i+1, ""))
		must(c.Args[i+1], err)
		names, values = append(names, textConstant(c.literal(i, ""))), append(values, Expr{SQL: fmt.Sprint("_xml.v", i), Type: stringType})
		columns = append(columns, Expr{SQL: fmt.Sprintf("v%d text path %s", i, Quote(path))})
	}
	document := attempt(stringType, "xmlparse(document $1)", c.arg(0, text))
	return let(document, func(document Expr) Expr {
		return derive(t, "select $1 from xmltable('/' passing $2 columns $3) as _xml", object(t, names, values), document, join(", ", columns)).nullable()
	})
}
