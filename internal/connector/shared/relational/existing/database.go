// Package existing keeps the mapped columns true in a SQL table that someone else owns. It never changes that table's shape.
//
// Each stream has two tables of its own beside it, which commit with the rows and the token:
//
//   - The ledger has an entry for each key that the stream has written. It names the record, and says whether Sluice inserted the row.
//   - The claims list the records that the ledger does not describe: those that were refused, with the key that each wants, and
//     those that the engine is to send again.
//
// A write looks its keys up (lookup.go), decides what each record needs (decide.go), and runs those statements (write.go).
// A first load has a shorter way (first_load.go).
// Only the database compares keys, because only it knows which ones its collation takes for equal.
//
// The SQL here suits PostgreSQL and SQL Server. A connector adds a Dialect, and a Session that reads the catalog and runs statements.
package existing

import (
	"context"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// Database is the schema that a SQL connector's target writes to.
type Database interface {
	connector.Target
	Dialect() *Dialect
	// Open runs work in a session. The checkpoint that the session reads and writes is that of the container ledger.
	Open(ctx context.Context, ledger connector.Container, access Access, work func(Session) error) error
}

// Access says what a session is for.
type Access int

// A session that is not for Reading waits for other writes whose ledgers have the same LockName.
const (
	Reading Access = iota
	Writing
	// Staging is Writing for a batch of a load. Its commit need not wait for the disk, as that of Publish will.
	Staging
	// Creating is Writing that first makes the checkpoint table, if need be.
	Creating
)

// Session is one transaction. Its work may be repeated, so the work starts from nothing each time.
type Session interface {
	Checkpoint(ctx context.Context) (*relational.Checkpoint, error)
	// Notes returns the notes of the containers whose names start with prefix, by the names of their tables. It leaves out tables that have gone.
	Notes(ctx context.Context, prefix string) (map[string]relational.Note, error)
	// Table returns nil if nothing has that name.
	Table(ctx context.Context, name string) (*Table, error)
	// RequireVisible returns a fault if row security may hide rows of a table.
	RequireVisible(ctx context.Context, name string) error
	// Query shows each row to see, with "" for null. The session can go on after a query that a value has failed.
	Query(ctx context.Context, query Statement, see func(fields []string)) error
	// Try runs statements after those of earlier tries. If they fail, they are undone and the session can go on.
	Try(ctx context.Context, statements []Statement) error
	// Undo takes back all tries.
	Undo(ctx context.Context) error
	// Commit keeps the tries, and ends the session.
	Commit(ctx context.Context, ending Ending) error
}

// Ending is the last work of a session. With Token, Next or Forget, it commits only if the checkpoint is as the session has read it.
type Ending struct {
	Statements []Statement
	// Token replaces the checkpoint's token, and Next the whole checkpoint. Forget deletes the checkpoint.
	Token  string
	Next   *relational.Checkpoint
	Forget bool
}

// Statement is SQL with at most one list of rows as its argument.
type Statement struct {
	List List
	// SQL is given a table expression for the list, whose columns are c0, c1 and so on. That is "" if there is no list.
	SQL func(list string) string
	// Refusal marks a query that must find nothing. If it finds a row, the statement fails with this reason.
	Refusal string
	// Into is set if the statement only inserts the list as it is. It is the table followed by its columns, for a bulk copy.
	Into string
}

// List is rows of values. A statement with a list reads each table through an index, starting from the list.
type List struct {
	Forms []Form
	Rows  [][]value.Value
}

// Form is a column's type and collation, as SQL.
type Form struct {
	Type      string `json:"type"`
	Collation string `json:"collation,omitempty"`
}

func (f Form) String() string {
	if f.Collation == "" {
		return f.Type
	}
	return f.Type + " collate " + f.Collation
}

// Dialect is what differs between the databases.
type Dialect struct {
	Rules relational.Rules
	// Quote quotes a column or an index, and QuoteTable a table of the target's schema.
	Quote, QuoteTable func(name string) string
	// UUID and Text are types. Text has no limit.
	UUID, Text Form
	// AsText converts an expression to a text that compares by code points.
	AsText func(expression string) string
	// Update and Delete change the rows of a table that join those of another table expression.
	Update func(table, alias, assignments, from, where string) string
	Delete func(table, alias, from, where string) string
	// IndexLater is set if a first load may leave out the ledger's index on id. It gives the SQL that adds the index if it is missing.
	IndexLater func(index, ledger string) string
	// KeyFits reports whether an index can hold a key of these texts.
	KeyFits func(key []value.Value) bool
	// Refusal returns the server's reason if err is about the rows, and otherwise "".
	Refusal func(err error) string
}
