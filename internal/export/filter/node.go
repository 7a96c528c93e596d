// Package filter decides which records a stream carries. A filter is compiled
// once, and then gives the same verdict as SQL in the store and in Go.
package filter

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Node is a group, which has All or Any, a reference to a term, or a rule, which has the rest.
type Node struct {
	All []Node `json:"all,omitempty" yaml:"all,omitempty"`
	Any []Node `json:"any,omitempty" yaml:"any,omitempty"`

	// Term names a shared filter. It must be written out before the node is compiled: All then has that filter as its one member.
	Term *string `json:"term,omitempty" yaml:"term,omitempty"`
	// TermID is set when the term is written out. It still leads to the term after a rename.
	TermID string `json:"term_id,omitempty" yaml:"-"`

	Field         string   `json:"field,omitempty" yaml:"field,omitempty"`
	Op            Op       `json:"op,omitempty" yaml:"op,omitempty"`
	Value         Operands `json:"value,omitempty" yaml:"value,omitempty"`
	CaseSensitive bool     `json:"case_sensitive,omitempty" yaml:"case_sensitive,omitempty"`
}

// IsEmpty reports whether the node, which may be nil, says nothing at all.
func (n *Node) IsEmpty() bool { return n == nil || !n.isGroup() && !n.isRule() && n.Term == nil }

func (n *Node) isGroup() bool { return len(n.All)+len(n.Any) > 0 }

func (n *Node) isRule() bool {
	return n.Field != "" || n.Op != "" || len(n.Value) > 0 || n.CaseSensitive
}

// Operands are what a rule compares with, as they were typed. The field's type
// says how they are read, so YAML's own guess (0171 as octal) plays no part.
type Operands []string

// UnmarshalYAML reads a scalar or a list of scalars.
func (o *Operands) UnmarshalYAML(node *yaml.Node) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	operands := make(Operands, len(items))
	for i, item := range items {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode {
			return yamlError(item, "a rule's value is one value or a flat list of values")
		}
		if item.ShortTag() == "!!null" {
			return yamlError(item, "null is not a value to compare with; use not_exists, or put it in quotes")
		}
		operands[i] = item.Value
	}
	*o = operands
	return nil
}

// MarshalYAML writes one operand as a scalar, and several as a list on one line.
func (o Operands) MarshalYAML() (any, error) {
	if len(o) == 1 {
		return o[0], nil
	}
	var list yaml.Node
	err := list.Encode([]string(o))
	list.Style = yaml.FlowStyle
	return &list, err
}

// yamlError lets the decoder go on and report its other findings too.
func yamlError(node *yaml.Node, message string) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %s", node.Line, message)}}
}
