package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// scan has the flags that choose and name what a scan has found.
type scan struct {
	include, exclude map[string]*regexp.Regexp
	// named is the name that template produces: a stream's for a source, and a table's or the like for a sink.
	named, template string
}

func (a *app) scanCommand() *cobra.Command {
	var name string
	var input client.ScanInput
	var settings props
	direction := client.ConnectionTypeSource
	s := scan{include: map[string]*regexp.Regexp{}, exclude: map[string]*regexp.Regexp{}}
	cmd := a.newCommand(command{
		use: "scan",
		help: `Print a source connection with a stream for each of its tables, as the YAML that apply takes.

For a sink it prints a mapping for each append or change stream. It saves nothing.
The YAML has the properties as they are given, so give a password as the name of a secret.`,
		examples: []string{
			"sluice connection scan --name shop --connector postgres-cdc --prop url=postgres://app@127.0.0.1:5432/shop " +
				"--include-pattern schema-name=public --output-resource-name-template 'stream-name=shop-{table-name}'",
			"sluice connection scan --name dw --type sink --connector postgres --prop url=postgres://app@127.0.0.1:5432/dw " +
				"--include-pattern stream-name=^shop- --output-resource-name-template 'table-name=raw-{stream-name}'",
		},
		run: func(ctx context.Context, _ []string) (err error) {
			input.Properties, err = settings.pairs()
			if err != nil {
				return err
			}
			documentsOf := s.source
			if direction == client.ConnectionTypeSink {
				documentsOf = s.sink
			}
			documents, err := documentsOf(ctx, a, name, input)
			if err != nil {
				return err
			}
			out := *a.out
			if out.format == formatText {
				out.format = formatYAML
			}
			return new(table[document]).print(&out, listed(documents, nil))
		},
	})
	cmd.Flags().StringVar(&name, "name", "", "the connection's name (required)")
	cmd.Flags().StringVar(&input.Connector, "connector", "", "its kind (required)")
	enumFlag(cmd, &direction, client.AllConnectionType, "type", "which way it goes")
	settings.addConnectionFlag(cmd)
	patternFlag(cmd, s.include, "include-pattern", "only tables or streams")
	patternFlag(cmd, s.exclude, "exclude-pattern", "no tables or streams")
	cmd.Flags().Var(parsedValue{"string", func(text string) (err error) {
		var ok bool
		s.named, s.template, ok = strings.Cut(text, "=")
		if !ok {
			err = errors.New("write it as stream-name=shop-{table-name} or, for a sink, table-name=raw-{stream-name}")
		}
		return err
	}}, "output-resource-name-template", "how streams, or a sink's tables, are named (default after the other)")
	require(cmd, "name", "connector")
	return cmd
}

func patternFlag(cmd *cobra.Command, patterns map[string]*regexp.Regexp, name, effect string) {
	cmd.Flags().Var(parsedValue{"string", func(text string) (err error) {
		part, pattern, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write it as table-name=PATTERN, schema-name=PATTERN or stream-name=PATTERN")
		}
		if earlier := patterns[part]; earlier != nil {
			pattern = earlier.String() + "|" + pattern
		}
		patterns[part], err = regexp.Compile(pattern)
		return err
	}}, name, effect+" whose schema-name, table-name or stream-name matches, as `PART=PATTERN` (repeatable)")
}

func (s scan) wants(resource client.Pairs) (bool, error) {
	wanted := true
	for _, part := range slices.Concat(slices.Collect(maps.Keys(s.include)), slices.Collect(maps.Keys(s.exclude))) {
		text, known := resource[part]
		if !known {
			return false, usagef("a pattern is for one of %s, not %s", joined(slices.Sorted(maps.Keys(resource))), fault.Quote(part))
		}
		include, exclude := s.include[part], s.exclude[part]
		wanted = wanted && (include == nil || include.MatchString(text)) && (exclude == nil || !exclude.MatchString(text))
	}
	return wanted, nil
}

func (s scan) nameOf(resource client.Pairs) string {
	var pairs []string
	for part, text := range resource {
		pairs = append(pairs, "{"+part+"}", text)
	}
	return strings.NewReplacer(pairs...).Replace(cmp.Or(s.template, "{table-name}"))
}

type (
	object = map[string]any

	// document is one YAML document of a manifest.
	document struct {
		Kind        string `json:"kind"`
		Metadata    object `json:"metadata"`
		SpecVersion string `json:"spec_version"`
		Spec        object `json:"spec"`
	}
)

const streamNamePart = "stream-name"

func (s scan) source(ctx context.Context, a *app, name string, input client.ScanInput) ([]document, error) {
	if s.named != "" && s.named != streamNamePart {
		return nil, usagef("a source's template names streams, as in stream-name=shop-{table-name}")
	}
	scanned, err := client.ScanSource(ctx, a.api, input)
	if err != nil {
		return nil, err
	}
	found := scanned.ScanSource.Resources
	var streams []document
	var mappings []object
	taken := map[string]bool{}
	for _, r := range found {
		if wanted, err := s.wants(r.Resource); err != nil {
			return nil, err
		} else if !wanted {
			continue
		}
		stream := literal(s.nameOf(r.Resource))
		if taken[stream] {
			return nil, fmt.Errorf("two tables would have the stream %s; put {schema-name} into --output-resource-name-template", fault.Quote(stream))
		}
		taken[stream] = true
		resource := object{}
		for part, text := range r.Resource {
			resource[part] = literal(text)
		}
		mappings = append(mappings, object{"stream_name": stream, "external_resource_specifier": resource})
		streams = append(streams, document{"stream", object{"name": stream}, "v1", object{"schema_v2": object{
			"constraints": object{"primary_key": mapped(r.Schema.PrimaryKey, literal)},
			"fields": mapped(r.Schema.Fields, func(f client.SchemaField) object {
				return object{"kind": "physical", "name": literal(f.Name), "type": f.Type}
			}),
		}}})
	}
	if len(streams) == 0 {
		return nil, fmt.Errorf("the scan found %s, and the patterns leave none", counted(int64(len(found)), "table"))
	}
	return append([]document{connectionDocument(name, "source", input, mappings)}, streams...), nil
}

func (s scan) sink(ctx context.Context, a *app, name string, input client.ScanInput) ([]document, error) {
	var mappings []object
	for st, err := range client.Pages(0, func(first int, after *string) ([]client.Stream, client.PageInfo, error) {
		where := client.StreamWhere{Types: []client.StreamType{client.StreamTypeAppend, client.StreamTypeChange}}
		found, err := client.ListStreams(ctx, a.api, &where, client.StreamSortName, false, first, after)
		return found.Streams.Nodes, found.Streams.PageInfo, err
	}) {
		if err != nil {
			return nil, err
		}
		resource := client.Pairs{streamNamePart: st.Name}
		if wanted, err := s.wants(resource); err != nil {
			return nil, err
		} else if !wanted {
			continue
		}
		mapping := object{"stream_name": literal(st.Name)}
		if s.template != "" {
			mapping["external_resource_specifier"] = object{s.named: literal(s.nameOf(resource))}
		}
		mappings = append(mappings, mapping)
	}
	if mappings == nil {
		return nil, errors.New("no append or change stream matches")
	}
	return []document{connectionDocument(name, "sink", input, mappings)}, nil
}

func connectionDocument(name, direction string, input client.ScanInput, mappings []object) document {
	properties := object{}
	for _, pair := range input.Properties {
		properties[pair.Name] = literal(pair.Value)
	}
	spec := object{"connector": input.Connector, "type": direction, "properties": properties, "stream_mappings": mappings}
	return document{"connection", object{"name": literal(name)}, "v2", spec}
}

// literal escapes ${NAME} in text, so that apply does not read it as a variable.
func literal(text string) string { return variableReference.ReplaceAllString(text, "$$$0") }
