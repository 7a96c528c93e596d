// Package erase purges a record, for the right to be forgotten: from Sluice's
// database, and from the targets that let it. It names the copies that remain.
package erase

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// Service erases records.
type Service struct {
	pool        *pgxpool.Pool
	catalog     *catalog.Catalog
	store       *record.Store
	purger      *delivery.Purger
	compiler    transform.Compiler
	targets     *target.Service
	connections *connection.Service
	queue       task.Queue
	log         *slog.Logger

	// jobsForgottenAt is when this server last called forgetFailedJobs, in Unix seconds.
	jobsForgottenAt atomic.Int64
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, store *record.Store, purger *delivery.Purger,
	compiler transform.Compiler, targets *target.Service, connections *connection.Service, queue task.Queue,
	log *slog.Logger,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, store: store, purger: purger,
		compiler: compiler, targets: targets, connections: connections, queue: queue,
		log: log,
	}
}

// Erasure is a record that has been erased.
type Erasure struct {
	ID       int64
	RecordID uuid.UUID
	ErasedAt time.Time
	UserName string
}

const erasureColumns = "id, record_id, erased_at, user_name"

// find returns nil for a record that is not erased.
func find(ctx context.Context, q database.Querier, id uuid.UUID) (*Erasure, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Erasure], "select "+erasureColumns+" from erasure where record_id = $1", id)
	if err != nil || len(found) == 0 {
		return nil, fault.Wrap(err, "look up an erasure")
	}
	return found[0], nil
}

func mayErase(ctx context.Context) error {
	return access.Require(ctx, access.Records, access.Accountable)
}

func resourceOf(id uuid.UUID) access.Resource {
	return access.Resource{Kind: access.KindRecord, ID: id.String(), Name: id.String()}
}

// keysOf returns each form in which the Ids of records or edges may have been exported.
func (s *Service) keysOf(ids ...string) []string { return s.compiler.EveryKeyOf(ids) }

// Erase erases the record with an Id or a code, and waits a moment for its targets.
// For a record that is erased already it searches the data streams again, and tries the pending deletions again.
func (s *Service) Erase(ctx context.Context, reference string) (*Report, error) {
	if err := mayErase(ctx); err != nil {
		return nil, err
	}
	id, err := s.store.Locate(ctx, reference)
	if err != nil {
		return nil, fault.At(err, "id")
	}
	holders, err := s.holders(ctx, id)
	if err != nil {
		return nil, err
	}
	var erasure *Erasure
	err = s.whileBorrowersRest(ctx, func(tx *catalog.Tx) (err error) {
		erasure, err = find(ctx, tx, id)
		if err != nil {
			return err
		}
		if erasure == nil {
			erasure, err = s.purge(ctx, tx, id, holders)
			return err
		}
		return s.purgeAgain(ctx, tx, erasure.ID, func(p *streamPurge) error {
			if code, err := field.ParseCode(reference); err == nil && code.ID() == id {
				p.code = code
			}
			clear(p.searched)
			return p.everyExport(ctx)
		})
	})
	if err != nil {
		return nil, err
	}
	if err := s.retry(ctx, erasure.ID); err != nil {
		return nil, err
	}
	return s.report(ctx, *erasure)
}

// List returns a page of the erasures, newest first.
func (s *Service) List(ctx context.Context, request page.Request) (page.Page[Erasure], error) {
	before := int64(math.MaxInt64)
	if err := errors.Join(access.MayReadRecords(ctx), request.Read(&before)); err != nil {
		return page.Page[Erasure]{}, err
	}
	erasures, err := database.Collect(ctx, s.pool, pgx.RowToStructByPos[Erasure],
		"select "+erasureColumns+" from erasure where id < $1 order by id desc limit $2", before, request.First+1)
	return page.Of(request, erasures, func(e Erasure) any { return e.ID }), fault.Wrap(err, "list erasures")
}
