package syntax

import (
	"fmt"

	"github.com/sluice/sluice/internal/base/fault"
)

// Pos is a line and a column in the source. Both numbers start at 1, and columns count characters.
type Pos struct{ Line, Column int }

// Position returns p, so that whatever embeds a Pos is a Node.
func (p Pos) Position() Pos { return p }

// Node is any part of a statement. An operator's position is that of its sign or word.
type Node interface{ Position() Pos }

// Error is a mistake at a line and a column of the source. It is also a fault, whose message starts "line 3, column 7: ".
type Error struct {
	Pos
	Code  fault.Code
	Cause string
}

// Errorf returns an *Error for invalid input at a node.
func Errorf(at Node, format string, args ...any) error {
	return &Error{Pos: at.Position(), Code: fault.CodeInvalid, Cause: fmt.Sprintf(format, args...)}
}

// Locate returns err as an *Error at a node, unless it is nil or one already.
func Locate(at Node, err error) error {
	if _, located := err.(*Error); located || err == nil { //nolint:errorlint // A wrapped one would have lost its place at the start.
		return err
	}
	return Errorf(at, "%v", err)
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// Unwrap returns the fault.
func (e *Error) Unwrap() error { return &fault.Error{Code: e.Code, Message: e.Error()} }
