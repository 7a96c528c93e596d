package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/transform"
)

// This file works out what a change would lose: what the target holds that Sluice could not send again.

func (p *Plan) lose(format string, args ...any) {
	p.Losses = append(p.Losses, fmt.Sprintf(format, args...))
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// contents asks a target. If it does not answer, the plan says so and goes on.
func (p *Plan) contents(ctx context.Context, t *target.Target, feed *transform.Feed, load connector.Load) target.Contents {
	contents, err := t.Contents(ctx, feed.Container(), load)
	if err != nil {
		p.warn("This plan is incomplete: %v.", err)
	}
	return contents
}

// noteLoad says what the load would do to the container that the stream has afterwards.
func (p *Plan) noteLoad(edit exportstream.Edit, after *transform.Feed, contents target.Contents) {
	kind, container := edit.Target.Spec.ContainerKind, after.Container()
	for _, foreign := range contents.Foreign {
		if container.TakeOver {
			p.Removed += foreign.Rows
			p.lose("Sluice did not make the %s %q. Taking it over removes its %d rows and its columns (%s). A copy is kept as %q.",
				kind, foreign.Name, foreign.Rows, strings.Join(foreign.Columns, ", "), foreign.Copy)
		}
	}
	if !p.Reprocesses {
		return
	}
	if edit.HoldsEvents && edit.Load.Replace && contents.Rows > 0 {
		p.lose("The %d events in the %s %q are removed, and cannot be sent again.", contents.Rows, kind, container.Name)
	}
	if len(contents.KeptColumns) > 0 && edit.Load.Replace {
		if edit.HoldsEvents || p.Removed > 0 {
			p.lose("The rows that are removed lose their values in the columns that were added by hand: %s.", strings.Join(contents.KeptColumns, ", "))
		} else {
			p.warn("The columns that were added by hand stay, with their values: %s.", strings.Join(contents.KeptColumns, ", "))
		}
	}
	for _, obstacle := range contents.Obstacles {
		p.warn("The old copy would stay until this is solved: %s", obstacle)
	}
}

// noteDrop says what goes with the container that the stream leaves.
func (p *Plan) noteDrop(t *target.Target, before *transform.Feed, contents target.Contents) {
	kind, container := t.Spec.ContainerKind, before.Container()
	if container.IsExisting() {
		p.warn("Table %q stays. Only the rows that Sluice inserted there are deleted, with any values in their other columns.", container.Name)
	}
	if container.Mode == connector.EventLog && contents.Rows > 0 {
		p.lose("The %s %q is dropped with its %d events, which cannot be sent again.", kind, container.Name, contents.Rows)
	}
	if len(contents.KeptColumns) > 0 {
		p.lose("The %s %q is dropped with the columns that were added by hand: %s.", kind, container.Name, strings.Join(contents.KeptColumns, ", "))
	}
}

// noteHistory names the fields that the edit hides, but that earlier events still show.
func (p *Plan) noteHistory(edit exportstream.Edit, before, after *transform.Feed) {
	hidden := slices.DeleteFunc(after.HiddenFields(), func(name string) bool { return slices.Contains(before.HiddenFields(), name) || !before.Exports(name) })
	names := strings.Join(hidden, ", ")
	switch {
	case len(hidden) == 0:
	case edit.Moves || !edit.Target.Spec.CanEmpty():
		p.warn("What was sent before keeps the clear values of %s. Sluice does not take that back.", names)
	case after.Container().IsExisting():
		p.warn("The clear values of %s stay in columns that are no longer mapped, and in the keys of rows that stay.", names)
	case !edit.Load.Replace:
		p.ClearInHistory = hidden
		p.warn("Earlier events keep the clear values of %s. To replace those events, save and then run `sluice stream reprocess %s --replace-history`.",
			names, edit.After.Name)
	}
}
