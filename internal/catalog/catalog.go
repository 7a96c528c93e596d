// Package catalog runs changes to definitions: one at a time across all
// servers, each all or nothing, and never holding the database while a target is asked.
package catalog

import (
	"cmp"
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

// errRehearsal rolls a change back.
var errRehearsal = errors.New("not for real")

// Catalog runs changes.
type Catalog struct {
	pool *pgxpool.Pool
	// turn keeps this server's changes from each taking a connection only to wait for the lock.
	turn chan struct{}
}

// New returns the catalog of a migrated database.
func New(pool *pgxpool.Pool) *Catalog { return &Catalog{pool: pool, turn: make(chan struct{}, 1)} }

// Tx is a change in progress.
type Tx struct {
	pgx.Tx
	answers       map[string]error
	questions     map[string]func(context.Context) error
	before, after []func(context.Context) error
	checksCycles  bool
	losses        []error
	// ids gives the same numbers on each run of a change, so that it asks the same questions.
	ids *rand.Rand
}

// Probe returns the answer to a question for an outside system, which key must
// identify. At first it has none and returns nil. The change is then rolled
// back, the question is asked, and the change runs again.
func (tx *Tx) Probe(key string, ask func(context.Context) error) error {
	answer, known := tx.answers[key]
	if !known {
		tx.questions[key] = ask
	}
	return answer
}

// answer carries the result of Ask among the errors of Probe.
type answer[T any] struct{ value T }

func (answer[T]) Error() string { return "an answer" }

// Ask is Probe for a question whose answer the change cannot go on without. The
// change must return its error as it is, which at first only says to ask.
func Ask[T any](tx *Tx, key string, question func(context.Context) (T, error)) (value T, err error) {
	err = tx.Probe(key, func(ctx context.Context) error {
		value, err := question(ctx)
		return cmp.Or(err, error(answer[T]{value}))
	})
	if given, ok := errors.AsType[answer[T]](err); ok {
		return given.value, nil
	}
	return value, cmp.Or(err, errRehearsal)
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
	answers := map[string]error{}
	for seed := rand.Uint64(); ; {
		tx := &Tx{answers: answers, questions: map[string]func(context.Context) error{}, ids: rand.New(rand.NewPCG(seed, 0))}
		switch err := c.attempt(ctx, tx, change, commit); {
		case err == nil:
			for _, work := range tx.after {
				err = errors.Join(err, work(ctx))
			}
			return err
		case !errors.Is(err, errRehearsal):
			return err
		case len(tx.questions) == 0:
			return nil
		}
		ask(ctx, tx.questions, answers)
	}
}

func (c *Catalog) attempt(ctx context.Context, tx *Tx, change func(*Tx) error, commit bool) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return pgx.BeginFunc(ctx, c.pool, func(inner pgx.Tx) error {
		tx.Tx = inner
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
		if len(tx.questions) == 0 && len(tx.losses) > 0 && !isConfirmed(ctx) {
			return errors.Join(tx.losses...)
		}
		if len(tx.questions) > 0 || !commit {
			return errRehearsal
		}
		return nil
	})
}

func ask(ctx context.Context, questions map[string]func(context.Context) error, answers map[string]error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for key, question := range questions {
		asking.Go(func() {
			answer := question(ctx)
			mu.Lock()
			defer mu.Unlock()
			answers[key] = answer
		})
	}
	asking.Wait()
}
