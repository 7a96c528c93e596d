package pattern

import (
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

const xmlName = `[\pL_][\pL\pN_.:-]*`

var (
	// A step's groups are its slashes, and a test without a name, or the @ of an attribute and a name.
	xmlStep = regexp.MustCompile(`^(//?)(?:(text\(\)|\.\.?|@?\*)|(@?)(` + xmlName + `))`)
	// A predicate's groups are a position, or the @, the name and the text that it must equal.
	xmlPredicate = regexp.MustCompile(`^\[\s*(?:(\d{1,9}|last\(\))|(@?)(` + xmlName + `)\s*(=\s*(?:'[^']*'|"[^"]*"))?)\s*\]`)
)

// XPath returns the XPath for the text of the first node that a path of names, attributes and simple
// predicates finds. Names are compared as they are written, so that no namespace has to be declared.
func XPath(source string) (string, error) {
	named := func(at, name string) string { return at + "*[name()='" + name + "']" }
	rest, path := strings.TrimSpace(source), ""
	if !strings.HasPrefix(rest, "/") {
		rest = "/" + rest
	}
	for count := 0; rest != ""; count++ {
		step, predicate := xmlStep.FindStringSubmatch(rest), xmlPredicate.FindStringSubmatch(rest)
		switch {
		case count == maxPathSteps:
			return "", fault.Limit("an XPath has at most %d steps", maxPathSteps)
		case step != nil && step[2] != "":
			path, rest = path+step[0], rest[len(step[0]):]
		case step != nil && !strings.Contains(step[4], "::"):
			path, rest = path+step[1]+named(step[3], step[4]), rest[len(step[0]):]
		case predicate == nil || strings.HasSuffix(path, ".") || strings.Contains(predicate[3], "::"):
			return "", fault.Invalid("%s is not supported in an XPath; use /name, //name, @name, *, text(), [1] and [@name='text']", fault.Quote(rest))
		case predicate[1] != "":
			path, rest = path+"["+predicate[1]+"]", rest[len(predicate[0]):]
		default:
			path, rest = path+"["+named(predicate[2], predicate[3])+predicate[4]+"]", rest[len(predicate[0]):]
		}
	}
	return "string(" + path + ")", nil
}
