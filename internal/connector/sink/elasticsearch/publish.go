package elasticsearch

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Publish implements connector.BatchTarget. While something stands in its way, readers keep the old index.
func (t *target) Publish(ctx context.Context, container connector.Container, load connector.Load, _ connector.Fence) error {
	found, err := t.lookUp(ctx, container)
	if err != nil {
		return err
	}
	loaded, exists := found.named(indexName(container, load))
	if !exists {
		return connector.ErrLost
	}
	if loaded.staging {
		if err := t.finish(ctx, found, load); err != nil {
			return err
		}
		if err := t.swap(ctx, found, load); err != nil {
			return t.unblock(ctx, found, err)
		}
		found, err = t.lookUp(ctx, container)
		if err != nil {
			return err
		}
	}
	return t.deleteRetired(ctx, found)
}

// finish makes a load's index ready for readers. It refuses if switching to it would lose values or break an alias's filter.
func (c *client) finish(ctx context.Context, found indexes, load connector.Load) error {
	if err := found.usable(); err != nil {
		return err
	}
	name := indexName(found.container, load)
	before, err := c.earlierIndexes(ctx, found, load)
	if err != nil {
		return err
	}
	loaded, _ := found.named(name)
	next := successor{name: name, sent: loaded.Fields}
	next.layout, err = c.layoutOf(ctx, name)
	if err != nil {
		return err
	}
	obstacles, err := c.obstacles(ctx, before, load, next)
	if err != nil {
		return err
	}
	if len(obstacles) > 0 {
		return fault.Conflict("index %q keeps its old documents for now. %s", found.container.Name, strings.Join(obstacles, " "))
	}
	// Fields may have been added while the load ran.
	if err := c.keepAddedFields(ctx, before, name); err != nil {
		return err
	}
	request := esapi.IndicesPutSettingsRequest{Index: []string{url.PathEscape(name)}, Body: encode(object{"index.refresh_interval": nil})}
	if err := c.change(ctx, request); err != nil {
		return fmt.Errorf("turn on refreshes of index %q: %w", name, err)
	}
	return c.refresh(ctx, name)
}

// swap atomically points the container's alias at a load's index.
func (c *client) swap(ctx context.Context, found indexes, load connector.Load) error {
	alias, name := found.container.Name, indexName(found.container, load)
	var changes actions
	for _, index := range found.all {
		switch {
		case index.name == name, index.retired():
		case index.outlasts(load):
			// Earlier events stay where they are, under the mapping that they were written with.
			changes.point(alias, index.name, false)
			if index.leads() {
				changes.share(index, name)
			}
		case index.ours && (index.visible || index.published()):
			changes.retire(index, name)
		case index.ours:
			changes.delete(index.name)
		case index.visible:
			if err := c.setAside(ctx, found, index, &changes); err != nil {
				return err
			}
		}
	}
	changes.detach(stagingAlias(name), name)
	changes.point(alias, name, true)
	return c.apply(ctx, changes)
}

func (c *client) refresh(ctx context.Context, name string) error {
	var result struct {
		Shards struct{ Successful, Failed int } `json:"_shards"`
	}
	if err := c.do(ctx, esapi.IndicesRefreshRequest{Index: []string{url.PathEscape(name)}}, &result); err != nil {
		return fmt.Errorf("refresh index %q: %w", name, err)
	}
	if result.Shards.Failed > 0 || result.Shards.Successful == 0 {
		return fmt.Errorf("refresh index %q: not all of its shards are available", name)
	}
	return nil
}
