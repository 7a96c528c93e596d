package delivery

import (
	"encoding/json"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/delivery/task"
)

// This file is the reader's state machine. A reader is a row of the table reader.
//
// A sink goes through four phases. Together they are one generation: a load, and the changes after it.
//
//	no queue --Restart--> begin ----> load ----> publish ----> live
//	    ^                   ^                                    |
//	    |                   +-- an edit, a reprocess, or a ------+
//	    +-- Clear               target that has lost the copy
//
// The load of an edit has only the rows that differ, if it can. See difference.go.
//
// Clear and a new generation can come in any phase. Only the worker that holds the lease moves a reader to the right.
// Send and Hold say whether it may: a reader that is held keeps its phase, and its queue grows.
// A failure changes no phase. It sets a time at which to try again.
//
// A source or a pipeline has no phases. It is sending or held, and keeps its own progress in State and in reader_input.

// phase is how far a sink has come in its generation. Phases are stored.
type phase string

const (
	phaseBegin   phase = "begin"   // The target has not been told of the load yet.
	phaseLoad    phase = "load"    // What was selected at Position is being sent, page by page.
	phasePublish phase = "publish" // All pages are in the target, which has yet to show them.
	phaseLive    phase = "live"    // The changes after Position are being sent.
)

// doubt is a reason to check the target before the next write. Doubts are stored, and each outranks those above it.
type doubt string

const (
	// doubtStart is set whenever a server starts, as a database that was restored from its files looks the same as ever.
	doubtStart doubt = "start"
	// doubtMoved is for a new address, which may lead to the same container or to another.
	doubtMoved doubt = "moved"
	// doubtRestore says that Sluice's database has been restored, so the target may be ahead of it.
	doubtRestore doubt = "restore"
	// doubtUpgrade is set by a migration, where an earlier release has made a wrong copy.
	doubtUpgrade doubt = "upgrade"
)

// cursor is a sink's progress. Its JSON form is stored with each write that is under way.
type cursor struct {
	Phase phase
	// Position is the log position that the load reads at. Once live, it is that of the last change that was sent or parked.
	Position int64
	// FanoutAfter is set while the entry after Position or, in a load, after BaseAt is partly sent. See Page.FanoutAfter.
	FanoutAfter string `json:",omitempty"`
	// LoadAfter is the position of the load's last row so far.
	LoadAfter int64
	// BaseAt is the position up to which a difference load has sent the queue of its base again.
	BaseAt int64 `json:",omitzero"`
	// Sequence is the number of the last event.
	Sequence int64
	// Seen counts this generation's items, and Exported the rows that the target took.
	Seen, Exported int64
	// Token is what the last write has left in the target.
	Token string
}

// reach is the last position of which anything has been sent or parked.
func (c cursor) reach() int64 {
	if c.Phase == phaseLive && c.FanoutAfter != "" {
		return c.Position + 1
	}
	return c.Position
}

// stepReach is cursor.reach for a row of reader_step.
const stepReach = `(outcome ->> 'Position')::bigint + (outcome ->> 'Phase' = 'live' and outcome ? 'FanoutAfter')::int`

// reader is what a worker reads of a reader when it takes the lease.
type reader struct {
	ID   string
	Role Role
	// LogID names the append or change stream that a sink reads. It is "" for the record log.
	LogID      string
	TargetID   string
	Definition json.RawMessage
	// Base is set during a difference load. It is the definition whose rows the container held before.
	Base json.RawMessage
	// PartialLoads are the difference loads since Base that were cut short, oldest first.
	PartialLoads []partialLoad
	// State is a source's or a pipeline's own note of its progress.
	State json.RawMessage

	// A worker may store something only while these are unchanged. Epoch rises with each lease, Revision
	// with each change from outside, and Generation is new for each load.
	Epoch, Revision int64
	Generation      uuid.UUID

	cursor
	Sending bool
	// Due says that there is work, and that the wait after a failure is over.
	Due bool
	// Failures counts the failed jobs since the last success.
	Failures int
	Doubt    doubt
	// Pulse is the database's. See pulse.go.
	Pulse int64
	// Replace says that the load discards what the container holds.
	Replace bool
	// LacksColumns says that the definition has columns that the container does not have yet.
	LacksColumns bool
	// EditAt is set while an edit waits for the queue to be delivered up to that position.
	EditAt *int64
	// EditSavedAt is the head of the log when that edit was saved. It is 0 unless the edit may send only the difference.
	EditSavedAt int64

	// Place identifies the container by its location and name.
	Place uuid.UUID
	// SentPlace and SentTarget are the place and the target that reader_sent is up to date for.
	SentPlace     *uuid.UUID
	SentTarget    string
	FormerColumns []string

	// HasUnsettled says that a write was announced and not settled, so it may or may not have reached the target.
	HasUnsettled          bool
	HasParked, HasRetries bool
	// HasRecalls says that it is time to ask the target which records it wants again.
	HasRecalls bool
}

// readerColumns selects a reader from a row r of its table.
var readerColumns = `id, role, coalesce(log_id, '') as log_id, coalesce(target_id, '') as target_id, definition, state,
	lease_epoch as epoch, revision, generation, phase, coalesce(position, 0) as position, fanout_after, load_after, sequence, seen, exported, token,
	base_definition as base, coalesce(base_position, 0) as base_at, partial_loads,
	coalesce(case when next_differs then next_saved_at end, 0) as edit_saved_at,
	sending, ` + isDue + ` as due, failures, coalesce(doubt, '') as doubt, replace, reshape as lacks_columns, next_at as edit_at,
	coalesce(place, '00000000-0000-0000-0000-000000000000') as place, sent_place, sent_target, former_columns,
	exists (select from reader_step where reader_id = r.id) as has_unsettled,
	exists (select from parked where reader_id = r.id) as has_parked, ` + hasRetry + ` as has_retries, ` + hasRecalls + ` as has_recalls,
	(select pulse from home) as pulse`

// action is one thing that a worker does for a sink whose target takes batches.
type action int

const (
	checkTarget action = iota
	recoverWrite
	beginLoad
	sendLoad
	publishLoad
	addColumns
	takeUpEdit
	sendRecalled
	retryParked
	sendChanges
)

// nextAction says which action a sink needs first. Only a transactional target can tell whether a write has reached it.
func (r *reader) nextAction(transactional bool) action {
	switch {
	case r.Doubt != "":
		return checkTarget
	case r.Phase == phaseBegin:
		return beginLoad
	case r.HasUnsettled && transactional:
		return recoverWrite
	case r.editIsDue():
		return takeUpEdit
	case r.Phase == phaseLoad:
		return sendLoad
	case r.Phase == phasePublish:
		return publishLoad
	case r.LacksColumns:
		return addColumns
	case r.HasRecalls:
		return sendRecalled
	case r.HasRetries:
		return retryParked
	}
	return sendChanges
}

func (r *reader) editIsDue() bool { return r.EditAt != nil && r.Position >= *r.EditAt }

// These conditions on a row r of reader say whether it needs a job. They are SQL, as the dispatcher asks them of all readers at once.
var (
	isDue   = `(coalesce(r.retry_at <= now(), true) and ` + hasWork + `)`
	hasWork = `case
		when r.role = 'source' then r.sending
		when r.role = 'pipeline' then r.sending and (not r.running or ` + hasRetry + ` or ` + inputsHaveMore + ` or ` + writersCaughtUp + `)
		when r.target_id is null or r.position is null then false
		when ` + takesFiles + ` then r.sending and r.next_run_at <= now() or ` + hasOpenRun + `
		else r.sending and (r.doubt is not null or r.phase <> 'live' or r.reshape or r.next_at is not null
			or ` + hasRetry + ` or ` + hasRecalls + ` or r.position < ` + logHead + `)
		end`
)

const (
	takesFiles     = `r.next_run_at is not null`
	hasOpenRun     = `exists (select from export_run where reader_id = r.id and finished_at is null and (manual or r.sending))`
	hasRetry       = `exists (select from parked where reader_id = r.id and retry)`
	hasRecalls     = `coalesce(r.recall_at <= now(), false)`
	inputsHaveMore = `exists (select from reader_input i where reader_id = r.id and position < (select head from data_log where id = i.log_id and head > floor))`
	// logHead is the newest position of a sink's log.
	logHead = `case when r.log_id is null then (select head from record_log) else (select head from data_log where id = r.log_id) end`

	// A lease is valid while its server's heartbeat is fresh.
	isLeased = `coalesce(r.lease_server in (select id from server where heartbeat_at > now() - interval '3 seconds'), false)`
	// A job that has not started after 3 seconds has probably died with its server.
	// A verification that waits for the lease counts as a job too, so that the dispatcher does not start another.
	isQueued = `coalesce(r.queued_at > now() - interval '3 seconds' or r.wanted_at > now() - interval '1 second', false)`
)

// dueReader has what decides the kind of a reader's next job.
type dueReader struct {
	ID                                    string
	Role                                  Role
	TakesFiles, RunRequested, Reprocesses bool
}

// dueReaderColumns selects a dueReader from a row r of reader.
const dueReaderColumns = `id, role, ` + takesFiles + ` as takes_files,
	` + takesFiles + ` and exists (select from export_run where reader_id = r.id and finished_at is null and manual) as run_requested,
	coalesce(next_at <= position, false) or phase <> 'live' and exists (select from reader_copy where reader_id = r.id) as reprocesses`

func (r dueReader) job() task.Task {
	switch {
	case r.Role == RoleSource:
		return task.RunSource{ReaderID: r.ID}
	case r.Role == RolePipeline:
		return task.RunPipeline{ReaderID: r.ID}
	case r.RunRequested:
		return task.RunExport{ReaderID: r.ID}
	case r.TakesFiles:
		return task.ScheduledExport{ReaderID: r.ID}
	case r.Reprocesses:
		return task.Reprocess{ReaderID: r.ID}
	}
	return task.Deliver{ReaderID: r.ID}
}
