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

// unblockTimeout bounds the request that lets others write to their index again after a take-over has failed.
const unblockTimeout = 30 * time.Second

// keptName is where someone else's index is found after a take-over. Only one that has the container's
// own name has to move, because the alias needs that name. The privileges for a load cover the new one.
func keptName(container connector.Container, foreign index) string {
	if foreign.name != container.Name {
		return foreign.name
	}
	return container.Name + indexInfix + "kept-" + strings.ToLower(foreign.uuid)
}

// setAside adds the changes that free the container's name from someone else's index, and keeps what that holds.
func (c *client) setAside(ctx context.Context, found indexes, foreign index, changes *actions) error {
	container := found.container
	if foreign.name != container.Name {
		changes.detach(container.Name, foreign.name)
		if !madeFor(container, foreign.name, foreign.stamp) {
			return nil
		}
		// Without its alias, the stream that made it would take it for a replaced index, and delete it.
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
	changes.hand(foreign, kept)
	changes.delete(foreign.name)
	return nil
}

// clone leaves the original blocked for writes, which the server requires, and so that the copy misses none.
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
	request := esapi.IndicesPutSettingsRequest{Index: []string{url.PathEscape(foreign.name)}, Body: encode(object{"index.blocks.write": nil})}
	if err := c.change(ctx, request); err != nil {
		return errors.Join(failure, fmt.Errorf("lift the write block of index %q: %w", foreign.name, err))
	}
	return failure
}
