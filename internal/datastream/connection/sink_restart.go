package connection

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// startSink has the sink send what the stream has from start on.
func (s *Service) startSink(ctx context.Context, tx *catalog.Tx, c *Connection, start streamlog.Start) error {
	k, err := s.sinkOf(ctx, tx, c)
	if err != nil {
		return err
	}
	container := k.definition.container()
	if err := k.target.RequireOurs(tx, container); err != nil {
		return k.inInput(err, container)
	}
	k.definition.Since, err = k.definition.Log.Pin(ctx, tx, start)
	if err != nil {
		return err
	}
	plan, err := s.planRestart(ctx, tx, k, start)
	if err != nil {
		return err
	}
	if plan.loss != "" {
		tx.Loses("a new start of connection %q would delete rows: %s", c.Name, plan.loss)
	}
	return s.restartSink(ctx, tx, k, plan.replaces)
}

// restartSink begins a new load from a log that tx has pinned (kept from being pruned).
func (s *Service) restartSink(ctx context.Context, tx *catalog.Tx, k *sink, replace bool) (err error) {
	k.definition.Floor, err = k.definition.Log.Floor(ctx, tx)
	if err != nil {
		return err
	}
	assignment, err := k.assignment(ctx)
	if err := errors.Join(err, s.controls.SetReplace(ctx, tx, k.ID, replace)); err != nil {
		return err
	}
	return s.controls.RestartIn(ctx, tx, k.ID, k.definition.Log.ID, assignment)
}

// restartPlan is what a new start does to the rows that a sink has written.
type restartPlan struct {
	replaces bool
	// loss describes the rows that are replaced and not sent again, if there are any.
	loss string
}

// planRestart replaces the rows of a mirror. It replaces appended rows too, unless it would send none of them again.
func (s *Service) planRestart(ctx context.Context, tx *catalog.Tx, k *sink, start streamlog.Start) (restartPlan, error) {
	replace := restartPlan{replaces: true}
	progress, err := s.flows.Progress(ctx, tx, &k.Flow)
	if err != nil || progress.Definition == nil {
		return replace, err
	}
	var last sinkDefinition
	if err := json.Unmarshal(progress.Definition, &last); err != nil {
		return replace, fmt.Errorf("read the sink's last definition: %w", err)
	}
	next := &k.definition
	var floor, horizon int64
	if err := tx.QueryRow(ctx, "select floor, horizon from data_log where id = $1", next.Log.ID).Scan(&floor, &horizon); err != nil {
		return replace, fmt.Errorf("read what the stream retains: %w", err)
	}
	sameStream, sameName := last.Log.ID == next.Log.ID, last.Name == next.Name
	if last.Mode == connector.EventLog && !k.discardsHistory {
		if err := s.requireParkedRetained(ctx, tx, k, sameStream, horizon); err != nil {
			return replace, err
		}
	}
	if last.Mode == connector.Synchronized && (sameName || next.Mode == connector.Synchronized) {
		replace.loss, err = s.mirrorLoss(ctx, tx, k, &last, floor)
		if err != nil || sameName || replace.loss != "" {
			return replace, err
		}
	}
	if k.discardsHistory || !k.target.Spec.CanEmpty() {
		return replace, nil
	}
	contents, err := k.target.ContentsIn(tx, next.container())
	if err != nil {
		return replace, err
	}
	reached, hasPosition := delivery.PositionOf(contents.Token)
	appended := hasPosition || sameName || next.Mode == connector.EventLog
	sameShape := next.Mode == connector.EventLog && last.Events == next.Events
	switch {
	case contents.Rows == 0 || !appended:
		return replace, nil
	case sameStream && sameShape && (start == streamlog.Latest || hasPosition && reached <= floor):
		return restartPlan{}, nil
	case len(contents.KeptColumns) > 0:
		replace.loss = fmt.Sprintf("the %d rows of %s %q would lose their values in the columns that were added by hand (%s); to keep them, choose another %[2]s",
			contents.Rows, k.target.Spec.ContainerKind, next.Name, strings.Join(contents.KeptColumns, ", "))
		return replace, nil
	case sameStream && sameName && start != streamlog.Latest && horizon <= last.Since:
		// All that the last start sent is retained. Further rows come from an earlier start, or from someone else.
		var sent int64
		err := tx.QueryRow(ctx, "select count(*) from data_entry where log_id = $1 and position > $2 and (position <= $3 or not $4)",
			next.Log.ID, max(floor, last.Since), reached, hasPosition).Scan(&sent)
		if err != nil || contents.Rows <= sent-progress.Parked {
			return replace, err
		}
	}
	replace.loss = fmt.Sprintf("%s %q has %d rows, and the stream cannot send them all again; to keep them, choose another %[1]s",
		k.target.Spec.ContainerKind, next.Name, contents.Rows)
	return replace, nil
}

// mirrorLoss describes the rows of a mirror that a new load would not send again. It asks the target only if there can be any.
func (s *Service) mirrorLoss(ctx context.Context, tx *catalog.Tx, k *sink, last *sinkDefinition, floor int64) (string, error) {
	next := &k.definition
	sameKey := slices.EqualFunc(last.Log.Schema.KeyFields(), next.Log.Schema.KeyFields(), func(was, now schema.Field) bool {
		return was.Slot == now.Slot && now.Type.Holds(was.Type)
	})
	sameRows := last.Log.ID == next.Log.ID && sameKey && next.Since <= last.Since
	var clearedBefore int64
	if last.Name == next.Name {
		clearedBefore = last.Floor
	}
	if sameRows && floor <= clearedBefore {
		return "", nil
	}
	held, err := s.rowsHeld(ctx, tx, k)
	if err != nil || held == 0 {
		return "", err
	}
	lost := held
	if sameRows {
		// The stream has the keys of cleared rows only if it has had a reader ever since.
		var cleared, present int64
		err := tx.QueryRow(ctx, fmt.Sprintf("select (select count(*) from %s e where position > $1), (select count(*) from %s e)",
			next.Log.ClearedKeys(), next.Log.Rows("$2", "$3")), max(clearedBefore, last.Since), next.Since, int64(math.MaxInt64)).Scan(&cleared, &present)
		if err != nil {
			return "", fmt.Errorf("count the rows that were cleared: %w", err)
		}
		lost = min(held, max(cleared, held-present))
	}
	if lost == 0 {
		return "", nil
	}
	return fmt.Sprintf("%s has %d rows, and up to %d of them would not be sent again", k.describeContainer(), held, lost), nil
}

// rowsHeld counts the rows of the sink's container that a load can delete. Files and sent messages stay.
func (s *Service) rowsHeld(ctx context.Context, tx *catalog.Tx, k *sink) (int64, error) {
	if k.target.Spec.NeedsDeletes {
		return s.reports.CountSent(ctx, tx, k.ID, k.place, k.definition.Name)
	}
	if !k.target.Spec.CanEmpty() {
		return 0, nil
	}
	contents, err := k.target.ContentsIn(tx, k.definition.container())
	return contents.Rows, err
}

func (k *sink) describeContainer() string {
	if k.Connector.NameSetting == "" {
		return "its " + k.target.Spec.ContainerKind
	}
	return fmt.Sprintf("%s %q", k.target.Spec.ContainerKind, k.definition.Name)
}

// Clearing implements typedstream.Connections. A load that is to replace a container would end with only what comes after the clear.
func (s *Service) Clearing(ctx context.Context, tx *catalog.Tx, streamID string) error {
	sinks, err := s.AttachedTo(ctx, tx, streamID, Sink)
	if err != nil {
		return err
	}
	for _, c := range sinks {
		if err := s.markIfBehind(ctx, tx, c); err != nil {
			return err
		}
		rows, err := s.rowsBeingReplaced(ctx, tx, c)
		switch {
		case fault.List(err) != nil:
			tx.Loses("connection %q has a load to finish, which may then delete rows: %v", c.Name, err)
		case err != nil:
			return err
		case rows > 0:
			tx.Loses("connection %q has a load to finish, which would then delete up to %d rows that the stream cannot send again; let it finish first", c.Name, rows)
		}
	}
	return nil
}

// markIfBehind shows a mirror as incomplete if a clear drops changes that it has not read. That lasts until its next load.
func (s *Service) markIfBehind(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	k, running, err := s.running(ctx, tx, c)
	if err != nil || k == nil || running.Mode != connector.Synchronized {
		return err
	}
	progress, err := s.flows.Progress(ctx, tx, &c.Flow)
	if err != nil || !progress.Loading() && progress.Position() >= progress.Head {
		return err
	}
	return s.controls.NoteVerdict(ctx, tx, c.ID, progress.Generation, true)
}

func (s *Service) rowsBeingReplaced(ctx context.Context, tx *catalog.Tx, c *Connection) (int64, error) {
	progress, err := s.flows.Progress(ctx, tx, &c.Flow)
	if err != nil || !progress.Loading() {
		return 0, err
	}
	load, err := s.reports.NextLoad(ctx, tx, c.ID)
	if err != nil || !load.Replace {
		return 0, err
	}
	k, err := s.sinkOf(ctx, tx, c)
	if err != nil {
		return 0, err
	}
	return s.rowsHeld(ctx, tx, k)
}

// requireParkedRetained refuses a new start that would drop the only copy of a parked record.
func (s *Service) requireParkedRetained(ctx context.Context, tx *catalog.Tx, k *sink, sameStream bool, horizon int64) error {
	if !sameStream {
		horizon = math.MaxInt64
	}
	only, err := s.reports.ParkedUpTo(ctx, tx, k.ID, horizon)
	if err != nil || only == 0 {
		return err
	}
	return fault.Conflict("a new start would lose %d parked records that the stream cannot send again; retry or dismiss them first", only)
}
