package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/cli/client"
)

// definition is a document as the server prints it, with its id and status.
type definition struct {
	Kind     string `yaml:"kind"`
	Metadata struct {
		Name        string `yaml:"name"`
		Description string `yaml:"description,omitempty"`
		Folder      string `yaml:"folder,omitempty"`
		ID          string `yaml:"id,omitempty"`
	} `yaml:"metadata"`
	SpecVersion string    `yaml:"spec_version,omitempty"`
	Spec        yaml.Node `yaml:"spec,omitempty"`
	Status      *struct {
		Properties map[string]string `yaml:"properties,omitempty"`
		Rest       object            `yaml:",inline"`
	} `yaml:"status,omitempty"`
}

var manifestKinds = []string{"vocabulary", "secret", "target", "term", "stream", "connection", "pipeline"}

func (a *app) queryCommand() *cobra.Command {
	var kinds []string
	var name *string
	var keepIDs, noSpec, noStatus, stabilize bool
	var op operation
	var timeout time.Duration
	cmd := a.newCommand(command{
		use: "query",
		help: `Print definitions as the YAML that apply takes, without secrets.

Connections and pipelines come with their status, which apply ignores. With -X it
acts on what it finds instead; to delete, it needs --name or --kind.`,
		examples: []string{"sluice query --export", "sluice query --kind stream --name 'german-*'", "sluice query --name 'shop-*' -X activate --stabilize"},
		run: func(ctx context.Context, _ []string) error {
			if op == operationDelete && name == nil && kinds == nil {
				return usagef("this would delete everything; say what with --name or --kind")
			}
			found, err := a.definitions(ctx, kinds, name)
			if err != nil {
				return err
			}
			var results []applied
			if op != "" {
				results, err = a.operate(ctx, op, found)
			}
			if err == nil && stabilize {
				found, err = a.stabilize(ctx, kinds, name, timeout)
			}
			if op != "" {
				return errors.Join(operatedTable.print(a.out, listed(results, nil)), err)
			}
			for i := range found {
				d := &found[i]
				if !keepIDs {
					d.Metadata.ID = ""
				}
				if noSpec {
					d.Spec = yaml.Node{}
				}
				if noStatus {
					d.Status = nil
				}
			}
			return errors.Join(a.printDefinitions(found), err)
		},
	})
	flags := cmd.Flags()
	flags.StringSliceVar(&kinds, "kind", nil, "only these kinds: "+joined(manifestKinds))
	optionalFlag(cmd, &name, "name", "only names that match this pattern, with * and ? as wildcards")
	flags.BoolVar(&keepIDs, "keep-ids", false, "add each id to its metadata")
	flags.BoolVar(&noSpec, "no-spec", false, "leave the spec out")
	flags.BoolVar(&noStatus, "no-status", false, "leave the status out")
	flags.BoolVar(&noStatus, "export", false, "the same as --no-status")
	flags.VarP(enumValue[operation]{&op, operations}, "operation", "X", "what to do to each: "+joined(client.Words(operations)))
	flags.BoolVar(&stabilize, "stabilize", false, "wait until nothing is starting, and fail if anything has failed")
	timeoutFlag(cmd, &timeout, time.Minute)
	completeFlag(cmd, "kind", completeWords(manifestKinds))
	completeFlag(cmd, "operation", completeWords(operations))
	return cmd
}

func (a *app) definitions(ctx context.Context, kinds []string, name *string) (found []definition, err error) {
	response, err := client.GetManifest(ctx, a.api, kinds, name)
	for decoder := yaml.NewDecoder(strings.NewReader(response.Manifest)); err == nil; {
		var d definition
		if err := decoder.Decode(&d); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("read the server's manifest: %w", err)
		}
		if d.Status != nil && d.Status.Properties["url"] != "" {
			d.Status.Properties["url"] = a.api.absolute(d.Status.Properties["url"])
		}
		found = append(found, d)
	}
	return found, err
}

// stabilize returns the definitions once none of them is starting.
func (a *app) stabilize(ctx context.Context, kinds []string, name *string, timeout time.Duration) (found []definition, err error) {
	first := func(state client.FlowState) int {
		return slices.IndexFunc(found, func(d definition) bool { return d.Status != nil && d.Status.Rest["actual_state"] == string(state) })
	}
	deadline := time.Now().Add(timeout)
	err = poll(ctx, func() (bool, error) {
		found, err = a.definitions(ctx, kinds, name)
		return first(client.FlowStateStarting) < 0 || time.Now().After(deadline), err
	})
	if i := first(client.FlowStateFailed); i >= 0 {
		failure, _ := found[i].Status.Rest["last_runtime_error"].(object)
		err = fmt.Errorf("%s %q has failed: %v", found[i].Kind, found[i].Metadata.Name, failure["message"])
	} else if i := first(client.FlowStateStarting); i >= 0 && err == nil {
		err = fmt.Errorf("%s %q is still starting after %s", found[i].Kind, found[i].Metadata.Name, timeout)
	}
	return found, err
}

func (a *app) printDefinitions(found []definition) error {
	encoder := yaml.NewEncoder(a.env.Stdout)
	encoder.SetIndent(2)
	for _, d := range found {
		var err error
		if a.out.format == formatJSON {
			err = a.printAsJSON(d)
		} else {
			err = encoder.Encode(d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printAsJSON(d definition) error {
	var node yaml.Node
	var members object
	if err := errors.Join(node.Encode(d), node.Decode(&members)); err != nil {
		return err
	}
	return a.out.encode(members)
}
