package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/schedule"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
)

// Schedule says when a stream is verified by itself. Its JSON form is audited.
type Schedule struct {
	StreamID string `json:"-"`
	Schedule string `json:"schedule"`
	// TimeZone may be given as "", for UTC.
	TimeZone  string    `json:"time_zone"`
	Repair    bool      `json:"repair"`
	NextRunAt time.Time `json:"-"`
}

func schedules(ctx context.Context, q database.Querier, condition string, args ...any) (map[string]*Schedule, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Schedule],
		"select stream_id, schedule, time_zone, repair, next_run_at from verify_schedule where "+condition, args...)
	byStream := make(map[string]*Schedule, len(found))
	for _, s := range found {
		byStream[s.StreamID] = s
	}
	return byStream, fault.Wrap(err, "read verification schedules")
}

func (s *Schedule) next() (time.Time, error) {
	times, err := schedule.Parse(s.Schedule, s.TimeZone)
	if err != nil {
		return time.Time{}, err
	}
	return times.Next(time.Now()), nil
}

// Schedules returns the schedule of each of the streams that has one, by its id.
func (s *Service) Schedules(ctx context.Context, streamIDs []string) (map[string]*Schedule, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return schedules(ctx, s.pool, "stream_id = any($1)", streamIDs)
}

// SetSchedule gives a stream a schedule or, with nil, none.
func (s *Service) SetSchedule(ctx context.Context, reference string, wanted *Schedule) (*stream.Stream, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*stream.Stream, error) {
		st, err := s.forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		before, err := schedules(ctx, tx, "stream_id = $1 for update", st.ID)
		switch {
		case err != nil || wanted == nil && before[st.ID] == nil:
			return st, err
		case wanted == nil:
			_, err = tx.Exec(ctx, "delete from verify_schedule where stream_id = $1", st.ID)
		default:
			err = s.saveSchedule(ctx, tx, st, wanted)
		}
		if err != nil {
			return nil, err
		}
		return st, access.Audit(ctx, tx, st.Resource(), "schedule-verification", before[st.ID], wanted)
	})
}

func (s *Service) saveSchedule(ctx context.Context, tx *catalog.Tx, st *stream.Stream, wanted *Schedule) error {
	wanted.TimeZone = cmp.Or(wanted.TimeZone, "UTC")
	next, err := wanted.next()
	if err != nil {
		return err
	}
	reasons, err := s.lastingObstacles(ctx, tx, []*stream.Stream{st})
	if err != nil {
		return err
	}
	if reasons[st.ID] != "" {
		return unverifiable(st, reasons[st.ID])
	}
	_, err = tx.Exec(ctx, `insert into verify_schedule values ($1, $2, $3, $4, $5)
		on conflict (stream_id) do update set schedule = $2, time_zone = $3, repair = $4, next_run_at = $5`,
		st.ID, wanted.Schedule, wanted.TimeZone, wanted.Repair, next)
	return fault.Wrap(err, "store a verification schedule")
}

// queueDue queues one verification for each schedule whose time has come, however many times it has missed. A
// stream that cannot be verified now, or whose last scheduled one has not ended, waits for its next time.
func (s *Service) queueDue(ctx context.Context) error {
	due, err := schedules(ctx, s.pool, "next_run_at <= now() order by next_run_at limit 200")
	if err != nil || len(due) == 0 {
		return err
	}
	streams, err := s.streams.ByID(access.AsSluice(ctx), slices.Collect(maps.Keys(due)))
	if err != nil {
		return err
	}
	reasons, err := s.obstacles(ctx, s.pool, slices.Collect(maps.Values(streams)))
	if err != nil {
		return err
	}
	for id, st := range streams {
		next, err := due[id].next()
		if err != nil {
			return err
		}
		// Of several servers, the one that moves the time queues the verification.
		_, err = s.pool.Exec(ctx, `with moved as (
				update verify_schedule set next_run_at = $3 where stream_id = $1 and next_run_at = $2 returning repair)
			insert into verification (stream_id, manual, repair) select $1, false, repair and $5 from moved
			where $4 and not exists (select from verification where stream_id = $1 and finished_at is null and not manual)`,
			id, due[id].NextRunAt, next, reasons[id] == "", st.Status == stream.Streaming)
		if err != nil {
			return fault.Wrap(err, "queue scheduled verifications")
		}
	}
	return nil
}
