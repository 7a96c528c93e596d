// Package task holds the arguments of background jobs. They are ids only: a
// worker reads the current state, however long its job has waited.
package task

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Task is the arguments of one job. Kinds are stored, and cannot be renamed.
type Task interface{ Kind() string }

// Queue inserts jobs in the transaction of the change that causes them.
type Queue interface {
	Enqueue(ctx context.Context, tx pgx.Tx, tasks ...Task) error
}

// Drain delivers a slice of a reader's work: a load, live changes, retries or a file.
type Drain struct {
	ReaderID string `json:"reader_id"`
}

// Kind implements Task.
func (Drain) Kind() string { return "drain" }

// Fetch runs a source until it is changed, fails or its server stops.
type Fetch struct {
	ReaderID string `json:"reader_id"`
}

// Kind implements Task.
func (Fetch) Kind() string { return "fetch" }

// Tidy drops the staging copy of a load that was given up.
type Tidy struct {
	Generation string `json:"generation"`
}

// Kind implements Task.
func (Tidy) Kind() string { return "tidy" }

// Verify takes a verification a slice further.
type Verify struct {
	VerificationID int64 `json:"verification_id"`
}

// Kind implements Task.
func (Verify) Kind() string { return "verify" }

// CheckTarget checks a target's health.
type CheckTarget struct {
	TargetID string `json:"target_id"`
}

// Kind implements Task.
func (CheckTarget) Kind() string { return "check_target" }

// Prune deletes what is older than the history setting.
type Prune struct{}

// Kind implements Task.
func (Prune) Kind() string { return "prune" }
