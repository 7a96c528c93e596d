package model

import (
	"strings"

	"github.com/sluice/sluice/internal/export/filter"
)

// FilterObject returns a filter in the shape of a FilterInput, or nil. As a
// type of its own, a query could select only a fixed depth of it.
func FilterObject(node *filter.Node) map[string]any {
	if node == nil {
		return nil
	}
	if node.Term != nil {
		return map[string]any{"term": *node.Term}
	}
	for name, members := range map[string][]filter.Node{"all": node.All, "any": node.Any} {
		if len(members) > 0 {
			objects := make([]any, len(members))
			for i := range members {
				objects[i] = FilterObject(&members[i])
			}
			return map[string]any{name: objects}
		}
	}
	if node.Field == "" {
		return nil
	}
	rule := map[string]any{"field": node.Field, "op": strings.ToUpper(string(node.Op))}
	if len(node.Value) > 0 {
		rule["value"] = []string(node.Value)
	}
	if node.CaseSensitive {
		rule["caseSensitive"] = true
	}
	return rule
}
