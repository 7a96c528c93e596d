package flinksql

import (
	"github.com/sluice/sluice/internal/datastream/flinksql/pattern"
)

var regexpFunctions = map[string]function{
	"REGEXP": byCount(2, func(c *call) Expr {
		return derive(booleanType, `$1 collate "C" ~ $2`, c.arg(0, text), textConstant(c.regexp(1, "").Test()))
	}),
	"REGEXP_REPLACE": byCount(3, func(c *call) Expr {
		// As in Flink, the replacement is plain text.
		return derive(stringType, `regexp_replace($1 collate "C", $2, replace($3, chr(92), repeat(chr(92), 2)), 'g')`,
			c.arg(0, text), c.everyMatch(1, "", 0), c.arg(2, text))
	}),
	"REGEXP_COUNT": byCount(2, func(c *call) Expr {
		return derive(intType, `regexp_count($1 collate "C", $2)`, c.arg(0, text), c.everyMatch(1, "", 0))
	}),
	"REGEXP_INSTR": byCount(2, func(c *call) Expr {
		return derive(intType, `regexp_instr($1 collate "C", $2)`, c.arg(0, text), textConstant(c.regexp(1, "").Test()))
	}),
	"REGEXP_EXTRACT":     regexpExtract,
	"REGEXP_SUBSTR":      byCount(2, regexpExtract),
	"REGEXP_EXTRACT_ALL": regexpExtractAll,
	"STR_TO_MAP":         textToMap,
	"GROK":               byCount(2, grok),
}

func (c *call) regexp(i int, otherwise string) *pattern.Regexp {
	r, err := pattern.ParseRegexp(c.literal(i, otherwise))
	if err != nil {
		must(c.Args[i], err)
	}
	return r
}

// everyMatch returns a pattern for finding one match after another, which captures one group unless that is 0.
func (c *call) everyMatch(i int, otherwise string, group int) Expr {
	translated, err := c.regexp(i, otherwise).Every(group)
	if err != nil {
		must(c.Args[i], err)
	}
	return textConstant(translated)
}

// group returns the number in the third argument, if there is one.
func (c *call) group(otherwise int) int {
	c.count(2, 3)
	if len(c.args) == 2 {
		return otherwise
	}
	n, known := c.smallLiteral(2)
	if !known || n < 0 {
		fail(c.Args[2], "%s needs the number of a group here, such as 1; a computed one is not supported", c.Name)
	}
	return n
}

func regexpExtract(c *call) Expr {
	group := c.group(0)
	translated, inPieces, err := c.regexp(1, "").First(group)
	must(c.Args[1], err)
	template := `(regexp_match($1 collate "C", $2))[1]`
	if inPieces {
		template = `array_to_string(regexp_match($1 collate "C", $2), '')`
	}
	return derive(stringType, template, c.arg(0, text), textConstant(translated)).nullable()
}

func regexpExtractAll(c *call) Expr {
	group := c.group(1)
	return derive(arrayOf(stringType), "sql_regexp_extract_all($1, $2)", c.arg(0, text), c.everyMatch(1, "", group))
}

func textToMap(c *call) Expr {
	if len(c.args) != 1 {
		c.count(3, 3)
	}
	return derive(mapOf(stringType, stringType), "sql_text_to_map($1, $2, $3)", c.arg(0, text), c.everyMatch(1, ",", 0), c.everyMatch(2, "=", 0))
}

func grok(c *call) Expr {
	translated, names, err := pattern.Grok(c.literal(1, ""))
	must(c.Args[1], err)
	return derive(mapOf(stringType, stringType), "sql_grok($1, $2, array[$3]::text[])",
		c.arg(0, text), textConstant(translated), join(", ", each(names, textConstant)))
}
