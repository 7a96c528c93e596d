// Package fault holds the errors that a user can put right. Everything else
// that goes wrong is a plain error, which the API logs and does not show.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Code is the stable, machine-readable kind of a fault.
type Code string

// The kinds of fault.
const (
	CodeInvalid   Code = "INVALID"
	CodeNotFound  Code = "NOT_FOUND"
	CodeConflict  Code = "CONFLICT"
	CodeForbidden Code = "FORBIDDEN"
	CodeLimit     Code = "LIMIT"
	// CodeUnconfirmed is for a loss of data that the caller has not agreed to yet.
	CodeUnconfirmed Code = "UNCONFIRMED"
)

// Error names a cause and, where there is one, the fix.
type Error struct {
	Code Code
	// Path leads to the input at fault, outermost first. List indexes are decimal strings.
	Path    []string
	Message string
}

// Invalid reports input that makes no sense in any state.
func Invalid(format string, args ...any) error { return newError(CodeInvalid, format, args) }

// NotFound reports a name or id that nothing has.
func NotFound(format string, args ...any) error { return newError(CodeNotFound, format, args) }

// Conflict reports input that the present state rules out.
func Conflict(format string, args ...any) error { return newError(CodeConflict, format, args) }

// Forbidden reports something that the caller may not do.
func Forbidden(format string, args ...any) error { return newError(CodeForbidden, format, args) }

// Limit reports input past a stated limit.
func Limit(format string, args ...any) error { return newError(CodeLimit, format, args) }

func newError(code Code, format string, args []any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error reads like "filter.all[1].field: unknown field".
func (e *Error) Error() string {
	if len(e.Path) == 0 {
		return e.Message
	}
	var path strings.Builder
	for i, step := range e.Path {
		if _, err := strconv.Atoi(step); err == nil {
			path.WriteString("[" + step + "]")
			continue
		}
		if i > 0 {
			path.WriteByte('.')
		}
		path.WriteString(step)
	}
	return path.String() + ": " + e.Message
}

// List returns the faults in err, which may be wrapped or joined. It returns
// nil if err is nil or any part of it is not a fault.
func List(err error) []*Error {
	switch err := err.(type) { //nolint:errorlint // This is the unwrapping.
	case *Error:
		return []*Error{err}
	case interface{ Unwrap() error }:
		return List(err.Unwrap())
	case interface{ Unwrap() []error }:
		var all []*Error
		for _, part := range err.Unwrap() {
			faults := List(part)
			if faults == nil {
				return nil
			}
			all = append(all, faults...)
		}
		return all
	}
	return nil
}

// Has reports whether err is made of faults, one of them with the given code.
func Has(err error, code Code) bool {
	return slices.ContainsFunc(List(err), func(e *Error) bool { return e.Code == code })
}

// At puts steps (names and indexes) in front of the path of each fault in err.
// Other errors, and nil, pass through.
func At(err error, steps ...any) error {
	return rewrite(err, func(e *Error) {
		path := make([]string, len(steps), len(steps)+len(e.Path))
		for i, step := range steps {
			path[i] = fmt.Sprint(step)
		}
		e.Path = append(path, e.Path...)
	})
}

// About puts a subject in front of the message of each fault in err. Other
// errors, and nil, pass through.
func About(err error, format string, args ...any) error {
	return rewrite(err, func(e *Error) { e.Message = fmt.Sprintf(format, args...) + ": " + e.Message })
}

func rewrite(err error, edit func(*Error)) error {
	faults := List(err)
	if faults == nil {
		return err
	}
	edited := make([]error, len(faults))
	for i, original := range faults {
		e := *original
		edit(&e)
		edited[i] = &e
	}
	return errors.Join(edited...)
}

// Wrap adds the operation that has failed to an error. It returns nil for nil, and a fault as it is, so that users read the same text.
func Wrap(err error, operation string) error {
	if _, isFault := errors.AsType[*Error](err); err == nil || isFault {
		return err
	}
	return fmt.Errorf("%s: %w", operation, err)
}

// ErrorOf returns the error of a call whose result is not needed.
func ErrorOf[T any](_ T, err error) error { return err }
