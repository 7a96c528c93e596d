package stream

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/lifecycle"
	"github.com/sluice/sluice/internal/delivery"
)

// Parked returns a page of the parked changes of a stream, a connection or a pipeline, oldest first.
func (s *Service) Parked(ctx context.Context, id string, request page.Request) (page.Page[*delivery.Parked], error) {
	var after int64
	if err := errors.Join(mayRead(ctx), request.Read(&after)); err != nil {
		return page.Page[*delivery.Parked]{}, err
	}
	parked, more, err := s.Engine.Parked(ctx, id, after, request.First+1)
	if mayReadRecords(ctx) != nil {
		for _, p := range parked {
			p.Reason, p.Payload = access.Withheld, nil
		}
	} else if err == nil {
		err = s.restoreRecordIDs(ctx, id, parked)
	}
	return page.OfFull(request, parked, more, func(p *delivery.Parked) any { return p.ID }), err
}

// restoreRecordIDs names an export stream's parked changes by their records' own Ids, which the stream may hide.
func (s *Service) restoreRecordIDs(ctx context.Context, id string, parked []*delivery.Parked) error {
	if len(parked) == 0 {
		return nil
	}
	found, err := query(ctx, s.Pool, "id = $1 and type = $2", id, Export)
	if err != nil || len(found) == 0 {
		return err
	}
	feed, err := s.Compiler.Feed(found[0].Definition)
	if err != nil {
		return err
	}
	for _, p := range parked {
		p.Key = feed.RecordID(p.Key)
	}
	return nil
}

// RetryParked has parked changes sent again: those with the ids or, with nil, all. It returns their number.
func (s *Service) RetryParked(ctx context.Context, reference string, ids []int64) (int64, error) {
	return s.changeParked(ctx, reference, "retry", ids, s.Engine.RetryParked)
}

// DismissParked gives parked changes up: those with the ids or, with nil, all that are not merely held. It returns their number.
func (s *Service) DismissParked(ctx context.Context, reference string, ids []int64) (int64, error) {
	return s.changeParked(ctx, reference, "dismiss", ids, s.Engine.DismissParked)
}

func (s *Service) changeParked(ctx context.Context, reference, action string, ids []int64,
	change func(context.Context, pgx.Tx, string, []int64) (int64, error),
) (count int64, err error) {
	_, err = s.change(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		count, err = lifecycle.ChangeParked(ctx, tx, st.Resource(), action, ids, change)
		return err
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}
