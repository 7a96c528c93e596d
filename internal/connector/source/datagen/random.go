package datagen

import (
	"encoding/base64"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

const (
	letters, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
	// wideLevels is how deep arrays have several elements. Below, they have one, or a value would grow exponentially.
	wideLevels = 3
)

var integerBounds = map[schema.Kind]int{schema.TinyInt: 100, schema.SmallInt: 10_000, schema.Int: 1_000_000, schema.BigInt: 1_000_000_000}

// randomText returns what t.Parse takes. Times are the present, so that watermarks and windows move.
func randomText(t schema.Type, level int) string {
	switch t.Kind {
	case schema.Char, schema.Varchar:
		return randomOf(letters, min(t.Precision, 8))
	case schema.Binary, schema.Varbinary:
		return base64.StdEncoding.EncodeToString([]byte(randomOf(letters, min(t.Precision, 8))))
	case schema.Boolean:
		return strconv.FormatBool(rand.N(2) == 0)
	case schema.TinyInt, schema.SmallInt, schema.Int, schema.BigInt:
		return strconv.Itoa(rand.N(integerBounds[t.Kind]))
	case schema.Decimal:
		return "0" + randomOf(digits, min(t.Precision-t.Scale, 4)) + "." + randomOf(digits, t.Scale) + "0"
	case schema.Float, schema.Double:
		return strconv.FormatFloat(rand.Float64()*1000, 'f', 3, 64)
	case schema.Date:
		return time.Now().UTC().Format(time.DateOnly)
	case schema.Time:
		return now(time.TimeOnly, t.Precision)
	case schema.Timestamp, schema.TimestampLTZ:
		return now(time.DateTime, t.Precision)
	case schema.Interval:
		return strconv.Itoa(rand.N(24 * 60 * 60))
	case schema.Array:
		elements := make([]string, 1)
		if level < wideLevels {
			elements = make([]string, 1+rand.N(3))
		}
		for i := range elements {
			elements[i] = randomJSON(*t.Element, level)
		}
		return "[" + strings.Join(elements, ",") + "]"
	case schema.Map:
		return "{" + quote(randomText(*t.Key, level+1)) + ":" + randomJSON(*t.Element, level) + "}"
	case schema.Multiset:
		return "{" + quote(randomText(*t.Element, level+1)) + ":" + strconv.Itoa(1+rand.N(3)) + "}"
	}
	members := make([]string, len(t.Members))
	for i, member := range t.Members {
		members[i] = quote(member.Name) + ":" + randomJSON(member.Type, level)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// randomJSON returns a part of a nested value that is at the given level.
func randomJSON(t schema.Type, level int) string {
	if t.IsNested() {
		return randomText(t, level+1)
	}
	return quote(randomText(t, level+1))
}

func randomOf(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[rand.N(len(alphabet))]
	}
	return string(text)
}

func now(layout string, precision int) string {
	if precision > 0 {
		layout += "." + strings.Repeat("0", precision)
	}
	return time.Now().UTC().Format(layout)
}

func quote(text string) string { return string(value.AppendJSONString(nil, text)) }
