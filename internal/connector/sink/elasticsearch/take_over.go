package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// unblockTimeout bounds the request that lifts a write block which Sluice has set.
const unblockTimeout = 30 * time.Second

// keptName returns the name of someone else's index after a take-over. The name changes only if the alias needs it. The new name
// matches NAME-sluice-*, so Sluice's privileges cover it.
func keptName(container connector.Container, foreign index) string {
	if foreign.name != container.Name {
		return foreign.name
	}
	return container.Name + indexInfix + "kept-" + strings.ToLower(foreign.uuid)
}

// setAside adds the actions that free the container's name from someone else's index, without losing its documents.
func (c *client) setAside(ctx context.Context, found indexes, foreign index, changes *actions) error {
	container := found.container
	if foreign.name != container.Name {
		changes.detach(container.Name, foreign.name)
		if !madeFor(container, foreign.name, foreign.stamp) {
			return nil
		}
		// Clear the owner. Otherwise the stream that made this index would see it as replaced, and delete it.
		held, err := c.layoutOf(ctx, foreign.name)
		if err != nil {
			return err
		}
		return c.putMapping(ctx, foreign.name, object{"_meta": held.restamp(stamp{Name: container.Name})})
	}
	kept := keptName(container, foreign)
	if _, exists := found.named(kept); exists {
		// An earlier attempt made it, and the original may have been written to since.
		var stale actions
		stale.delete(kept)
		if err := c.apply(ctx, stale); err != nil {
			return err
		}
	}
	if err := c.clone(ctx, foreign.name, kept); err != nil {
		return err
	}
	changes.handOver(foreign, kept)
	changes.delete(foreign.name)
	return nil
}

// clone copies an index. It blocks writes to the original, as the server requires, and leaves them blocked so that the copy
// misses none.
func (c *client) clone(ctx context.Context, name, to string) error {
	err := c.change(ctx, esapi.IndicesAddBlockRequest{Index: []string{url.PathEscape(name)}, Block: "write"})
	var result struct {
		Started bool `json:"shards_acknowledged"`
	}
	if err == nil {
		body := encode(object{"settings": object{"index.blocks.write": nil}})
		err = c.do(ctx, esapi.IndicesCloneRequest{Index: url.PathEscape(name), Target: url.PathEscape(to), Body: body}, &result)
	}
	switch {
	case answerIn(err).status == http.StatusGone: // Elastic Cloud Serverless answers so for what it does not offer.
		return fault.At(fault.Conflict("the cluster cannot keep a copy of index %q (%v); copy and delete it yourself, or choose another name", name, err), "name")
	case err != nil:
		return fmt.Errorf("keep a copy of index %q: %w", name, err)
	case !result.Started:
		return fmt.Errorf("keep a copy of index %q: the shards of the copy did not start in time", name)
	}
	return nil
}

// unblock lifts the block that clone has put on an index whose take-over then failed. It returns that failure.
func (c *client) unblock(ctx context.Context, found indexes, failure error) error {
	foreign, exists := found.named(found.container.Name)
	if !exists || foreign.blocked {
		return failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unblockTimeout)
	defer cancel()
	return errors.Join(failure, c.allowWrites(ctx, foreign.name))
}

func (c *client) allowWrites(ctx context.Context, name string) error {
	request := esapi.IndicesPutSettingsRequest{Index: []string{url.PathEscape(name)}, Body: encode(object{"index.blocks.write": nil})}
	if err := c.change(ctx, request); err != nil {
		return fmt.Errorf("lift the write block of index %q: %w", name, err)
	}
	return nil
}
