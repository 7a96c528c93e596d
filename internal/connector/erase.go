package connector

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
)

// Eraser is a BatchTarget that can delete a record from a synchronized container at any time.
type Eraser interface {
	// Erase deletes the record from all that the container's owner has made under its name, in whatever
	// shape, the staging copy of a load included. It takes no step, and leaves the token as it is.
	// A container that is absent, or another's, is no error.
	Erase(ctx context.Context, container Container, erasure Erasure) error
}

// Erasure is a golden record that must go.
type Erasure struct {
	// Key is its Id, and Position the log's head once it was erased.
	Key      string
	Position int64
	// Edges has the Ids of its edges at either end. A target with Spec.EdgeChanges deletes them from the other records too.
	Edges []string
}

// Row returns the record's Delete in a container.
func (e Erasure) Row(container Container) Row {
	row := Row{Key: e.Key, Change: Delete, Position: e.Position, Values: make([]value.Value, len(container.Columns))}
	for i, column := range container.Columns {
		if column.Key {
			row.Values[i] = value.Of(e.Key)
		}
	}
	return row
}

// CanEmpty reports whether what a target was sent can be taken back, as from a table and not from a file, a topic or an endpoint.
func (s Spec) CanEmpty() bool {
	return !s.Scheduled && !s.NeedsDeletes && slices.Contains(s.Modes, Synchronized)
}
