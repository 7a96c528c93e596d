package transform

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// outgoing returns a row's outgoing edges. An event for a SQL target gets only those that changed.
// Any other row gets them all, which is affordable since a record's size is limited.
func (f *Feed) outgoing(from field.Code, change connector.Change, entry *record.Entry) connector.Edges {
	convert := func(edges []record.Edge) []connector.Edge {
		var converted []connector.Edge
		for _, edge := range edges {
			id := field.EdgeID(from, edge.Type, edge.To).String()
			converted = append(converted, connector.Edge{ID: id, Type: edge.Type, Code: string(edge.To), Properties: edge.Properties})
		}
		if f.concealment.changesEdges() {
			f.concealment.hideOutgoing(converted, from)
		}
		return converted
	}
	if f.edgeChanges && change == connector.Update && f.container.Mode == connector.EventLog {
		changed, removed := record.DiffEdges(entry.PreviousEdges, entry.Edges)
		return connector.Edges{Partial: true, Present: convert(changed), Removed: convert(removed)}
	}
	return f.capped(connector.Edges{Present: convert(entry.Edges)})
}

func (f *Feed) capped(edges connector.Edges) connector.Edges {
	if !f.edgeChanges && len(edges.Present) > connector.MaxListedEdges {
		edges.Present, edges.Truncated = edges.Present[:connector.MaxListedEdges], true
	}
	return edges
}

// incomingRequests asks for the incoming edges of the items of a page at some indexes.
type incomingRequests struct {
	requests []record.IncomingRequest
	indexes  []int
	// identifiers has an element for each request if the page is surveyed.
	identifiers []identifiers
}

// add requests an item's incoming edges. For an update to a target that takes edge changes, it requests
// only those that changed. A record with many edges then costs no more than any other.
func (r *incomingRequests) add(index int, item *delivery.Item, entry *record.Entry, edgeChanges bool, rows *rowMaker) {
	item.Incoming.Partial = edgeChanges && item.Change == connector.Update && !entry.AllEdges
	request := record.IncomingRequest{Codes: entry.Codes, At: item.Position}
	if item.Incoming.Partial {
		request.At, request.Changes = entry.EdgesAt, true
	}
	if item.Change != connector.Delete && request.At != 0 {
		r.requests, r.indexes = append(r.requests, request), append(r.indexes, index)
		if rows.survey != nil {
			r.identifiers = append(r.identifiers, rows.survey.identifiersOf(rows.concealer))
		}
	}
}

// addIncoming gives the items their incoming edges. If those fill a page, it ends the page early. s may be nil.
func (f *Feed) addIncoming(ctx context.Context, page *delivery.Page, wanted incomingRequests, s *survey) error {
	requests, indexes := wanted.requests, wanted.indexes
	limit := connector.MaxListedEdges + 1
	if f.edgeChanges {
		limit = 0
	}
	answers, err := f.store.Incoming(ctx, requests, limit)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		item := &page.Items[indexes[i]]
		if err := record.CheckIncoming(answer); err != nil {
			item.Values, item.Failure = nil, err.Error()
			// End the page here, or a later update of the record would take this item's place, and have none of its edges.
			endPage(page, indexes[i]+1)
			return nil //nolint:nilerr // The item carries it, and is parked.
		}
		if s != nil {
			s.seeIncoming(wanted.identifiers[i], answer)
		}
		edges := item.Incoming
		if !edges.Partial {
			edges.Present = slices.Grow(edges.Present, len(answer))
		}
		for _, edge := range answer {
			list := &edges.Present
			if edge.Removed {
				list = &edges.Removed
			}
			exported := connector.Edge{ID: edge.ID, Type: edge.Type, Code: string(edge.From), Properties: edge.Properties}
			if f.concealment.changesEdges() {
				exported = f.concealment.hideEdge(exported, edge.To)
			}
			*list = append(*list, exported)
		}
		item.Incoming = f.capped(edges)
	}
	if len(answers) < len(requests) {
		endPage(page, indexes[len(answers)])
	}
	return nil
}

// endPage leaves all but its first items for the next page.
func endPage(page *delivery.Page, items int) {
	page.Items = page.Items[:items]
	page.Next, page.Full = page.Items[items-1].Source, true
}
