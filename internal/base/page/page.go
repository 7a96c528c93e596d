// Package page holds what all paged lists share: the bounds of a request, and opaque cursors.
package page

import (
	"encoding/base64"
	"encoding/json"

	"github.com/sluice/sluice/internal/base/fault"
)

// MaxSize is the most items on a page.
const MaxSize = 1000

// MaxBytes is about the size of its items at which a page ends early.
const MaxBytes = 8 << 20

// Request asks for the First items after a cursor, or from the start if that is "".
type Request struct {
	First int
	After string
}

// Read checks the request and decodes its cursor into cursor, which a first page leaves as it is.
func (r Request) Read(cursor any) error {
	if r.First < 0 || r.First > MaxSize {
		return fault.At(fault.Limit("a page has 0 to %d items, not %d", MaxSize, r.First), "first")
	}
	if r.After == "" {
		return nil
	}
	data, err := base64.RawURLEncoding.DecodeString(r.After)
	if err != nil || json.Unmarshal(data, cursor) != nil {
		return fault.At(fault.Invalid("this is not a cursor of this list; pass a page's endCursor"), "after")
	}
	return nil
}

// Info says where a page ends.
type Info struct {
	HasNextPage bool
	// EndCursor is nil on an empty page.
	EndCursor *string
}

// Page is some items of a list.
type Page[T any] struct {
	Nodes    []T
	PageInfo Info
}

// Of makes the page from the items after its cursor. If there are more than it
// takes, there is a next page; so fetch First+1.
func Of[T any](r Request, items []T, cursor func(T) any) Page[T] {
	p := Page[T]{Nodes: items[:min(len(items), r.First)], PageInfo: Info{HasNextPage: len(items) > r.First}}
	if len(p.Nodes) > 0 {
		data, _ := json.Marshal(cursor(p.Nodes[len(p.Nodes)-1])) // Cursors are plain data.
		p.PageInfo.EndCursor = new(base64.RawURLEncoding.EncodeToString(data))
	}
	return p
}

// OfFull is Of for items that may have ended early, as they are large. more says that others follow them.
func OfFull[T any](r Request, items []T, more bool, cursor func(T) any) Page[T] {
	p := Of(r, items, cursor)
	p.PageInfo.HasNextPage = p.PageInfo.HasNextPage || more
	return p
}

// Map converts a page's items.
func Map[T, U any](p Page[T], convert func(T) U) Page[U] {
	nodes := make([]U, len(p.Nodes))
	for i, node := range p.Nodes {
		nodes[i] = convert(node)
	}
	return Page[U]{Nodes: nodes, PageInfo: p.PageInfo}
}
