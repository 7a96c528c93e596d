package client

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/export/filter"
)

// Condition is a stored filter. It is read in the API's shape, and encodes in the shape of a manifest.
type Condition struct{ filter.Node }

// UnmarshalJSON reads the shape of a FilterInput.
func (c *Condition) UnmarshalJSON(data []byte) error {
	var input FilterInput
	err := json.Unmarshal(data, &input)
	c.Node = input.node()
	return err
}

func (f FilterInput) node() filter.Node {
	node := filter.Node{Term: f.Term, Value: f.Value, CaseSensitive: f.CaseSensitive != nil && *f.CaseSensitive}
	if f.Field != nil {
		node.Field = *f.Field
	}
	if f.Op != nil {
		node.Op = filter.Op(strings.ToLower(string(*f.Op)))
	}
	for _, member := range f.All {
		node.All = append(node.All, member.node())
	}
	for _, member := range f.Any {
		node.Any = append(node.Any, member.node())
	}
	return node
}

// NewFilterInput turns a manifest's filter into the API's. It refuses only
// unknown operators, which GraphQL would refuse without saying where they are.
func NewFilterInput(node filter.Node) (*FilterInput, error) {
	input := &FilterInput{Term: node.Term, Value: node.Value}
	if node.Field != "" {
		input.Field = &node.Field
	}
	if node.CaseSensitive {
		input.CaseSensitive = &node.CaseSensitive
	}
	var opErr, allErr, anyErr error
	if node.Op != "" {
		input.Op, opErr = operator(string(node.Op))
	}
	input.All, allErr = filterInputs(node.All)
	input.Any, anyErr = filterInputs(node.Any)
	return input, errors.Join(fault.At(opErr, "op"), fault.At(allErr, "all"), fault.At(anyErr, "any"))
}

func filterInputs(nodes []filter.Node) (inputs []FilterInput, err error) {
	for i, node := range nodes {
		input, err := NewFilterInput(node)
		if err != nil {
			return nil, fault.At(err, i)
		}
		inputs = append(inputs, *input)
	}
	return inputs, nil
}

func operator(word string) (*Operator, error) {
	op, err := ParseEnum(word, AllOperator)
	return &op, err
}

// ParseEnum finds a word among an enum's values, in any letter case and with - or _.
func ParseEnum[E ~string](word string, values []E) (E, error) {
	value := E(strings.ToUpper(strings.ReplaceAll(word, "-", "_")))
	if !slices.Contains(values, value) {
		return "", fault.Invalid("%s is not one of %s", fault.Quote(word), strings.Join(Words(values), ", "))
	}
	return value, nil
}

// Words returns an enum's values as people type them.
func Words[E ~string](values []E) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = strings.ToLower(string(value))
	}
	return words
}
