package field

import (
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// The limits of the list that an incoming hop gives.
const (
	MaxListValues = 1000
	MaxListBytes  = 1 << 20
)

// TooLong is read in place of a list that is past those limits. It is JSON, and no array.
const TooLong = `"too long"`

// Now is not part of a record. It stands for the time that within_last and within_next compare with.
var Now = Field{Name: "(now)", Type: value.DateTime}

const (
	outgoingArrow = "->"
	incomingArrow = "<-"
)

// Hop leads from a record along its edges of one type, to the records at their far ends.
type Hop struct {
	EdgeType string `json:"edge_type"`
	// Incoming follows the edges that end at the record, and not those that start there.
	Incoming bool `json:"incoming,omitempty"`
}

// String returns what the name of a related field starts with.
func (h Hop) String() string {
	if h.Incoming {
		return h.EdgeType + incomingArrow
	}
	return h.EdgeType + outgoingArrow
}

// To returns the related field that borrows a field of the far records. It reports false for a list of lists, which does not exist.
func (h Hop) To(far Field) (Field, bool) {
	related := Field{Name: h.String() + far.Name, Type: far.Type, Via: Via{Hop: h, FarName: far.Name, FarType: far.Type}}
	if h.Incoming {
		related.Type = value.List
	}
	return related, !far.IsRelated() && (!h.Incoming || far.Type != value.List)
}

// Via says where a related field's value is borrowed from.
type Via struct {
	Hop
	FarName string     `json:"far_name"`
	FarType value.Type `json:"far_type"`
}

// IsRelated reports whether f is borrowed from other records.
func (f Field) IsRelated() bool { return f.Via.EdgeType != "" }

// Far returns the field that a related one borrows, and any other field as it is.
func (f Field) Far() Field {
	if !f.IsRelated() {
		return f
	}
	return Field{Name: f.Via.FarName, Type: f.Via.FarType}
}

// cutHop splits a name such as /ServedBy->employee.Email at its first arrow.
func cutHop(name string) (hop Hop, far string, found bool) {
	hop.EdgeType, far, found = strings.Cut(name, outgoingArrow)
	edgeType, _, incoming := strings.Cut(hop.EdgeType, incomingArrow)
	if incoming {
		return Hop{EdgeType: edgeType, Incoming: true}, name[len(edgeType)+len(incomingArrow):], true
	}
	return hop, far, found
}

func (c *Catalog) lookupRelated(hop Hop, farName string) (Field, error) {
	edgeType, err := ParseTypeName(hop.EdgeType)
	if err != nil {
		return Field{}, fault.Invalid("a related field starts with an edge type, as in /ServedBy->employee.Email")
	}
	// A field has one spelling, letter case aside, so that a mask and a mapping are known to mean the same.
	if edgeType != hop.EdgeType || strings.TrimSpace(farName) != farName {
		hop.EdgeType = edgeType
		return Field{}, fault.Invalid("write this related field as %s", fault.Quote(hop.String()+strings.TrimSpace(farName)))
	}
	far, err := c.Lookup(farName)
	if err != nil {
		return Field{}, err
	}
	related, exists := hop.To(far)
	switch {
	case far.IsRelated():
		return Field{}, fault.Invalid("a related field follows one edge, and %s follows more", fault.Quote(related.Name))
	case !exists:
		return Field{}, fault.Invalid("%s is a list, so %s would be a list of lists; choose a field that has one value", far.Name, fault.Quote(related.Name))
	}
	return related, nil
}
