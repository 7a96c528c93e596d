package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// jobTime is how long a job verifies before it leaves its worker to others.
	jobTime = 5 * time.Second
	// callTimeout frees a job from a stalled target.
	callTimeout = time.Minute
	// retryDelay follows a failure, and is also how often a verification looks whether its stream's load has ended.
	retryDelay  = 500 * time.Millisecond
	maxFailures = 3
)

// outcome is how far a job has got.
type outcome int

const (
	unfinished outcome = iota
	waitsForLoad
	finished
)

// cursor is how far a verification has come. Its JSON form is stored in the column place.
type cursor struct {
	// Generation is the stream's. A verification starts again if that changes.
	Generation uuid.UUID
	// The target's keys are gone through first, since an extra row may keep a missing one from being written.
	KeysAfter string
	KeysDone  bool
	After     int64
	// ParkedAfter is the last parked key that has been checked. Parked keys are checked at the end.
	ParkedAfter string
	// Records that changed up to Unsettled cannot be judged. It is the highest delivery.Loan.Unsettled so far, kept here since a
	// repair resets the engine's. An erasure in the queue raises it too. The log has been searched for erasures up to Searched.
	Unsettled, Searched int64
}

// job does about five seconds of a verification.
type job struct {
	*Service
	id, epoch int64
	streamID  string
	repair    bool
	failures  int

	// position is that of the snapshot, and nil before the verification has begun.
	position *int64
	cursor   cursor
	counts   Counts
	findings []Finding

	deadline  time.Time
	feed      *transform.Feed
	container connector.Container
	target    connector.Comparer
	kind      string
	suspects  []string
	// gone says that the container was not there.
	gone bool
}

// Work takes a verification about five seconds further. It records a failure on the verification, and returns it too.
func (s *Service) Work(ctx context.Context, id int64) error {
	defer s.dispatcher.Wake()
	j := &job{Service: s, id: id, deadline: time.Now().Add(jobTime)}
	err := s.pool.QueryRow(ctx, `update verification set epoch = epoch + 1, claimed_until = now() + $2::interval, queued = false, next_job_at = now()
		where id = $1 and finished_at is null and claimed_until <= now()
		returning epoch, stream_id, repair, failures, position, coalesce(place, '{}'), checked, missing, extra, different, repaired, findings`, id, claimTime,
	).Scan(&j.epoch, &j.streamID, &j.repair, &j.failures, &j.position, &j.cursor,
		&j.counts.Checked, &j.counts.Missing, &j.counts.Extra, &j.counts.Different, &j.counts.Repaired, &j.findings)
	if noRows(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("claim verification %d: %w", id, err)
	}

	claimed, cancel := context.WithCancel(access.AsSluice(ctx))
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer cancel()
	keeping.Go(func() { j.keepClaim(claimed, cancel) })
	reached, err := j.work(claimed)
	switch {
	case claimed.Err() != nil:
		return nil // The server is stopping, or another job has taken over.
	case err == nil && reached == waitsForLoad:
		return j.release(claimed, retryDelay, 0)
	case err != nil && fault.List(err) == nil && j.failures+1 < maxFailures:
		return errors.Join(err, j.release(claimed, retryDelay, j.failures+1))
	case err != nil || reached == finished:
		return errors.Join(err, j.finish(claimed, err))
	}
	return j.release(claimed, 0, 0)
}

func (j *job) keepClaim(ctx context.Context, lost func()) {
	ticker := time.NewTicker(claimTime / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// After a failure the claim runs out by itself, and the epoch then keeps this job's results out.
		kept, err := j.pool.Exec(ctx, "update verification set claimed_until = now() + $3::interval where id = $1 and epoch = $2", j.id, j.epoch, claimTime)
		if err == nil && kept.RowsAffected() == 0 {
			lost()
		}
	}
}

func (j *job) release(ctx context.Context, delay time.Duration, failures int) error {
	_, err := j.pool.Exec(ctx, `update verification set epoch = epoch + 1, claimed_until = '-infinity', next_job_at = now() + $3::interval, failures = $4
		where id = $1 and epoch = $2`, j.id, j.epoch, delay, failures)
	return fault.Wrap(err, "release a verification")
}

func (j *job) work(ctx context.Context) (outcome, error) {
	definition, err := j.begin(ctx)
	if err != nil || definition == nil {
		return waitsForLoad, err
	}
	j.feed, err = j.compiler.Feed(*definition)
	if err != nil {
		return unfinished, err
	}
	destination, err := j.targets.Open(ctx, definition.Export.Target)
	if err != nil {
		return unfinished, err
	}
	defer destination.Release()
	j.container, j.kind = j.feed.Container(), destination.Spec.ContainerKind
	j.target = connector.For(destination.Target, j.container).(connector.Comparer)

	done, failure := j.scan(ctx)
	if errors.Is(failure, connector.ErrLost) {
		failure = j.lost(ctx)
	}
	if failure == nil && !done {
		return unfinished, nil
	}
	// Neither a result nor a failure says anything about a target that is being loaded anew.
	generation := j.cursor.Generation
	definition, err = j.begin(ctx)
	switch {
	case err != nil || definition == nil:
		return waitsForLoad, err
	case j.cursor.Generation != generation:
		return unfinished, nil
	}
	return finished, failure
}

// begin pins a snapshot, which keeps it from being pruned, unless the job has one of the stream's present generation.
// It returns that generation's definition, or nil while the stream loads.
func (j *job) begin(ctx context.Context) (*transform.Definition, error) {
	st, err := j.streams.Get(ctx, j.streamID)
	if err != nil {
		return nil, err
	}
	reasons, err := j.obstacles(ctx, j.pool, []*stream.Stream{st})
	if err != nil {
		return nil, err
	}
	if reasons[st.ID] != "" {
		return nil, unverifiable(st, reasons[st.ID])
	}
	var progress *delivery.Progress
	err = pgx.BeginFunc(ctx, j.pool, func(tx pgx.Tx) error {
		if _, err := record.Pin(ctx, tx); err != nil {
			return err
		}
		all, err := j.reports.Progress(ctx, tx, j.streamID)
		progress = all[j.streamID]
		if err != nil || progress == nil {
			return errors.Join(err, delivery.ErrInterrupted)
		}
		generation, position := progress.Generation, progress.Position()
		loaded := progress.HasQueue() && !progress.Loading()
		if loaded && generation == j.cursor.Generation || !loaded && j.position == nil {
			return nil
		}
		j.position, j.cursor, j.counts, j.findings = nil, cursor{}, Counts{}, []Finding{}
		if loaded {
			j.position, j.cursor.Generation = &position, generation
		}
		return j.save(ctx, tx)
	})
	switch {
	case err != nil:
		return nil, err
	case j.position == nil && progress.LastError != "":
		return nil, fmt.Errorf("the stream's load is stuck: %s", progress.LastError)
	case j.position == nil:
		return nil, nil
	}
	var definition transform.Definition
	if err := json.Unmarshal(progress.Definition, &definition); err != nil {
		return nil, err
	}
	if definition.Export == nil || definition.Export.Target != st.TargetID() || definition.Export.Mode != connector.Synchronized {
		return nil, nil // It was edited between the two readings.
	}
	return &definition, nil
}

// save stores how far the verification has come. No suspect may be open.
func (j *job) save(ctx context.Context, q database.Querier) error {
	state := Running
	if j.position == nil {
		state = Queued
	}
	_, err := q.Exec(ctx, `update verification set state = $3, position = $4, place = $5,
		checked = $6, missing = $7, extra = $8, different = $9, repaired = $10, findings = $11 where id = $1 and epoch = $2`,
		j.id, j.epoch, state, j.position, j.cursor, j.counts.Checked, j.counts.Missing, j.counts.Extra, j.counts.Different, j.counts.Repaired, j.findings)
	return fault.Wrap(err, "store a verification's progress")
}
