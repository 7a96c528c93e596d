package action

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/export/action/expression"
)

func (c *compiler) replace(a *Action) (operation, error) {
	slot, err := c.subject(a)
	if err != nil {
		return nil, err
	}
	find, replacement := a.Find, *a.Replacement
	return c.edit(slot, func(text string) (string, error) { return expression.Replace(text, find, replacement) }), nil
}

var toLineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

func (c *compiler) removeLineBreaks(a *Action) (operation, error) {
	slot, err := c.subject(a)
	if err != nil {
		return nil, err
	}
	replacement := " "
	if a.Replacement != nil {
		replacement = *a.Replacement
	}
	return c.edit(slot, func(text string) (string, error) {
		return expression.Replace(toLineFeeds.Replace(text), "\n", replacement)
	}), nil
}

func (c *compiler) regexReplace(a *Action) (operation, error) {
	slot, fieldErr := c.subject(a)
	pattern, err := c.patterns.Compile(a.Pattern)
	if err := errors.Join(fieldErr, fault.At(err, "pattern")); err != nil {
		return nil, err
	}
	pieces, err := parseReplacement(*a.Replacement, pattern)
	if err != nil {
		return nil, fault.At(err, "replacement")
	}
	return c.edit(slot, substitution{pattern, pieces}.apply), nil
}

// substitution is Regexp.ReplaceAllString with a limit on the size of its result.
// It also refuses a replacement that names a missing group, which ReplaceAllString would silently leave empty.
type substitution struct {
	pattern *regexp.Regexp
	pieces  []piece
}

// piece is literal text, followed by a group unless that is noGroup.
type piece struct {
	text  string
	group int
}

const noGroup = -1

var groupReference = regexp.MustCompile(`\$(?:\$|\{\w+\}|\d+|\w+)`)

func parseReplacement(replacement string, pattern *regexp.Regexp) ([]piece, error) {
	var pieces []piece
	done := 0
	for _, at := range groupReference.FindAllStringIndex(replacement, -1) {
		text, reference := replacement[done:at[0]], replacement[at[0]:at[1]]
		done = at[1]
		if reference == "$$" {
			pieces = append(pieces, piece{text + "$", noGroup})
			continue
		}
		name := strings.Trim(reference, "${}")
		group, err := strconv.Atoi(name)
		if err != nil {
			group = pattern.SubexpIndex(name)
		}
		if group < 0 || group > pattern.NumSubexp() {
			return nil, fault.Invalid("the pattern has no group %s; write $$ for a dollar sign", fault.Quote(reference))
		}
		pieces = append(pieces, piece{text, group})
	}
	return append(pieces, piece{replacement[done:], noGroup}), nil
}

func (s substitution) apply(text string) (string, error) {
	// Each match takes memory for every group, and costs a pass over the pieces.
	most := MaxValueSize / max(s.pattern.NumSubexp()+1, len(s.pieces))
	matches := s.pattern.FindAllStringSubmatchIndex(text, most+1)
	if len(matches) == 0 {
		return text, nil
	}
	if len(matches) > most {
		return "", errors.New("matches the pattern too often")
	}
	var out strings.Builder
	done := 0
	for _, match := range matches {
		out.WriteString(text[done:match[0]])
		done = match[1]
		for _, p := range s.pieces {
			out.WriteString(p.text)
			if p.group != noGroup && match[2*p.group] >= 0 {
				out.WriteString(text[match[2*p.group]:match[2*p.group+1]])
			}
			if outgrows(out.Len(), text) {
				return "", errTooLarge
			}
		}
	}
	out.WriteString(text[done:])
	return out.String(), nil
}
