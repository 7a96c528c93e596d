package cli

import (
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// applyInput reads manifests, with the variables and the files of secrets that they mention. Nothing else leaves this machine.
func (a *app) applyInput(paths []string) (input client.ApplyInput, err error) {
	variables := map[string]string{}
	for _, path := range paths {
		content, err := a.readText(path)
		if err != nil {
			return input, err
		}
		input.Files = append(input.Files, client.ManifestFileInput{Name: displayName(path), Content: content})
		a.expand(content, variables)
		for _, file := range secretFiles(content) {
			file = a.expand(file, variables)
			variables["file:"+file], err = a.readSecret(file)
			if err != nil {
				return input, fault.Invalid("%s: value_file: %v", displayName(path), err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		input.Variables = append(input.Variables, client.PairInput{Name: name, Value: variables[name]})
	}
	return input, nil
}

func displayName(path string) string {
	if path == "-" {
		return stdinName
	}
	return path
}

// readText reads a file, or standard input for -.
func (a *app) readText(path string) (string, error) {
	var content []byte
	var err error
	if path == "-" {
		content, err = io.ReadAll(a.env.Stdin)
	} else {
		content, err = os.ReadFile(path)
	}
	// Refuse invalid bytes, which encoding as JSON would silently replace.
	if err == nil && !utf8.Valid(content) {
		err = fault.Invalid("%s is not UTF-8 text; save it as UTF-8", displayName(path))
	}
	return strings.TrimPrefix(string(content), "\uFEFF"), err
}

// variableReference matches ${NAME}, and $${NAME}, which stands for those characters themselves.
var variableReference = regexp.MustCompile(`(\$?)\$\{(\w+)\}`)

// expand replaces the references in text as the server will, and notes the variables in used.
func (a *app) expand(text string, used map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name := strings.Trim(reference, "${}")
		value, set := a.env.LookupEnv(name)
		if !set {
			return reference
		}
		used[name] = value
		return value
	})
}

// secretFiles returns the value_file of each secret. What is malformed is left to the server to report.
func secretFiles(manifest string) (paths []string) {
	for decoder := yaml.NewDecoder(strings.NewReader(manifest)); ; {
		var node yaml.Node
		if decoder.Decode(&node) != nil {
			return paths
		}
		var secret struct {
			Kind string
			Spec struct {
				ValueFile string `yaml:"value_file"`
			}
		}
		if node.Decode(&secret) == nil && strings.EqualFold(secret.Kind, "secret") && secret.Spec.ValueFile != "" {
			paths = append(paths, secret.Spec.ValueFile)
		}
	}
}
