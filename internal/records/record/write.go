package record

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	// MaxBatch is the most writes in one call.
	MaxBatch = 10_000
	// MaxBatchBytes bounds the weight of the records that one call of Write leaves, as all other writers wait for it.
	MaxBatchBytes = 256 << 20
	// MaxRecordBytes bounds the texts of one record, added up.
	MaxRecordBytes = 1 << 20

	// groupSize is where merging further calls into a transaction stops.
	groupSize     = 1000
	commitTimeout = 2 * time.Minute
)

// Write changes one record. It merges: what it does not name stays.
// A name or an edge that a key gives (see KeyRule) follows that key, unless the write sets it.
type Write struct {
	// Code is the origin code, from field.ParseCode or field.NewCode.
	Code field.Code
	// Delete deletes the record, if there is one. Nothing else is read.
	Delete bool
	// Replace starts from an empty record instead of the stored one.
	Replace bool

	// For these, nil keeps what is stored and a null Value removes it.
	Name, DisplayName, Description *value.Value
	// For these, nil keeps the stored list and any other slice, even an empty one, replaces it.
	Codes, Tags, Aliases []string

	// ClearVocabulary removes the values of this vocabulary that Properties does not set.
	ClearVocabulary string
	Properties      []Property
	// KeepKeys, spelled as registered, keep their values and the edges that they gave, whatever is cleared.
	KeepKeys []string
	// DeleteIfEmpty deletes the record if it is left without properties.
	DeleteIfEmpty bool

	// Edges of the types in ClearEdgeTypes and those in RemoveEdges go. Then
	// Edges are added, each replacing the one with its type and far end.
	ClearEdgeTypes []string
	RemoveEdges    []Edge
	Edges          []Edge
}

// Property sets a key or, with a null Input, removes it. An unknown key is
// registered with the input's type.
type Property struct {
	Key   string
	Input value.Input
	// Written is the value before it was made canonical, if it was. An edge that the key gives keeps its leading zeros.
	Written string
}

// Outcome is what a write did.
type Outcome int

// The outcomes. Only Unchanged makes no version.
const (
	Unchanged Outcome = iota
	Created
	Updated
	Deleted
)

type request struct {
	writes   []Write
	outcomes []Outcome
	err      error
	done     chan struct{}
}

// Write applies all writes, in order, or none, and returns an outcome for each.
// The path of a fault starts with the index of its write.
//
// Calls that arrive while another commits share the next transaction, as every
// transaction has to wait for the log's counter.
func (s *Store) Write(ctx context.Context, writes []Write) ([]Outcome, error) {
	if err := CheckBatch(len(writes)); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	mine := &request{writes: writes, done: make(chan struct{})}
	s.mu.Lock()
	s.waiting = append(s.waiting, mine)
	s.mu.Unlock()
	for {
		select {
		case <-mine.done:
			return mine.outcomes, mine.err
		case s.gate <- struct{}{}:
			// One caller giving up must not fail the others in its group.
			s.commitGroup(context.WithoutCancel(ctx), s.takeGroup())
			<-s.gate
		}
	}
}

// WriteFenced is Write in a transaction of its own, in which fence runs first and can refuse it.
func (s *Store) WriteFenced(ctx context.Context, writes []Write, fence func(pgx.Tx) error) error {
	defer s.onWrite()
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := fence(tx); err != nil {
			return err
		}
		_, err := s.writeIn(ctx, tx, newBatch(writes))
		return err
	})
}

func (s *Store) takeGroup() []*request {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := 0
	for size := 0; count < len(s.waiting) && size < groupSize; count++ {
		size += len(s.waiting[count].writes)
	}
	group := s.waiting[:count]
	s.waiting = append([]*request(nil), s.waiting[count:]...)
	return group
}

func (s *Store) commitGroup(ctx context.Context, group []*request) {
	if len(group) == 0 {
		return
	}
	var writes []Write
	for _, r := range group {
		writes = append(writes, r.writes...)
	}
	batch := newBatch(writes)
	batch.bounded = true
	outcomes, err := s.commit(ctx, batch)
	if len(group) > 1 && fault.List(err) != nil {
		// One caller's write is invalid, and the others must not fail because of it.
		for i := range group {
			s.commitGroup(ctx, group[i:i+1])
		}
		return
	}
	for _, r := range group {
		r.err = err
		if err == nil {
			r.outcomes, outcomes = outcomes[:len(r.writes):len(r.writes)], outcomes[len(r.writes):]
		}
		close(r.done)
	}
}

func (s *Store) commit(ctx context.Context, b *Batch) (outcomes []Outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	defer func() { // Every other writer of this server waits for this one to return.
		if cause := recover(); cause != nil {
			outcomes, err = nil, fmt.Errorf("writing records panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		outcomes, err = s.writeIn(ctx, tx, b)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, outcome := range outcomes {
		if outcome != Unchanged {
			s.onWrite()
			break
		}
	}
	return outcomes, nil
}
