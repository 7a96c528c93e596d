package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// flowView is what connections and pipelines have in common.
type flowView interface {
	named
	GetDescription() string
	GetTargetState() client.TargetState
	GetActualState() client.FlowState
	GetLastRuntimeError() *client.FlowError
	GetMonitoring() client.FlowFigures
	GetCreatedAt() time.Time
	GetUpdatedAt() time.Time
}

func isIncomplete(figures client.FlowFigures) bool {
	return slices.Contains(figures.Indicators, client.StreamIndicatorIncomplete)
}

// flowState returns the state to print. It marks a connection or pipeline that is running but lacks rows.
func flowState(view flowView) string {
	state := string(view.GetActualState())
	if isIncomplete(view.GetMonitoring()) {
		return state + ", " + string(client.StreamIndicatorIncomplete)
	}
	return state
}

// flows has the API calls for connections or for pipelines. get returns nil if the thing does not exist.
type flows[T any, P interface {
	*T
	flowView
}] struct {
	*app
	kind    client.FlowKind
	example string
	// columns and describe add what is particular to the kind. describe returns what get prints for programs.
	header   []string
	columns  func(*T) []string
	describe func(context.Context, *details, *T) (any, error)

	page       func(ctx context.Context, first int, after *string) ([]T, client.PageInfo, error)
	get        func(ctx context.Context, id string) (*T, error)
	log        func(ctx context.Context, id string, where *client.LogWhere, first int, after *string) (client.LogPage, error)
	parked     func(ctx context.Context, id string, first int, after *string) (client.ParkedPage, error)
	deactivate func(ctx context.Context, id string) (*T, error)
	await      func(ctx context.Context, id string, timeoutSeconds float64, strict bool) (*T, error)
	remove     func(ctx context.Context, id string, force bool) (client.Deletion, error)
}

func (f flows[T, P]) noun() string { return strings.ToLower(string(f.kind)) }

func (f flows[T, P]) names(ctx context.Context) []string {
	found, _, _ := f.page(ctx, 1000, nil)
	return mapped(found, func(one T) string { return P(&one).GetName() })
}

// group returns the kind's own commands together with the common ones.
func (f flows[T, P]) group(alias, short string, own ...*cobra.Command) *cobra.Command {
	group := newGroup(f.noun(), alias, short, own...)
	group.Aliases = append(group.Aliases, f.noun()+"s")
	group.AddCommand(f.listCommand(), f.getCommand(), f.deactivateCommand(), f.waitCommand(), f.deleteCommand(), f.logCommand(),
		f.ownersCommand(client.OwnedKind(f.kind), f.example))
	group.AddCommand(f.parkedCommands(parking{
		noun: f.noun(), example: f.example, list: f.parked,
		retry: func(ctx context.Context, id string, parked []string) (int64, error) {
			result, err := client.RetryFlowRecords(ctx, f.api, f.kind, id, parked)
			return result.RetryFlowRecords.Count, err
		},
		dismiss: func(ctx context.Context, id string, parked []string) (int64, error) {
			result, err := client.DismissFlowRecords(ctx, f.api, f.kind, id, parked)
			return result.DismissFlowRecords.Count, err
		},
	})...)
	return group
}

// verb returns a command that takes one of the kind.
func (f flows[T, P]) verb(name, help string, run func(ctx context.Context, id string) error) *cobra.Command {
	return f.newCommand(command{
		use: name + " " + string(f.kind), help: help, examples: []string{"sluice " + f.noun() + " " + name + " " + f.example},
		run: func(ctx context.Context, args []string) error { return run(ctx, args[0]) },
	})
}

func (f flows[T, P]) listCommand() *cobra.Command {
	rows := &table[T]{
		empty:  "No " + f.noun() + "s.",
		header: append([]string{"ID", "NAME", "STATE", "BACKLOG", "PARKED"}, f.header...),
		row: func(one T) []string {
			view := P(&one)
			figures := view.GetMonitoring()
			return append([]string{view.GetId(), view.GetName(), flowState(view), number(figures.Backlog), number(figures.Parked)}, f.columns(&one)...)
		},
	}
	return rows.pagedCommand(f.app, command{
		use: "list", help: "List " + f.noun() + "s.", examples: []string{"sluice " + f.noun() + " list"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]T, client.PageInfo, error) {
		return f.page(ctx, first, after)
	})
}

func (f flows[T, P]) getCommand() *cobra.Command {
	return f.verb("get", "Show a "+f.noun()+"'s definition, state and counts.", func(ctx context.Context, id string) error {
		one, err := f.get(ctx, id)
		if one == nil {
			return cmp.Or(err, notFound(f.noun(), id))
		}
		view := P(one)
		d := details{view.GetName()}
		d.add("id", view.GetId())
		d.add("description", view.GetDescription())
		described, err := f.describe(ctx, &d, one)
		if err != nil {
			return err
		}
		d.add("target state", string(view.GetTargetState()))
		d.add("actual state", flowState(view))
		if failure := view.GetLastRuntimeError(); failure != nil {
			d.add("last runtime error", timestamp(failure.Timestamp)+" "+failure.Message)
		}
		figures := view.GetMonitoring()
		d.add("read", number(figures.Read.Count))
		d.add("written", number(figures.Written.Count))
		d.add("backlog", number(figures.Backlog))
		d.add("parked", number(figures.Parked))
		d.add("create time", timestamp(view.GetCreatedAt()))
		d.add("update time", timestamp(view.GetUpdatedAt()))
		return f.out.result(described, d...)
	})
}

// report prints the result of a change, such as "Activated", unless that has failed.
func (f flows[T, P]) report(done string, one *T, notices []string, err error) error {
	if err != nil {
		return err
	}
	for _, notice := range notices {
		f.out.notef("Note: %s", notice)
	}
	if done == "Created" {
		return f.out.created(f.noun(), P(one), nil)
	}
	return f.out.resultf(one, "%s %s %q", done, f.noun(), P(one).GetId())
}

func (f flows[T, P]) deactivateCommand() *cobra.Command {
	cmd := f.verb("deactivate", "Deactivate a "+f.noun()+", which keeps its position.", func(ctx context.Context, id string) error {
		one, err := f.deactivate(ctx, id)
		return f.report("Deactivated", one, nil, err)
	})
	cmd.Flags().Bool("force", false, "changes nothing, as a deactivation is always prompt and loses nothing")
	return cmd
}

func (f flows[T, P]) waitCommand() *cobra.Command {
	var timeout time.Duration
	var strict bool
	help := "Wait until a " + f.noun() + " has dealt with all that its streams hold now.\n\nIt fails unless that is active. A source must run, and have stored what its tables or its topic hold now."
	cmd := f.verb("wait", help, func(ctx context.Context, id string) error {
		ctx, cancel := awaiting(ctx, timeout)
		defer cancel()
		one, err := f.await(ctx, id, timeout.Seconds(), strict)
		if err != nil {
			return err
		}
		figures := P(one).GetMonitoring()
		if isIncomplete(figures) {
			return f.out.resultf(one, "The %s %s is incomplete: %d written, %d parked", f.noun(), P(one).GetName(), figures.Written.Count, figures.Parked)
		}
		return f.out.resultf(one, "The %s %s has caught up: %d written, %d parked", f.noun(), P(one).GetName(), figures.Written.Count, figures.Parked)
	})
	timeoutFlag(cmd, &timeout, time.Minute)
	cmd.Flags().BoolVar(&strict, "strict", false, "also fail if records are parked")
	return cmd
}

func (f flows[T, P]) deleteCommand() *cobra.Command {
	var force bool
	help := "Delete a " + f.noun() + " that is not active.\n\nIts streams stay."
	cmd := f.app.deleteCommand(f.noun(), f.example, help, func(ctx context.Context, id string) (client.Deletion, error) { return f.remove(ctx, id, force) })
	cmd.Flags().BoolVar(&force, "force", false, "deactivate it first, and go on if an outside system does not answer")
	return cmd
}

func (f flows[T, P]) logCommand() *cobra.Command {
	var where client.LogWhere
	var limit int
	cmd := f.verb("log", "List a "+f.noun()+"'s log, newest first.", func(ctx context.Context, id string) error {
		return logTable.print(f.out, client.Pages(limit, func(first int, after *string) ([]client.LogLine, client.PageInfo, error) {
			page, err := f.log(ctx, id, &where, first, after)
			return page.Nodes, page.PageInfo, err
		}))
	})
	logFlags(cmd, &where)
	limitFlag(cmd, &limit)
	return cmd
}
