package manifest

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/page"
)

// Query prints the definitions of some kinds whose names match a pattern with
// * and ?, as YAML that Apply takes. It leaves secrets out. With no kinds it
// prints those that the caller may read.
func (s *Service) Query(ctx context.Context, only []string, pattern string) (string, error) {
	for i, kind := range only {
		if !slices.Contains(kinds, kind) {
			return "", fault.At(unknownKind(kind), "kinds", i)
		}
	}
	matcher, err := regexp.Compile("^(?s:" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + ")$")
	if err != nil {
		return "", fault.At(fault.Invalid("this is not a pattern of names"), "name")
	}
	list := map[string]func(context.Context) ([]envelope[any], error){
		kindVocabulary: s.vocabularies, kindTarget: s.targets, kindStream: s.streams,
	}
	var printed []string
	for _, kind := range kinds {
		if len(only) > 0 && !slices.Contains(only, kind) {
			continue
		}
		documents, err := list[kind](ctx)
		if err != nil && (len(only) > 0 || !fault.Has(err, fault.CodeForbidden)) {
			return "", err
		}
		for _, d := range documents {
			if d.Kind = kind; pattern == "" || matcher.MatchString(d.Metadata.Name) {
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

func encode(d envelope[any]) (string, error) {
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

func (s *Service) vocabularies(ctx context.Context) (documents []envelope[any], err error) {
	vocabularies, err := s.Vocabularies.List(ctx)
	for _, v := range vocabularies {
		spec := vocabularySpec{Keys: map[string]string{}}
		for _, key := range v.Keys {
			spec.Keys[key.ShortName()] = string(key.Type)
		}
		documents = append(documents, envelope[any]{Metadata: metadata{Name: v.Name}, Spec: spec})
	}
	return documents, err
}

func (s *Service) targets(ctx context.Context) (documents []envelope[any], err error) {
	for request := (page.Request{First: page.MaxSize}); ; {
		targets, err := s.Targets.List(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, t := range targets.Nodes {
			settings, err := t.Settings(ctx)
			if err != nil {
				return nil, err
			}
			documents = append(documents, envelope[any]{
				Metadata: metadata{Name: t.Name, Description: t.Description},
				Spec:     targetSpec{Connector: t.Spec.Name, Properties: settings.Properties, AutoResume: t.AutoResume},
			})
		}
		if !targets.PageInfo.HasNextPage {
			return documents, nil
		}
		request.After = *targets.PageInfo.EndCursor
	}
}

func (s *Service) streams(ctx context.Context) (documents []envelope[any], err error) {
	streams, err := s.Streams.All(ctx)
	if err != nil {
		return nil, err
	}
	var targetIDs []string
	for _, st := range streams {
		targetIDs = append(targetIDs, st.TargetID())
	}
	targets, err := s.Targets.OfStreams(ctx, targetIDs)
	for _, st := range streams {
		// Ids differ between installations, and names need not.
		if t := targets[st.TargetID()]; t != nil {
			st.Definition.Export.Target = t.Name
		}
		documents = append(documents, envelope[any]{
			Metadata: metadata{Name: st.Name, Description: st.Description, Folder: st.FolderName},
			Spec:     streamSpec{Type: string(st.Type), Spec: st.Definition.Spec},
		})
	}
	return documents, err
}
