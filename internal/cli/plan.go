package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) planCommand() *cobra.Command {
	return a.newCommand(command{
		use: "plan FILE...",
		help: `Show what applying YAML files would do to the targets of export streams.

For each stream: how many rows would be added, changed and removed, with samples,
whether only those are sent, which columns change, which fields would stop being
masked, and what would be lost. Nothing is changed.
FILE may be - for standard input.`,
		examples: []string{"sluice plan streams.yaml", "sluice plan streams.yaml -o json"},
		run: func(ctx context.Context, args []string) error {
			input, err := a.applyInput(args)
			if err != nil {
				return err
			}
			planned, err := client.Plan(ctx, a.api, input)
			if err != nil {
				return err
			}
			return a.printPlans(planned.Plan.Plans, planned.Plan.UserErrors)
		},
	})
}

func (a *app) printPlans(plans []client.StreamPlan, refused []client.UserError) error {
	if err := client.Faults(refused); err != nil {
		return err
	}
	if len(plans) == 0 {
		a.out.notef("No export stream is concerned.")
	}
	for _, plan := range plans {
		if err := a.out.result(plan, planLines(plan)...); err != nil {
			return err
		}
	}
	return nil
}

// announce shows people the plans of a save that is about to be made, on standard error.
func (a *app) announce(plans []client.StreamPlan) {
	for _, plan := range plans {
		if a.out.format == formatText && (plan.Reprocesses || len(plan.Losses) > 0) {
			for _, line := range planLines(plan) {
				a.out.notef("%s", line)
			}
		}
	}
}

var sampleSigns = map[client.ChangeType]string{client.ChangeTypeInsert: "+", client.ChangeTypeUpdate: "~", client.ChangeTypeDelete: "-"}

func planLines(p client.StreamPlan) details {
	outcome := "would be " + strings.ToLower(string(p.Outcome))
	if p.Outcome == client.ApplyOutcomeUnchanged {
		outcome = "is unchanged"
	}
	if p.OnlyDifference {
		outcome += ", and would send only the difference"
	} else if p.Reprocesses {
		outcome += ", and would reprocess"
	}
	lines := details{fmt.Sprintf("Stream %s %s", p.Name, outcome)}
	lines.add("Rows", fmt.Sprintf("%d added, %d changed, %d removed, %d unchanged", p.Added, p.Changed, p.Removed, p.Unchanged))
	if p.Parked > 0 {
		lines.add("Would be parked", counted(p.Parked, "record"))
	}
	lines.addSet("Columns added", joined(p.AddedColumns))
	lines.addSet("Columns removed", joined(p.RemovedColumns))
	lines.addSet("Columns renamed", joined(mapped(p.RenamedColumns, func(r client.ColumnRename) string { return r.From + " → " + r.To })))
	lines.addSet("No longer masked", joined(p.UnmaskedFields))
	for _, loss := range p.Losses {
		lines.add("Would be lost", loss)
	}
	lines.section("Samples", mapped(p.Samples, func(s client.PlanSample) [2]string {
		values := mapped(s.Values, func(v client.ValueChange) string {
			switch s.ChangeType {
			case client.ChangeTypeInsert:
				return v.Name + ": " + quoted(v.After)
			case client.ChangeTypeDelete:
				return v.Name + ": " + quoted(v.Before)
			}
			return valueChange(v)
		})
		return [2]string{sampleSigns[s.ChangeType] + " " + s.OriginCode, joined(values)}
	}))
	for _, warning := range p.Warnings {
		lines.add("Warning", warning)
	}
	return lines
}

// quoted formats a value so that a missing one cannot be mistaken for any text.
func quoted(value *string) string {
	if value == nil {
		return "null"
	}
	return strconv.Quote(*value)
}

func valueChange(v client.ValueChange) string {
	return fmt.Sprintf("%s: %s → %s", v.Name, quoted(v.Before), quoted(v.After))
}
