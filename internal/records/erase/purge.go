package erase

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/verify"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
)

// purge erases the record from Sluice's own database. holders are the ids of the containers in which the record has been seen.
// Writers and exports of golden records are blocked from the call of store.Erase on, so the slow search of data streams comes first.
func (s *Service) purge(ctx context.Context, tx pgx.Tx, id uuid.UUID, holders []int64) (*Erasure, error) {
	containers, err := s.containers(ctx, tx)
	if err != nil {
		return nil, err
	}
	traces, err := record.Trace(ctx, tx, id, containers.see)
	if err != nil {
		return nil, err
	}
	streams, err := s.purgeStreams(ctx, tx, traces, containers)
	if err != nil {
		return nil, err
	}
	naming, named, err := redactDefinitions(ctx, tx, traces)
	if err != nil {
		return nil, err
	}
	links, linkCount, err := traces.Links(ctx, tx, maxLinked)
	if err != nil {
		return nil, err
	}
	borrowers, err := s.borrowers(ctx, tx, containers, traces)
	if err != nil {
		return nil, err
	}
	position, err := s.store.Erase(ctx, tx, traces, func() []string { return containers.owners(traces) })
	if err != nil {
		return nil, err
	}
	copies := []storedCopy{}
	if traces.Code != "" {
		if err := s.forget(ctx, tx, traces); err != nil {
			return nil, err
		}
		if err := forgetBorrowed(ctx, tx, borrowers, traces); err != nil {
			return nil, err
		}
		if err := s.noteHolders(ctx, tx, containers, id, holders); err != nil {
			return nil, err
		}
		copies = slices.Concat(containers.copies(traces), containers.borrowedCopies(traces, borrowers), streams.copies, streams.lateExports(containers, traces), naming)
	}

	erasure := &Erasure{RecordID: id, UserName: access.From(ctx).Name}
	err = tx.QueryRow(ctx, `insert into erasure (record_id, erased_at, position, user_name, edges, copies, versions, linked, linked_count, searched, named)
		select record_id, clock_timestamp(), @position, @user, @edges, coalesce(@copies::jsonb, '[]'), @versions, @linked, @linked_count, @searched,
			(select array_agg(`+hashOfText+`) from unnest(@named::text[]) text where @is_named)
		from (select @id::uuid as record_id) e returning id, erased_at`, pgx.NamedArgs{
		"id": id, "position": position, "user": erasure.UserName, "edges": slices.AppendSeq([]uuid.UUID{}, maps.Keys(traces.Edges)),
		"copies": copies, "versions": traces.Versions, "linked": links, "linked_count": linkCount, "searched": streams.searched,
		"named": named, "is_named": len(naming) > 0,
	}).Scan(&erasure.ID, &erasure.ErasedAt)
	if err != nil {
		return nil, fault.Wrap(err, "store an erasure")
	}
	if err := addPending(ctx, tx, erasure.ID, copies); err != nil {
		return nil, err
	}
	if err := addOwed(ctx, tx, erasure.ID, streams.owed); err != nil {
		return nil, err
	}
	return erasure, access.Audit(ctx, tx, resourceOf(id), "erase", nil, map[string]any{"versions": traces.Versions, "copies": summaries(copies)})
}

func (s *Service) purgeStreams(ctx context.Context, tx pgx.Tx, traces *record.Traces, all containers) (*streamPurge, error) {
	p := &streamPurge{Service: s, tx: tx, id: traces.ID, keys: s.keysOf(traces.ID.String()), code: traces.Code, searched: map[string]int64{}}
	if traces.Code == "" {
		return p, nil
	}
	p.values = newValues(traces, p.keys)
	p.exports = slices.DeleteFunc(slices.Clone(all), func(c *container) bool {
		return !c.isDataStream() || !c.mayHold(traces) && len(c.lentTexts(traces)) == 0
	})
	return p, p.run(ctx)
}

// lateExports returns the data streams that the purge has not searched, but that a version written meanwhile may have gone to.
func (p *streamPurge) lateExports(all containers, traces *record.Traces) (copies []storedCopy) {
	for _, c := range all {
		if c.isDataStream() && c.written && c.mayHold(traces) && !slices.Contains(p.exports, c) {
			copies = append(copies, storedCopy{Through: c.streamName, Place: "stream " + c.Name + " in " + c.targetName, Container: c.id, Absent: true})
		}
	}
	return copies
}

// noteHolders marks the containers that have the record. A topic cannot be asked, but the engine knows which keys it was sent.
func (s *Service) noteHolders(ctx context.Context, tx pgx.Tx, all containers, id uuid.UUID, holders []int64) error {
	for _, c := range all {
		c.found = slices.Contains(holders, c.id)
		if !c.spec.NeedsDeletes {
			continue
		}
		sent, err := s.purger.SentAmong(ctx, tx, c.streamID, s.keysOf(id.String()))
		if err != nil {
			return err
		}
		c.found = len(sent) > 0
	}
	return nil
}

// forget takes the record out of what export streams, records sinks, verifications and imports keep.
func (s *Service) forget(ctx context.Context, tx pgx.Tx, traces *record.Traces) error {
	writers, err := s.connections.WritersOf(ctx, tx, traces.Code)
	if err != nil {
		return err
	}
	forgotten := delivery.Forgotten{
		Keys: s.keysOf(traces.ID.String()), Codes: traces.Codes, Key: traces.Code.Key(), Redact: redactor(traces.Texts).Replace,
	}
	for id := range traces.Edges {
		forgotten.Edges = append(forgotten.Edges, id.String())
	}
	forgotten.Edges = s.keysOf(forgotten.Edges...)
	for _, writer := range writers {
		forgotten.Writers = append(forgotten.Writers, writer.ID)
	}
	if err := s.purger.Forget(ctx, tx, forgotten); err != nil {
		return err
	}
	if err := s.forgetFailedJobs(ctx, tx); err != nil {
		return err
	}
	if err := verify.Forget(ctx, tx, forgotten.Redact); err != nil {
		return err
	}
	return importer.Forget(ctx, tx, traces.ID, forgotten.Redact)
}
