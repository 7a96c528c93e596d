package importer

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/records/importer/table"
)

// lookupBatch is how many keys of one column are looked up at a time.
const lookupBatch = 10_000

// checkReferences looks up the records that the file's keys and edges name. The check of the rows has gathered
// the first batch of each column's keys. If a column has more, the file is read again for the rest.
func (j *job) checkReferences(ctx context.Context, inFile *codeSet) error {
	lookUp := func() error {
		if err := j.checkPointZeros(ctx); err != nil {
			return err
		}
		return j.lookUpFarEnds(ctx, inFile)
	}
	if j.hasFullBatch() {
		_, err := j.scan(ctx, func(row table.Row, m *mapped) error {
			if j.hasFullBatch() {
				if err := lookUp(); err != nil {
					return err
				}
			}
			if !m.bad {
				j.observe(row, m)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := lookUp(); err != nil {
		return err
	}
	return j.reportFarEnds(ctx)
}

func (m *mapper) hasFullBatch() bool {
	return slices.ContainsFunc(m.columns, func(c *column) bool {
		return len(c.pointZeros) == lookupBatch || slices.ContainsFunc(c.farEnds, func(far *farEnds) bool { return len(far.batch) == lookupBatch })
	})
}
