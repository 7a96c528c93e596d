package flinksql

import (
	"fmt"

	"github.com/sluice/sluice/internal/datastream/schema"
)

var collectionFunctions = map[string]function{
	"ROW":         newRow,
	"ARRAY":       newArray,
	"MAP":         newMap,
	"ITEM":        byCount(2, subscript),
	"CARDINALITY": byCount(1, cardinality),
	"ELEMENT": byCount(1, func(c *call) Expr {
		items := c.arg(0, anyArray)
		return attempt(documentType, "sql_only_element($1)", items).unwrap(*items.Type.Element)
	}),

	"ARRAY_CONTAINS": byCount(2, func(c *call) Expr {
		items, item := c.arrayAndItem()
		return derive(booleanType, "sql_array_position($1, coalesce($2, 'null')) > 0", items.normalized(), item.normalized().json().notNullIf(true))
	}),
	"ARRAY_POSITION": byCount(2, func(c *call) Expr {
		items, item := c.arrayAndItem()
		return derive(intType, "sql_array_position($1, $2)", items.normalized(), item.normalized().json())
	}),
	"ARRAY_REMOVE": byCount(2, func(c *call) Expr {
		items, item := c.arrayAndItem()
		return derive(items.Type, "sql_array_remove($1, $2)", items.normalized(), item.normalized().json().notNullIf(true))
	}),
	"ARRAY_APPEND":  extend("$1 || jsonb_build_array($2)"),
	"ARRAY_PREPEND": extend("jsonb_build_array($2) || $1"),
	"ARRAY_CONCAT":  merged(anyArray),
	"ARRAY_UNION": byCount(2, func(c *call) Expr {
		return distinct(merged(anyArray)(c))
	}),
	"ARRAY_DISTINCT": byCount(1, func(c *call) Expr { return distinct(c.arg(0, anyArray)) }),
	"ARRAY_REVERSE":  sameArray("sql_array_reverse($1)"),
	"ARRAY_SLICE":    byCount(2, sameArray("sql_array_slice($1, $2, -1)", integer), sameArray("sql_array_slice($1, $2, $3)", integer, integer)),
	"ARRAY_SORT":     sortArray,
	"ARRAY_MIN":      arrayExtreme(true),
	"ARRAY_MAX":      arrayExtreme(false),
	"ARRAY_JOIN": byCount(2,
		total(stringType, "array_to_string(sql_array_texts($1), $2)", texts, text),
		total(stringType, "sql_array_join($1, $2, $3)", texts, text, text)),

	"MAP_ENTRIES":     byCount(1, func(c *call) Expr { return entries(c.arg(0, anyMap)) }),
	"MAP_KEYS":        entryPart(0),
	"MAP_VALUES":      entryPart(1),
	"MAP_UNION":       merged(anyMap),
	"MAP_FROM_ARRAYS": byCount(2, mapFromArrays),
}

var texts = param{name: "an ARRAY of text", accepts: func(t schema.Type) bool { return t.Kind == schema.Array && isText(*t.Element) }, as: arrayOf(stringType)}

// checkNested returns a value that was built, if a stream could have its type.
func (c *call) checkNested(e Expr) Expr {
	if contains(e.Type, func(t schema.Type) bool { return t.Kind == Null || t.Kind == months }) {
		fail(c, "%s needs values that a stream can hold; give a NULL its type, as in CAST(NULL AS STRING)", c.Name)
	}
	_, err := e.Type.MarshalText()
	must(c, err)
	return e
}

func newRow(c *call) Expr {
	c.count(1, schema.MaxFields)
	names := make([]string, len(c.args))
	for i := range names {
		names[i] = fmt.Sprint("EXPR$", i)
	}
	return c.checkNested(Row(names, c.args))
}

func newArray(c *call) Expr {
	c.count(1, many)
	values, t := c.common(c.args)
	return c.checkNested(array(arrayOf(t), values))
}

func newMap(c *call) Expr {
	if len(c.args) == 0 || len(c.args)%2 == 1 {
		fail(c, "MAP needs keys and values in turn, as in MAP['a', 1, 'b', 2]")
	}
	var keys, values []Expr
	for i := 0; i < len(c.args); i += 2 {
		keys, values = append(keys, c.args[i]), append(values, c.args[i+1])
	}
	keys, keyType := c.common(keys)
	values, valueType := c.common(values)
	return c.checkNested(object(mapOf(keyType, valueType), each(keys, mapKey), values))
}

// mapKey returns the name of a JSON object's member, which cannot be null.
func mapKey(e Expr) Expr {
	if e.Type.NotNull {
		return e.key()
	}
	failure := attempt(stringType, "sql_fail($1)", textConstant("the key of a map or a JSON object is null"))
	return derive(stringType, "coalesce($1, $2)", e.key(), failure).notNullIf(true)
}

func subscript(c *call) Expr {
	whole := c.args[0]
	switch whole.Type.Kind {
	case schema.Array:
		if n, known := c.smallLiteral(1); known && n < 1 {
			fail(c.Args[1], "the first element of an array is number 1")
		}
		if !long.takes(c.args[1]) {
			fail(c.Args[1], "the subscript of an ARRAY is an integer, and this is %s", c.args[1].Type.Nullable())
		}
		return whole.item(derive(intType, "sql_subscript($1)", c.arg(1, long)), *whole.Type.Element)
	case schema.Map, schema.Multiset:
		keyType, element := entryTypes(whole.Type)
		key := c.args[1]
		if keyType.IsNested() {
			fail(c, "looking up a key that is %s is not supported; use UNNEST", keyType.Kind)
		} else if !convertible(key.Type, keyType, assignable) {
			fail(c.Args[1], "the keys here are %s, and this is %s", keyType.Nullable(), key.Type.Nullable())
		}
		return whole.item(conversion{try: true}.apply(key, keyType.Nullable()).key(), element)
	case schema.Struct:
		return field(c.Args[1], whole, c.literal(1, ""))
	}
	fail(c, "only an ARRAY or a MAP takes a subscript, and this is %s", whole.Type.Nullable())
	return Expr{}
}

func cardinality(c *call) Expr {
	if c.args[0].Type.Kind == schema.Map {
		return derive(intType, "jsonb_array_length(jsonb_path_query_array($1, 'strict $.*'))", c.args[0])
	}
	return derive(intType, "jsonb_array_length($1)", c.arg(0, anyArray))
}

// arrayAndItem returns two arguments with the elements of the first in the type of the second.
func (c *call) arrayAndItem() (items, item Expr) {
	items, item = c.arg(0, anyArray), c.args[1]
	_, t := c.common([]Expr{{Type: *items.Type.Element}, item})
	return widen(items, arrayOf(t)), widen(item, t)
}

func extend(template string) function {
	return byCount(2, func(c *call) Expr {
		items, item := c.arrayAndItem()
		return derive(items.Type, template, items, item.json().notNullIf(true))
	})
}

func merged(p param) function {
	return func(c *call) Expr {
		c.count(1, 100)
		c.rest(0, p)
		values, t := c.common(c.args)
		if t.Kind == Null {
			return null(p.as)
		}
		return derive(t, "$1", join(" || ", values))
	}
}

func distinct(items Expr) Expr {
	return derive(items.Type, "sql_array_distinct($1)", items.normalized())
}

// sameArray is a function of an array, and perhaps more, that gives one of the same type.
func sameArray(template string, params ...param) function {
	return func(c *call) Expr {
		c.count(len(params)+1, len(params)+1)
		return total(c.arg(0, anyArray).Type, template, append([]param{anyArray}, params...)...)(c)
	}
}

// sorted sorts the first argument, given whether it ascends and perhaps whether nulls go first.
func (c *call) sorted(order ...Expr) Expr {
	items := c.arg(0, anyArray)
	element, suffix := *items.Type.Element, ""
	if element.IsNested() || isBytes(element) {
		fail(c.Args[0], "%s is not supported for elements that are %s", c.Name, element.Kind)
	} else if element.Kind == schema.TimestampLTZ {
		suffix = "Z"
	}
	return derive(items.Type, "sql_array_sort($1, $2, $3)", items, join(", ", order), textConstant(suffix))
}

func sortArray(c *call) Expr {
	c.count(1, 3)
	if len(c.args) == 1 {
		return c.sorted(boolConstant(true))
	}
	return c.sorted(c.rest(1, truth)...)
}

func arrayExtreme(least bool) function {
	return byCount(1, func(c *call) Expr {
		items := c.sorted(boolConstant(least), boolConstant(false))
		return items.item(intConstant(0), *items.Type.Element)
	})
}

func entries(m Expr) Expr {
	entry := schema.Type{Kind: schema.Struct, Members: []schema.Member{{Name: "key", Type: *m.Type.Key}, {Name: "value", Type: *m.Type.Element}}}
	return derive(arrayOf(entry), "sql_map_entries($1, $2)", m, boolConstant(isQuoted(*m.Type.Key)))
}

func entryPart(i int) function {
	return byCount(1, func(c *call) Expr {
		all := entries(c.arg(0, anyMap))
		member := all.Type.Element.Members[i]
		return derive(arrayOf(member.Type), "jsonb_path_query_array($1, 'strict $[*]."+member.Name+"')", all)
	})
}

func mapFromArrays(c *call) Expr {
	keys, values := c.arg(0, anyArray), c.arg(1, anyArray)
	return c.checkNested(attempt(mapOf(*keys.Type.Element, *values.Type.Element), "sql_map_from_arrays($1, $2)", keys.normalized(), values))
}
