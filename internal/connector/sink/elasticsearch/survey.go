package elasticsearch

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

var _ connector.Surveyor = (*target)(nil)

// Survey implements connector.Surveyor.
func (t *target) Survey(ctx context.Context, container connector.Container, load connector.Load) (survey connector.Survey, err error) {
	found, err := t.lookUp(ctx, container)
	if err != nil {
		return survey, err
	}
	for _, index := range found.all {
		if err := t.measure(ctx, container, index, &survey); err != nil {
			return survey, err
		}
	}
	before, err := t.earlierIndexes(ctx, found, load)
	if err != nil {
		return survey, err
	}
	mapping, err := mappingOf(container)
	if err != nil {
		return survey, err
	}
	next := newLayout(mapping.fields)
	for _, e := range before {
		if e.leads() {
			next.add("", e.additions(next))
		}
		// Added fields count as kept only if their index stays. If it is replaced, their values are reported as an obstacle.
		if e.outlasts(load) {
			survey.KeptColumns = append(survey.KeptColumns, e.added...)
		}
	}
	survey.Obstacles, err = t.obstacles(ctx, before, load, successor{layout: next})
	if err != nil {
		return survey, err
	}
	if t.isForDataStreams(ctx, indexName(container, load)) {
		survey.Obstacles = append(survey.Obstacles, "The "+reservedName(container)+".")
	}
	return survey, nil
}

// measure adds an index to a survey, if readers of the container's name see it or will again.
func (c *client) measure(ctx context.Context, container connector.Container, index index, survey *connector.Survey) error {
	if !index.visible && !index.published() {
		return nil
	}
	documents, err := c.count(ctx, index.name, object{"match_all": object{}})
	if err != nil {
		return err
	}
	if index.ours {
		survey.Rows += documents
		return nil
	}
	held, err := c.layoutOf(ctx, index.name)
	survey.Foreign = append(survey.Foreign, connector.Foreign{Name: index.name, Rows: documents, Columns: held.names(), Copy: keptName(container, index)})
	return err
}

// obstacles says, in a sentence each, why an index cannot take over from the earlier ones.
func (c *client) obstacles(ctx context.Context, before []earlier, load connector.Load, next successor) (sentences []string, err error) {
	nextTypes := next.layout.types()
	for _, e := range before {
		types := e.layout.types()
		maps.DeleteFunc(types, func(path, held string) bool { return nextTypes[path] == held })
		changed := slices.Sorted(maps.Keys(types))
		for _, alias := range e.usersAliases() {
			if read := e.aliases[alias].reads(changed); len(read) > 0 {
				sentences = append(sentences, fmt.Sprintf(
					"The filter of the alias %q depends on the fields %q, which would be removed or change their type; "+
						"change or remove the alias, or keep those fields as they are.", alias, read))
			}
		}
		for _, alias := range c.unmovable(ctx, e.usersAliases()) {
			sentences = append(sentences, fmt.Sprintf(
				"The credentials may not move the alias %q to a new index; give them the index privilege manage on it.", alias))
		}
		if e.outlasts(load) {
			continue
		}
		lost, err := c.lostFields(ctx, e, next)
		if err != nil {
			return nil, err
		}
		if len(lost) > 0 {
			sentences = append(sentences, fmt.Sprintf(
				"The fields %q were added to index %q by hand, and a new load would lose their values; "+
					"save those elsewhere, and then remove them from the documents or delete the index.", lost, e.name))
		}
	}
	slices.Sort(sentences)
	return slices.Compact(sentences), nil
}

// count refreshes first, so that the latest writes are counted too.
func (c *client) count(ctx context.Context, index string, query object) (int64, error) {
	if err := c.refresh(ctx, index); err != nil {
		return 0, err
	}
	var answer struct {
		Count  int64
		Shards struct{ Failed int } `json:"_shards"`
	}
	err := c.do(ctx, esapi.CountRequest{Index: []string{url.PathEscape(index)}, Body: encode(object{"query": query})}, &answer)
	switch {
	case answerIn(err).status == http.StatusForbidden:
		return 0, fault.Forbidden("%v; give the credentials the index privilege read on %q", err, index)
	case err != nil:
		return 0, fmt.Errorf("count the documents of index %q: %w", index, err)
	case answer.Shards.Failed > 0:
		return 0, fmt.Errorf("count the documents of index %q: not all of its shards are available", index)
	}
	return answer.Count, nil
}
