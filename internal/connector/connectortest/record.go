package connectortest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Record is one row or event, as a reader of the target finds it.
type Record struct {
	// Values has every column or member that is there, by name; nulls may be left
	// out. A text may be in any spelling that value.Parse takes for its column's type.
	Values map[string]string
	// Codes has the origin code first.
	Codes []string
	// Outgoing and Incoming have Removed only in an event log with Spec.EdgeChanges.
	Outgoing, Incoming connector.Edges
}

// ParseDocument reads a JSON object in the layout of connector.Documents.
func ParseDocument(tb testing.TB, container connector.Container, document []byte) Record {
	tb.Helper()
	var members map[string]json.RawMessage
	require.NoError(tb, json.Unmarshal(document, &members))
	take := func(name string, into any) {
		require.NoError(tb, json.Unmarshal(members[name], into), "member %s of %s", name, document)
		delete(members, name)
	}
	takeEdges := func(list, truncated string) (edges connector.Edges) {
		var listed []struct {
			ID, EdgeType, ToCode, FromCode string
			Properties                     map[string]string
		}
		take(list, &listed)
		take(truncated, &edges.Truncated)
		for _, e := range listed {
			edges.Present = append(edges.Present, connector.Edge{ID: e.ID, Type: e.EdgeType, Code: e.ToCode + e.FromCode, Properties: e.Properties})
		}
		return edges
	}

	record := Record{Values: map[string]string{}}
	// An earlier event may lack a part that the container has gained since.
	if container.Codes && members[connector.MemberCodes] != nil {
		take(connector.MemberCodes, &record.Codes)
	}
	if container.Outgoing && members[connector.MemberOutgoing] != nil {
		record.Outgoing = takeEdges(connector.MemberOutgoing, connector.MemberOutgoingTruncated)
	}
	if container.Incoming && members[connector.MemberIncoming] != nil {
		record.Incoming = takeEdges(connector.MemberIncoming, connector.MemberIncomingTruncated)
	}
	for name, raw := range members {
		text := string(raw)
		if text == "null" {
			continue
		}
		if raw[0] == '"' && typeOf(container, name) != value.JSON {
			take(name, &text)
		}
		record.Values[name] = text
	}
	return record
}

// typeOf returns Text for a column that the container does not have.
func typeOf(container connector.Container, name string) value.Type {
	for _, column := range container.Columns {
		if column.Name == name {
			return column.Type
		}
	}
	return value.Text
}

// canonical returns a record in the one form that compares with require.Equal.
func canonical(tb testing.TB, container connector.Container, record Record) Record {
	tb.Helper()
	out := Record{Values: map[string]string{}, Outgoing: canonicalEdges(record.Outgoing), Incoming: canonicalEdges(record.Incoming)}
	for name, text := range record.Values {
		valueType := typeOf(container, name)
		parsed, err := value.Parse(valueType, text)
		require.NoError(tb, err, "column %q holds %q", name, text)
		if valueType == value.Number && strings.Contains(parsed, ".") {
			parsed = strings.TrimSuffix(strings.TrimRight(parsed, "0"), ".")
		}
		out.Values[name] = parsed
	}
	if len(record.Codes) > 0 {
		out.Codes = slices.Clone(record.Codes)
		slices.Sort(out.Codes[1:])
	}
	return out
}

func canonicalEdges(edges connector.Edges) connector.Edges {
	sorted := func(list []connector.Edge) (out []connector.Edge) {
		for _, edge := range list {
			if len(edge.Properties) == 0 {
				edge.Properties = nil
			}
			out = append(out, edge)
		}
		slices.SortFunc(out, func(a, b connector.Edge) int { return cmp.Compare(a.ID, b.ID) })
		return out
	}
	return connector.Edges{Present: sorted(edges.Present), Removed: sorted(edges.Removed), Truncated: edges.Truncated}
}
