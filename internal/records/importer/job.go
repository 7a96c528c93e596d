package importer

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/importer/table"
)

// finishTimeout is how long saving the outcome may take.
const finishTimeout = 10 * time.Second

// job is one running import.
type job struct {
	*Service
	mapper
	file *spool

	statusMu sync.Mutex
	status   Import
	// saving keeps an older status from being stored over a newer one.
	saving sync.Mutex
}

func (s *Service) newJob(ctx context.Context, fileName string, opts Options) (*job, error) {
	catalog, err := s.store.Catalog(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(fileName, opts, catalog)
	if err != nil {
		return nil, err
	}
	return &job{Service: s, mapper: mapper{plan: p}, status: Import{FileName: value.Storable(fileName)}}, nil
}

func (j *job) run(lifetime context.Context) {
	ctx, cancel := context.WithCancelCause(lifetime)
	var heart sync.WaitGroup
	heart.Go(func() { j.beat(ctx, cancel) })
	err := j.work(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	heart.Wait()
	j.finish(context.WithoutCancel(ctx), err)
}

func (j *job) work(ctx context.Context) (err error) {
	// This goroutine has no request handler to recover a panic, and no file may crash the server.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	select {
	case j.slots <- struct{}{}:
		defer func() { <-j.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// Keys may have been registered during the upload or the wait.
	catalog, err := j.store.Catalog(ctx, j.pool)
	if err != nil {
		return err
	}
	j.plan, err = newPlan(j.status.FileName, j.Options, catalog)
	if err != nil {
		return err
	}
	j.erased, err = j.store.Erased(ctx)
	if err != nil {
		return err
	}
	j.keyRules, err = j.store.RulesAfter(ctx, j.pool, j.recipe())
	if err != nil {
		return err
	}
	found, err := j.check(ctx)
	if err != nil {
		return err
	}
	var absent absentees
	if j.Snapshot {
		absent.codes, err = newSpool(strings.NewReader(""))
		if err != nil {
			return err
		}
		defer absent.codes.discard()
		if err := j.findAbsentees(ctx, found, &absent); err != nil {
			return err
		}
	}
	if j.DryRun {
		j.note("This was a dry run: nothing was stored.")
		return nil
	}
	j.update(func(i *Import) { i.State, i.Done, i.Total = StateStoring, 0, found.rows-found.bad+absent.count })
	if err := j.publish(ctx, true); err != nil {
		return err
	}
	if err := j.declareKeys(ctx); err != nil {
		return err
	}
	if err := j.storeRows(ctx); err != nil || absent.count == 0 {
		return err
	}
	return j.clearAbsentees(ctx, &absent)
}

// beat publishes the progress, and ends the import if another server has marked it failed.
func (j *job) beat(ctx context.Context, cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Let the statement finish, as cancelling it would cost its connection.
		bounded, release := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
		if err := j.publish(bounded, false); errors.Is(err, errAbandoned) {
			cancel(err)
		}
		release()
	}
}

func (j *job) finish(ctx context.Context, failure error) {
	var message string
	var fatal *table.Error
	switch {
	case failure == nil:
	case errors.As(failure, &fatal):
		j.report(location{line: fatal.Line}.problem(fatal.Column, fatal.Message))
		message = value.Storable("nothing was stored: " + fatal.Error())
	case fault.List(failure) != nil:
		message = value.Storable(failure.Error())
	default:
		j.log.Error("import failed", "import", j.status.ID, "error", failure)
		message = "the import stopped on an error that the server's log has, and a part of the file may be stored; run it again"
	}
	j.update(func(i *Import) {
		i.State, i.Error = StateFailed, message
		if failure == nil {
			i.State, i.Done = StateDone, i.Total
		}
	})
	ctx, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	if err := j.publish(ctx, true); err != nil && !errors.Is(err, errAbandoned) {
		j.log.Error("the outcome of an import was not saved", "import", j.status.ID, "error", err)
	}
}

// publish saves the status, with its problems and notices if withLists is set.
func (j *job) publish(ctx context.Context, withLists bool) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	var status Import
	j.update(func(i *Import) {
		status = *i
		status.Problems, status.Notices = nil, nil
		if withLists {
			status.Problems, status.Notices = slices.Clone(i.Problems), slices.Clone(i.Notices)
		}
	})
	if len(status.Problems) > 0 { // A record may have been erased since its row was read.
		erased, err := j.store.Erased(ctx)
		if err != nil {
			return err
		}
		withholdErased(status.Problems, erased)
	}
	return j.save(ctx, &status)
}

func (j *job) update(change func(*Import)) {
	j.statusMu.Lock()
	defer j.statusMu.Unlock()
	change(&j.status)
}

func (j *job) report(problems ...Problem) {
	if len(problems) == 0 {
		return
	}
	j.update(func(i *Import) {
		i.ProblemCount += int64(len(problems))
		i.Problems = append(i.Problems, problems[:min(len(problems), MaxProblems-len(i.Problems))]...)
	})
}

func (j *job) note(format string, args ...any) {
	j.update(func(i *Import) { i.Notices = append(i.Notices, value.Storable(fmt.Sprintf(format, args...))) })
}
