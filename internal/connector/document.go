package connector

import (
	"maps"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// The members that follow the columns in a document.
const (
	MemberCodes             = "Codes"
	MemberOutgoing          = "OutgoingEdges"
	MemberIncoming          = "IncomingEdges"
	MemberOutgoingTruncated = "OutgoingEdgesTruncated"
	MemberIncomingTruncated = "IncomingEdgesTruncated"
)

// Documents writes rows as flat JSON objects: the one layout of every target
// that takes documents. Numbers keep every digit, and null is written as null.
type Documents struct {
	container Container
	members   []string // `,"name":` for each column.
}

// NewDocuments prepares the layout of a container's documents.
func NewDocuments(container Container) *Documents {
	d := &Documents{container: container}
	for _, column := range container.Columns {
		d.members = append(d.members, ","+string(value.AppendJSONString(nil, column.Name))+":")
	}
	return d
}

// Append appends the row's document, on one line.
func (d *Documents) Append(dst []byte, row *Row) []byte {
	start := len(dst)
	for i, column := range d.container.Columns {
		dst = value.AppendJSON(append(dst, d.members[i]...), column.Type, row.Values[i])
	}
	if d.container.Codes {
		dst = append(append(dst, `,"`+MemberCodes+`":`...), value.OfList(row.Codes).Text...)
	}
	if d.container.Outgoing {
		dst = AppendEdges(append(dst, `,"`+MemberOutgoing+`":`...), row.Outgoing.Present, "ToCode")
		dst = strconv.AppendBool(append(dst, `,"`+MemberOutgoingTruncated+`":`...), row.Outgoing.Truncated)
	}
	if d.container.Incoming {
		dst = AppendEdges(append(dst, `,"`+MemberIncoming+`":`...), row.Incoming.Present, "FromCode")
		dst = strconv.AppendBool(append(dst, `,"`+MemberIncomingTruncated+`":`...), row.Incoming.Truncated)
	}
	dst[start] = '{' // A container has at least one column, so this was its comma.
	return append(dst, '}')
}

// AppendEdges appends a JSON array of objects with Id, EdgeType, the other
// record's code under codeMember, and Properties.
func AppendEdges(dst []byte, edges []Edge, codeMember string) []byte {
	dst = append(dst, '[')
	for i, edge := range edges {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value.AppendJSONString(append(dst, `{"Id":`...), edge.ID)
		dst = value.AppendJSONString(append(dst, `,"EdgeType":`...), edge.Type)
		dst = value.AppendJSONString(append(dst, `,"`+codeMember+`":`...), edge.Code)
		dst = append(dst, `,"Properties":{`...)
		for j, name := range slices.Sorted(maps.Keys(edge.Properties)) {
			if j > 0 {
				dst = append(dst, ',')
			}
			dst = value.AppendJSONString(append(value.AppendJSONString(dst, name), ':'), edge.Properties[name])
		}
		dst = append(dst, "}}"...)
	}
	return append(dst, ']')
}

// CheckMembers refuses a column with the name of a member that the container's documents add.
func CheckMembers(container Container) error {
	added := map[string]bool{
		MemberCodes:    container.Codes,
		MemberOutgoing: container.Outgoing, MemberOutgoingTruncated: container.Outgoing,
		MemberIncoming: container.Incoming, MemberIncomingTruncated: container.Incoming,
	}
	for i, column := range container.Columns {
		if added[column.Name] {
			return fault.At(fault.Invalid("the name %q is taken by the exported codes or edges; choose another", column.Name), "columns", i)
		}
	}
	return nil
}
