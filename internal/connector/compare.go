package connector

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// Comparer is the BatchTarget of a Spec.Verifiable connector. It reads back a
// published, synchronized container of golden records, and returns ErrLost if
// that has gone. It changes nothing and does not hold up a Write.
type Comparer interface {
	// Compare returns the rows that differ from the container, in the order given. The rows have distinct keys and whole edge lists.
	// A Delete row stands for a record that should be absent. A value counts as equal if writing it would have stored what the
	// container holds. Timestamp is not compared.
	Compare(ctx context.Context, container Container, rows []Row) ([]Difference, error)
	// Keys returns a page of up to limit keys that the container holds, in any stable order, and the cursor of the next page. Pass
	// "" as after for the first page. next is "" on the last page.
	Keys(ctx context.Context, container Container, after string, limit int) (keys []string, next string, err error)
}

// DifferenceKind says how a record is wrong. Its values are stored in the database.
type DifferenceKind string

// The kinds of difference.
const (
	Missing   DifferenceKind = "MISSING"
	Extra     DifferenceKind = "EXTRA"
	Different DifferenceKind = "DIFFERENT"
)

// Difference is a row that the container does not hold correctly. Index is its index among the compared rows.
type Difference struct {
	Index int
	Kind  DifferenceKind
	// Fields names the columns, and the side tables or lists, of a Different row.
	Fields []string
}

// SameValue reports whether held, a value as a target formats it, equals Sluice's canonical text.
func SameValue(t value.Type, canonical, held string) bool {
	switch {
	case canonical == held:
		return true
	case t == value.Text:
		return false
	case t == value.JSON || t == value.List:
		return SameJSON(canonical, held)
	case t == value.Number || t == value.Integer:
		return sameNumber(canonical, held)
	}
	parsed, err := value.Parse(t, held)
	return err == nil && parsed == canonical
}

// SameJSON compares two texts by their meaning, with every digit of their numbers.
func SameJSON(a, b string) bool {
	if a == b {
		return true
	}
	var decoded [2]any
	for i, text := range []string{a, b} {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&decoded[i]) != nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" {
			return false
		}
	}
	return sameDecoded(decoded[0], decoded[1])
}

func sameDecoded(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameDecoded)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameDecoded)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && sameNumber(string(a), string(b))
	}
	return a == b
}

// sameNumber never expands an exponent, which in JSON may be of any size.
func sameNumber(a, b string) bool { return a == b || scientific(a) == scientific(b) }

// scientific writes a number as its significant digits and a power of ten.
func scientific(number string) string {
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(number), "e")
	power, err := strconv.ParseInt(exponent, 10, 32)
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if hasExponent && err != nil || whole+fraction == "" {
		return "?" + number
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	power += int64(len(digits) - len(significant) - len(fraction))
	return mantissa[:len(mantissa)-len(unsigned)] + significant + "e" + strconv.FormatInt(power, 10)
}
