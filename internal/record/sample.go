package record

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/field"
	"github.com/sluice/sluice/internal/page"
)

// Sample gives Selection.Each the first selected records as db sees them now, up to a limit.
func Sample(ctx context.Context, db database.Querier, selection Selection, limit int) error {
	at, err := Head(ctx, db)
	for after := int64(0); err == nil && after < at && limit > 0; {
		var read Page
		read, err = snapshot(ctx, db, selection, at, after, limit)
		after, limit = read.Next, limit-read.count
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
