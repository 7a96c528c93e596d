package stream

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/delivery"
)

// Parked returns a page of the parked changes of a stream, a connection or a pipeline, oldest first.
func (s *Service) Parked(ctx context.Context, id string, request page.Request) (page.Page[*delivery.Parked], error) {
	var after int64
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&after)); err != nil {
		return page.Page[*delivery.Parked]{}, err
	}
	parked, more, err := s.reports.Parked(ctx, id, after, request.First+1)
	if access.MayReadRecords(ctx) != nil {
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
	found, err := Query(ctx, s.pool, "id = $1 and type = $2", id, Export)
	if err != nil || len(found) == 0 {
		return err
	}
	feed, err := s.compiler.Feed(found[0].Definition)
	if err != nil {
		return err
	}
	for _, p := range parked {
		p.Key = feed.RecordID(p.Key)
	}
	return nil
}
