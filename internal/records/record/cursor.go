package record

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
)

// Cursor is how far a user has paged through a snapshot. It pins nothing.
type Cursor struct{ At, After int64 }

// ReadCursor returns where a requested page starts. A first page is as of now.
func (s *Store) ReadCursor(ctx context.Context, request page.Request) (Cursor, error) {
	head, err := s.Head(ctx)
	cursor := Cursor{At: head}
	if err == nil {
		err = request.Read(&cursor)
	}
	return Cursor{At: min(cursor.At, head), After: max(cursor.After, 0)}, err
}

// ExplainPruned turns ErrPruned, from a read at a Cursor, into a fault.
func ExplainPruned(err error) error {
	if errors.Is(err, ErrPruned) {
		return fault.At(fault.Conflict("this cursor is older than the history that is kept; start at the first page"), "after")
	}
	return err
}
