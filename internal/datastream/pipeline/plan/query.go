// Package plan binds a pipeline's statement to its streams, and writes the SQL
// that applies one batch of one input to the pipeline's state and result. It does no I/O.
//
// A batch flows through the query as a delta: rows with a weight, which is
// negative for a row that is taken back. A row is only ever taken back as it was
// applied, because each keyed input is read through a table of the rows that were.
//
// Every identifier in the SQL is generated. Users' names appear only as literals.
package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

// The limits of a query.
const (
	// MaxSources counts what the FROM clauses name, and a WITH query's each time that it is used.
	MaxSources = 200
	// MaxOverlap is how many windows of a HOP one row can be in.
	MaxOverlap = 1000
	// MaxLag is how many rows LAG can look back.
	MaxLag = 1000
	// MaxAhead is how far an event time can lie after the time at which its record was stored. It allows for any time zone.
	MaxAhead = 24 * time.Hour
)

// Streams returns the stream that a query names. Its errors end the binding.
type Streams func(name syntax.Ident) (*Input, error)

// Query is a statement whose names and types are checked. It makes one Plan.
type Query struct {
	*syntax.Statement
	result *relation
	binder *binder
}

// Bind checks a statement's query. A mistake in it is a *syntax.Error.
func Bind(statement *syntax.Statement, streams Streams) (_ *Query, err error) {
	defer syntax.Recover(&err)
	b := &binder{streams: streams, unnested: map[string]int{}}
	return &Query{Statement: statement, result: b.query(statement.Query, nil), binder: b}, nil
}

// Names returns the names of the result's columns, made distinct as Flink does: id, id0.
func (q *Query) Names() []string {
	names, taken := make([]string, len(q.result.fields)), map[string]bool{}
	for i, f := range q.result.fields {
		names[i] = f.name
		for n := 0; taken[names[i]]; n++ {
			names[i] = fmt.Sprint(f.name, n)
		}
		taken[names[i]] = true
	}
	return names
}

// binder holds what all parts of a query share. Its methods fail by syntax.Abort.
type binder struct {
	streams      Streams
	inputs       []*Input
	dependencies []dependency
	names        int
	sources      int
	// unnested counts the UNNESTs of each collection, by its origin.
	unnested map[string]int
	// timedCondition is the first condition that depends on the current time, or nil.
	timedCondition syntax.Expr
}

// newName returns an identifier that nothing else in the statement has. prefix is one letter, as columnsIn expects.
func (b *binder) newName(prefix string) string {
	b.names++
	return fmt.Sprint(prefix, b.names)
}

// input returns the one Input of the stream with a name.
func (b *binder) input(name syntax.Ident) *Input {
	in := must(b.streams(name))
	if i := slices.IndexFunc(b.inputs, func(known *Input) bool { return known.Log.ID == in.Log.ID }); i >= 0 {
		return b.inputs[i]
	}
	b.inputs = append(b.inputs, in)
	return in
}

func must[T any](result T, err error) T {
	if err != nil {
		syntax.Abort(err)
	}
	return result
}

func refuse(at syntax.Node, format string, args ...any) {
	syntax.Abort(syntax.Errorf(at, format, args...))
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
