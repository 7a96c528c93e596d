package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

var definitionTable = &table[client.StreamDefinition]{
	empty:  "No saved definitions.",
	header: []string{"VERSION", "SAVED", "USER"},
	row: func(d client.StreamDefinition) []string {
		return []string{strconv.Itoa(d.Version), timestamp(d.SavedAt), d.User}
	},
}

// versionArg reads argument i, or returns nil if it was not given.
func versionArg(args []string, i int) (*int, error) {
	if i >= len(args) {
		return nil, nil
	}
	version, err := strconv.ParseInt(args[i], 10, 32)
	if err != nil || version < 1 {
		return nil, usagef("%s is not a version; 'sluice stream history' lists them", fault.Quote(args[i]))
	}
	return new(int(version)), nil
}

func linesOf(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func (a *app) streamHistoryCommand() *cobra.Command {
	var limit int
	cmd := a.newCommand(command{
		use:      "history STREAM [VERSION]",
		help:     "List a stream's saved definitions, newest first, or print one as YAML.",
		examples: []string{"sluice stream history german-customers", "sluice stream history german-customers 3"},
		run: func(ctx context.Context, args []string) error {
			version, err := versionArg(args, 1)
			if err != nil {
				return err
			}
			definitions := client.Pages(limit, func(first int, after *string) ([]client.StreamDefinition, client.PageInfo, error) {
				found, err := client.ListDefinitions(ctx, a.api, args[0], first, after)
				stream, err := existing(found.Stream, err, "stream", args[0])
				return stream.Definitions.Nodes, stream.Definitions.PageInfo, err
			})
			if version == nil {
				return definitionTable.print(a.out, definitions)
			}
			for definition, err := range definitions {
				if err != nil {
					return err
				}
				if definition.Version == *version {
					return a.out.result(definition, linesOf(definition.Yaml)...)
				}
			}
			return fault.NotFound("stream %s has no version %d", fault.Quote(args[0]), *version)
		},
	})
	limitFlag(cmd, &limit)
	return cmd
}

func (a *app) streamDiffCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "diff STREAM FROM [TO]",
		help:     "Show how two of a stream's saved definitions differ.\n\nFROM and TO are versions. TO is the newest by default.",
		examples: []string{"sluice stream diff german-customers 3", "sluice stream diff german-customers 1 2"},
		run: func(ctx context.Context, args []string) error {
			from, fromErr := versionArg(args, 1)
			to, toErr := versionArg(args, 2)
			if err := cmp.Or(fromErr, toErr); err != nil {
				return err
			}
			found, err := client.DiffDefinitions(ctx, a.api, args[0], *from, to)
			if found.Stream == nil {
				return cmp.Or(err, notFound("stream", args[0]))
			}
			diff := found.Stream.DefinitionDiff
			if diff == "" {
				a.out.notef("They do not differ.")
				return a.out.result(map[string]string{"diff": diff})
			}
			return a.out.result(map[string]string{"diff": diff}, linesOf(diff)...)
		},
	})
}

func (a *app) restoreStreamCommand() *cobra.Command {
	var plan, confirmed bool
	cmd := a.newCommand(command{
		use: "restore STREAM VERSION",
		help: `Save an earlier definition as a stream's newest.

Its name, description and folder stay. Like any edit, this may reprocess, and then
shows its plan first.`,
		examples: []string{"sluice stream restore german-customers 3 --plan", "sluice stream restore german-customers 3"},
		run: func(ctx context.Context, args []string) error {
			version, err := versionArg(args, 1)
			if err != nil {
				return err
			}
			// Without --plan, ignore a refused plan: the restore reports the same refusal.
			switch planned, err := client.PlanRestore(ctx, a.api, args[0], *version); {
			case plan && err != nil:
				return err
			case plan:
				return a.printPlans(planned.PlanRestore.Plans, planned.PlanRestore.UserErrors)
			case err == nil:
				a.announce(planned.PlanRestore.Plans)
			}
			restored, err := client.RestoreStream(ctx, a.api, args[0], *version, confirmed)
			if err != nil {
				return err
			}
			st := restored.RestoreStream.Stream
			for _, warning := range st.Warnings {
				a.out.warnf("%s", warning)
			}
			return a.out.resultf(st, "Stream %s has the definition of version %d, as version %d", st.Name, *version, st.Version)
		},
	})
	cmd.Flags().BoolVar(&plan, "plan", false, "show what it would do to the target, and change nothing")
	confirmFlag(cmd, &confirmed)
	return cmd
}
