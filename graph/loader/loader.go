// Package loader fetches what a field needs once for a whole list, instead of once for each row.
//
// The rows of a list are made as peers. Whichever is resolved first fetches for
// all of them. Unlike a loader that gathers keys for a while, this adds no delay,
// makes the same number of queries under any load, and caches nothing between
// mutations or between a subscription's events.
package loader

import (
	"context"
	"sync"
)

// Peers are the rows of one list.
type Peers[T any] struct {
	rows    []T
	fetches sync.Map // From a name to a func() (V, error).
}

// Group makes rows peers, and wraps each of them with the group.
func Group[T, W any](rows []T, wrap func(T, *Peers[T]) W) []W {
	peers := &Peers[T]{rows: rows}
	wrapped := make([]W, len(rows))
	for i, row := range rows {
		wrapped[i] = wrap(row, peers)
	}
	return wrapped
}

// Load returns what fetch gives for all the peers. It runs once for each name.
func Load[T, V any](ctx context.Context, peers *Peers[T], name string, fetch func(context.Context, []T) (V, error)) (V, error) {
	once, _ := peers.fetches.LoadOrStore(name, sync.OnceValues(func() (V, error) { return fetch(ctx, peers.rows) }))
	return once.(func() (V, error))()
}

// ByKey is Load for a fetch that takes a key of each row.
func ByKey[T any, K comparable, V any](ctx context.Context, peers *Peers[T], name string, key func(T) K,
	fetch func(context.Context, []K) (map[K]V, error),
) (map[K]V, error) {
	return Load(ctx, peers, name, func(ctx context.Context, rows []T) (map[K]V, error) {
		keys := make([]K, len(rows))
		for i, row := range rows {
			keys[i] = key(row)
		}
		return fetch(ctx, keys)
	})
}
