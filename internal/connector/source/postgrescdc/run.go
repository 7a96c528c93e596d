package postgrescdc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
)

// run is one Run. Only one goroutine uses it.
type run struct {
	job          source.Job
	tables       []*table
	slot         string
	publications publications
	members      map[uint32]member
	conn         *pgx.Conn
	replication  *pgconn.PgConn

	// state is where the run will be once changes are stored.
	state   state
	changes []source.Change
	bytes   int
}

// Run implements source.Source.
func (Source) Run(ctx context.Context, job source.Job) error {
	c, tables, err := bind(job.Settings, job.Bindings)
	if err != nil {
		return &source.FatalError{Cause: err}
	}
	r := &run{job: job, tables: tables, slot: nameOf(job.Owner), publications: publicationsOf(job.Owner)}
	if job.State != nil {
		if err := json.Unmarshal(job.State, &r.state); err != nil {
			return &source.FatalError{Cause: fmt.Errorf("the saved position cannot be read; activate the connection with --force: %w", err)}
		}
	}
	if r.conn, err = c.connect(ctx, r.slot); err != nil {
		return err
	}
	defer hangUp(r.conn)
	if err := checkServer(ctx, r.conn); err != nil {
		return err
	}
	if err := r.inspect(ctx); err != nil {
		return err
	}
	if r.replication, err = c.connectForReplication(ctx, r.slot); err != nil {
		return err
	}
	defer hangUp(r.replication)
	if err := r.prepare(ctx); err != nil {
		return err
	}
	return r.follow(ctx)
}

// inspect reads the catalog, and checks that each table can fill its stream.
func (r *run) inspect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	names := make([]tableName, len(r.tables))
	for i, t := range r.tables {
		names[i] = t.name
	}
	relations, err := describe(ctx, r.conn, names)
	if err != nil {
		return err
	}
	if r.members, err = r.publications.members(ctx, r.conn); err != nil {
		return err
	}
	var faults []error
	for _, t := range r.tables {
		found, exists := relations[t.name]
		if !exists {
			faults = append(faults, noSuchTable(t.name))
			continue
		}
		if r.members[found.OID].Updates && len(found.Identity) == 0 {
			if err := r.publications.withdraw(ctx, r.conn, found); err != nil {
				return err
			}
			delete(r.members, found.OID)
		}
		t.relation = found
		faults = append(faults, found.suits(t, r.conn.Config().User))
	}
	return errors.Join(faults...)
}

// unpublished says which table's changes the log may lack since the snapshot, if any.
func (r *run) unpublished() string {
	for _, t := range r.tables {
		m, known := r.members[t.relation.OID], r.state.Tables[t.label]
		if known == nil || known.Member != m.OID || t.keyed() && !m.Updates {
			return fmt.Sprintf("table %s was replaced, or has left publication %s", t.label, r.slot)
		}
	}
	return ""
}

// gap says why the run cannot go on from its state, if it cannot.
func (r *run) gap(ctx context.Context) (string, error) {
	if r.state.Position == 0 {
		return "the snapshot was interrupted", nil
	}
	if reaches, err := slotReaches(ctx, r.conn, r.slot, r.state.Position); err != nil || !reaches {
		return fmt.Sprintf("replication slot %s is gone, or the server has given up the log that it held", r.slot), err
	}
	return r.unpublished(), nil
}

// prepare leaves a slot that goes on from the stored state, with a new snapshot if need be.
func (r *run) prepare(ctx context.Context) error {
	gap, err := r.gap(ctx)
	if err != nil {
		return err
	}
	if gap != "" {
		if r.state.Appended {
			return &source.FatalError{Cause: fault.Conflict(
				"%s, and another snapshot would repeat rows in an append stream; clear the stream, and activate the connection with --force", gap)}
		}
		if err := r.publications.publish(ctx, r.conn, r.tables, r.members); err != nil {
			return err
		}
	}

	// A run that has been replaced fails to store, and so does not evict its successor.
	// And the old position is forgotten before there is a new slot to mistake for its own.
	skipSnapshot := r.job.State == nil && r.job.Latest
	var batch source.Batch
	if gap != "" && !skipSnapshot {
		if r.state.Position != 0 {
			batch.Warning = "A new snapshot writes every row again, and the changes since the last stored one are not seen one by one: " + gap + "."
		}
		r.state = state{}
		batch.State, _ = json.Marshal(r.state) // It is empty.
	}
	if err := r.job.Store(ctx, batch); err != nil {
		return err
	}
	if err := evict(ctx, r.conn, r.slot, r.replication.PID()); err != nil || gap == "" {
		return err
	}
	return r.startOver(ctx, skipSnapshot)
}

func (r *run) add(change source.Change) { r.changes = append(r.changes, change) }

// filled reports whether the changes make up a given share of a batch.
func (r *run) filled(share float64) bool {
	return float64(len(r.changes)) >= share*source.BatchChanges || float64(r.bytes) >= share*source.BatchBytes
}

func (r *run) flush(ctx context.Context) error {
	encoded, err := json.Marshal(r.state)
	if err != nil {
		return err
	}
	batch := source.Batch{Changes: r.changes, State: encoded}
	r.changes, r.bytes = nil, 0
	return r.job.Store(ctx, batch)
}
