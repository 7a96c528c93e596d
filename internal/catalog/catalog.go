// Package catalog runs changes to definitions: one at a time across all
// servers, each all or nothing, and never holding the database while a target is asked.
package catalog

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	// lockID is "catalog" in ASCII.
	lockID = 0x636174616c6f67
	// ProbeTimeout is how long a target has to answer a question.
	ProbeTimeout = 10 * time.Second
)

// errUnanswered ends a change that cannot go on until its questions have been asked.
var errUnanswered = errors.New("the change waits for a target's answer")

// Catalog runs changes.
type Catalog struct {
	pool *pgxpool.Pool
	// gate keeps this server's changes from each taking a connection only to wait for the lock.
	gate chan struct{}
}

// New returns the catalog of a migrated database.
func New(pool *pgxpool.Pool) *Catalog { return &Catalog{pool: pool, gate: make(chan struct{}, 1)} }

// Tx is a change in progress.
type Tx struct {
	pgx.Tx
	answers       map[string]answer
	questions     map[string]question
	before, after []func(context.Context) error
	checksCycles  bool
	losses        []error
	// ids gives the same numbers on each run of a change, so that it asks the same questions.
	ids *rand.Rand
}

// question asks an outside system something. It runs outside any transaction.
type question func(context.Context) (any, error)

type answer struct {
	value any
	err   error
}

// answerTo returns the answer to a question, or notes that it must be asked.
func (tx *Tx) answerTo(key string, ask question) (answer, bool) {
	given, known := tx.answers[key]
	if !known {
		tx.questions[key] = ask
	}
	return given, known
}

// Probe returns the result of a check of an outside system, which key must identify. At first it
// has none and returns nil. The change is then rolled back, the check is made, and the change runs again.
func (tx *Tx) Probe(key string, check func(context.Context) error) error {
	given, _ := tx.answerTo(key, func(ctx context.Context) (any, error) { return nil, check(ctx) })
	return given.err
}

// Ask is Probe for a question whose answer the change cannot go on without. At first it
// fails, and the change must return that error. The change then runs again with the answer.
func Ask[T any](tx *Tx, key string, ask func(context.Context) (T, error)) (T, error) {
	var value T
	given, known := tx.answerTo(key, func(ctx context.Context) (any, error) { return ask(ctx) })
	switch {
	case !known:
		return value, errUnanswered
	case given.err == nil:
		value, _ = given.value.(T) // A nil interface stays the zero value.
	}
	return value, given.err
}

// BeforeCommit adds work for the end of the change, when all its parts have been made.
func (tx *Tx) BeforeCommit(work func(context.Context) error) { tx.before = append(tx.before, work) }

// AfterCommit adds work for once the change has been made. Its error is the change's, but undoes nothing.
func (tx *Tx) AfterCommit(work func(context.Context) error) { tx.after = append(tx.after, work) }

// Change runs change in a transaction. It may run it more than once; see Tx.Probe.
func (c *Catalog) Change(ctx context.Context, change func(*Tx) error) error {
	return c.run(ctx, change, true)
}

// Rehearse is Change without the commit.
func (c *Catalog) Rehearse(ctx context.Context, change func(*Tx) error) error {
	return c.run(ctx, change, false)
}

// Make is Change for a change with a result.
func Make[T any](ctx context.Context, c *Catalog, change func(*Tx) (*T, error)) (result *T, err error) {
	err = c.Change(ctx, func(tx *Tx) (err error) {
		result, err = change(tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (c *Catalog) run(ctx context.Context, change func(*Tx) error, commit bool) error {
	answers := map[string]answer{}
	for seed := rand.Uint64(); ; {
		tx := &Tx{answers: answers, questions: map[string]question{}, ids: rand.New(rand.NewPCG(seed, 0))}
		err := c.attempt(ctx, tx, change, commit)
		if len(tx.questions) > 0 && (err == nil || errors.Is(err, errUnanswered)) {
			askAll(ctx, tx.questions, answers)
			continue
		}
		if err != nil || !commit {
			return err
		}
		for _, work := range tx.after {
			err = errors.Join(err, work(ctx))
		}
		return err
	}
}

// attempt runs a change once. It does not commit while the change has questions left.
func (c *Catalog) attempt(ctx context.Context, tx *Tx, change func(*Tx) error, commit bool) error {
	select {
	case c.gate <- struct{}{}:
		defer func() { <-c.gate }()
	case <-ctx.Done():
		return ctx.Err()
	}
	begun, err := c.pool.Begin(ctx)
	if err != nil {
		return fault.Wrap(err, "begin a change")
	}
	defer begun.Rollback(ctx)
	tx.Tx = begun
	if _, err := tx.Exec(ctx, "select pg_advisory_xact_lock($1)", lockID); err != nil {
		return fault.Wrap(err, "lock the definitions")
	}
	if err := change(tx); err != nil {
		return err
	}
	for i := 0; i < len(tx.before); i++ { // The work may add more.
		if err := tx.before[i](ctx); err != nil {
			return err
		}
	}
	switch {
	case len(tx.questions) > 0:
		return nil
	case len(tx.losses) > 0 && !isConfirmed(ctx):
		return errors.Join(tx.losses...)
	case !commit:
		return nil
	}
	return fault.Wrap(tx.Commit(ctx), "commit a change")
}

func askAll(ctx context.Context, questions map[string]question, answers map[string]answer) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for key, ask := range questions {
		asking.Go(func() {
			value, err := ask(ctx)
			mu.Lock()
			defer mu.Unlock()
			answers[key] = answer{value, err}
		})
	}
	asking.Wait()
}
