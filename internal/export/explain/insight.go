// Package explain shows what a change to an export stream would do, what a
// stream makes of a record, and how its definition has changed.
package explain

import (
	"context"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/catalog/stream"
)

// Service answers those questions, and changes nothing.
type Service struct {
	Streams   *stream.Service
	Manifests *manifest.Service
}

func mayReadRecords(ctx context.Context) error {
	return access.Require(ctx, access.Records, access.Informed)
}
