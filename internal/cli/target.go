package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) targetCommand() *cobra.Command {
	return newGroup("target", "targets", "Define and check export targets",
		a.listTargetsCommand(), a.getTargetCommand(), a.createTargetCommand(), a.updateTargetCommand(), a.deleteTargetCommand(),
		a.testTargetCommand(), a.checkTargetCommand(), a.healthChecksCommand(), a.ownersCommand(client.OwnedKindTarget, "warehouse"))
}

func (a *app) listTargetsCommand() *cobra.Command {
	targets := &table[client.Target]{
		empty:  "No targets.",
		header: []string{"ID", "NAME", "CONNECTOR", "HEALTH", "STREAMS", "LOCATION"},
		row: func(t client.Target) []string {
			return []string{t.Id, t.Name, string(t.Connector), string(t.Health), strconv.Itoa(len(t.Streams)), t.Location}
		},
	}
	return targets.pagedCommand(a, command{
		use:      "list",
		help:     "List the export targets.",
		examples: []string{"sluice target list"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]client.Target, client.PageInfo, error) {
		found, err := client.ListTargets(ctx, a.api, first, after)
		return found.Targets.Nodes, found.Targets.PageInfo, err
	})
}

func (a *app) getTarget(ctx context.Context, id string) (*client.Target, error) {
	found, err := client.GetTarget(ctx, a.api, id)
	if found.Target == nil {
		return nil, cmp.Or(err, notFound("target", id))
	}
	return found.Target, err
}

func (a *app) getTargetCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "get TARGET",
		help:     "Show a target's settings, without secrets, and its health.",
		examples: []string{"sluice target get warehouse", "sluice target get warehouse -o json"},
		run: func(ctx context.Context, args []string) error {
			t, err := a.getTarget(ctx, args[0])
			if err != nil {
				return err
			}
			d := details{t.Name}
			d.add("id", t.Id)
			d.add("description", t.Description)
			d.add("connector", string(t.Connector))
			d.add("location", t.Location)
			d.section("properties", sortedRows(t.Properties, func(value string) string { return value }))
			d.addSet("stored secrets", joined(t.Secrets))
			d.add("auto resume", yesNo(t.AutoResume))
			d.add("health", string(t.Health))
			d.addSet("last failure", text(t.HealthMessage))
			d.add("check time", timestamp(t.CheckedAt))
			d.addSet("streams", joined(t.Streams))
			d.add("create time", timestamp(t.CreatedAt))
			d.add("update time", timestamp(t.UpdatedAt))
			return a.out.result(t, d...)
		},
	})
}

func (a *app) checkTargetCommand() *cobra.Command {
	return a.newCommand(command{
		use: "check TARGET",
		help: `Check a target's health now.

The exit status is 1 if the check fails. A healthy target turns unhealthy after
three failures in a row.`,
		examples: []string{"sluice target check warehouse"},
		run: func(ctx context.Context, args []string) error {
			checked, err := client.CheckTarget(ctx, a.api, args[0])
			if err != nil {
				return err
			}
			t := checked.CheckTarget.Target
			if err := a.out.resultf(t, "Target %s is %s", t.Name, t.Health); err != nil || t.HealthMessage == nil {
				return err
			}
			return fmt.Errorf("the check failed: %s", *t.HealthMessage)
		},
	})
}

func (a *app) healthChecksCommand() *cobra.Command {
	checks := &table[client.HealthCheck]{
		empty:  "No checks.",
		header: []string{"TIME", "PASSED", "MESSAGE"},
		row: func(c client.HealthCheck) []string {
			return []string{timestamp(c.CheckedAt), yesNo(c.Passed), text(c.Message)}
		},
	}
	return checks.pagedCommand(a, command{
		use:      "checks TARGET",
		help:     "List a target's health checks, newest first.",
		examples: []string{"sluice target checks warehouse --limit 10"},
	}, func(ctx context.Context, args []string, first int, after *string) ([]client.HealthCheck, client.PageInfo, error) {
		found, err := client.ListHealthChecks(ctx, a.api, args[0], first, after)
		target, err := existing(found.Target, err, "target", args[0])
		return target.HealthChecks.Nodes, target.HealthChecks.PageInfo, err
	})
}
