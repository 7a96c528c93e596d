// Package connector is the contract between the delivery engine and the outside
// systems that it writes to. Batching, retries, checkpoints and parking are the
// engine's; a connector turns one batch into one write and says how that went.
//
// Package connectortest holds the suite that defines a working connector.
package connector

import (
	"context"
	"iter"
	"time"
)

// Connector is one kind of target. None of its methods contacts the outside system.
type Connector interface {
	Spec() Spec
	// Locate checks settings, which have passed Spec.Resolve, and returns the location that they point to, without credentials.
	// Streams reprocess when the location changes. A fault's path is the setting's name.
	Locate(settings Settings) (string, error)
	// Validate refuses a container that the target cannot hold. Names are never altered to fit. A fault's path is "name", or
	// "columns" and an index. A fault about two columns has the later one's index, and names both.
	Validate(settings Settings, container Container) error
	// Connect returns a BatchTarget or, if Spec.Scheduled, a FileTarget. It dials on first use.
	Connect(ctx context.Context, settings Settings) (Target, error)
}

// Target is a connector with its settings. It is safe for concurrent use, and
// no error from it repeats a secret.
type Target interface {
	// Check proves, with the configured credentials, that the target can be used.
	// It returns a fault at the setting's name if the target answered and
	// refused a setting, and a plain error if it did not answer.
	Check(ctx context.Context) error
	Close()
}

// BatchTarget takes changes as they happen. For each container, the engine calls Begin, then Stage for each batch of the load,
// then Publish. After that it calls Write, until the next load begins. Any call may come from a different process, and may be
// repeated after a crash. So a target keeps its state in the outside system, not in memory.
//
// Stage and Write return nil once the target holds the batch durably. A transactional target may put off durability until
// Publish: if it loses a staged batch, it also loses the token, and the load starts again.
//
// RefusedError, ThrottledError, ErrFenced, ErrLost and ErrNeedsFullLoad have special meanings. After any other error, the engine
// retries with back-off.
type BatchTarget interface {
	Target
	// Inspect changes nothing. It returns the fault of Container.NotOurs if the
	// container exists, is not this owner's, and TakeOver is unset.
	Inspect(ctx context.Context, container Container) (Checkpoint, error)
	// Begin starts a load, and discards what an unfinished one has staged. It
	// creates the container if there is none, and refuses as Inspect does.
	Begin(ctx context.Context, container Container, load Load, fence Fence) error
	// Stage adds rows to the load, each key at most once unless the call is repeated
	// or the load is a Load.Difference. Readers of a published container do not see a replacing load
	// yet; a new container, or an empty event log, may be filled in place.
	Stage(ctx context.Context, container Container, load Load, batch Batch) error
	// Publish completes the load. If it replaces, readers go from the whole old
	// copy to the whole new one.
	Publish(ctx context.Context, container Container, load Load, fence Fence) error
	// Write applies live changes. In Synchronized mode a key occurs at most once
	// in a batch, any change but Delete is an upsert, and deleting an absent key is no error.
	Write(ctx context.Context, container Container, batch Batch) error
	// Drop removes the container and its side tables or indexes, if this owner created them. It returns nil if the container is
	// absent, or is of a kind that cannot be removed, such as a topic.
	Drop(ctx context.Context, container Container) error
}

// Stager is a BatchTarget that builds a load beside its container.
type Stager interface {
	// Abandon drops what a load of this owner has left beside the container. The
	// container and its token stay, and so does any other load.
	Abandon(ctx context.Context, container Container, load Load) error
}

// Extender is a BatchTarget whose containers have declared columns.
type Extender interface {
	// Extend gives a published container the columns that it lacks, and widens those
	// whose types have been widened. Its rows and its token stay. It may be repeated.
	Extend(ctx context.Context, container Container) error
}

// BatchLimiter is a BatchTarget that wants smaller batches than the engine would choose.
type BatchLimiter interface {
	// MaxRows is the most rows to give one Stage or Write. It is at least 1.
	MaxRows() int
}

// FileTarget takes a whole file at a time, on a schedule.
type FileTarget interface {
	Target
	// NextRun returns the first scheduled time after the given one.
	NextRun(after time.Time) time.Time
	// FileName returns the name of the file with a stream's data as of dataTime.
	FileName(streamID string, container Container, dataTime time.Time) (string, error)
	// Refuse returns why the file format cannot hold a row, or "". Such a row is parked.
	Refuse(container Container, row *Row) string
	// Export writes the batches as one file, which appears whole or not at all.
	// runID is the same when a run is repeated after a crash: if that run has
	// published its file, Export leaves it and succeeds. It still reads all batches.
	Export(ctx context.Context, container Container, runID, name string, batches iter.Seq2[[]Row, error]) (File, error)
}

// File is a published file.
type File struct {
	// Location is a path or URL without credentials.
	Location string
	Bytes    int64
}

// Load is one pass over everything that a stream selects, or over what an edit changes.
type Load struct {
	// ID is 32 hexadecimal digits, and new for each load.
	ID string
	// Replace discards what the container held. Otherwise the load is appended
	// to an event log, which gains any columns that it lacks and loses no row and no column.
	Replace bool
	// FormerColumns names the columns that Sluice may have created before it began to record its columns in the target. It is used
	// only if the target has no such record.
	FormerColumns []string
	// Difference is set if the load has only the rows that an edit changes. All other rows stay as they are, also with Replace.
	Difference *ColumnChanges
}

// ColumnChanges says how the container of a difference load differs from the published one. The columns that it no longer has
// are not listed.
//
// In Synchronized mode such a load stages a Delete for each row that leaves, and may stage a key more than once. The row of a key
// is the same each time. A Delete that follows a refused row removes the row that the container had. The key, the side tables and
// the columns' types stay as they are. Only the tables of a Spec.EdgeChanges target gain, lose or rename columns in that mode.
type ColumnChanges struct {
	// Added names the new columns. In Synchronized mode the load then has every row.
	Added []string
	// Renamed has the columns that keep their values under another name. It is set only for a Spec.EdgeChanges target.
	Renamed []Rename
}

// Rename gives a column another name.
type Rename struct{ From, To string }

// Checkpoint is what a target remembers of the last write to a container.
type Checkpoint struct {
	// Token is that write's Fence.To. It is "" if the container is missing or belongs to someone else. It is always "" for a target
	// that is not Spec.Transactional.
	Token string
	// LoadID is set by a target that keeps no token and yet knows which load it last published for this owner.
	LoadID string
}

// Fence keeps a write from being applied twice. A transactional target writes only if its token equals From, and sets the token
// to To in the same transaction. That makes delivery exactly once. Other targets ignore the fence.
type Fence struct{ From, To string }

// Batch is the rows of one write, in log order.
type Batch struct {
	Fence Fence
	Rows  []Row
	// Overwrite marks a repair or a retry. Its rows replace the target's, even if someone else has changed those since.
	Overwrite bool
}
