package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) termCommand() *cobra.Command {
	return newGroup("term", "terms", "Define filters that streams share",
		a.listTermsCommand(), a.getTermCommand(), a.createTermCommand(), a.updateTermCommand(),
		a.deleteCommand("term", "german", "Delete a term that no stream or other term uses.", func(ctx context.Context, id string) (client.Deletion, error) {
			deleted, err := client.DeleteTerm(ctx, a.api, id)
			return deleted.DeleteTerm, err
		}),
		a.ownersCommand(client.OwnedKindTerm, "german"))
}

func (a *app) listTermsCommand() *cobra.Command {
	terms := &table[client.Term]{
		empty:  "No terms.",
		header: []string{"ID", "NAME", "STREAMS", "DESCRIPTION"},
		row: func(t client.Term) []string {
			return []string{t.Id, t.Name, cmp.Or(joined(t.Streams), "-"), t.Description}
		},
	}
	return terms.pagedCommand(a, command{
		use:      "list",
		help:     "List the terms, with the streams that use them.",
		examples: []string{"sluice term list"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]client.Term, client.PageInfo, error) {
		found, err := client.ListTerms(ctx, a.api, first, after)
		return found.Terms.Nodes, found.Terms.PageInfo, err
	})
}

func (a *app) getTermCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "get TERM",
		help:     "Show a term's filter and the streams that use it.\n\nTo see its records, run: sluice records list --filter '{term: NAME}'",
		examples: []string{"sluice term get german"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.GetTerm(ctx, a.api, args[0])
			t := found.Term
			if t == nil {
				return cmp.Or(err, notFound("term", args[0]))
			}
			d := details{t.Name}
			d.add("id", t.Id)
			d.add("description", t.Description)
			d.add("filter", inline(t.Filter))
			d.addSet("streams", joined(t.Streams))
			d.add("create time", timestamp(t.CreatedAt))
			d.add("update time", timestamp(t.UpdatedAt))
			return a.out.result(t, d...)
		},
	})
}

func (a *app) createTermCommand() *cobra.Command {
	var input client.CreateTermInput
	var filter *client.FilterInput
	cmd := a.newCommand(command{
		use:      "create",
		help:     "Create a term.\n\nA stream or another term uses it by putting {term: NAME} where a rule could stand.",
		examples: []string{"sluice term create --name german --filter '{field: customer.Country, op: equals, value: Germany}'"},
		run: func(ctx context.Context, _ []string) error {
			input.Filter = *filter
			created, err := client.CreateTerm(ctx, a.api, input)
			return a.out.created("term", created.CreateTerm.Term, err)
		},
	})
	cmd.Flags().StringVar(&input.Name, "name", "", "its name (required)")
	optionalFlag(cmd, &input.Description, "description", "what it means")
	filterFlag(cmd, &filter)
	require(cmd, "name", "filter")
	return cmd
}

func (a *app) updateTermCommand() *cobra.Command {
	var input client.UpdateTermInput
	var plan bool
	cmd := a.newCommand(command{
		use: "update TERM",
		help: `Change a term's name, description or filter.

A new filter edits every stream that uses the term, all of them or none, and shows
their plans first. It needs the right to change each of those streams.`,
		examples: []string{
			"sluice term update german --filter '{field: customer.Country, op: in, value: [Germany, Austria]}' --plan",
			"sluice term update german --name german-speaking",
		},
		run: func(ctx context.Context, args []string) error {
			// Without --plan, ignore a refused plan: the update reports the same refusal.
			switch planned, err := client.PlanTerm(ctx, a.api, args[0], input); {
			case plan && err != nil:
				return err
			case plan:
				return a.printPlans(planned.PlanTerm.Plans, planned.PlanTerm.UserErrors)
			case err == nil:
				a.announce(planned.PlanTerm.Plans)
			}
			updated, err := client.UpdateTerm(ctx, a.api, args[0], input)
			return a.out.updated("term", updated.UpdateTerm.Term, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "its new name, which its users follow")
	optionalFlag(cmd, &input.Description, "description", "what it means")
	filterFlag(cmd, &input.Filter)
	requireAny(cmd)
	cmd.Flags().BoolVar(&plan, "plan", false, "show what it would do to the streams' targets, and change nothing")
	return cmd
}
