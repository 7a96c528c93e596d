package importer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	heartbeatInterval = 250 * time.Millisecond
	// alive is the SQL for "the import's server was heard from lately".
	alive = "heartbeat_at > now() - interval '30 seconds'"
)

var errAbandoned = fault.Conflict("the server that ran this import stopped answering, and a part of the file may be stored; run it again")

// Get returns an import of any server.
func (s *Service) Get(ctx context.Context, id string) (*Import, error) {
	unknown := fault.NotFound("no import has the id %s", fault.Quote(id))
	parsed, err := uuid.Parse(id)
	if err != nil {
		return nil, unknown
	}
	// The failure is stored, so that a server which was only frozen cannot report success later.
	_, err = s.pool.Exec(ctx, `update record_import set state = 'FAILED', error = $2, finished_at = heartbeat_at
		where id = $1 and finished_at is null and not `+alive, parsed, errAbandoned.Error())
	if err != nil {
		return nil, fmt.Errorf("fail an abandoned import: %w", err)
	}
	i := Import{ID: parsed.String()}
	err = s.pool.QueryRow(ctx, `select file_name, state, done, total, row_count, created, updated, unchanged, deleted, skipped,
		problem_count, problems, notices, error, started_at, finished_at from record_import where id = $1`, parsed).
		Scan(&i.FileName, &i.State, &i.Done, &i.Total, &i.Rows, &i.Created, &i.Updated, &i.Unchanged, &i.Deleted, &i.Skipped,
			&i.ProblemCount, &i.Problems, &i.Notices, &i.Error, &i.StartedAt, &i.FinishedAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, unknown
	}
	if err != nil {
		return nil, fmt.Errorf("read the import: %w", err)
	}
	return &i, nil
}

// InProgress reports whether any server is storing an import.
func (s *Service) InProgress(ctx context.Context) (storing bool, err error) {
	err = s.pool.QueryRow(ctx, "select exists (select from record_import where state = 'STORING' and "+alive+")").Scan(&storing)
	return storing, err
}

// Prune forgets the imports that ended, or lost their server, longer ago than olderThan.
func (s *Service) Prune(ctx context.Context, olderThan time.Duration) error {
	_, err := s.pool.Exec(ctx, `delete from record_import
		where heartbeat_at < now() - $1::interval and (finished_at is not null or not `+alive+")", olderThan)
	return err
}

func (s *Service) insert(ctx context.Context, i *Import) error {
	i.ID, i.State = uuid.NewString(), StateChecking
	return s.pool.QueryRow(ctx, "insert into record_import (id, file_name, total) values ($1, $2, $3) returning started_at",
		i.ID, i.FileName, i.Total).Scan(&i.StartedAt)
}

// save stores the status and renews the heartbeat. It leaves the stored problems
// and notices alone if i has none.
func (s *Service) save(ctx context.Context, i *Import) error {
	tag, err := s.pool.Exec(ctx, `update record_import set heartbeat_at = now(), state = $2, done = $3, total = $4,
			row_count = $5, created = $6, updated = $7, unchanged = $8, deleted = $9, skipped = $10, problem_count = $11,
			problems = coalesce($12, problems), notices = coalesce($13, notices), error = $14,
			finished_at = case when $2 in ('DONE', 'FAILED') then now() end
		where id = $1 and finished_at is null`,
		i.ID, i.State, i.Done, i.Total, i.Rows, i.Created, i.Updated, i.Unchanged, i.Deleted, i.Skipped, i.ProblemCount,
		i.Problems, i.Notices, i.Error)
	if err == nil && tag.RowsAffected() == 0 {
		return errAbandoned
	}
	return err
}
