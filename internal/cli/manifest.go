package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/client"
	"github.com/sluice/sluice/internal/fault"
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
	var dryRun bool
	cmd := a.newCommand(command{
		use: "apply FILE...",
		help: `Create or update the vocabularies, targets and streams in YAML files.

All of it is applied or none, by kind and name, in the order of its dependencies.
${NAME} stands for an environment variable, and an unset one is refused. A secret
that is left out is kept. FILE may be - for standard input.`,
		examples: []string{"sluice apply streams.yaml", "sluice apply targets.yaml streams.yaml --dry-run"},
		run:      func(ctx context.Context, args []string) error { return a.apply(ctx, args, dryRun) },
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "report the results and change nothing")
	return cmd
}

func (a *app) apply(ctx context.Context, paths []string, dryRun bool) error {
	files, err := a.readManifests(paths)
	if err != nil {
		return err
	}
	response, err := client.Apply(ctx, a.api, client.ApplyInput{Files: files, Variables: a.mentionedVariables(files), DryRun: dryRun})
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

func (a *app) readManifests(paths []string) ([]client.ManifestFileInput, error) {
	files := make([]client.ManifestFileInput, len(paths))
	for i, path := range paths {
		var content []byte
		var err error
		if path == "-" {
			path = stdinName
			content, err = io.ReadAll(a.env.Stdin)
		} else {
			content, err = os.ReadFile(path)
		}
		if err != nil {
			return nil, err
		}
		// JSON would replace the bad bytes without a word.
		if !utf8.Valid(content) {
			return nil, fault.Invalid("%s is not UTF-8 text; save it as UTF-8", path)
		}
		files[i] = client.ManifestFileInput{Name: path, Content: string(content)}
	}
	return files, nil
}

// variableReference matches ${NAME}, and $${NAME}, which stands for those characters themselves.
var variableReference = regexp.MustCompile(`(\$?)\$\{(\w+)\}`)

// mentionedVariables returns the only part of the environment that leaves this machine.
func (a *app) mentionedVariables(files []client.ManifestFileInput) []client.PairInput {
	var variables []client.PairInput
	seen := map[string]bool{}
	for _, file := range files {
		for _, match := range variableReference.FindAllStringSubmatch(file.Content, -1) {
			literal, name := match[1] != "", match[2]
			if value, set := a.env.LookupEnv(name); set && !literal && !seen[name] {
				seen[name] = true
				variables = append(variables, client.PairInput{Name: name, Value: value})
			}
		}
	}
	return variables
}

func (a *app) queryCommand() *cobra.Command {
	var kinds []string
	var name *string
	cmd := a.newCommand(command{
		use:      "query",
		help:     "Print definitions as the YAML that apply takes, without secrets.",
		examples: []string{"sluice query", "sluice query --kind stream --name 'german-*'"},
		run: func(ctx context.Context, _ []string) error {
			found, err := client.GetManifest(ctx, a.api, kinds, name)
			if err != nil {
				return err
			}
			if a.out.format == formatJSON {
				return a.printAsJSON(found.Manifest)
			}
			_, err = io.WriteString(a.env.Stdout, found.Manifest)
			return err
		},
	})
	flags := cmd.Flags()
	flags.StringSliceVar(&kinds, "kind", nil, "only these kinds: vocabulary, target, stream")
	optionalFlag(cmd, &name, "name", "only names that match this pattern, with * and ? as wildcards")
	flags.Bool("export", false, "leave the status out, as is always done")
	flags.Bool("no-status", false, "the same as --export")
	completeFlag(cmd, "kind", completeWords([]string{"vocabulary", "target", "stream"}))
	return cmd
}

func (a *app) printAsJSON(manifest string) error {
	decoder := yaml.NewDecoder(strings.NewReader(manifest))
	for {
		var document map[string]any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read the server's manifest: %w", err)
		}
		if err := a.out.encode(document); err != nil {
			return err
		}
	}
}
