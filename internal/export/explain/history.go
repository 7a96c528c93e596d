package explain

import (
	"context"
	"errors"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/catalog/stream"
)

// Diff returns how two of a stream's saved definitions differ, as a unified diff of their YAML, or "".
func (s *Service) Diff(ctx context.Context, st *stream.Stream, from, to int) (string, error) {
	before, fromErr := s.printSaved(ctx, st, from)
	after, toErr := s.printSaved(ctx, st, to)
	if err := errors.Join(fault.At(fromErr, "from"), fault.At(toErr, "to")); err != nil {
		return "", err
	}
	return udiff.Unified(fmt.Sprintf("version %d", from), fmt.Sprintf("version %d", to), before, after), nil
}

func (s *Service) printSaved(ctx context.Context, st *stream.Stream, version int) (string, error) {
	saved, err := s.streams.Saved(ctx, st, version)
	if err != nil {
		return "", err
	}
	return manifest.PrintStream(&saved.Stream)
}
