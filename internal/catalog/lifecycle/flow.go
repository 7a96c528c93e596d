// Package lifecycle has the controls that streams, connections and pipelines share: their progress, and retrying or
// dismissing their parked records. It also activates and deactivates connections and pipelines, which the API calls flows.
// An export stream has statuses of its own, because its stop drops the queue and a flow's does not.
package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/delivery"
)

// Flow is a connection or a pipeline. Its reader has the same id.
type Flow struct {
	// Kind is also the name of its table.
	Kind                  access.Kind
	ID, Name, Description string
	Version               int
	CreatedAt, UpdatedAt  time.Time
	Active                bool
}

// Columns is the SQL for a Flow's fields, in a query of its table.
func Columns(kind access.Kind) string {
	active := "active"
	if kind == access.KindStream {
		active = "status = 'STREAMING'"
	}
	return "'" + string(kind) + "', id, name, description, version, created_at, updated_at, " + active
}

// Resource names the flow for package access.
func (f *Flow) Resource() access.Resource {
	return access.Resource{Kind: f.Kind, ID: f.ID, Name: f.Name}
}

// State is what a flow is doing.
type State string

// The states.
const (
	Stopped  State = "STOPPED"
	Starting State = "STARTING"
	Running  State = "RUNNING"
	Failed   State = "FAILED"
)

// StateOf returns the state of a flow whose reader has the given progress.
func StateOf(active bool, progress *delivery.Progress) State {
	switch {
	case !active:
		return Stopped
	case progress.LastError != "":
		return Failed
	case progress.Starting():
		return Starting
	}
	return Running
}

// Lookup returns the flow with an id or name. It checks no access.
func Lookup(ctx context.Context, q database.Querier, kind access.Kind, reference string) (*Flow, error) {
	query := func(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Flow, error) {
		found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Flow], "select "+Columns(kind)+" from "+string(kind)+" where "+condition, args...)
		return found, fault.Wrap(err, "read a "+string(kind))
	}
	return catalog.Lookup(ctx, q, catalog.Table(kind), query, reference)
}

// All returns every connection and pipeline. It checks no access.
func All(ctx context.Context, q database.Querier) ([]*Flow, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Flow],
		"select "+Columns(access.KindConnection)+" from connection union all select "+Columns(access.KindPipeline)+" from pipeline")
	return found, fault.Wrap(err, "list the flows")
}

// ForChange is Lookup for a caller who may change the flow.
func ForChange(ctx context.Context, q database.Querier, kind access.Kind, reference string) (*Flow, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	f, err := Lookup(ctx, q, kind, reference)
	if err != nil {
		return nil, err
	}
	return f, access.RequireChange(ctx, q, f.Resource())
}

// WouldBreak restates the faults of err as conflicts that name the flow, for a change to something that it depends on.
func (f *Flow) WouldBreak(err error) error {
	var conflicts []error
	for _, problem := range fault.List(err) {
		conflicts = append(conflicts, fault.Conflict("this would break %s %q: %s", f.Kind, f.Name, problem.Message))
	}
	if conflicts == nil {
		return err
	}
	return errors.Join(conflicts...)
}
