package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) explainCommand() *cobra.Command {
	return a.newCommand(command{
		use: "explain STREAM CODE",
		help: `Show why a stream does or does not send a record, and as what.

It lists each filter rule with the value that it saw, what each action did, the row
as it is sent, and whether that is delivered, queued or parked. Without the Records
claim, only values that go out masked are shown.`,
		examples: []string{"sluice stream explain german-customers '/Customer#import:2'"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.Explain(ctx, a.api, args[0], args[1])
			if err != nil {
				return err
			}
			return a.out.result(found.Explain, explanationLines(args[1], found.Explain)...)
		},
	})
}

func explanationLines(record string, x client.Explanation) details {
	shown := func(value *string) string {
		if value == nil && x.Withheld {
			return "(withheld)"
		}
		return quoted(value)
	}
	lines := details{"Record " + record}
	lines.add("Passes the filter", yesNo(x.Matches))
	lines.add("Delivery", fmt.Sprintf("%s. %s", x.Delivery, x.DeliveryDetail))
	lines.section("Filter", mapped(x.Rules, func(rule client.RuleVerdict) [2]string {
		line := strings.Repeat("  ", rule.Depth) + map[bool]string{true: "pass", false: "FAIL"}[rule.Passed] + "  " + rule.Description
		if rule.Field != nil {
			line += ", saw " + shown(rule.Value)
		}
		return [2]string{line}
	}))
	lines.section("Actions", mapped(x.Actions, func(effect client.ActionEffect) [2]string {
		did := joined(mapped(effect.Changes, func(v client.ValueChange) string {
			return fmt.Sprintf("%s: %s → %s", v.Name, shown(v.Before), shown(v.After))
		}))
		switch {
		case effect.Error != nil:
			did = "failed: " + *effect.Error
		case !effect.Ran:
			did = "did not run"
		case did == "":
			did = "changed nothing"
		}
		return [2]string{strings.TrimSpace(strings.ToLower(string(effect.Type)) + " " + text(effect.Field)), did}
	}))
	lines.section("Row", mapped(x.Row, func(cell client.Cell) [2]string { return [2]string{cell.Name, shown(cell.Value)} }))
	return lines
}
