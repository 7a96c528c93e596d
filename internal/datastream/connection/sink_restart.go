package connection

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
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
	if k.definition.Since, err = k.definition.Log.Pin(ctx, tx, start); err != nil {
		return err
	}
	replace, err := s.mayReplace(ctx, tx, k, start)
	if err != nil {
		return err
	}
	assignment, err := k.assignment(ctx)
	if err := errors.Join(err, s.Engine.SetReplace(ctx, tx, c.ID, replace)); err != nil {
		return err
	}
	return s.Engine.RestartIn(ctx, tx, c.ID, k.definition.Log.ID, assignment)
}

// mayReplace decides what a new start does to the rows that a sink has appended. It replaces them if the
// stream can send them all again, and keeps them if it would send none of them again. Otherwise it refuses.
func (s *Service) mayReplace(ctx context.Context, tx *catalog.Tx, k *sink, start streamlog.Start) (bool, error) {
	progress, err := s.Flows.Progress(ctx, tx, &k.Flow)
	if err != nil || progress.Definition() == nil || k.discardsHistory {
		return true, err
	}
	var last sinkDefinition
	if err := json.Unmarshal(progress.Definition(), &last); err != nil {
		return false, fmt.Errorf("read the sink's last definition: %w", err)
	}
	next := &k.definition
	var floor, horizon int64
	if err := tx.QueryRow(ctx, "select floor, horizon from data_log where id = $1", next.Log.ID).Scan(&floor, &horizon); err != nil {
		return false, err
	}
	sameStream, sameName := last.Log.ID == next.Log.ID, last.Name == next.Name
	if last.Mode == connector.EventLog {
		if err := s.requireParkedRetained(ctx, tx, k, sameStream, horizon); err != nil {
			return false, err
		}
	}
	if !k.target.Spec.CanEmpty() || sameName && last.Mode == connector.Synchronized {
		return true, nil
	}
	contents, err := k.target.ContentsIn(tx, next.container())
	if err != nil {
		return false, err
	}
	reached, hasPosition := delivery.PositionOf(contents.Token)
	appended := hasPosition || sameName || next.Mode == connector.EventLog
	sameShape := next.Mode == connector.EventLog && last.Events == next.Events
	switch {
	case contents.Rows == 0 || !appended:
		return true, nil
	case sameStream && sameShape && (start == streamlog.Latest || hasPosition && reached <= floor):
		return false, nil
	case len(contents.KeptColumns) > 0:
		return false, fault.Conflict("the rows of %s %q would lose their values in the columns that were added by hand (%s); "+
			"choose another %[1]s, or set the property %[4]s to false to replace them",
			k.target.Spec.ContainerKind, next.Name, strings.Join(contents.KeptColumns, ", "), settingKeepHistory)
	case sameStream && sameName && start != streamlog.Latest && horizon <= last.Since:
		// All that the last start sent is retained. Further rows come from an earlier start, or from someone else.
		var sent int64
		err := tx.QueryRow(ctx, "select count(*) from data_entry where log_id = $1 and position > $2 and (position <= $3 or not $4)",
			next.Log.ID, max(floor, last.Since), reached, hasPosition).Scan(&sent)
		if err != nil || contents.Rows <= sent-progress.Parked {
			return true, err
		}
	}
	return false, fault.Conflict("%s %q has %d rows, and the stream cannot send them all again; choose another %[1]s, or set the property %[4]s to false to replace them",
		k.target.Spec.ContainerKind, next.Name, contents.Rows, settingKeepHistory)
}

// requireParkedRetained refuses a new start that would drop the only copy of a parked record.
func (s *Service) requireParkedRetained(ctx context.Context, tx *catalog.Tx, k *sink, sameStream bool, horizon int64) error {
	if !sameStream {
		horizon = math.MaxInt64
	}
	only, err := s.Engine.ParkedUpTo(ctx, tx, k.ID, horizon)
	if err != nil || only == 0 {
		return err
	}
	return fault.Conflict("a new start would lose %d parked records that the stream cannot send again; retry or dismiss them first", only)
}
