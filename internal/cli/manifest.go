package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// applied is what applying one document did.
type applied struct {
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	ID       string   `json:"id"`
	Result   string   `json:"result"`
	Warnings []string `json:"warnings,omitempty"`
}

var appliedTable = &table[applied]{
	empty:  "The files hold no documents.",
	header: []string{"KIND", "NAME", "ID", "RESULT"},
	row:    func(r applied) []string { return []string{r.Kind, r.Name, r.ID, r.Result} },
}

func (a *app) applyCommand() *cobra.Command {
	var dryRun, confirmed bool
	cmd := a.newCommand(command{
		use: "apply FILE...",
		help: `Create or update what YAML files define.

The kinds are vocabulary, secret, target, term, stream, connection and pipeline. Documents
are matched by kind and name, and saved in dependency order. If one fails, none is saved.
${NAME} stands for an environment variable, and an unset one is refused. A secret
that is left out is kept. An edit that changes a target shows its plan first.
FILE may be - for standard input.`,
		examples: []string{"sluice apply streams.yaml", "sluice apply targets.yaml streams.yaml --dry-run"},
		run:      func(ctx context.Context, args []string) error { return a.apply(ctx, args, dryRun, confirmed) },
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "report the results and change nothing")
	confirmFlag(cmd, &confirmed)
	return cmd
}

// announceApply prints the plan of an apply. A plan reads the records of every stream in the files. So it plans only if
// something would be updated, or if a new stream may overwrite an existing table.
// It ignores refusals, which the apply itself reports.
func (a *app) announceApply(ctx context.Context, input client.ApplyInput) {
	if a.out.format != formatText {
		return
	}
	input.DryRun = true
	rehearsed, err := client.Apply(ctx, a.api, input)
	if err != nil {
		return
	}
	matches := slices.ContainsFunc(input.Files, func(file client.ManifestFileInput) bool { return strings.Contains(file.Content, "match_on") })
	for _, r := range rehearsed.Apply.Results {
		if r.Outcome == client.ApplyOutcomeUpdated || r.Outcome == client.ApplyOutcomeCreated && matches {
			if planned, err := client.Plan(ctx, a.api, input); err == nil {
				a.announce(planned.Plan.Plans)
			}
			return
		}
	}
}

func (a *app) apply(ctx context.Context, paths []string, dryRun, confirmed bool) error {
	input, err := a.applyInput(paths)
	if err != nil {
		return err
	}
	input.Confirm = confirmed
	a.announceApply(ctx, input)
	input.DryRun = dryRun
	response, err := client.Apply(ctx, a.api, input)
	if err != nil {
		return err
	}
	var results []applied
	for _, r := range response.Apply.Results {
		results = append(results, applied{r.Kind, r.Name, r.Id, strings.ToLower(string(r.Outcome)), r.Warnings})
	}
	err = appliedTable.print(a.out, listed(results, nil))
	for _, r := range results {
		for _, warning := range r.Warnings {
			a.out.warnf("%s %s: %s", r.Kind, r.Name, warning)
		}
	}
	if dryRun {
		a.out.notef("This was a dry run: nothing has changed.")
	}
	return err
}
