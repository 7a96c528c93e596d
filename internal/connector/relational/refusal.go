package relational

import (
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/connector"
)

// searchTime bounds the search for further refused rows. The rest are found when the batch comes again.
const searchTime = 3 * time.Second

var errSearchTime = errors.New("the search for refused rows has had its time")

// Sift tries rows in ever smaller ranges, and returns a RefusedError if any is
// refused alone. attempt returns the server's reason if it refuses a range.
func Sift(container connector.Container, rows []connector.Row, attempt func([]connector.Row) (reason string, err error)) error {
	deadline, found := time.Now().Add(searchTime), false
	refused, err := connector.Bisect(len(rows), func(from, to int) (string, error) {
		if found && time.Now().After(deadline) {
			return "", errSearchTime
		}
		reason, err := attempt(rows[from:to])
		found = found || reason != "" && to-from == 1
		// The user knows a table by its own name, also while a staging copy stands in for it.
		return strings.ReplaceAll(reason, Records.Staging(container.Name), container.Name), err
	})
	if err != nil && !errors.Is(err, errSearchTime) {
		return err
	}
	if len(refused) > 0 {
		return &connector.RefusedError{Rows: refused}
	}
	return nil
}

// FitsDecimal reports whether a decimal column holds a canonical number without rounding.
func FitsDecimal(text string, precision, scale int) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	return len(strings.TrimLeft(whole, "-0")) <= precision-scale && len(strings.TrimRight(fraction, "0")) <= scale
}
