package pattern

import (
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// grokPatterns are the named patterns, in Java's syntax.
var grokPatterns = map[string]string{
	"WORD": `\b\w+\b`, "NOTSPACE": `\S+`, "SPACE": `\s*`, "DATA": `.*?`, "GREEDYDATA": `.*`,
	"QUOTEDSTRING": `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`, "QS": `%{QUOTEDSTRING}`,

	"INT": `[-+]?\d+`, "POSINT": `\b[1-9]\d*\b`, "NONNEGINT": `\b\d+\b`,
	"NUMBER": `[-+]?(?:\d*\.)?\d+`, "BASE10NUM": `%{NUMBER}`, "BASE16NUM": `[-+]?(?:0x)?\p{XDigit}+`,
	"UUID": `\p{XDigit}{8}(?:-\p{XDigit}{4}){4}\p{XDigit}{8}`,
	"MAC":  `(?:\p{XDigit}{2}[-:]){5}\p{XDigit}{2}|(?:\p{XDigit}{4}\.){2}\p{XDigit}{4}`,

	"USER": `[-\w.]+`, "USERNAME": `%{USER}`, "EMAILADDRESS": `[-\w.+=%]+@%{HOSTNAME}`, "HTTPDUSER": `[-\w.+=%@]+`,
	"OCTET": `[01]?\d?\d|2[0-4]\d|25[0-5]`, "IPV4": `\b%{OCTET}(?:\.%{OCTET}){3}\b`,
	"IPV6":     `(?:(?:\p{XDigit}+:){7}\p{XDigit}+|(?:\p{XDigit}+(?::\p{XDigit}+)*)?::(?:\p{XDigit}+:)*(?:%{IPV4}|\p{XDigit}*))(?:%\w+)?`,
	"IP":       `%{IPV4}|%{IPV6}`,
	"HOSTNAME": `\b\p{Alnum}[-\p{Alnum}]*(?:\.\p{Alnum}[-\p{Alnum}]*)*\.?`,
	"IPORHOST": `%{HOSTNAME}|%{IPV6}`, "HOSTPORT": `%{IPORHOST}:%{POSINT}`,

	"UNIXPATH": `(?:/[-\w.,:@%!$+~]*)+`, "WINPATH": `(?:\p{Alpha}:|\\)(?:\\[^\\?*]*)+`, "PATH": `%{UNIXPATH}|%{WINPATH}`,
	"URIPROTO": `\p{Alpha}[-+.\p{Alnum}]*`, "URIHOST": `%{IPORHOST}(?::%{POSINT})?`,
	"URIPATH": `/[^\s?"<>]*`, "URIPARAM": `\?[^\s"]*`, "URIPATHPARAM": `%{URIPATH}%{URIPARAM}?`,
	"URI": `%{URIPROTO}://(?:[^\s/@]+@)?%{URIHOST}?%{URIPATHPARAM}?`,

	"YEAR": `\d\d(?:\d\d)?`, "MONTHNUM": `1[0-2]|0?[1-9]`, "MONTHNUM2": `1[0-2]|0[1-9]`, "MONTHDAY": `3[01]|[12]\d|0?[1-9]`,
	"MONTH": `\b(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|(?:sep|nov|dec)(?:t?ember)?|oct(?:ober)?)\b`,
	"DAY":   `(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun`,
	"HOUR":  `2[0-3]|[01]?\d`, "MINUTE": `[0-5]\d`, "SECOND": `(?:60|[0-5]?\d)(?:[.,:]\d+)?`, "TIME": `%{HOUR}:%{MINUTE}(?::%{SECOND})?`,
	"DATE_US": `%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR}`, "DATE_EU": `%{MONTHDAY}[-./]%{MONTHNUM}[-./]%{YEAR}`,
	"DATE": `%{DATE_US}|%{DATE_EU}`, "DATESTAMP": `%{DATE}[ -]%{TIME}`, "TZ": `UTC|GMT|[A-Z]{1,3}T`,
	"ISO8601_TIMEZONE":  `Z|[-+]%{HOUR}(?::?%{MINUTE})?`,
	"TIMESTAMP_ISO8601": `%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[ T]%{HOUR}:?%{MINUTE}(?::?%{SECOND})?%{ISO8601_TIMEZONE}?`,
	"HTTPDATE":          `%{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} %{INT}`,
	"SYSLOGTIMESTAMP":   `%{MONTH} +%{MONTHDAY} %{TIME}`,

	"LOGLEVEL": `(?i:trace|debug|info|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|fatal|severe|emerg(?:ency)?)`,
	"PROG":     `[^\s\[\]]+`, "SYSLOGHOST": `%{IPORHOST}`, "SYSLOGPROG": `%{PROG:program}(?:\[%{POSINT:pid}\])?`,
	"SYSLOGBASE": `%{SYSLOGTIMESTAMP:timestamp} %{SYSLOGHOST:logsource} %{SYSLOGPROG}:`,
	"COMMONAPACHELOG": `%{IPORHOST:clientip} %{HTTPDUSER:ident} %{HTTPDUSER:auth} \[%{HTTPDATE:timestamp}\] ` +
		`"(?:%{WORD:verb} %{NOTSPACE:request}(?: HTTP/%{NUMBER:httpversion})?|(?<rawrequest>(?:[^"\\]|\\.)*))" %{INT:response} (?:-|%{INT:bytes})`,
	"COMBINEDAPACHELOG": `%{COMMONAPACHELOG} %{QS:referrer} %{QS:agent}`,
	"HTTPD_COMMONLOG":   `%{COMMONAPACHELOG}`, "HTTPD_COMBINEDLOG": `%{COMBINEDAPACHELOG}`,
}

// grokReference is %{PATTERN}, %{PATTERN:name} or %{PATTERN:name:type}, whose type a map of strings has no use for.
var grokReference = regexp.MustCompile(`%\{(\w+)(?::([^:}]+)(?::[^}]*)?)?\}`)

const (
	maxGrokReferences = 2000
	// fieldPrefix starts the name of a group that stands for a field, whose own name a group could not have.
	fieldPrefix = "_field"
)

// GrokPatterns returns the names of the patterns, in order.
func GrokPatterns() []string { return slices.Sorted(maps.Keys(grokPatterns)) }

// Grok returns a regular expression for a grok pattern, with the field that each of its groups captures.
func Grok(source string) (pattern string, fields []string, err error) {
	var g grokExpander
	expanded := g.expand(source)
	if g.err != nil {
		return "", nil, g.err
	}
	r, err := ParseRegexp(expanded)
	if err != nil {
		return "", nil, err
	}
	named := slices.DeleteFunc(r.groups, func(n *syntax.Regexp) bool { return n.Name == "" })
	if len(named) == 0 {
		return "", nil, fault.Invalid("the grok pattern captures nothing; name a part, as in %%{WORD:method}")
	}
	for _, group := range named {
		name := group.Name
		if i, err := strconv.Atoi(strings.TrimPrefix(name, fieldPrefix)); err == nil && strings.HasPrefix(name, fieldPrefix) && i < len(g.fields) {
			name = g.fields[i]
		}
		fields = append(fields, name)
	}
	if !has(r.tree, isReluctant) {
		return write(r.tree, named...), fields, r.checkCapturable(named)
	}
	return (&writer{captured: named}).spanning(r.tree), fields, r.checkCapturable(named)
}

type grokExpander struct {
	fields     []string
	references int
	err        error
}

func (g *grokExpander) expand(source string) string {
	return grokReference.ReplaceAllStringFunc(source, func(reference string) string {
		parts := grokReference.FindStringSubmatch(reference)
		definition, known := grokPatterns[parts[1]]
		g.references++
		switch {
		case g.err != nil:
		case !known:
			g.err = fault.Invalid("unknown grok pattern %s%s", fault.Quote(parts[1]), fault.Suggest(parts[1], GrokPatterns()))
		case g.references > maxGrokReferences:
			g.err = fault.Limit("the grok pattern is too large")
		case parts[2] == "":
			return "(?:" + g.expand(definition) + ")"
		default:
			opening := fmt.Sprintf("(?<%s%d>", fieldPrefix, len(g.fields))
			g.fields = append(g.fields, parts[2])
			return opening + g.expand(definition) + ")"
		}
		return ""
	})
}
