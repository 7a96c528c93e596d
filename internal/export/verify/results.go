package verify

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/connector"
)

// MaxFindings is how many of the wrong records a verification names.
const MaxFindings = 1000

// State says how far a verification has come. States are stored.
type State string

// The states.
const (
	Queued  State = "QUEUED"
	Running State = "RUNNING"
	Done    State = "DONE"
	Failed  State = "FAILED"
)

// Counts are of records, each of which counts once.
type Counts struct{ Checked, Missing, Extra, Different, Repaired int64 }

// Wrong returns how many records were found wrong.
func (c Counts) Wrong() int64 { return c.Missing + c.Extra + c.Different }

// Finding is a record that was wrong. Its JSON form is stored.
type Finding struct {
	Kind   connector.DifferenceKind `json:"kind"`
	Key    string                   `json:"key"`
	Fields []string                 `json:"fields,omitempty"`
}

// Verification is one comparison of a stream's target with the log.
type Verification struct {
	ID             int64
	StreamID       string
	Manual, Repair bool
	State          State
	RequestedAt    time.Time
	FinishedAt     *time.Time
	Counts
	Error *string
	// Findings are read only on request, as they are large.
	Findings []Finding
}

func query(ctx context.Context, q database.Querier, withFindings bool, condition string, args ...any) ([]*Verification, error) {
	findings := "null::json"
	if withFindings {
		findings = "findings"
	}
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Verification], `select id, stream_id, manual, repair, state, requested_at, finished_at,
		checked, missing, extra, different, repaired, error, `+findings+" from verification v where "+condition, args...)
	for _, v := range found {
		if v.Error != nil {
			*v.Error = access.Reason(ctx, *v.Error)
		}
	}
	return found, fault.Wrap(err, "read verifications")
}

func get(ctx context.Context, q database.Querier, id int64, withFindings bool) (*Verification, error) {
	found, err := query(ctx, q, withFindings, "id = $1", id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.NotFound("there is no verification %d", id)
	}
	return found[0], nil
}

// Get returns a verification.
func (s *Service) Get(ctx context.Context, id string, withFindings bool) (*Verification, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	number, _ := strconv.ParseInt(id, 10, 64) // Any other text becomes an id that nothing has.
	return get(ctx, s.pool, number, withFindings)
}

// List returns a page of a stream's verifications, newest first.
func (s *Service) List(ctx context.Context, streamID string, request page.Request, withFindings bool) (page.Page[*Verification], error) {
	var before int64
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&before)); err != nil {
		return page.Page[*Verification]{}, err
	}
	found, err := query(ctx, s.pool, withFindings, "stream_id = $1 and ($2::bigint = 0 or id < $2) order by id desc limit $3", streamID, before, request.First+1)
	return page.Of(request, found, func(v *Verification) any { return v.ID }), err
}

// lastEnded is the SQL for the id of the stream's verification that ended last, whether it is done or has failed.
func lastEnded(streamID string) string {
	return "(select id from verification where stream_id = " + streamID + " and finished_at is not null order by finished_at desc limit 1)"
}

// isCurrent is the SQL for "the stream of verification v has not been reprocessed, redefined or stopped since".
const isCurrent = "v.generation = (select generation from reader where id = v.stream_id and next_definition is null)"

// Last returns the verification of each stream that ended last, by the stream's id, unless it is outdated.
func (s *Service) Last(ctx context.Context, streamIDs []string, withFindings bool) (map[string]*Verification, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	found, err := query(ctx, s.pool, withFindings,
		"id in (select "+lastEnded("wanted.stream")+" from unnest($1::text[]) wanted (stream)) and "+isCurrent, streamIDs)
	byStream := make(map[string]*Verification, len(found))
	for _, v := range found {
		byStream[v.StreamID] = v
	}
	return byStream, err
}

// Prune deletes the verifications that ended more than history ago, but for each stream's last.
func (s *Service) Prune(ctx context.Context, history time.Duration) error {
	_, err := s.pool.Exec(ctx, "delete from verification v where finished_at < now() - $1::interval and id is distinct from "+lastEnded("v.stream_id"), history)
	return fault.Wrap(err, "prune verifications")
}

// Forget takes an erased record's values out of the reasons why verifications have failed.
func Forget(ctx context.Context, tx pgx.Tx, redact func(string) string) error {
	return database.Column{Table: "verification", Name: "error", Where: "error is not null"}.RewriteTexts(ctx, tx, redact)
}

// ReplaceErrorsSince replaces the reasons of a stream's verifications that have failed since a time.
func ReplaceErrorsSince(ctx context.Context, tx pgx.Tx, streamID string, since time.Time, text string) error {
	_, err := tx.Exec(ctx, "update verification set error = $3 where stream_id = $1 and finished_at >= $2 and error is not null", streamID, since, text)
	return fault.Wrap(err, "replace verifications' errors")
}
