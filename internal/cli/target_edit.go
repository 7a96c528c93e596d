package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// props are the values of --prop.
type props []string

func (p *props) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(p), "prop", nil, "a setting, as `NAME=VALUE`; 'sluice connector get' lists them (repeatable)")
}

// pairs returns the settings as they were given, empty ones too.
func (p props) pairs() ([]client.PairInput, error) {
	pairs := make([]client.PairInput, len(p))
	for i, prop := range p {
		var ok bool
		pairs[i].Name, pairs[i].Value, ok = strings.Cut(prop, "=")
		if !ok {
			return nil, usagef("write each --prop as NAME=VALUE") // Not quoted, as it may be a secret.
		}
	}
	return pairs, nil
}

// over applies these settings to those of a saved target, which may be nil.
func (p props) over(saved *client.Target) ([]client.PairInput, error) {
	settings := map[string]string{}
	var secrets []string
	if saved != nil {
		maps.Copy(settings, saved.Properties)
		secrets = saved.Secrets
	}
	given, err := p.pairs()
	if err != nil {
		return nil, err
	}
	for _, prop := range given {
		settings[prop.Name] = prop.Value
		// A setting is removed by leaving it out, but a secret by sending it empty.
		if prop.Value == "" && !slices.Contains(secrets, prop.Name) {
			delete(settings, prop.Name)
		}
	}
	return mapped(slices.Sorted(maps.Keys(settings)), func(name string) client.PairInput {
		return client.PairInput{Name: name, Value: settings[name]}
	}), nil
}

const autoResumeUsage = "let streams that its health stopped go on by themselves once it is healthy"

func (a *app) connectorFlag(cmd *cobra.Command, connector *string) {
	cmd.Flags().StringVar(connector, "connector", "", "its kind; 'sluice connector list' lists them")
	completeFlag(cmd, "connector", a.completeNames("CONNECTOR"))
}

// warnIfFailing takes nil for a target that was not saved.
func (a *app) warnIfFailing(t *client.Target) {
	if t != nil && t.HealthMessage != nil {
		a.out.warnf("target %s is saved, but its check failed: %s", t.Name, *t.HealthMessage)
	}
}

func (a *app) createTargetCommand() *cobra.Command {
	var input client.CreateTargetInput
	var settings props
	cmd := a.newCommand(command{
		use: "create",
		help: `Create an export target.

A setting that the target refuses, such as a wrong password, blocks the save. A
target that does not answer is saved as UNHEALTHY. Other users of this machine can
see a command's arguments: to keep a secret from them, use 'sluice apply' and ${NAME}.`,
		examples: []string{
			"sluice target create --name warehouse --connector postgres --prop url=postgres://app@127.0.0.1:5432/dw",
			"sluice target create --name drop --connector file --prop url=nightly --prop format=csv --prop schedule=daily",
		},
		run: func(ctx context.Context, _ []string) (err error) {
			input.Properties, err = settings.over(nil)
			if err != nil {
				return err
			}
			created, err := client.CreateTarget(ctx, a.api, input)
			a.warnIfFailing(created.CreateTarget.Target)
			return a.out.created("target", created.CreateTarget.Target, err)
		},
	})
	cmd.Flags().StringVar(&input.Name, "name", "", "its name")
	optionalFlag(cmd, &input.Description, "description", "what it is")
	a.connectorFlag(cmd, &input.Connector)
	settings.addFlag(cmd)
	cmd.Flags().BoolVar(&input.AutoResume, "auto-resume", true, autoResumeUsage)
	require(cmd, "name", "connector")
	return cmd
}

func (a *app) updateTargetCommand() *cobra.Command {
	var input client.UpdateTargetInput
	var settings props
	var autoResume bool
	var cmd *cobra.Command
	cmd = a.newCommand(command{
		use: "update TARGET",
		help: `Change an export target.

Only the named settings change, and --prop NAME= removes one. A new location
reprocesses the target's streams; new credentials do not. A stored secret must be
given again with a new host, port, scheme or TLS setting.`,
		examples: []string{"sluice target update warehouse --prop schema=sales", "sluice target update warehouse --auto-resume=false"},
		run: func(ctx context.Context, args []string) error {
			if cmd.Flags().Changed("auto-resume") {
				input.AutoResume = &autoResume
			}
			if len(settings) > 0 {
				saved, err := a.getTarget(ctx, args[0])
				if err != nil {
					return err
				}
				// The version keeps the settings read here from undoing someone else's edit.
				input.ExpectedVersion = &saved.Version
				input.Properties, err = settings.over(saved)
				if err != nil {
					return err
				}
			}
			updated, err := client.UpdateTarget(ctx, a.api, args[0], input)
			a.warnIfFailing(updated.UpdateTarget.Target)
			return a.out.updated("target", updated.UpdateTarget.Target, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "its new name")
	optionalFlag(cmd, &input.Description, "description", "what it is")
	settings.addFlag(cmd)
	cmd.Flags().BoolVar(&autoResume, "auto-resume", false, autoResumeUsage)
	cmd.MarkFlagsOneRequired("name", "description", "prop", "auto-resume")
	return cmd
}

func (a *app) deleteTargetCommand() *cobra.Command {
	return a.deleteCommand("target", "warehouse", "Delete an export target that no stream uses.", func(ctx context.Context, id string) (client.Deletion, error) {
		deleted, err := client.DeleteTarget(ctx, a.api, id)
		return deleted.DeleteTarget, err
	})
}

func (a *app) testTargetCommand() *cobra.Command {
	var input client.TestTargetInput
	var settings props
	cmd := a.newCommand(command{
		use:  "test [TARGET]",
		help: "Try settings without saving them.\n\nWith TARGET, its saved settings and secrets stand in for those that are not given.\nA secret must be given again for a new host, port, scheme or TLS setting.",
		examples: []string{
			"sluice target test --connector postgres --prop url=postgres://app@127.0.0.1:5432/dw",
			"sluice target test warehouse --prop schema=sales",
		},
		run: func(ctx context.Context, args []string) (err error) {
			var saved *client.Target
			input.Target = optionalArg(args, 0)
			switch {
			case input.Target != nil:
				saved, err = a.getTarget(ctx, args[0])
				if err != nil {
					return err
				}
				input.Connector = cmp.Or(input.Connector, string(saved.Connector))
			case input.Connector == "":
				return usagef("give a saved target or --connector")
			}
			input.Properties, err = settings.over(saved)
			if err != nil {
				return err
			}
			tested, err := client.TestTarget(ctx, a.api, input)
			if err != nil {
				return err
			}
			return a.out.result(map[string]bool{"passed": tested.TestTarget.Passed}, "The target answered and took the settings.")
		},
	})
	a.connectorFlag(cmd, &input.Connector)
	settings.addFlag(cmd)
	return cmd
}
