package transform

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/export/filter"
)

// longSecret is the size in bytes above which a secret is not searched for letter by letter, as that could take minutes for one row.
const longSecret = 256

// holds reports whether a text is a secret, or has it as a word or a number of its own, in any letter case.
func holds(text, secret string) bool {
	if len(secret) > longSecret {
		return contains(text, secret)
	}
	text, secret = foldIfNeeded(text, secret)
	for from := 0; ; from++ {
		found := indexIgnoringCase(text[from:], secret)
		if found < 0 {
			return false
		}
		from += found
		if end := from + len(secret); !continues(text[:from], secret) && !continues(secret, text[end:]) {
			return true
		}
	}
}

// contains is holds for a secret that may be part of a longer word.
func contains(text, secret string) bool {
	if len(secret) > longSecret {
		return strings.Contains(text, secret) || strings.EqualFold(text, secret)
	}
	return indexIgnoringCase(foldIfNeeded(text, secret)) >= 0
}

// foldIfNeeded spares most rows the cost of folding. A text of ASCII alone can equal few other letters, such as the ß of Straße.
func foldIfNeeded(text, secret string) (string, string) {
	plainText, plainSecret := isASCII(text), isASCII(secret)
	if plainText && (plainSecret || !strings.ContainsFunc(secret, foldsToASCII)) || plainSecret && !strings.ContainsFunc(text, foldsToASCII) {
		return text, secret
	}
	return filter.Fold(text), filter.Fold(secret)
}

func foldsToASCII(r rune) bool { return r == 'ß' || r == 'ẞ' || r == 'ſ' || r == 'ı' || r == 'İ' }

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// indexIgnoringCase takes texts from foldIfNeeded, in which only ASCII letters can still differ in case.
func indexIgnoringCase(text, secret string) int {
	const caseBit = 'a' - 'A'
	for i := 0; i+len(secret) <= len(text); i++ {
		if text[i]|caseBit == secret[0]|caseBit && strings.EqualFold(text[i:i+len(secret)], secret) {
			return i
		}
	}
	return -1
}

// continues reports whether a word or a number goes on from one text into the next.
func continues(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	// Scripts without letter case, such as Chinese, often put no space between a family name and a given name.
	hasCase := func(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) }
	return hasCase(last) && hasCase(first) || unicode.IsDigit(last) && unicode.IsDigit(first)
}

// isIdentifier reports whether a value is of a kind that does not turn up elsewhere by chance:
// an email address, a long number such as a telephone's, or a long mix of letters and digits.
func isIdentifier(secret string) bool {
	var letters, digits int
	for _, r := range secret {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits >= 9 || digits > 0 && letters > 0 && digits+letters >= 8 || letters > 1 && strings.Index(secret, "@") > 0
}

func holdsIdentifier(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool { return holds(text, secret) && isIdentifier(secret) })
}

// isCommon reports whether a value has so few like it that a match says little: a small number, a boolean or one letter.
func isCommon(secret string) bool {
	return len(secret) == 1 || len(secret) <= 3 && strings.Trim(secret, "-.0123456789") == "" ||
		strings.EqualFold(secret, "true") || strings.EqualFold(secret, "false")
}
