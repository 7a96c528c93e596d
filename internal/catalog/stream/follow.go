package stream

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/delivery"
)

// ByID returns those of the streams that exist.
func (s *Service) ByID(ctx context.Context, ids []string) (map[string]*Stream, error) {
	streams, err := s.Matching(ctx, "id = any($1)", ids)
	byID := make(map[string]*Stream, len(streams))
	for _, st := range streams {
		byID[st.ID] = st
	}
	return byID, err
}

// Identify gives stored lines the versions that they exported.
func (s *Service) Identify(ctx context.Context, stored []*delivery.LogLine) ([]LogLine, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return s.identify(ctx, stored, true)
}

// For returns the line as the caller may see it. It leaves the original, which others may share, as it is.
func (line LogLine) For(ctx context.Context) LogLine {
	var gist string
	switch failed := line.Severity == delivery.SeverityError; {
	case line.Exported != nil || access.MayReadRecords(ctx) == nil:
		return line
	case line.Area == delivery.AreaIngestion && failed:
		gist = "Records were parked. "
	case line.Area == delivery.AreaIngestion:
		gist = "There was a warning about records. "
	case line.Area == delivery.AreaTarget && failed:
		gist = "A delivery or a verification failed. "
	default:
		return line
	}
	line.LogLine = new(*line.LogLine)
	line.Message = gist + access.Withheld
	return line
}

// ChangeKind says what a Change reports.
type ChangeKind string

// The kinds of change.
const (
	// Current is no change, but a stream as it was when someone began to watch.
	Current       ChangeKind = "CURRENT"
	Created       ChangeKind = "CREATED"
	StatusChanged ChangeKind = "STATUS_CHANGED"
	Deleted       ChangeKind = "DELETED"
)

// Change is an entry of the audit log, as far as it concerns the list of streams.
type Change struct {
	AuditID int64
	// Kind is "" for an entry about something else.
	Kind           ChangeKind
	At             time.Time
	StreamID, Name string
	// Status is nil for a deletion, and PreviousStatus unless the kind is StatusChanged.
	Status, PreviousStatus *Status
	Reason                 *string
}

// Changes returns the audit entries with an id above floor, oldest first. It leaves out those whose ids are in known.
func (s *Service) Changes(ctx context.Context, floor int64, known []int64) ([]*Change, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	found, err := database.Collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[Change], `select id,
			case when kind <> $3 then '' when action = 'create' then 'CREATED' when action = 'delete' then 'DELETED'
				when after ? 'status' then 'STATUS_CHANGED' else '' end,
			at, resource_id, resource_name,
			case when action <> 'create' then after ->> 'status' when after ? 'data' then 'STREAMING' else 'NEW' end, before ->> 'status', after ->> 'reason'
		from audit where id > $1 and id <> all(coalesce($2::bigint[], '{}')) order by id`, floor, known, access.KindStream)
	return found, fault.Wrap(err, "read the changes to streams")
}

// Census returns every stream, by name, and the ids of the newest audit entries, both as of one instant.
func (s *Service) Census(ctx context.Context, entries int) (streams []*Stream, auditIDs []int64, err error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, nil, err
	}
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		streams, err = Query(ctx, tx, "true order by name")
		if err == nil {
			auditIDs, err = database.Collect(ctx, tx, pgx.RowTo[int64], "select id from audit order by id desc limit $1", entries)
		}
		return err
	})
	return streams, auditIDs, fault.Wrap(err, "take a census of the streams")
}
