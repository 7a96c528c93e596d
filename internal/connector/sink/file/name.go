package file

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	defaultTimePattern = "yyyyMMddHHmmss"
	defaultNamePattern = "{ContainerName}_{StreamId}_{DataTime:" + defaultTimePattern + "}.{OutputFormat}"

	maxNameBytes    = 255
	maxPatternBytes = 500
	// reservedCharacters mean something in a path or URL, or cannot be stored everywhere.
	reservedCharacters = `/\?%#"*:<>|`

	sampleStreamID = "00000000"
)

var (
	variables = []string{"ContainerName", "StreamId", "DataTime", "OutputFormat"}
	// sampleTime has the longest names of a month and of a weekday, and two digits in every field.
	sampleTime = time.Date(2026, time.September, 23, 22, 44, 55, 0, time.UTC)
)

// nameValues is what a pattern's variables stand for.
type nameValues struct {
	streamID, container string
	dataTime            time.Time
}

// namePattern makes the names of files.
type namePattern struct {
	parts []func(nameValues) string
	// perStream says that no two streams get the same name.
	perStream bool
	// perSecond says that no two runs of a stream do.
	perSecond bool
}

func parseNamePattern(text, extension string) (namePattern, error) {
	var p namePattern
	if len(text) > maxPatternBytes {
		return p, fault.Limit("the pattern has %d bytes and may have %d; shorten it", len(text), maxPatternBytes)
	}
	for rest := text; rest != ""; {
		var literal, variable string
		var opened, closed bool
		literal, rest, opened = strings.Cut(rest, "{")
		variable, rest, closed = strings.Cut(rest, "}")
		if opened != closed || strings.Contains(literal, "}") || strings.Contains(variable, "{") {
			return p, fault.Invalid("the braces of %s do not pair up; write a pattern such as %s", fault.Quote(text), defaultNamePattern)
		}
		p.addLiteral(literal)
		if opened {
			if err := p.addVariable(variable, extension); err != nil {
				return p, err
			}
		}
	}
	p.perSecond = p.tellsTimesApart()
	return p, checkFileName(p.expand(nameValues{sampleStreamID, "name", sampleTime}))
}

func (p *namePattern) addLiteral(text string) {
	p.parts = append(p.parts, func(nameValues) string { return text })
}

func (p *namePattern) addVariable(text, extension string) error {
	name, option, _ := strings.Cut(text, ":")
	switch strings.ToLower(name) {
	case "streamid":
		// N and D are .NET formats for a GUID. They make no difference to a stream's eight-digit id.
		if !slices.Contains([]string{"", "N", "D"}, strings.ToUpper(option)) {
			return fault.Invalid("{StreamId} has no format %s; leave it out", fault.Quote(option))
		}
		p.parts, p.perStream = append(p.parts, func(v nameValues) string { return v.streamID }), true
	case "containername":
		recase, err := parseCase(option)
		if err != nil {
			return err
		}
		p.parts = append(p.parts, func(v nameValues) string { return recase(v.container) })
		p.perStream = p.perStream || option == "" // Two streams' names may differ only in case.
	case "outputformat":
		recase, err := parseCase(option)
		if err != nil {
			return err
		}
		p.addLiteral(recase(extension))
	case "datatime":
		pattern, err := datepattern.Compile(cmp.Or(option, defaultTimePattern))
		if err != nil {
			return err
		}
		p.parts = append(p.parts, func(v nameValues) string { return pattern.Format(v.dataTime.UTC()) })
	default:
		return fault.Invalid("there is no variable %s%s", fault.Quote(name),
			cmp.Or(fault.Suggest(name, variables), "; use "+strings.Join(variables, ", ")))
	}
	return nil
}

func parseCase(option string) (func(string) string, error) {
	switch strings.ToLower(option) {
	case "":
		return func(text string) string { return text }, nil
	case "toupper", "toupperinvariant":
		return strings.ToUpper, nil
	case "tolower", "tolowerinvariant":
		return strings.ToLower, nil
	}
	return nil, fault.Invalid("%s is not a letter case; write ToUpper or ToLower", fault.Quote(option))
}

// tellsTimesApart reports whether the pattern gives different names to different seconds. Its sample times catch the usual
// mistakes: a missing field, a 12-hour clock, a weekday in place of the day, and unpadded fields that run together (1 11 and 11
// 1).
func (p *namePattern) tellsTimesApart() bool {
	base := [6]int{2001, 1, 1, 1, 1, 1}
	times := [][6]int{base, {2029, 1, 1, 1, 1, 1}, {2001, 10, 1, 1, 1, 1}, {2001, 1, 8, 1, 1, 1}, {2001, 1, 1, 13, 1, 1}}
	for field := 1; field < len(base); field++ {
		other := base
		other[field] = 11
		times = append(times, other)
	}
	names := map[string]bool{}
	for _, t := range times {
		names[p.expand(nameValues{dataTime: time.Date(t[0], time.Month(t[1]), t[2], t[3], t[4], t[5], 0, time.UTC)})] = true
	}
	return len(names) == len(times)
}

// unique reports whether each name belongs to one run of one stream.
func (p *namePattern) unique() bool { return p.perStream && p.perSecond }

func (p *namePattern) expand(values nameValues) string {
	var name strings.Builder
	for _, part := range p.parts {
		name.WriteString(part(values))
	}
	return name.String()
}

// name returns a file's name. It checks each time that the pattern suits the mode, since a target's pattern can be edited later.
func (p *namePattern) name(streamID string, container connector.Container, dataTime time.Time) (string, error) {
	if container.Mode == connector.EventLog && !p.unique() {
		return "", fault.Invalid("two files of an event log could get the same name, which would lose events; "+
			"give the target's %s {DataTime:%s}, and {StreamId} or {ContainerName}", settingNamePattern, defaultTimePattern)
	}
	if container.Name == "" {
		return "", fault.Invalid("the files need a prefix; give the stream a target name")
	}
	name := p.expand(nameValues{streamID, container.Name, dataTime})
	if err := checkFileName(name); err != nil {
		return "", err
	}
	return name, nil
}

func checkFileName(name string) error {
	reserved := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(reservedCharacters, r) }
	switch {
	case strings.ContainsFunc(name, reserved) || !utf8.ValidString(name):
		return fault.Invalid("the file name %s must be UTF-8 without control characters or any of %s; folders go in the target's url",
			fault.Quote(name), reservedCharacters)
	case name == "" || name[0] == '.':
		return fault.Invalid("the file name %s would be hidden; start it with something other than a dot", fault.Quote(name))
	case len(name) > maxNameBytes:
		return fault.Invalid("the file name %s has %d bytes and may have %d; shorten it", fault.Quote(name), len(name), maxNameBytes)
	}
	return nil
}
