package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/base/fault"
)

// reader reads typed values from JSON. Its errors are a *misfit, after which
// reading can go on, or the tokenizer's.
type reader struct {
	tokens jsontext.Decoder
	input  bytes.Buffer
	// text is the input again. Values that are already canonical are cut from it, not copied.
	text string
	// ignoreUnknown skips the members that a ROW lacks.
	ignoreUnknown bool
	style         rowStyle
	// entries is a stack of the members of the objects being read.
	entries []entry
	members []namedJSON
}

// Both are allowed here and refused later, so that they spoil one record and not its batch.
var tokenOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// reset starts on data, of which text is a copy.
func (r *reader) reset(data []byte, text string) {
	r.input, r.text, r.entries = *bytes.NewBuffer(data), text, r.entries[:0]
	r.tokens.Reset(&r.input, tokenOptions...) // It reads a bytes.Buffer in place.
}

// raw returns the JSON of the next value or name.
func (r *reader) raw() (string, error) {
	raw, err := r.tokens.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(r.tokens.InputOffset())
	return r.text[end-len(raw) : end], nil
}

// unquote leaves it to the caller to check the UTF-8 of a string without escapes.
func unquote(raw string) (string, error) {
	if strings.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	var buffer [128]byte
	text, err := jsontext.AppendUnquote(buffer[:0], raw)
	if err != nil {
		return "", misfitf("holds text that is not valid Unicode")
	}
	return string(text), nil
}

func (r *reader) name() (string, error) {
	raw, err := r.raw()
	if err != nil {
		return "", err
	}
	return unquote(raw)
}

// skipToken passes a bracket or a null.
func (r *reader) skipToken() error {
	_, err := r.tokens.ReadToken()
	return err
}

// open enters an array or an object, or passes the value that is there instead.
func (r *reader) open(bracket jsontext.Kind) error {
	if r.tokens.PeekKind() == bracket {
		return r.skipToken()
	}
	raw, err := r.raw()
	if err != nil {
		return err
	}
	return misfitf("is %s, not %s", describe(raw[0]), describe(byte(bracket)))
}

// leave passes the rest of the values that are open below the given depth.
func (r *reader) leave(depth int) error {
	r.entries = r.entries[:0]
	for r.tokens.StackDepth() > depth {
		if err := r.skipToken(); err != nil {
			return err
		}
	}
	return nil
}

// finish checks that nothing follows the outermost value.
func (r *reader) finish() error {
	end := r.tokens.InputOffset()
	if rest := strings.TrimLeft(r.text[end:], " \t\r\n"); rest != "" {
		return &jsontext.SyntacticError{ByteOffset: int64(len(r.text) - len(rest)), Err: errors.New("more follows the value")}
	}
	return nil
}

// scalar returns the canonical text of the next value, which is not null.
func (r *reader) scalar(t *Type) (string, error) {
	text, err := r.raw()
	if err != nil {
		return "", err
	}
	fits := t.Kind == Char || t.Kind == Varchar
	switch text[0] {
	case '"':
		text, err = unquote(text)
		if err != nil {
			return "", err
		}
		fits = true
	case 't', 'f':
		fits = fits || t.Kind == Boolean
	case '{', '[':
		fits = false
	default:
		fits = fits || t.Kind.isNumber()
	}
	if !fits {
		return "", misfitf("is %s, which %s does not hold", describe(text[0]), t.Nullable())
	}
	text, err = t.parseScalar(text)
	if err != nil {
		return "", &misfit{problem: err.Error()}
	}
	return text, nil
}

// describe names a JSON value by its first byte.
func describe(first byte) string {
	switch first {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}

// malformed completes a sentence about text that the tokenizer refused.
func (r *reader) malformed(err error) string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Sprintf("is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	return fmt.Sprintf("is not valid JSON: it ends too soon, at byte %d", len(r.text))
}

// misfit is well-formed JSON that does not suit its type.
type misfit struct {
	// segments lead to the value, outermost first: names, and indexes as ints.
	segments []any
	// problem completes a sentence about the value.
	problem string
}

func misfitf(format string, args ...any) error {
	return &misfit{problem: fmt.Sprintf(format, args...)}
}

// within puts a segment in front of a misfit's. Other errors pass through.
func within(err error, segment any) error {
	if m, ok := errors.AsType[*misfit](err); ok {
		if name, isName := segment.(string); isName && len(name) > MaxNameLength {
			segment = fmt.Sprintf("%.*s", MaxNameLength, name)
		}
		m.segments = append([]any{segment}, m.segments...)
	}
	return err
}

// path reads like items[2].price.
func (m *misfit) path() string {
	var path strings.Builder
	for i, segment := range m.segments {
		switch _, isIndex := segment.(int); {
		case isIndex:
			fmt.Fprintf(&path, "[%d]", segment)
		case i > 0:
			fmt.Fprintf(&path, ".%s", segment)
		default:
			fmt.Fprint(&path, segment)
		}
	}
	return path.String()
}

// Error completes a sentence about the outermost value.
func (m *misfit) Error() string {
	if len(m.segments) == 0 {
		return m.problem
	}
	return fmt.Sprintf("has a part %s that %s", fault.Quote(m.path()), m.problem)
}

// fault reports the misfit of a record.
func (m *misfit) fault() error {
	if len(m.segments) == 0 {
		return fault.Invalid("the record %s", m.problem)
	}
	return fault.At(fault.Invalid("field %s %s", fault.Quote(m.path()), m.problem), m.segments...)
}
