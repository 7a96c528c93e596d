package relational

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/connector"
)

// searchTime bounds the search for further refused rows. The rest are found when the batch comes again.
const searchTime = 3 * time.Second

var errSearchTime = errors.New("the search for refused rows has had its time")

// Screen returns a RefusedError for the rows for which misfit gives a reason, or nil if there are none.
func Screen(rows []connector.Row, misfit func(*connector.Row) string) error {
	var refused []connector.Refusal
	for i := range rows {
		if reason := misfit(&rows[i]); reason != "" {
			refused = append(refused, connector.Refusal{Index: i, Reason: reason})
		}
	}
	return Refuse(refused)
}

// Refuse returns a RefusedError with the refusals in the order of their rows, or nil if there are none.
func Refuse(refused []connector.Refusal) error {
	if len(refused) == 0 {
		return nil
	}
	slices.SortFunc(refused, func(a, b connector.Refusal) int { return a.Index - b.Index })
	return &connector.RefusedError{Rows: refused}
}

// RefuseAll is Refuse for rows that have the same reason.
func RefuseAll(indexes []int, reason string) error {
	refused := make([]connector.Refusal, len(indexes))
	for i, index := range indexes {
		refused[i] = connector.Refusal{Index: index, Reason: reason}
	}
	return Refuse(refused)
}

// Trial is a part of a batch to try.
type Trial struct {
	Rows []connector.Row
	// Swapping has those of Rows that exchange unique values in a circle, so that none can be written first.
	Swapping []connector.Row
}

// Sift finds the rows that the database refuses, by trying ever smaller parts of the batch. It returns them as a RefusedError. It
// follows writeOrder, so it never separates rows that swap unique values. attempt returns the server's reason if a part is
// refused. Otherwise the part counts as written.
func Sift(container connector.Container, rows []connector.Row, claims []Claim, attempt func(Trial) (reason string, err error)) error {
	groups := writeOrder(rows, claims)
	deadline, found := time.Now().Add(searchTime), false
	refusedGroups, err := connector.Bisect(len(groups), func(from, to int) (string, error) {
		if found && time.Now().After(deadline) {
			return "", errSearchTime
		}
		reason, err := attempt(trialOf(rows, groups[from:to]))
		found = found || reason != "" && to-from == 1
		// Name the real table in the reason, not its staging copy.
		return strings.ReplaceAll(reason, Records.Staging(container.Name), container.Name), err
	})
	if err != nil && !errors.Is(err, errSearchTime) {
		return err
	}
	var refused []connector.Refusal
	for _, refusal := range refusedGroups {
		group := groups[refusal.Index]
		if len(group) > 1 {
			refusal.Reason = fmt.Sprintf("%d records exchange unique values, and one of them is refused: %s", len(group), refusal.Reason)
		}
		for _, index := range group {
			refused = append(refused, connector.Refusal{Index: index, Reason: refusal.Reason})
		}
	}
	return Refuse(refused)
}

func trialOf(rows []connector.Row, groups [][]int) (trial Trial) {
	for _, group := range groups {
		for _, index := range group {
			trial.Rows = append(trial.Rows, rows[index])
			if len(group) > 1 {
				trial.Swapping = append(trial.Swapping, rows[index])
			}
		}
	}
	return trial
}

// FitsDecimal reports whether a decimal column holds a canonical number without rounding.
func FitsDecimal(text string, precision, scale int) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	return len(strings.TrimLeft(whole, "-0")) <= precision-scale && len(strings.TrimRight(fraction, "0")) <= scale
}
