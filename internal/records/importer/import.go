// Package importer turns files into golden records. It reads a file twice: first
// to check all of it, and then, if nothing is wrong, to store it.
package importer

import "time"

// State is how far an import has come.
type State string

// The states. StateDone and StateFailed are final.
const (
	StateChecking State = "CHECKING"
	StateStoring  State = "STORING"
	StateDone     State = "DONE"
	StateFailed   State = "FAILED"
)

// MaxProblems is how many problems an import lists. It counts all of them.
const MaxProblems = 1000

// Import is the progress and the outcome of importing one file.
type Import struct {
	ID, FileName string
	State        State
	// Done of Total is the progress within the state: bytes while checking, rows while storing.
	Done, Total int64
	// Rows counts the file's rows of data, and Skipped the bad ones that were left out.
	// Updated and Deleted include the records that a snapshot lacks.
	Rows, Created, Updated, Unchanged, Deleted, Skipped int64

	ProblemCount int64
	// Problems has the first MaxProblems, in the file's order.
	Problems []Problem
	Notices  []string
	// Error says why the import failed.
	Error string

	StartedAt  time.Time
	FinishedAt *time.Time
}

// Problem is something wrong in the file. Column is empty if it concerns the whole line.
type Problem struct {
	Line    int64  `json:"line"`
	Column  string `json:"column,omitempty"`
	Message string `json:"message"`
	// RecordID is that of the row's record, if it is known, so that erasing it finds the problem.
	RecordID string `json:"record_id,omitempty"`
}
