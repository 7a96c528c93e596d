package flinksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/datastream/flinksql/pattern"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

var jsonFunctions = map[string]function{
	"IS JSON":     byCount(2, isJSON),
	"JSON_EXISTS": jsonExists,
	"JSON_VALUE":  jsonValue,
	"JSON_QUERY":  jsonQuery,
	"JSON_OBJECT": jsonObject,
	"JSON_ARRAY":  jsonArray,
	"JSON_STRING": byCount(1, func(c *call) Expr { return jsonText(c.jsonItem(0).json()) }),
	"JSON_QUOTE":  total(stringType, "to_jsonb($1)::text", text),
}

// documentType is any jsonb.
var documentType = schema.Type{Kind: schema.Struct}

func isJSON(c *call) Expr {
	kinds, ok := map[string]string{
		"VALUE": "is not null", "OBJECT": "= 'object'", "ARRAY": "= 'array'", "SCALAR": "not in ('object', 'array')",
	}[c.word(1)]
	if !ok {
		fail(c, "IS JSON is not a function")
	}
	return derive(booleanType, "(jsonb_typeof(sql_json($1)) "+kinds+") is true", c.arg(0, text)).notNullIf(true)
}

// option is one of a JSON function's, such as NULL ON EMPTY.
type option struct {
	// choice is its words without the subject: NULL.
	choice string
	// at is its index among the arguments.
	at int
}

// options returns a JSON function's options by subject, and how many arguments come before them.
// allowed has the choices for each subject. RETURNING comes before its choice, and the others after.
func (c *call) options(allowed map[string][]string) (map[string]option, int) {
	given, plain := map[string]option{}, len(c.args)
	for i := len(c.args) - 1; i >= 0; i-- {
		words := c.word(i)
		if words == "" {
			continue
		}
		known := false
		for subject, choices := range allowed {
			choice := strings.TrimPrefix(strings.TrimSuffix(words, " "+subject), "RETURNING ")
			if _, twice := given[subject]; !twice && strings.Contains(words, subject) && slices.Contains(choices, choice) {
				given[subject], known = option{choice, i}, true
			}
		}
		plain = i
		if !known {
			fail(c.Args[i], "%s does not support the option %s here", c.Name, words)
		}
	}
	return given, plain
}

// jsonSearch is a call that looks for a path in a document.
type jsonSearch struct {
	*call
	path    pattern.JSONPath
	options map[string]option
}

func (c *call) search(allowed map[string][]string) jsonSearch {
	options, plain := c.options(allowed)
	(&call{Call: c.Call, args: c.args[:plain]}).count(2, 2)
	path, err := pattern.ParseJSONPath(c.literal(1, ""))
	must(c.Args[1], err)
	return jsonSearch{c, path, options}
}

// find returns the jsonb at the path, which is null if there is none.
func (s jsonSearch) find(document Expr) Expr {
	path := textConstant(s.path.Postgres)
	if s.path.Wildcard {
		return derive(documentType, "sql_json_matches(sql_json($1), $2::jsonpath, $3::jsonpath)", document, textConstant(s.path.Stem), path).nullable()
	}
	return derive(documentType, "jsonb_path_query_first(sql_json($1), $2::jsonpath, '{}', true)", document, path).nullable()
}

// result reads the document, and falls back as the options say. In Flink, finding nothing
// is EMPTY for a lax path and an ERROR for a strict one, as is a document that is not JSON.
func (s jsonSearch) result(read func(found Expr) Expr, fallbacks map[string]Expr) Expr {
	chosen, given := s.options["ON ERROR"]
	if s.path.Lax {
		chosen, given = s.options["ON EMPTY"]
	}
	fallback, exists := fallbacks[chosen.choice]
	document := s.arg(0, text)
	if !exists && (!given || chosen.choice == "NULL" || chosen.choice == "UNKNOWN") {
		return read(s.find(document))
	}
	return let(document, func(document Expr) Expr {
		e := read(s.find(document))
		switch chosen.choice {
		case "ERROR":
			message := fmt.Sprintf("%s finds nothing that it can return at %s", s.Name, s.literal(1, ""))
			fallback = attempt(e.Type, "sql_fail($1)::"+PostgresType(e.Type), textConstant(message))
		case "DEFAULT":
			fallback = cast(&syntax.Cast{Pos: s.Args[chosen.at+1].Position(), Type: e.Type}, s.args[chosen.at+1])
		}
		return unlessNull(document, derive(e.Type, "coalesce($1, $2)", e, fallback)).nullable()
	})
}

func jsonExists(c *call) Expr {
	s := c.search(map[string][]string{"ON ERROR": {"TRUE", "FALSE", "UNKNOWN", "ERROR"}})
	return s.result(
		func(found Expr) Expr { return derive(booleanType, "nullif($1 <> 'null', false)", found) },
		map[string]Expr{"": boolConstant(false), "FALSE": boolConstant(false), "TRUE": boolConstant(true)})
}

func jsonValue(c *call) Expr {
	choices := []string{"NULL", "ERROR", "DEFAULT"}
	s := c.search(map[string][]string{
		"RETURNING": {"STRING", "VARCHAR", "BOOLEAN", "INT", "INTEGER", "BIGINT", "DOUBLE"}, "ON EMPTY": choices, "ON ERROR": choices,
	})
	t := stringType
	if returning, ok := s.options["RETURNING"]; ok {
		t, _ = schema.ParseType(returning.choice)
	}
	return s.result(func(found Expr) Expr {
		return conversion{try: true}.apply(derive(stringType, "sql_json_scalar($1)", found), t)
	}, nil)
}

func jsonQuery(c *call) Expr {
	choices := []string{"NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT"}
	s := c.search(map[string][]string{
		"WRAPPER": {
			"WITHOUT", "WITH", "WITH CONDITIONAL", "WITH UNCONDITIONAL",
			"WITHOUT ARRAY", "WITH ARRAY", "WITH CONDITIONAL ARRAY", "WITH UNCONDITIONAL ARRAY",
		},
		"RETURNING": {"STRING", "VARCHAR"}, "ON EMPTY": choices, "ON ERROR": choices,
	})
	wrapper := "UNCONDITIONAL"
	switch choice := strings.TrimSuffix(s.options["WRAPPER"].choice, " ARRAY"); choice {
	case "", "WITHOUT":
		wrapper = "WITHOUT"
	case "WITH CONDITIONAL":
		wrapper = "CONDITIONAL"
	}
	return s.result(
		func(found Expr) Expr {
			return attempt(stringType, "sql_json_query($1, $2)", found, textConstant(wrapper))
		},
		map[string]Expr{"EMPTY ARRAY": textConstant("[]"), "EMPTY OBJECT": textConstant("{}")})
}

func jsonText(document Expr) Expr { return attempt(stringType, "sql_json_text($1)", document) }

// jsonItem returns an argument ready to be written as JSON. A call that builds JSON stands for that, not for a string.
func (c *call) jsonItem(i int) Expr {
	if inner, ok := c.Args[i].(*syntax.Call); ok && (inner.Name == "JSON_OBJECT" || inner.Name == "JSON_ARRAY") {
		return derive(documentType, "$1::jsonb", c.args[i])
	}
	return withISOTimes(c.arg(i, anything), schema.Type{})
}

// withISOTimes puts a T between date and time throughout a value, and gives a ROW the members that it was stored without.
func withISOTimes(e Expr, _ schema.Type) Expr {
	switch {
	case isTimestamp(e.Type):
		return derive(stringType, "replace($1, ' ', 'T')", e.text())
	case contains(e.Type, func(t schema.Type) bool { return isTimestamp(t) || t.Kind == schema.Struct }):
		return reshape(e, e.Type, withISOTimes)
	}
	return e
}

// built writes an object or an array, without its nulls if the option or the default is ABSENT.
func built(document Expr, onNull option, otherwise string) Expr {
	if onNull.choice == "ABSENT" || onNull.choice == "" && otherwise == "ABSENT" {
		document = derive(documentType, "sql_without_nulls($1)", document)
	}
	return jsonText(document)
}

var onNull = map[string][]string{"ON NULL": {"NULL", "ABSENT"}}

func jsonObject(c *call) Expr {
	options, plain := c.options(onNull)
	var names, values []Expr
	for i := 0; i < plain; i += 2 {
		names, values = append(names, mapKey(c.arg(i, text))), append(values, c.jsonItem(i+1))
	}
	return built(object(documentType, names, values), options["ON NULL"], "NULL")
}

func jsonArray(c *call) Expr {
	options, plain := c.options(onNull)
	var values []Expr
	for i := range plain {
		values = append(values, c.jsonItem(i))
	}
	return built(array(documentType, values), options["ON NULL"], "ABSENT")
}
