package pattern

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// JSONPath is the path of one of Flink's JSON functions.
type JSONPath struct {
	// Postgres is the text of a jsonpath.
	Postgres string
	// Lax is set if finding nothing is no error.
	Lax bool
	// Wildcard is set if the result is an array of all that matches.
	Wildcard bool
	// Stem is the jsonpath up to the first wildcard. If that finds nothing, the result is nothing and not an empty array.
	Stem string
}

const maxPathSteps = 100

var (
	pathStart = regexp.MustCompile(`(?i)^\s*(?:(lax|strict)\s+)?\$`)
	// A step's groups are a name in three spellings, an index, and a wildcard.
	pathStep = regexp.MustCompile(`^(?:\.([^.\[\]()*\s]+)|\.?\[\s*(?:'([^'\\]*)'|"([^"\\]*)"|(\d{1,9}))\s*\]|(\.\*|\.?\[\*\]))`)
)

// ParseJSONPath reads a path made of names, indexes and wildcards, such as lax $.items[0]['unit price'].
func ParseJSONPath(source string) (JSONPath, error) {
	start := pathStart.FindStringSubmatch(source)
	if start == nil {
		return JSONPath{}, fault.Invalid("a JSON path starts with $, as in '$.customer.name'")
	}
	path := JSONPath{Lax: strings.EqualFold(start[1], "lax")}
	steps := "$"
	for rest, count := strings.TrimSpace(source[len(start[0]):]), 0; rest != ""; count++ {
		step := pathStep.FindStringSubmatch(rest)
		switch {
		case count == maxPathSteps:
			return JSONPath{}, fault.Limit("a JSON path has at most %d steps", maxPathSteps)
		case step == nil:
			return JSONPath{}, fault.Invalid("%s is not supported in a JSON path; use .name, ['name'], [0], [*] and .*", fault.Quote(rest))
		case step[5] != "":
			if !path.Wildcard {
				path.Stem = "strict " + steps
			}
			steps, path.Wildcard = steps+strings.Replace(step[5], ".[", "[", 1), true
		case step[4] != "":
			steps += "[" + strings.TrimLeft(step[4][:len(step[4])-1], "0") + step[4][len(step[4])-1:] + "]"
		default:
			name, _ := json.Marshal(step[1] + step[2] + step[3]) // A string always can be.
			steps += "." + string(name)
		}
		rest = rest[len(step[0]):]
	}
	// PostgreSQL's lax mode looks within arrays unasked, but its strict mode stops at the first element that lacks a member.
	path.Postgres = "strict " + steps
	if path.Wildcard {
		path.Postgres = "lax " + steps
	}
	return path, nil
}
