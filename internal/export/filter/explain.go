package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// describedOperands is how many of a rule's operands its description lists.
const describedOperands = 10

// Verdict is what a group or a rule made of a record.
type Verdict struct {
	// Depth is how many groups it is in.
	Depth       int
	Description string
	// Field and Value are zero for a group.
	Field  string
	Value  value.Value
	Passed bool
}

// Explain is Match with a verdict for every group and rule, also those that Match
// would skip, each group before its members. source is what f was compiled from.
func (f *Filter) Explain(source *Node, get func(field.Field) value.Value) []Verdict {
	if f.root == nil {
		return nil
	}
	return explain(nil, f.root, source, 0, get)
}

func explain(verdicts []Verdict, c condition, n *Node, depth int, get getter) []Verdict {
	verdict := Verdict{Depth: depth, Description: "all", Passed: c.match(get)}
	if r, isRule := c.(*rule); isRule {
		verdict.Description, verdict.Field, verdict.Value = n.describe(r.source.Name), r.source.Name, get(r.source)
		if r.readAs == numberInText {
			verdict.Description += " (as numbers)"
		}
		return append(verdicts, verdict)
	}
	g, members := c.(*group), n.All
	if g.any {
		verdict.Description, members = "any", n.Any
	}
	if n.Term != nil {
		verdict.Description = "term " + *n.Term
	}
	verdicts = append(verdicts, verdict)
	for i, member := range g.members {
		verdicts = explain(verdicts, member, &members[i], depth+1, get)
	}
	return verdicts
}

func (n *Node) describe(fieldName string) string {
	words := fieldName + " " + strings.ReplaceAll(string(n.Op), "_", " ")
	if len(n.Value) > 0 {
		words += " " + strings.Join(n.Value[:min(len(n.Value), describedOperands)], ", ")
	}
	if more := len(n.Value) - describedOperands; more > 0 {
		words += fmt.Sprintf(" and %d more", more)
	}
	if n.CaseSensitive {
		words += " (case-sensitive)"
	}
	return words
}

// MayMatch is Match for a record of which only some fields are known. It is false only if those rule the record out.
func (f *Filter) MayMatch(known []string, get func(field.Field) value.Value) bool {
	return f.root == nil || mayMatch(f.root, known, get)
}

func mayMatch(c condition, known []string, get getter) bool {
	if r, isRule := c.(*rule); isRule {
		return !slices.Contains(known, r.source.Name) || r.match(get)
	}
	g := c.(*group)
	for _, member := range g.members {
		if mayMatch(member, known, get) == g.any {
			return g.any
		}
	}
	return !g.any
}
