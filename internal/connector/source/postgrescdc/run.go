package postgrescdc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
)

// errRestart ends a run without a failure, for the next one to go on with other streams or another slot.
var errRestart = errors.New("the run must begin again")

// run is the state of one call of Run. Only one goroutine uses it.
type run struct {
	job          source.Job
	config       config
	tables       []*table
	slot         string
	publications publications
	published    published
	conn         *pgx.Conn
	replication  *pgconn.PgConn
	// reading is nil unless a table is being read.
	reading       *reading
	listedColumns bool
	// stored is the last state that was stored, at storedAt.
	stored   json.RawMessage
	storedAt time.Time

	// The fields below are the next batch. state is the position that is stored with it.
	state      state
	changes    []source.Change
	bytes      int
	warnings   []string
	newColumns []source.Column
	// dirty says that the batch is due, even without changes.
	dirty bool
}

// Run implements source.Source.
func (Source) Run(ctx context.Context, job source.Job) error {
	c, tables, err := bind(job.Settings, job.Bindings)
	if err != nil {
		return &source.FatalError{Cause: err}
	}
	r := &run{job: job, config: c, tables: tables, slot: nameOf(job.Owner), publications: publicationsOf(job.Owner)}
	if job.State != nil {
		if err := json.Unmarshal(job.State, &r.state); err != nil {
			return &source.FatalError{Cause: fmt.Errorf("the saved position cannot be read; activate the connection with --force: %w", err)}
		}
	}
	r.conn, err = c.connect(ctx, r.slot)
	if err != nil {
		return err
	}
	defer closeConn(r.conn)
	if err := checkServer(ctx, r.conn); err != nil {
		return err
	}
	if err := r.inspect(ctx); err != nil {
		return err
	}
	r.replication, err = c.connectForReplication(ctx, r.slot)
	if err != nil {
		return err
	}
	defer closeConn(r.replication)
	err = r.prepare(ctx)
	if err == nil {
		err = r.follow(ctx)
		if cannotDecode(err) {
			err = r.giveUpSlotIfStuck(ctx, err)
		}
	}
	if errors.Is(err, errRestart) {
		return nil
	}
	return err
}

// gap says why the slot cannot go on from the run's state, if it cannot.
func (r *run) gap(ctx context.Context) (string, error) {
	if r.state.Position == 0 {
		return "the snapshot was interrupted", nil
	}
	if reaches, err := slotReaches(ctx, r.conn, r.slot, r.state.Position); err != nil || !reaches {
		return fmt.Sprintf("replication slot %s is gone, or the server has given up the log that it held", r.slot), err
	}
	// A state of release 0.1.0 does not name its publication, but any entry that is left shows it to be the same.
	carried := func(t *table) bool { return r.state.of(t) != nil && r.published.carries(t, r.state.of(t).Member) }
	if r.published.OID == 0 || r.published.OID != r.state.Publication && (r.state.Publication != 0 || !slices.ContainsFunc(r.tables, carried)) {
		return fmt.Sprintf("publication %s was dropped", r.slot), nil
	}
	if inserts := r.published.inserts.OID; inserts == 0 || r.state.Inserts != 0 && inserts != r.state.Inserts {
		return fmt.Sprintf("publication %s was dropped", r.publications.inserts), nil
	}
	return "", nil
}

// prepare leaves a slot that goes on from the stored state. If that takes a new slot, every table is to be read.
func (r *run) prepare(ctx context.Context) error {
	gap, err := r.gap(ctx)
	if err != nil {
		return err
	}
	if gap != "" && slices.ContainsFunc(r.tables, r.hasAppended) {
		return cannotRepeat(gap)
	}
	// Store first: a run that has lost its lease fails here, before it can end its successor's sessions or alter the publications.
	// This also discards the old position before a new slot exists, so that the two are never used together.
	batch := source.Batch{Reading: true}
	if gap != "" && r.state.Position != 0 {
		batch = r.discardPosition(gap)
	}
	if err := r.job.Store(ctx, batch); err != nil {
		return err
	}
	if err := endOldSessions(ctx, r.conn, r.slot, r.replication.PID()); err != nil {
		return err
	}
	if gap != "" {
		if err := r.startOver(ctx); err != nil {
			return err
		}
	}
	if gap == "" && r.job.Restored {
		r.recoverFromRestore()
	}
	r.state.Publication, r.state.Inserts = r.published.OID, r.published.inserts.OID
	if err := r.reconcile(ctx); err != nil {
		return err
	}
	return r.flush(ctx)
}

// discardPosition returns the batch that makes the next run start over with a new slot.
func (r *run) discardPosition(gap string) source.Batch {
	r.state.Position, r.state.Within, r.state.Appended, r.state.StuckAt = 0, 0, false, 0
	return source.Batch{
		State: r.state.encode(), Reading: true,
		Warning: "A new snapshot writes the differences, and the changes since the last stored one are not seen one by one: " + gap + ".",
	}
}

// recoverFromRestore marks every stream as diverged, since the slot does not send again what was stored after the backup.
// The slot's position cannot rule that out: the source may have gone on for a while before the restore was noticed.
func (r *run) recoverFromRestore() {
	for _, t := range r.tables {
		if r.state.of(t) != nil {
			r.markDiverged(t, "Sluice's database has been restored, and the log since its backup is gone")
		}
	}
}

// hasAppended reports whether a table's append stream has rows that another snapshot would repeat.
func (r *run) hasAppended(t *table) bool {
	known := r.state.of(t)
	if t.keyed() || known == nil {
		return false
	}
	return known.Read == nil && (known.Print != nil || r.state.Appended)
}

func cannotRepeat(gap string) error {
	return &source.FatalError{Cause: fault.Conflict(
		"%s, and another snapshot would repeat rows in an append stream; clear the stream, and activate the connection with --force", gap)}
}

// startOver makes a new slot.
func (r *run) startOver(ctx context.Context) (err error) {
	r.published, err = r.publications.publish(ctx, r.conn, r.published, r.tables)
	if err != nil {
		return err
	}
	if err := dropSlot(ctx, r.conn, r.slot); err != nil {
		return err
	}
	r.state.Position, err = createSlot(ctx, r.replication, r.slot)
	if err != nil {
		return err
	}
	skipRead := r.job.State == nil && r.job.Latest
	for _, t := range r.tables {
		r.adopt(t, skipRead)
	}
	return nil
}

func (r *run) add(change source.Change) { r.changes = append(r.changes, change) }

// warn adds a sentence to the connection's log.
func (r *run) warn(format string, args ...any) {
	r.warnings, r.dirty = append(r.warnings, fmt.Sprintf(format, args...)), true
}

// filled reports whether the changes make up a given share of a batch.
func (r *run) filled(share float64) bool {
	return float64(len(r.changes)) >= share*source.BatchChanges || float64(r.bytes) >= share*source.BatchBytes
}

func (r *run) flush(ctx context.Context) error {
	for _, known := range r.state.Tables {
		if known.Copied != nil && known.Copied.Mark <= r.state.Position {
			known.Copied = nil
		}
	}
	encoded := r.state.encode()
	batch := source.Batch{
		Changes: r.changes, State: encoded, Warning: strings.Join(r.warnings, " "), Reading: r.reading != nil, NewColumns: r.newColumns, CanLookUp: true,
	}
	r.changes, r.bytes, r.warnings, r.newColumns, r.dirty = nil, 0, nil, nil, false
	r.storedAt = time.Now()
	err := r.job.Store(ctx, batch)
	if missing, ok := errors.AsType[*source.MissingRowError](err); ok {
		return r.restartWithLookups(ctx, r.tables[missing.Binding])
	}
	r.stored = encoded
	return err
}

// restartWithLookups goes back to the last stored state. From there on, values that the log leaves out are read from the table.
func (r *run) restartWithLookups(ctx context.Context, t *table) error {
	if err := r.rewind(); err != nil {
		return err
	}
	r.state.of(t).Width = 0
	return cmp.Or(r.job.Store(ctx, source.Batch{State: r.state.encode(), Reading: r.reading != nil}), errRestart)
}

// rewind goes back to the last stored state, for a run that is about to end.
func (r *run) rewind() error {
	r.state = state{}
	return fault.Wrap(json.Unmarshal(r.stored, &r.state), "read the saved position")
}
