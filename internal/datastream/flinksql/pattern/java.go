// Package pattern translates the small languages within Flink's SQL into
// PostgreSQL's: Java's regular expressions and date patterns, grok and JSON paths.
// Its errors are faults without a position.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// Go's parser reads most of Java's syntax. It takes a lookaround as a group under one of these names.
var lookarounds = map[string]string{"_ahead": "(?=", "_not_ahead": "(?!", "_behind": "(?<=", "_not_behind": "(?<!"}

// classes has the contents of the classes that Java defines otherwise than Go, or alone.
var classes = map[string]string{
	`\s`: `\t-\r `, `\h`: `\t \xA0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`, `\v`: `\n-\r\x85\x{2028}\x{2029}`, `\e`: `\x1b`,
	`\p{Lower}`: `a-z`, `\p{Upper}`: `A-Z`, `\p{Alpha}`: `a-zA-Z`, `\p{Digit}`: `0-9`, `\p{Alnum}`: `a-zA-Z0-9`, `\p{ASCII}`: `[:ascii:]`,
	`\p{Punct}`: `[:punct:]`, `\p{Graph}`: `[:graph:]`, `\p{Print}`: `[:print:]`, `\p{Blank}`: `[:blank:]`, `\p{Cntrl}`: `[:cntrl:]`,
	`\p{XDigit}`: `[:xdigit:]`, `\p{Space}`: `[:space:]`,
}

var (
	javaToken = regexp.MustCompile(`(?s)^(?:\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?|&&|.)`)
	// These are tokens only outside a class.
	javaOperator = regexp.MustCompile(`^(?:\(\?(?:<?[=!]|>|[a-zA-Z-]+[:)])|(?:[*+?]|\{\d+,?\d*\})\+)`)
)

// parseJava reads a regular expression in Java's syntax.
func parseJava(source string) (*syntax.Regexp, error) {
	var out strings.Builder
	inClass := false
	for rest := source; rest != ""; {
		token := javaOperator.FindString(rest)
		if inClass || token == "" {
			token = javaToken.FindString(rest)
		}
		rest = rest[len(token):]
		respelled, refused := respell(token, inClass)
		if refused != "" {
			return nil, fault.Invalid("%s (%s) is not supported in a regular expression", refused, token)
		}
		out.WriteString(respelled)
		inClass = token[0] == '[' || inClass && token != "]"
	}
	tree, err := syntax.Parse(out.String(), syntax.Perl)
	if bad := new(syntax.Error); errors.As(err, &bad) {
		return nil, fault.Invalid("the regular expression has a mistake, or syntax that is not supported: %s at %s", bad.Code, fault.Quote(bad.Expr))
	}
	return tree, err
}

// respell returns one of Java's tokens in Go's syntax, or the name of a feature that is refused.
func respell(token string, inClass bool) (respelled, refused string) {
	for name, opening := range lookarounds {
		if token == opening {
			return "(?P<" + name + ">", ""
		}
	}
	if len(token) > 1 && token[0] == '\\' {
		return respellEscape(token, inClass)
	}
	switch {
	case inClass && (token[0] == '[' || token == "&&"):
		return "", "a union or intersection of classes"
	case token == "(?>":
		return "", "an atomic group"
	case strings.HasPrefix(token, "(?") && strings.Trim(token, "(?imsu-:)") != "":
		return "", "a flag other than i, m, s and u"
	case strings.HasPrefix(token, "(?"):
		return strings.ReplaceAll(token, "u", ""), "" // Go's i always folds every script.
	case len(token) > 1 && strings.HasSuffix(token, "+"):
		return "", "a possessive quantifier"
	}
	return token, ""
}

func respellEscape(token string, inClass bool) (respelled, refused string) {
	class, isClass := classes[token]
	opposite, isOpposite := classes[strings.ToLower(token[:2])+token[2:]]
	switch letter := token[1]; {
	case isClass && inClass:
		return class, ""
	case isClass:
		return "[" + class + "]", ""
	case isOpposite && letter != 'E' && !inClass:
		return "[^" + opposite + "]", ""
	case letter == 'u' && len(token) > 2:
		return fmt.Sprintf(`\x{%s}`, token[2:]), ""
	case '1' <= letter && letter <= '9' || letter == 'k':
		return "", "a back reference"
	case letter == 'Z':
		return `(?-m:$)`, ""
	case letter == 'R':
		return `(?:\r\n|[` + classes[`\v`] + `])`, ""
	case letter == 'p' || letter == 'P':
		return strings.Replace(token, "{Is", "{", 1), ""
	}
	return token, ""
}
