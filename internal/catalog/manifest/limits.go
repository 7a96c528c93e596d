package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
)

// The limits of one apply, for its files added up.
const (
	MaxBytes = 8 << 20
	// MaxDocuments bounds the time for which other changes to definitions wait.
	MaxDocuments = 2000
	// MaxMarks bounds what starts a value. The parser takes 160 bytes for each, and has no limit of its own.
	MaxMarks = 500_000
	// MaxMembers bounds a mapping. It is room for every vocabulary key.
	MaxMembers = 50_000

	// These hold with aliases and variables written out.
	maxExpandedNodes = 2 * MaxMarks
	maxExpandedBytes = 2 * MaxBytes
	maxDepth         = 200

	// membersAtOnce is the most that the library is given in one mapping.
	membersAtOnce = 1000

	// maxFaults is how many faults of a document are reported.
	maxFaults = 100
)

// checkFiles refuses what would be too much to parse.
func checkFiles(files []File) error {
	size, marks := 0, 0
	for _, file := range files {
		size += len(file.Content)
		for _, mark := range []string{",", "[", "{", "- ", "? ", "\n", "\r", "\u0085", "\u2028", "\u2029"} {
			marks += strings.Count(file.Content, mark)
		}
		marks -= strings.Count(file.Content, "\r\n")
	}
	switch {
	case size > MaxBytes:
		return fault.Limit("the files are larger than the %d MiB that one apply takes", MaxBytes>>20)
	case marks > MaxMarks:
		return fault.Limit("the files have more than the %d lines, list items, commas and opening brackets that one apply takes; apply them in parts", MaxMarks)
	}
	return nil
}

// expansion adds up the documents of an apply as they will be read.
type expansion struct {
	variables    map[string]string
	nodes, bytes int
}

func (e *expansion) add(node *yaml.Node, depth int) error {
	e.nodes, e.bytes = e.nodes+1, e.bytes+len(node.Value)
	if strings.Contains(node.Value, "${") {
		for _, match := range reference.FindAllString(node.Value, -1) {
			e.bytes += len(e.variables[match[2:len(match)-1]])
		}
	}
	switch {
	case e.nodes > maxExpandedNodes || e.bytes > maxExpandedBytes || depth > maxDepth:
		return fault.Limit("with aliases followed and variables filled in, the files are too large or too deep: one apply takes %d MiB, %d names and values, and %d levels",
			maxExpandedBytes>>20, maxExpandedNodes, maxDepth)
	case node.Kind == yaml.AliasNode:
		return e.add(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		if err := checkNames(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := e.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// splitLargeMapping makes a mapping a merge of smaller ones, as the library compares a mapping's names in pairs.
func splitLargeMapping(node *yaml.Node) {
	if node.Kind != yaml.MappingNode || len(node.Content) <= 2*membersAtOnce {
		return
	}
	var own, merged []*yaml.Node
	for member := range slices.Chunk(node.Content, 2) {
		if member[0].ShortTag() == "!!merge" {
			merged = member
		} else {
			own = append(own, member...)
		}
	}
	parts := &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line}
	// An earlier part wins, so what the mapping merges itself comes last.
	for _, members := range append(slices.Collect(slices.Chunk(own, 2*membersAtOnce)), merged) {
		parts.Content = append(parts.Content, &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: members})
	}
	node.Content = []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<", Line: node.Line}, parts}
}

// checkNames stops at the first repeated name. The library would report every pair of them.
func checkNames(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*MaxMembers {
		return fault.Limit("the mapping at line %d has more than %d members", mapping.Line, MaxMembers)
	}
	lines := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		name := mapping.Content[i]
		if line, repeated := lines[name.Value]; repeated {
			return fault.Invalid("line %d: mapping key %s already defined at line %d", name.Line, fault.Quote(name.Value), line)
		}
		lines[name.Value] = name.Line
	}
	return nil
}
