package erase

import (
	"context"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// maxLinked is how many linked records a report names.
const maxLinked = 1000

// Report is the state of an erasure.
type Report struct {
	Erasure
	// Versions counts those that were purged.
	Versions int64
	Copies   []Copy
	// Linked has up to maxLinked of the records that had an edge to or from it, and LinkedCount counts all.
	Linked      []Linked
	LinkedCount int64
}

// Linked is a record that had an edge to or from an erased one, and keeps its own values.
type Linked struct {
	record.Link
	Code field.Code
}

// Report returns how the erasure of the record with an Id or origin code stands, or nil if it is not erased.
func (s *Service) Report(ctx context.Context, reference string) (*Report, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	id, err := record.ParseID(reference)
	if err != nil {
		return nil, fault.At(err, "id")
	}
	erasure, err := find(ctx, s.pool, id)
	if err != nil || erasure == nil {
		return nil, err
	}
	return s.report(ctx, *erasure)
}

func (s *Service) report(ctx context.Context, erasure Erasure) (*Report, error) {
	pool, report := s.pool, &Report{Erasure: erasure}
	var links []record.Link
	err := pool.QueryRow(ctx, "select versions, linked, linked_count from erasure where id = $1", erasure.ID).Scan(&report.Versions, &links, &report.LinkedCount)
	if err != nil {
		return nil, fault.Wrap(err, "read an erasure")
	}
	// Codes are looked up each time, as a linked record may have been erased since.
	ids := make([]uuid.UUID, len(links))
	for i, link := range links {
		ids[i] = link.ID
	}
	codes, err := record.Codes(ctx, pool, ids)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if code := codes[link.ID]; code != "" {
			report.Linked = append(report.Linked, Linked{Link: link, Code: code})
		} else {
			report.LinkedCount--
		}
	}
	report.Copies, err = copiesOf(ctx, pool, erasure.ID)
	return report, err
}
