package flinksql

var textFunctions = map[string]function{
	"||":               byCount(2, concat),
	"CONCAT":           concat,
	"CONCAT_WS":        concatWithSeparator,
	"CHAR_LENGTH":      total(intType, "length($1)", text),
	"LENGTH":           total(intType, "length($1)", text),
	"CHARACTER_LENGTH": total(intType, "length($1)", text),
	"UPPER":            letterCase("upper"),
	"LOWER":            letterCase("lower"),
	"INITCAP":          total(stringType, `initcap($1 collate "C")`, text),
	"REVERSE":          total(stringType, "reverse($1)", text),
	"REPLACE":          total(stringType, "replace($1, $2, $3)", text, text, text),
	"TRANSLATE":        total(stringType, "translate($1, coalesce($2, ''), coalesce($3, ''))", text, text, text),
	"REPEAT":           risky(stringType, "sql_repeat($1, $2)", text, integer),
	"LPAD":             risky(stringType, "sql_pad($1, $2, $3, true)", text, integer, text).orNull(),
	"RPAD":             risky(stringType, "sql_pad($1, $2, $3, false)", text, integer, text).orNull(),
	"LEFT":             total(stringType, "sql_left($1, $2)", text, integer),
	"RIGHT":            total(stringType, "sql_right($1, $2)", text, integer),
	"SUBSTRING":        substring,
	"SUBSTR":           substring,
	"OVERLAY": byCount(3,
		total(stringType, "sql_overlay($1, $2, $3)", text, text, integer),
		total(stringType, "sql_overlay($1, $2, $3, $4)", text, text, integer, integer)),

	"TRIM":  trim,
	"LTRIM": trimmer("ltrim"),
	"RTRIM": trimmer("rtrim"),
	"BTRIM": trimmer("btrim"),

	"POSITION":   locate,
	"LOCATE":     locate,
	"INSTR":      total(intType, "strpos($1, $2)", text, text),
	"STARTSWITH": total(booleanType, "starts_with($1, $2)", text, text),
	"ENDSWITH":   total(booleanType, "starts_with(reverse($1), reverse($2))", text, text),

	"SPLIT":       total(arrayOf(stringType), "sql_split($1, $2)", text, text),
	"SPLIT_INDEX": total(stringType, "sql_split_index($1, $2, $3)", text, text, integer).orNull(),
	"ASCII":       total(intType, "ascii($1)", text),
	"CHR":         total(stringType, "sql_chr($1)", long),

	"IS_DIGIT":   test("($1 ~ '^[0-9]+$') is true", text),
	"IS_DECIMAL": test("sql_read_number($1, true, null) is not null", text),
	"IS_ALPHA":   test(`($1 collate "und-x-icu" ~ '^[[:alpha:]]+$') is true`, text),
	"UUID":       unrepeatable(total(stringType, "gen_random_uuid()::text")),
}

var (
	substring = byCount(2,
		total(stringType, "sql_substring($1, $2, 2147483647)", text, integer),
		total(stringType, "sql_substring($1, $2, $3)", text, integer, integer).orNull())
	locate = byCount(2,
		total(intType, "strpos($2, $1)", text, text),
		total(intType, "sql_locate($1, $2, $3)", text, text, integer))
)

func unrepeatable(f function) function {
	return func(c *call) Expr {
		e := f(c)
		e.Unrepeatable = c.Name
		return e
	}
}

func concat(c *call) Expr {
	c.count(1, many)
	p := text
	if isBytes(c.args[0].Type) {
		p = binary
	}
	// Halving keeps a long list from becoming a deep tree, which PostgreSQL has no stack for.
	var halves func([]Expr) Expr
	halves = func(parts []Expr) Expr {
		if len(parts) == 1 {
			return parts[0].as(p.as)
		}
		return derive(p.as, "$1 || $2", halves(parts[:len(parts)/2]), halves(parts[len(parts)/2:]))
	}
	return halves(c.rest(0, p))
}

func concatWithSeparator(c *call) Expr {
	c.count(2, many)
	return derive(stringType, "array_to_string(array[$2], $1)", c.arg(0, text), join(", ", c.rest(1, text)).notNullIf(true))
}

func trimmer(name string) function {
	return byCount(1, total(stringType, name+"($1)", text), total(stringType, name+"($1, $2)", text, text))
}

func trim(c *call) Expr {
	name := map[string]string{"BOTH": "btrim", "LEADING": "ltrim", "TRAILING": "rtrim"}[c.word(0)]
	return derive(stringType, name+"($1)", join(", ", c.rest(1, text)))
}

// letterCase spares ASCII text the cost of ICU, where reading the text again to find out costs nothing.
func letterCase(name string) function {
	return byCount(1, func(c *call) Expr {
		if e := c.arg(0, text); e.Stored == "" {
			return derive(stringType, name+`($1 collate "und-x-icu") collate "C"`, e)
		}
		return derive(stringType, "sql_"+name+`($1) collate "C"`, c.arg(0, text))
	})
}
