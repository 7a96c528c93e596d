package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Input is a value as it arrived, with the type that its source gave it. An
// unknown key takes that type. The zero Input is null.
type Input struct {
	Text string
	Type Type
}

// IsNull reports whether the input asks for no value.
func (in Input) IsNull() bool { return in.Type == "" }

// As returns the input's canonical text as type t. Errors read as Parse's do.
func (in Input) As(t Type) (string, error) {
	if t == JSON && (in.Type == Text || in.Type == Date || in.Type == DateTime) {
		if err := CheckText(in.Text); err != nil {
			return "", err
		}
		return encodeJSON(in.Text), nil
	}
	return Parse(t, in.Text)
}

// FromJSON types a value that encoding/json decoded with UseNumber.
func FromJSON(decoded any) Input {
	switch v := decoded.(type) {
	case nil:
		return Input{}
	case string:
		return Input{Text: v, Type: Text}
	case json.Number:
		return Input{Text: v.String(), Type: Number}
	case bool:
		return Input{Text: strconv.FormatBool(v), Type: Boolean}
	}
	return Input{Text: encodeJSON(decoded), Type: JSON}
}

// AppendJSON appends v as the natural JSON of type t: numbers with every digit,
// booleans, nested values, and strings for the rest.
func AppendJSON(dst []byte, t Type, v Value) []byte {
	switch {
	case !v.Present:
		return append(dst, "null"...)
	case t == Integer || t == Number || t == Boolean || t == JSON || t == List:
		return append(dst, v.Text...)
	}
	return AppendJSONString(dst, v.Text)
}

// AppendJSONString appends text, which must be valid UTF-8, as a JSON string.
// Unlike encoding/json it does not allocate, which every exported value would feel.
func AppendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, text[start:i]...)
		start = i + 1
		if c >= ' ' {
			dst = append(dst, '\\', c)
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(append(dst, text[start:]...), '"')
}

func parseJSON(text string) (string, error) {
	if err := CheckText(text); err != nil {
		return "", err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return "", errors.New("is not valid JSON")
	}
	canonical := encodeJSON(decoded)
	// An escaped backslash before "u0000" is six harmless characters.
	if strings.Contains(strings.ReplaceAll(canonical, `\\`, ""), `\u0000`) {
		return "", CheckText("\x00")
	}
	return canonical, nil
}

func encodeJSON(decoded any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // What came from JSON goes back to it.
	return strings.TrimSuffix(out.String(), "\n")
}
