package elasticsearch

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// A search that found an index through its alias fails if the index is deleted under it.
const (
	// searchGrace is the time for such a search to reach the shards, where it can be seen.
	searchGrace = 500 * time.Millisecond
	// maxSearchWait keeps a scroll that was left open from holding up the stream.
	maxSearchWait = 10 * time.Second
)

// deleteRetired deletes the indexes that a load has replaced, once their searches have ended.
func (t *target) deleteRetired(ctx context.Context, found indexes) error {
	var names []string
	for _, index := range found.all {
		if index.retired() {
			names = append(names, index.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	for deadline := time.Now().Add(maxSearchWait); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(searchGrace):
		}
		if time.Now().After(deadline) || !slices.ContainsFunc(names, func(name string) bool { return t.isSearched(ctx, name) }) {
			break
		}
	}
	var changes actions
	for _, name := range names {
		changes.delete(name)
	}
	return t.apply(ctx, changes)
}

// isSearched is false if the server does not tell, as then there is nothing to wait for.
func (c *client) isSearched(ctx context.Context, name string) bool {
	var answer struct {
		All struct {
			Total struct {
				Search struct {
					OpenContexts int `json:"open_contexts"`
				}
			}
		} `json:"_all"`
	}
	err := c.do(ctx, esapi.IndicesStatsRequest{Index: []string{url.PathEscape(name)}, Metric: []string{"search"}}, &answer)
	return err == nil && answer.All.Total.Search.OpenContexts > 0
}
