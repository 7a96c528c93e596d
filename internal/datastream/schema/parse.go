package schema

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/value"
)

// Parse returns the canonical text of a value of the type. It takes a scalar as
// people and PostgreSQL write it, and a nested value as JSON. Only FLOAT and
// DOUBLE round; other types refuse what they cannot hold exactly.
//
// The error completes a sentence about the field ("is not a number") and does not repeat the value.
func (t Type) Parse(text string) (string, error) {
	if t.IsNested() {
		canonical, err := t.rewrite(nil, text, stored)
		return string(canonical), err
	}
	return t.parseScalar(text)
}

func (t Type) parseScalar(text string) (string, error) {
	if t.Kind == Char || t.Kind == Varchar {
		if len(text) > t.Precision && utf8.RuneCountInString(text) > t.Precision {
			return "", fmt.Errorf("has %d characters, more than %s holds", utf8.RuneCountInString(text), t.Nullable())
		}
		if err := value.CheckText(text); err != nil {
			return "", err
		}
		return text, nil
	}
	text = strings.TrimSpace(text)
	if t.IsInfinite(text) {
		return text, nil
	}
	switch t.Kind {
	case Binary, Varbinary:
		return t.parseBytes(text)
	case Boolean:
		return parseBoolean(text)
	case TinyInt, SmallInt, Int, BigInt:
		return t.parseInteger(text)
	case Decimal:
		return t.parseDecimal(text)
	case Float, Double:
		return t.parseFloat(text)
	case Date:
		return parseDate(text)
	case Time:
		return t.parseTime(text)
	case Timestamp, TimestampLTZ:
		return t.parseTimestamp(text)
	case Interval:
		return parseInterval(text)
	}
	return "", fmt.Errorf("has the unknown type %q", t.Kind)
}

func (t Type) parseBytes(text string) (string, error) {
	decode := base64.StdEncoding.DecodeString
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		decode, text = hex.DecodeString, digits
	}
	data, err := decode(text)
	if err != nil {
		return "", errors.New("is not bytes in padded base64")
	}
	if len(data) > t.Precision {
		return "", fmt.Errorf("has %d bytes, more than %s holds", len(data), t.Nullable())
	}
	return base64.StdEncoding.EncodeToString(data), nil
}

func parseBoolean(text string) (string, error) {
	switch text {
	case "t", "T":
		return "true", nil
	case "f", "F":
		return "false", nil
	}
	return value.Parse(value.Boolean, text)
}

func (t Type) outOfRange() error {
	return fmt.Errorf("is outside the range of %s", t.Nullable())
}
