package manifest

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
)

// printable is a document on its way out.
type printable = envelope[any]

// Query prints the definitions of some kinds whose names match a pattern with
// * and ?, as YAML that Apply takes. It leaves secrets out. With no kinds it
// prints those that the caller may read. withStatus adds ids, and what connections and pipelines are doing.
func (s *Service) Query(ctx context.Context, only []string, pattern string, withStatus bool) (string, error) {
	for i, kind := range only {
		if !slices.Contains(kindNames, kind) {
			return "", fault.At(unknownKind(kind), "kinds", i)
		}
	}
	matcher, err := regexp.Compile("^(?s:" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + ")$")
	if err != nil {
		return "", fault.At(fault.Invalid("this is not a pattern of names"), "name")
	}
	var printed []string
	for _, kind := range kinds {
		if len(only) > 0 && !slices.Contains(only, kind.name) {
			continue
		}
		documents, err := kind.list(s, ctx)
		if err != nil && (len(only) > 0 || !fault.Has(err, fault.CodeForbidden)) {
			return "", err
		}
		for _, d := range documents {
			if !withStatus {
				d.Metadata.ID, d.Status = "", nil
			}
			d.Kind = kind.name
			if pattern == "" || matcher.MatchString(d.Metadata.Name) {
				text, err := encode(d)
				if err != nil {
					return "", err
				}
				printed = append(printed, text)
			}
		}
	}
	return strings.Join(printed, "---\n"), nil
}

func encode(d printable) (string, error) {
	var node yaml.Node
	if err := node.Encode(d); err != nil {
		return "", err
	}
	escape(&node)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(&node)
	return text.String(), err
}
