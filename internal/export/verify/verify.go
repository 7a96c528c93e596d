// Package verify compares what a target holds with what its stream has sent it, and sets it right.
//
// A verification reads both sides as of the position that the stream had when it
// began, beside delivery. Whatever differs is only a suspect, as it may have changed since.
// Suspects are compared again between two of the stream's writes, at the position that it has then.
package verify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// Lender lends a stream's reader between two of its writes. The delivery engine is one.
type Lender interface {
	Borrow(ctx context.Context, id string, generation uuid.UUID, use func(context.Context, *delivery.Loan) error) error
}

// Service keeps verifications and their schedules, and runs them.
type Service struct {
	pool       *pgxpool.Pool
	catalog    *catalog.Catalog
	store      *record.Store
	lender     Lender
	controls   *delivery.Controls
	reports    *delivery.Reports
	compiler   transform.Compiler
	targets    *target.Service
	streams    *stream.Service
	log        *slog.Logger
	dispatcher *task.Dispatcher
}

// NewService returns the service. Nothing is verified until Run is called and the queue's workers call Work.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, store *record.Store, lender Lender, controls *delivery.Controls, reports *delivery.Reports,
	compiler transform.Compiler, targets *target.Service, streams *stream.Service, queue task.Queue, log *slog.Logger,
) *Service {
	s := &Service{
		pool: pool, catalog: definitions, store: store, lender: lender, controls: controls, reports: reports, compiler: compiler,
		targets: targets, streams: streams, log: log, dispatcher: task.NewDispatcher("verifications", pool, queue, findDue),
	}
	s.dispatcher.Prepare = s.queueDue
	return s
}

// forChange returns a stream that the caller may control. No other change can come between that and the end of tx.
func (s *Service) forChange(ctx context.Context, tx *catalog.Tx, reference string) (*stream.Stream, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	st, err := s.streams.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	return st, access.RequireChange(ctx, tx, st.Resource())
}

// Request queues a verification, or returns an equal one that has yet to begin.
func (s *Service) Request(ctx context.Context, reference string, repair bool) (*Verification, error) {
	defer s.dispatcher.Wake()
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Verification, error) {
		st, err := s.forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		reasons, err := s.obstacles(ctx, tx, []*stream.Stream{st})
		switch {
		case err != nil:
			return nil, err
		case reasons[st.ID] != "":
			return nil, unverifiable(st, reasons[st.ID])
		case repair && st.Status == stream.Paused:
			return nil, fault.Conflict("stream %q is PAUSED and writes nothing; start it to repair its target", st.Name)
		case repair:
			if err := access.Audit(ctx, tx, st.Resource(), "repair", nil, nil); err != nil {
				return nil, err
			}
		}
		var id int64
		err = tx.QueryRow(ctx, `with waiting as (
				select id from verification where stream_id = $1 and finished_at is null and state = 'QUEUED' and manual and repair = $2
			), added as (
				insert into verification (stream_id, manual, repair) select $1, true, $2 where not exists (table waiting) returning id)
			table waiting union all table added limit 1`, st.ID, repair).Scan(&id)
		if err != nil {
			return nil, fault.Wrap(err, "request a verification")
		}
		return get(ctx, tx, id, false)
	})
}

func unverifiable(st *stream.Stream, reason string) error {
	return fault.Conflict("stream %q cannot be verified: %s", st.Name, reason)
}

// Obstacles returns, by id, why each of the streams that cannot be verified now cannot.
func (s *Service) Obstacles(ctx context.Context, streams []*stream.Stream) (map[string]string, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return s.obstacles(ctx, s.pool, streams)
}

func (s *Service) obstacles(ctx context.Context, q database.Querier, streams []*stream.Stream) (map[string]string, error) {
	reasons, err := s.lastingObstacles(ctx, q, streams)
	var paused []string
	for _, st := range streams {
		switch {
		case err != nil || reasons[st.ID] != "":
		case st.Status == stream.Paused:
			paused = append(paused, st.ID)
		case st.Status != stream.Streaming:
			reasons[st.ID] = fmt.Sprintf("it is %s; start it first", st.Status)
		}
	}
	if paused == nil {
		return reasons, err
	}
	progress, err := s.reports.Progress(ctx, q, paused...)
	for id, p := range progress {
		if p.Loading() {
			reasons[id] = "it is PAUSED with a load to finish; start it first"
		}
	}
	return reasons, err
}

// lastingObstacles are those that only an edit removes.
func (s *Service) lastingObstacles(ctx context.Context, q database.Querier, streams []*stream.Stream) (map[string]string, error) {
	reasons, specs := map[string]string{}, map[string]*connector.Spec{}
	for _, st := range streams {
		switch config := st.Definition.Export; {
		case st.Type != stream.Export:
			reasons[st.ID] = "it is not an export stream"
		case config == nil:
			reasons[st.ID] = "it has no export target"
		case config.Mode != connector.Synchronized:
			reasons[st.ID] = "it is an event log, whose past events cannot be made again"
		default:
			if specs[config.Target] == nil {
				t, err := s.targets.Lookup(ctx, q, config.Target)
				if err != nil {
					return nil, err
				}
				specs[config.Target] = &t.Spec
			}
			if spec := specs[config.Target]; !spec.Verifiable {
				reasons[st.ID] = fmt.Sprintf("the %s connector does not read its target back", spec.Name)
			}
		}
	}
	return reasons, nil
}

// OldestPin is the record.OldestPin of all export streams and their verifications.
func OldestPin(ctx context.Context, q database.Querier) (*int64, error) {
	position, err := delivery.OldestPin(ctx, q)
	if err != nil {
		return nil, err
	}
	err = q.QueryRow(ctx, "select least($1, min(position)) from verification where finished_at is null", position).Scan(&position)
	return position, fault.Wrap(err, "read the oldest position of verifications")
}

func noRows(err error) bool { return errors.Is(err, pgx.ErrNoRows) }
