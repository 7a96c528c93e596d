package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) featureCommand() *cobra.Command {
	features := &table[client.Feature]{
		empty:  "No features.",
		header: []string{"NAME", "ENABLED", "DESCRIPTION"},
		row:    func(f client.Feature) []string { return []string{f.Name, yesNo(f.Enabled), f.Description} },
	}
	return newGroup("feature", "features", "Turn feature flags on and off",
		a.newCommand(command{
			use:      "list",
			help:     "List the feature flags.",
			examples: []string{"sluice feature list"},
			run: func(ctx context.Context, _ []string) error {
				found, err := client.ListFeatures(ctx, a.api)
				return features.print(a.out, listed(found.Features, err))
			},
		}),
		a.setFeatureCommand("enable", "Turn a feature on.", "Enabled", true),
		a.setFeatureCommand("disable", "Turn a feature off.", "Disabled", false))
}

func (a *app) setFeatureCommand(verb, help, done string, enabled bool) *cobra.Command {
	return a.newCommand(command{
		use:      verb + " FEATURE",
		help:     help,
		examples: []string{"sluice feature " + verb + " duplicate-actions"},
		run: func(ctx context.Context, args []string) error {
			set, err := client.SetFeature(ctx, a.api, args[0], enabled)
			if err != nil {
				return err
			}
			return a.out.resultf(set.SetFeature.Feature, "%s feature %s", done, set.SetFeature.Feature.Name)
		},
	})
}
