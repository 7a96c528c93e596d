package record

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/records/field"
)

// maxSampleBytes bounds the time that a sample of large records takes.
const maxSampleBytes = 8 * MaxPageBytes

// Sample gives Selection.Each the first selected records as db sees them now, up to a limit. If they are large it stops early.
func Sample(ctx context.Context, db database.Querier, selection Selection, limit int) error {
	selection.Present = true
	at, err := Head(ctx, db)
	for after, size := int64(0), 0; err == nil && after < at && limit > 0 && size < maxSampleBytes; {
		var read Page
		read, err = snapshot(ctx, db, selection, at, after, limit)
		after, limit, size = read.Next, limit-read.count, size+read.Bytes
	}
	return err
}

// SampleNamed returns the records that have the origin codes, as db sees them now. If they are large it returns only some.
func SampleNamed(ctx context.Context, db database.Querier, codes []field.Code) ([]*Record, error) {
	ids := make([]uuid.UUID, len(codes))
	for i, code := range codes {
		ids[i] = code.ID()
	}
	records, _, err := latestUpTo(ctx, db, ids, page.MaxBytes)
	return slices.DeleteFunc(slices.Collect(maps.Values(records)), func(r *Record) bool { return r.Deleted }), err
}
