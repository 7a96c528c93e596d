package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/connector"
)

// A difference load of a synchronized index begins with a clone of the published one. The cluster makes that from the index's
// files, so it takes moments. The difference goes to the clone, which is then published as any other load is.

// cloningAlias is on an index while Sluice blocks writes to it in order to clone it. It tells that block from one that a user has set.
func cloningAlias(index string) string { return index + "-cloning" }

// prepareDifference makes the index of a difference load, unless it exists.
func (c *client) prepareDifference(ctx context.Context, found indexes, load connector.Load) error {
	source, exists := found.find(func(i index) bool { return i.published() && i.written })
	if !exists || source.Mode != found.container.Mode {
		return connector.ErrNeedsFullLoad
	}
	if source.Mode == connector.EventLog {
		return c.prepare(ctx, found, load)
	}
	name := indexName(found.container, load)
	if _, exists := found.named(name); exists {
		return nil
	}
	if source.blocked {
		return c.cloneForLoad(ctx, source.name, name)
	}

	var mark actions
	mark.attach(cloningAlias(source.name), source.name, nil)
	if err := c.apply(ctx, mark); err != nil {
		return err
	}
	err := orFullLoad(c.change(ctx, esapi.IndicesAddBlockRequest{Index: []string{url.PathEscape(source.name)}, Block: "write"}))
	if err == nil {
		err = c.cloneForLoad(ctx, source.name, name)
	}
	return errors.Join(err, c.endCloning(ctx, source.name))
}

func (c *client) cloneForLoad(ctx context.Context, source, name string) error {
	body := encode(object{"settings": object{"index.blocks.write": nil}, "aliases": object{stagingAlias(name): object{}}})
	return orFullLoad(c.change(ctx, esapi.IndicesCloneRequest{Index: url.PathEscape(source), Target: url.PathEscape(name), Body: body}))
}

// orFullLoad asks for a full load if the cluster does not offer or allow a step of cloning, as Elastic Cloud Serverless does not.
func orFullLoad(err error) error {
	refusals := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone}
	switch {
	case err == nil:
		return nil
	case slices.Contains(refusals, answerIn(err).status):
		return connector.ErrNeedsFullLoad
	}
	return fmt.Errorf("clone the index: %w", err)
}

func (i index) isBeingCloned() bool {
	_, marked := i.aliases[cloningAlias(i.name)]
	return marked
}

// endCloning lets an index be written again, also if ctx has ended.
func (c *client) endCloning(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unblockTimeout)
	defer cancel()
	if err := c.allowWrites(ctx, name); err != nil {
		return err
	}
	var unmark actions
	unmark.detach(cloningAlias(name), name)
	return c.apply(ctx, unmark)
}

// endInterruptedCloning lifts the block that a server has left behind when it died.
func (c *client) endInterruptedCloning(ctx context.Context, found indexes) error {
	for i, index := range found.all {
		if !index.ours || !index.isBeingCloned() {
			continue
		}
		if err := c.endCloning(ctx, index.name); err != nil {
			return err
		}
		delete(index.aliases, cloningAlias(index.name))
		found.all[i].blocked = false
	}
	return nil
}
