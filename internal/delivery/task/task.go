// Package task names Sluice's background jobs, and hands them out. A job's arguments are
// ids only: its worker reads the current state, however long the job has waited.
package task

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Task is the arguments of one job. Its kind is what river_job shows.
type Task interface{ Kind() string }

// Queue keeps the jobs.
type Queue interface {
	// Enqueue inserts jobs in the transaction of the change that causes them.
	Enqueue(ctx context.Context, tx pgx.Tx, tasks ...Task) error
	// ForgetFailures deletes the jobs that have failed. An erasure calls it, as their errors may quote a record.
	ForgetFailures(ctx context.Context, tx pgx.Tx) error
}

// Reader names the export stream, connection or pipeline that a job serves.
type Reader struct {
	ReaderID string `json:"reader_id"`
}

type (
	// Deliver sends a first load, or the queue.
	Deliver Reader
	// Reprocess sends everything again.
	Reprocess Reader
	// RunExport writes a file that a user has asked for.
	RunExport Reader
	// ScheduledExport writes a file that is due.
	ScheduledExport Reader
	// RunPipeline has a pipeline read its inputs.
	RunPipeline Reader
	// RunSource reads a source.
	RunSource Reader
)

// DropAbandonedLoad drops the unfinished copy of a load.
type DropAbandonedLoad struct {
	Generation string `json:"generation"`
}

// Verify takes a verification further.
type Verify struct {
	VerificationID int64 `json:"verification_id"`
}

// Erase deletes erased records from one target.
type Erase struct {
	PendingIDs []int64 `json:"pending_ids"`
}

// CheckTarget checks a target's health.
type CheckTarget struct {
	TargetID string `json:"target_id"`
}

// IndexTimes makes and drops the indexes of time rules.
type IndexTimes struct{}

// Prune deletes old history.
type Prune struct{}

// Kind implements Task.
func (Deliver) Kind() string { return "deliver" }

// Kind implements Task.
func (Reprocess) Kind() string { return "reprocess" }

// Kind implements Task.
func (RunExport) Kind() string { return "run_export" }

// Kind implements Task.
func (ScheduledExport) Kind() string { return "scheduled_export" }

// Kind implements Task.
func (RunPipeline) Kind() string { return "run_pipeline" }

// Kind implements Task.
func (RunSource) Kind() string { return "run_source" }

// Kind implements Task.
func (DropAbandonedLoad) Kind() string { return "drop_abandoned_load" }

// Kind implements Task.
func (Verify) Kind() string { return "verify" }

// Kind implements Task.
func (Erase) Kind() string { return "erase" }

// Kind implements Task.
func (CheckTarget) Kind() string { return "check_target" }

// Kind implements Task.
func (IndexTimes) Kind() string { return "index_times" }

// Kind implements Task.
func (Prune) Kind() string { return "prune" }
