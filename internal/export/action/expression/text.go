package expression

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

// Lower lowers text by Unicode's full rules, for no language in particular.
func Lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

// Upper is the counterpart of Lower: ß becomes SS.
func Upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

// Replace is strings.ReplaceAll, but refuses too large a result before allocating it.
func Replace(text, find, replacement string) (string, error) {
	if growth := strings.Count(text, find) * (len(replacement) - len(find)); growth > 0 && len(text)+growth > MaxValueSize {
		return "", ErrTooLarge
	}
	return strings.ReplaceAll(text, find, replacement), nil
}

func join(texts []string, separator string) (string, error) {
	size := len(separator) * (len(texts) - 1)
	for _, text := range texts {
		size += len(text)
	}
	if size > MaxValueSize {
		return "", ErrTooLarge
	}
	return strings.Join(texts, separator), nil
}

func split(text, separator string) (any, error) {
	if strings.Count(text, separator) > maxWork/stepWork {
		return nil, errTooMuchWork
	}
	return listOf(strings.Split(text, separator)), nil
}

func repeat(text string, times any) (any, error) {
	n, err := whole(times)
	if err != nil {
		return nil, err
	}
	if len(text)*n > MaxValueSize {
		return nil, ErrTooLarge
	}
	return strings.Repeat(text, max(n, 0)), nil
}

// indexOf counts characters, as slices and len do.
func indexOf(text, piece string) number {
	before, _, found := strings.Cut(text, piece)
	if !found {
		return count(-1)
	}
	return count(utf8.RuneCountInString(before))
}
