package connector

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
)

// Eraser is a BatchTarget that can delete a record from a synchronized container at any time.
type Eraser interface {
	// Erase deletes the record from everything that the owner has created under the container's name, including side tables and a
	// load's staging copy. It takes no Fence, and does not change the token. It returns nil if the container is absent or belongs to
	// someone else.
	Erase(ctx context.Context, container Container, erasure Erasure) error
}

// Erasure describes a golden record to delete from a target.
type Erasure struct {
	// Key is its Id. Position is the end of the record log just after the erasure.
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

// CanEmpty reports whether Sluice can remove what it has sent. That is true of a table, but not of a file, a topic or an
// endpoint.
func (s Spec) CanEmpty() bool {
	return !s.Scheduled && !s.NeedsDeletes && slices.Contains(s.Modes, Synchronized)
}
