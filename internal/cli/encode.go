package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// rawControls matches the control characters that the encoders may leave unescaped, and that a terminal would act on.
var rawControls = regexp.MustCompile(`[\x{7f}-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// escapeRawControls escapes rawControls in JSON or YAML. They must occur only inside double-quoted strings.
func escapeRawControls(encoded []byte) []byte {
	return rawControls.ReplaceAllFunc(encoded, func(control []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(control)[0])
	})
}

// encodeJSON returns value as one line.
func encodeJSON(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return escapeRawControls(line.Bytes()), nil
}

// yamlDocument rewrites JSON as YAML, with the same members in the same order and every digit.
func yamlDocument(source []byte) ([]byte, error) {
	node, err := readNode(source)
	if err != nil {
		return nil, err
	}
	document := bytes.NewBufferString("---\n")
	encoder := yaml.NewEncoder(document)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return escapeRawControls(document.Bytes()), err
}

// inline returns value as YAML on one line, without its null members.
func inline(value any) string {
	source, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	node, err := readNode(source)
	if err != nil {
		return err.Error()
	}
	if node.Kind == yaml.MappingNode {
		var members []*yaml.Node
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i+1].ShortTag() != "!!null" {
				members = append(members, node.Content[i:i+2]...)
			}
		}
		node.Content = members
	}
	node.Style = yaml.FlowStyle
	line, err := yaml.Marshal(node)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(line))
}

func readNode(source []byte) (*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	return nextNode(decoder)
}

func nextNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case json.Number:
		node.Value = token.String()
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			child, err := nextNode(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = decoder.Token()
	default:
		err = node.Encode(token)
		if strings.ContainsFunc(node.Value, isControl) {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	return node, err
}
