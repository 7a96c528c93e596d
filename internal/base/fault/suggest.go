package fault

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// quoteLimit is how many characters of a user's text a message repeats.
const quoteLimit = 80

// Suggest returns `; did you mean "x"?` for the candidate nearest to typed, to
// end a message with, or "" when none is near.
func Suggest(typed string, candidates []string) string {
	if len(typed) > 4*quoteLimit {
		return ""
	}
	typed = strings.ToLower(typed)
	best, bestDistance := "", max(2, utf8.RuneCountInString(typed)/3)+1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(typed, lower)
		if strings.HasSuffix(lower, "."+typed) {
			distance = 1 // The vocabulary was left off.
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Quote quotes a user's text for a message, shortened if it is long.
func Quote(text string) string {
	if utf8.RuneCountInString(text) > quoteLimit {
		return fmt.Sprintf("%.*q…", quoteLimit, text)
	}
	return fmt.Sprintf("%q", text)
}
