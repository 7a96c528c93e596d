package transform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
)

// changesEdges reports whether any edge may be exported differently from how it is stored. c may be nil.
func (c *concealment) changesEdges() bool {
	return c != nil && (c.hidesOriginCode || c.hidesCodes || len(c.scopes)+len(c.edgeProperties) > 0)
}

func (c *concealment) hidesInEdges(code field.Code) bool {
	return c.hidesOriginCode || c.hidesCodes || c.scopes[code.Scope()]
}

// hideEdge returns an edge as it goes out. near is the exported record's end of it. The result
// depends on neither record's values, so an edge has the same Id and properties at both of its ends.
func (c *concealment) hideEdge(edge connector.Edge, near field.Code) connector.Edge {
	far := field.Code(edge.Code)
	if c.hidesInEdges(far) {
		edge.Code = c.hashKey(far)
	}
	if c.hidesInEdges(far) || c.hidesInEdges(near) {
		edge.ID = permute(edge.ID, c.idCipher.Encrypt)
	}
	if len(c.edgeProperties) == 0 {
		return edge
	}
	edge.Properties = maps.Clone(edge.Properties)
	for name, text := range edge.Properties {
		switch hidden := c.edgeProperties[[2]string{edge.Type, name}]; {
		case hidden == nil:
		case slices.ContainsFunc(hidden.hidings, func(h action.Hiding) bool { return h.Type == action.DeleteValue }):
			delete(edge.Properties, name)
		case len(hidden.hidings) == 1 && hidden.hidings[0].Type == action.Hash:
			edge.Properties[name] = c.hash(text)
		default:
			edge.Properties[name] = action.Masked
		}
	}
	return edge
}

// hideOutgoing hides a record's own edges in place. It sorts them again, as the stored order is that of the clear codes.
func (c *concealment) hideOutgoing(edges []connector.Edge, from field.Code) {
	for i := range edges {
		edges[i] = c.hideEdge(edges[i], from)
	}
	slices.SortFunc(edges, func(a, b connector.Edge) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Code, b.Code)) })
}
