package stream

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/page"
)

// withheld stands in for a target's reason, which may quote the exported values.
const withheld = "The reason is withheld, as you cannot read records."

// Parked returns a page of the stream's parked changes, oldest first.
func (s *Service) Parked(ctx context.Context, st *Stream, request page.Request) (page.Page[*delivery.Parked], error) {
	var after int64
	if err := errors.Join(mayRead(ctx), request.Read(&after)); err != nil {
		return page.Page[*delivery.Parked]{}, err
	}
	parked, err := s.Engine.Parked(ctx, st.ID, after, request.First+1)
	if mayReadRecords(ctx) != nil {
		for _, p := range parked {
			p.Reason = withheld
		}
	}
	return page.Of(request, parked, func(p *delivery.Parked) any { return p.ID }), err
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
		if count, err = change(ctx, tx, st.ID, ids); err != nil {
			return err
		}
		if count == 0 && len(ids) > 0 {
			return fault.At(fault.NotFound("stream %q has no parked record with such an id; a later version may have cleared it", st.Name), "ids")
		}
		return access.Audit(ctx, tx, st.Resource(), action, nil, map[string]int64{"count": count})
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}
