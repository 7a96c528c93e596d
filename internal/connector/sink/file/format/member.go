package format

import (
	"strconv"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// member is an extra column that holds a record's codes or edges. It corresponds to a member of a JSON document.
type member struct {
	connector.Column
	// appendText appends the canonical text of a row's value, which is never null.
	appendText func(dst []byte, row *connector.Row) []byte
}

func membersOf(container connector.Container) (members []member) {
	add := func(name string, t value.Type, appendText func([]byte, *connector.Row) []byte) {
		members = append(members, member{connector.Column{Name: name, Type: t}, appendText})
	}
	addEdges := func(list, truncated, codeMember string, of func(*connector.Row) *connector.Edges) {
		add(list, value.JSON, func(dst []byte, row *connector.Row) []byte {
			return connector.AppendEdges(dst, of(row).Present, codeMember)
		})
		add(truncated, value.Boolean, func(dst []byte, row *connector.Row) []byte { return strconv.AppendBool(dst, of(row).Truncated) })
	}
	if container.Codes {
		add(connector.MemberCodes, value.List, appendCodes)
	}
	if container.Outgoing {
		addEdges(connector.MemberOutgoing, connector.MemberOutgoingTruncated, "ToCode", func(row *connector.Row) *connector.Edges { return &row.Outgoing })
	}
	if container.Incoming {
		addEdges(connector.MemberIncoming, connector.MemberIncomingTruncated, "FromCode", func(row *connector.Row) *connector.Edges { return &row.Incoming })
	}
	return members
}

func appendCodes(dst []byte, row *connector.Row) []byte {
	dst = append(dst, '[')
	for i, code := range row.Codes {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value.AppendJSONString(dst, code)
	}
	return append(dst, ']')
}
