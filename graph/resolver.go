// Package graph serves schema.graphql. Its resolvers translate arguments, call
// one service and shape the result; rules and access checks are the services'.
package graph

//go:generate go -C .. tool gqlgen generate

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog/feature"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/typedstream"
	"github.com/sluice/sluice/internal/export/explain"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/export/verify"
	"github.com/sluice/sluice/internal/monitor"
	"github.com/sluice/sluice/internal/records/erase"
	"github.com/sluice/sluice/internal/records/recordservice"
	"github.com/sluice/sluice/internal/records/vocabulary"
)

// Services are what the resolvers call.
type Services struct {
	Version      string
	Access       *access.Service
	Records      *recordservice.Service
	Vocabularies *vocabulary.Service
	Streams      *stream.Service
	Exports      *exportstream.Service
	Terms        *term.Service
	TypedStreams *typedstream.Service
	Targets      *target.Service
	Flows        *lifecycle.Service
	Connections  *connection.Service
	Pipelines    *pipeline.Service
	Explainer    *explain.Service
	Verifier     *verify.Service
	Eraser       *erase.Service
	Monitor      *monitor.Service
	Manifests    *manifest.Service
	Features     *feature.Service
}

type (
	root     struct{ s *Services }
	query    struct{ s *Services }
	mutation struct{ s *Services }
)

func (r root) Query() generated.QueryResolver       { return query(r) }
func (r root) Mutation() generated.MutationResolver { return mutation(r) }

func (q query) Version(context.Context) (string, error) { return q.s.Version, nil }

// orZero reads an optional argument.
func orZero[T any](optional *T) (v T) {
	if optional != nil {
		v = *optional
	}
	return v
}

// setIfGiven overwrites a value with an optional argument.
func setIfGiven[T any](v, optional *T) {
	if optional != nil {
		*v = *optional
	}
}

func pageOf(first int, after *string) page.Request {
	return page.Request{First: first, After: orZero(after)}
}

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// values turns a service's list into the form that gqlgen takes.
func values[T any](pointers []*T) []T { return mapSlice(pointers, func(p *T) T { return *p }) }

// one wraps a single row, which may be nil, with the function that wraps lists of them.
func one[T, W any](row *T, wrap func(...*T) []W) *W {
	if row == nil {
		return nil
	}
	return &wrap(row)[0]
}

// asPeersByKey wraps the rows of a map as peers of each other.
func asPeersByKey[K comparable, T, W any](rows map[K]*T, wrap func(...*T) []W) map[K]*W {
	keys := slices.Collect(maps.Keys(rows))
	wrapped := wrap(mapSlice(keys, func(key K) *T { return rows[key] })...)
	byKey := make(map[K]*W, len(keys))
	for i, key := range keys {
		byKey[key] = &wrapped[i]
	}
	return byKey
}
