// Package chunk reads a table in key order while its log goes on being followed, as the DBLog paper describes.
// It knows no particular database.
//
// A source reads a chunk of rows, puts a mark in the log, and holds the rows in a Window until the log reaches
// that mark. A change that is newer than the chunk takes its row out of the window. So no row is stored after
// a newer version of itself, no transaction stays open, and a read goes on from its stored Progress after a crash.
package chunk

import (
	"slices"

	"github.com/sluice/sluice/internal/connector/source"
)

// Progress is how far the read of a table has come. It is stored with each chunk's changes.
type Progress struct {
	// Begun is false until the log has reached the point at which the read became due.
	// The changes before that point may be of rows that the table has since lost without a word.
	Begun bool `json:"begun,omitempty"`
	// After is the key of the last row read, as the database spells it. Only the database compares it.
	After []string `json:"after,omitempty"`
}

// Chunk is the rows that follow a key.
type Chunk struct {
	// Rows are Snapshot or Reject changes, each with its Identity.
	Rows []source.Change
	// Last is the last row's key.
	Last []string
	// Final says that no row follows.
	Final bool
}

// FirstSize is how many rows to ask for while their size is unknown.
const FirstSize = 100

// NextSize returns how many rows fill a batch, if the last chunk had so many rows and bytes.
func NextSize(rows, bytes int) int {
	return min(max(rows*source.BatchBytes/max(bytes, 1), 1), source.BatchChanges)
}

// Window holds a chunk until the log reaches its mark. The first window of a read has an empty chunk.
type Window struct {
	binding   int
	chunk     Chunk
	overtaken map[string]bool
}

// Open returns the window of a chunk for a binding's stream.
func Open(binding int, chunk Chunk) *Window {
	return &Window{binding: binding, chunk: chunk, overtaken: map[string]bool{}}
}

// Overtake says that the log has a change of a row which the chunk did not see.
func (w *Window) Overtake(identity string) {
	if len(w.overtaken) == 0 {
		// Most windows see no change. Keeping only the chunk's own rows bounds the memory of those that do.
		for _, row := range w.chunk.Rows {
			w.overtaken[row.Identity] = false
		}
	}
	if _, held := w.overtaken[identity]; held {
		w.overtaken[identity] = true
	}
}

// OvertakeAll says that the table was emptied after the chunk was read.
func (w *Window) OvertakeAll() { w.chunk.Rows = nil }

// Close returns the changes to store once the log has reached the mark, and the progress
// to store with them. That is nil when the read is complete.
func (w *Window) Close(before Progress) ([]source.Change, *Progress) {
	if !before.Begun {
		return []source.Change{{Action: source.Mark, Binding: w.binding}}, &Progress{Begun: true}
	}
	changes := slices.DeleteFunc(w.chunk.Rows, func(row source.Change) bool { return w.overtaken[row.Identity] })
	if w.chunk.Final {
		return append(changes, source.Change{Action: source.Sweep, Binding: w.binding}), nil
	}
	return changes, &Progress{Begun: true, After: w.chunk.Last}
}
