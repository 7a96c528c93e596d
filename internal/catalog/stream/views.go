package stream

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/record"
)

// LogLine is a line of a stream's log.
type LogLine struct {
	*delivery.LogLine
	// Version is what an export line sent, unless that has been pruned. It holds no values.
	Version *record.Identity
}

// Log returns a page of the log of a stream, a connection or a pipeline, newest first.
func (s *Service) Log(ctx context.Context, of access.Resource, filter delivery.LogFilter, request page.Request) (page.Page[LogLine], error) {
	var after delivery.LogCursor
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&after)); err != nil {
		return page.Page[LogLine]{}, err
	}
	stored, err := s.reports.Log(ctx, of.ID, filter, after, request.First+1)
	if err != nil {
		return page.Page[LogLine]{}, err
	}
	lines, err := s.identify(ctx, stored, of.Kind == access.KindStream)
	return page.Of(request, lines, func(line LogLine) any { return line.Cursor }), err
}

// identify looks up the lines' versions if ofRecords says that their positions are the record log's.
func (s *Service) identify(ctx context.Context, stored []*delivery.LogLine, ofRecords bool) ([]LogLine, error) {
	var positions []int64
	for _, line := range stored {
		if ofRecords {
			positions = append(positions, line.Cursor.Position)
		}
	}
	versions, err := s.store.Identify(ctx, positions)
	lines := make([]LogLine, len(stored))
	for i, line := range stored {
		lines[i] = LogLine{LogLine: line, Version: versions[line.Cursor.Position]}.For(ctx)
	}
	return lines, err
}

// Runs returns a page of the file runs of a stream or a connection, newest first.
func (s *Service) Runs(ctx context.Context, id string, request page.Request) (page.Page[*delivery.Run], error) {
	before := int64(math.MaxInt64)
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&before)); err != nil {
		return page.Page[*delivery.Run]{}, err
	}
	runs, err := s.reports.Runs(ctx, id, before, request.First+1)
	return page.Of(request, RunsFor(ctx, runs), func(run *delivery.Run) any { return run.ID }), err
}

// RunsFor returns runs as the caller may see them. It leaves the originals, which others may share, as they are.
func RunsFor(ctx context.Context, runs []*delivery.Run) []*delivery.Run {
	shown := slices.Clone(runs)
	for i, run := range runs {
		if run.Error != nil {
			shown[i] = new(*run)
			shown[i].Error = new(access.Reason(ctx, *run.Error))
		}
	}
	return shown
}
