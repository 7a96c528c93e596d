package flinksql

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// function checks and compiles a call of a function or an operator.
type function func(*call) Expr

// functions is everything that can be called. Nothing else in the database can be reached.
var functions = merge(operators, arithmeticOperators, conditionalFunctions, textFunctions, encodingFunctions,
	regexpFunctions, numberFunctions, timeFunctions, timeTextFunctions, jsonFunctions, xmlFunctions, collectionFunctions)

func merge(tables ...map[string]function) map[string]function {
	all := map[string]function{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// Functions returns the names of all functions and operators, as syntax.Call and syntax.Binary have them, in order.
func Functions() []string { return slices.Sorted(maps.Keys(functions)) }

// unsupported has Flink's functions that Sluice lacks, with advice where there is any.
var unsupported = func() map[string]string {
	advice := map[string]string{}
	for names, hint := range map[string]string{
		"SIMILAR TO": "; use LIKE or REGEXP(text, pattern)",
		"EXISTS,ANY,SOME,ALL,TYPEOF,CURRENT_WATERMARK,SOURCE_WATERMARK,PRINTF,GROUPING,GROUP_ID,GROUPING_ID": "",
		"TUMBLE,HOP,SESSION,TUMBLE_START,TUMBLE_END,TUMBLE_ROWTIME,HOP_START,HOP_END,HOP_ROWTIME,SESSION_START,SESSION_END": "; select " +
			"FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(at), INTERVAL '1' MINUTE)) and GROUP BY window_start, window_end",
		"LISTAGG,COLLECT,ARRAY_AGG,FIRST_VALUE,LAST_VALUE,STDDEV,STDDEV_POP,STDDEV_SAMP,VARIANCE,VAR_POP,VAR_SAMP,PERCENTILE," +
			"APPROX_COUNT_DISTINCT,JSON_ARRAYAGG,JSON_OBJECTAGG,LEAD,RANK,DENSE_RANK,ROW_NUMBER": "; the aggregates are COUNT, SUM, MIN, MAX and AVG",
	} {
		for name := range strings.SplitSeq(names, ",") {
			advice[name] = hint
		}
	}
	return advice
}()

// call is a call with its arguments compiled.
type call struct {
	*syntax.Call
	args  []Expr
	scope Scope
}

func invoke(node *syntax.Call, scope Scope) Expr {
	f, known := functions[node.Name]
	switch advice, lacking := unsupported[node.Name]; {
	case lacking:
		fail(node, "%s is not supported%s", node.Name, advice)
	case node.Name == "LAG":
		fail(node, "LAG needs OVER (ORDER BY …), and belongs in a pipeline's select list, not within another LAG")
	case AsAggregate(node) != nil:
		fail(node, "%s is an aggregate, which belongs in a select list or HAVING, and not within another", node.Name)
	case !known:
		fail(node, "unknown function %s%s", fault.Quote(node.Name), fault.Suggest(node.Name, Functions()))
	case node.Distinct || node.Star || node.Filter != nil:
		fail(node, "%s is not an aggregate, so it takes no DISTINCT, * or FILTER", node.Name)
	}
	c, size := &call{Call: node, scope: scope}, 0
	for _, arg := range node.Args {
		e := compile(arg, scope)
		size += len(e.SQL)
		checkSize(node, size)
		c.args = append(c.args, e)
	}
	return f(c)
}

// many is the most arguments of a function that takes any number.
const many = syntax.MaxLength

// count checks the number of arguments.
func (c *call) count(fewest, most int) {
	if n := len(c.args); n < fewest || n > most {
		wanted := fmt.Sprintf("%d to %d arguments", fewest, most)
		switch {
		case most == many:
			wanted = fmt.Sprintf("%d or more arguments", fewest)
		case fewest == 1 && most == 1:
			wanted = "1 argument"
		case fewest == most:
			wanted = fmt.Sprintf("%d arguments", most)
		}
		fail(c, "%s takes %s, not %d", c.Name, wanted, n)
	}
}

// param is what a function takes as one argument.
type param struct {
	name    string
	accepts func(schema.Type) bool
	// as is the type of a bare NULL. With converts, it is that of every argument.
	as       schema.Type
	converts bool
}

var (
	text     = param{name: "text", accepts: isText, as: stringType}
	binary   = param{name: "BYTES", accepts: isBytes, as: bytesType}
	truth    = param{name: "BOOLEAN", accepts: isBoolean, as: booleanType}
	integer  = param{name: "an integer", accepts: isInteger, as: intType, converts: true}
	long     = param{name: "an integer", accepts: isInteger, as: bigintType, converts: true}
	number   = param{name: "a number", accepts: isNumber, as: intType}
	double   = param{name: "a number", accepts: isNumber, as: doubleType, converts: true}
	moment   = param{name: "a date, a time or a timestamp", accepts: isTemporal, as: timestampType}
	anyArray = param{name: "an ARRAY", accepts: func(t schema.Type) bool { return t.Kind == schema.Array }, as: arrayOf(stringType)}
	anyMap   = param{name: "a MAP", accepts: func(t schema.Type) bool { return t.Kind == schema.Map }, as: mapOf(stringType, stringType)}
	anything = param{name: "a value that a stream can hold", accepts: func(t schema.Type) bool { return t.Kind != months }, as: stringType}
)

func (p param) takes(e Expr) bool { return e.Type.Kind == Null || p.accepts(e.Type) }

func (p param) coerce(e Expr) Expr {
	if p.converts || e.Type.Kind == Null {
		return widen(e, p.as)
	}
	return e
}

// arg returns an argument that must suit a parameter.
func (c *call) arg(i int, p param) Expr {
	if !p.takes(c.args[i]) {
		hint := ""
		if convertible(c.args[i].Type, p.as, castable) {
			hint = fmt.Sprintf("; write CAST(… AS %s)", p.as)
		}
		fail(c.Args[i], "%s needs %s here, and this is %s%s", c.Name, p.name, c.args[i].Type.Nullable(), hint)
	}
	return p.coerce(c.args[i])
}

// rest returns the arguments from an index on, which must all suit a parameter.
func (c *call) rest(from int, p param) []Expr {
	var args []Expr
	for i := from; i < len(c.args); i++ {
		args = append(args, c.arg(i, p))
	}
	return args
}

// literal returns an argument that is needed while compiling, or a default if it is left out.
func (c *call) literal(i int, otherwise string) string {
	if i >= len(c.Args) {
		return otherwise
	}
	l, ok := c.Args[i].(*syntax.Literal)
	if !ok || l.Kind != syntax.String {
		fail(c.Args[i], "%s needs text in quotes here; a computed one is not supported", c.Name)
	}
	return l.Text
}

// smallLiteral returns an argument if it is an INT as written.
func (c *call) smallLiteral(i int) (int, bool) {
	l, ok := c.Args[i].(*syntax.Literal)
	if !ok || l.Kind != syntax.Number {
		return 0, false
	}
	n, err := strconv.ParseInt(l.Text, 10, 32)
	return int(n), err == nil
}

// word returns an argument that is a Keyword, or "".
func (c *call) word(i int) string {
	if keyword, ok := c.Args[i].(*syntax.Keyword); ok {
		return keyword.Word
	}
	return ""
}

// common converts values to the type that holds them all.
func (c *call) common(values []Expr) ([]Expr, schema.Type) {
	t := values[0].Type
	for _, e := range values[1:] {
		next, ok := Common(t, e.Type)
		if !ok {
			fail(c, "%s mixes %s and %s; CAST one of them", strings.TrimSuffix(c.Name, " OF"), t.Nullable(), e.Type.Nullable())
		}
		t = next
	}
	return each(values, func(e Expr) Expr { return widen(e, t) }), t
}

// builder is derive or attempt.
type builder func(schema.Type, string, ...Expr) Expr

// form is a function of fixed parameters that a template compiles.
func form(build builder, result schema.Type, template string, params ...param) function {
	return func(c *call) Expr {
		c.count(len(params), len(params))
		args := make([]Expr, len(params))
		for i, p := range params {
			args[i] = c.arg(i, p)
		}
		return build(result, template, args...)
	}
}

// total is a function that has a result for all arguments but null.
func total(result schema.Type, template string, params ...param) function {
	return form(derive, result, template, params...)
}

// risky is a function that can fail.
func risky(result schema.Type, template string, params ...param) function {
	return form(attempt, result, template, params...)
}

// orNull marks a function that can give null for arguments that are not.
func (f function) orNull() function { return func(c *call) Expr { return f(c).nullable() } }

// byCount is a function whose forms take one more argument each.
func byCount(fewest int, forms ...function) function {
	return func(c *call) Expr {
		c.count(fewest, fewest+len(forms)-1)
		return forms[len(c.args)-fewest](c)
	}
}
