package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	settingRememberDeletes = "index.gc_deletes"
	// rememberDeletes is how long a deleted document's version still stops an older
	// write. The default, a minute, is no longer than a stale worker's last write may take.
	rememberDeletes = "5m"
)

// prepare makes a load's index, unless it exists, and gives it the fields that were added to the earlier index.
func (c *client) prepare(ctx context.Context, found indexes, load connector.Load) error {
	name := indexName(found.container, load)
	if _, exists := found.named(name); !exists {
		if err := c.create(ctx, found.container, name); err != nil {
			return err
		}
	}
	before, err := c.earlierIndexes(ctx, found, load)
	if err != nil {
		return err
	}
	err = c.keepAddedFields(ctx, before, name)
	if fault.Has(err, fault.CodeConflict) {
		// Delete the index. The user is asked to add a template, which applies only if the next attempt creates the index again.
		var undo actions
		undo.delete(name)
		return errors.Join(err, c.apply(ctx, undo))
	}
	return err
}

func (c *client) create(ctx context.Context, container connector.Container, name string) error {
	mapping, err := mappingOf(container)
	if err != nil {
		return err
	}
	mark := stamp{Owner: container.Owner, Name: container.Name, Mode: container.Mode, Fields: slices.Sorted(maps.Keys(mapping.fields))}
	settings := object{
		"index.refresh_interval":           "-1",
		"index.mapping.total_fields.limit": mapping.fieldLimit(),
		settingRememberDeletes:             rememberDeletes,
	}
	request := func() error {
		return c.change(ctx, esapi.IndicesCreateRequest{Index: url.PathEscape(name), Body: encode(object{
			"aliases":  object{stagingAlias(name): object{}},
			"settings": settings,
			"mappings": object{"_meta": object{"sluice": mark}, "dynamic": "strict", "properties": mapping.fields},
		})})
	}
	err = request()
	if strings.Contains(answerIn(err).reason, settingRememberDeletes) {
		// Elastic Cloud Serverless does not offer this setting.
		delete(settings, settingRememberDeletes)
		err = request()
	}
	if strings.Contains(answerIn(err).reason, "creates data streams only") {
		return fault.At(fault.Conflict("the %s", reservedName(container)), "name")
	}
	if err != nil {
		return fmt.Errorf("create index %q: %w", name, err)
	}
	return nil
}

// reservedName explains that a template reserves the container's index names. The caller puts "the" before it.
func reservedName(container connector.Container) string {
	return fmt.Sprintf("cluster has an index template that keeps the names %q for data streams, as Elasticsearch does with those that start with "+
		"logs-, metrics- or synthetics-; choose another name, or add a template of a higher priority for these", container.Name+indexInfix+"*")
}

// isForDataStreams reports whether the template that applies to a name allows no plain index.
// It is false if the server does not show its templates. Creating the index then tells.
func (c *client) isForDataStreams(ctx context.Context, name string) bool {
	var answer struct {
		Templates []struct {
			Template struct {
				Patterns   []string `json:"index_patterns"`
				Priority   int64
				DataStream *struct{} `json:"data_stream"`
			} `json:"index_template"`
		} `json:"index_templates"`
	}
	const within = "index_templates.index_template."
	request := esapi.IndicesGetIndexTemplateRequest{FilterPath: []string{within + "index_patterns", within + "priority", within + "data_stream"}}
	if c.do(ctx, request, &answer) != nil {
		return false
	}
	reserved, highest := false, int64(-1)
	for _, listed := range answer.Templates {
		template := listed.Template
		if template.Priority > highest && slices.ContainsFunc(template.Patterns, func(pattern string) bool { return matches(pattern, name) }) {
			reserved, highest = template.DataStream != nil, template.Priority
		}
	}
	return reserved
}
