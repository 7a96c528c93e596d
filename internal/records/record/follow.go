package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// keyFollower makes a record's name and edges follow the keys that one write changes.
// What the write itself says about the name, or about the edges of a type, comes first.
type keyFollower struct {
	// before is what the write started from: an empty record if it creates or replaces one.
	before, next *Record
	write        *Write
	keys         *registry
	rules        []KeyRule
}

func (f keyFollower) follow() error {
	for _, rule := range f.rules {
		switch {
		case rule.GivesName():
			if f.write.Name == nil && f.changed(rule.Key) {
				f.followName(rule)
			}
		case slices.Contains(f.write.KeepKeys, rule.Key):
			f.keepEdge(rule)
		case f.changed(rule.Key) && !f.write.setsEdges(rule.EdgeType):
			if err := f.followEdge(rule); err != nil {
				return fault.At(err, "properties", rule.Key)
			}
		}
	}
	return nil
}

func (f keyFollower) changed(key string) bool {
	old, had := f.before.Properties[key]
	text, has := f.next.Properties[key]
	return had != has || old != text
}

// followName leaves a name alone that another source's key gave.
func (f keyFollower) followName(rule KeyRule) {
	isName := func(r *Record, key string) bool {
		text, has := r.Properties[key]
		return has && f.next.Name != nil && *f.next.Name == text
	}
	gaveName := isName(f.before, rule.Key)
	text, has := f.next.Properties[rule.Key]
	switch {
	case !gaveName && slices.ContainsFunc(f.rules, func(other KeyRule) bool { return other.GivesName() && isName(f.next, other.Key) }):
	case has:
		f.next.Name = &text
	case gaveName:
		f.next.Name = nil
		for _, other := range f.rules {
			if text, has := f.next.Properties[other.Key]; has && other.GivesName() {
				f.next.Name = &text
				return
			}
		}
	}
}

// followEdge replaces the edge that the key's old value gave. If the record has no such
// edge any more, it replaces all edges of the type that no key accounts for.
func (f keyFollower) followEdge(rule KeyRule) error {
	fromOldValue := func(edge Edge) bool { return gives(f.before, rule, edge) }
	_, had := f.before.Properties[rule.Key]
	replaceAll := had && !slices.ContainsFunc(f.next.Edges, fromOldValue)
	edges := slices.DeleteFunc(slices.Clone(f.next.Edges), func(edge Edge) bool {
		isOutdated := fromOldValue(edge) || replaceAll && edge.Type == rule.EdgeType
		return isOutdated && !slices.ContainsFunc(f.rules, func(other KeyRule) bool { return other != rule && gives(f.next, other, edge) })
	})
	key := f.farKey(rule.Key)
	if strings.TrimSpace(key) == "" {
		f.next.Edges = edges
		return nil
	}
	to, err := field.ParseCode(rule.FarScope + ":" + key)
	if err != nil {
		return fault.About(err, "key %s gives the edge %s", rule.Key, rule.EdgeType)
	}
	edge := Edge{Type: rule.EdgeType, To: to}
	if i, found := slices.BinarySearchFunc(f.next.Edges, edge, compareEdges); found {
		edge = f.next.Edges[i] // It keeps its properties.
	}
	f.next.Edges = withEdge(edges, edge)
	return nil
}

// keepEdge puts back the edge of a kept key, which the write may have cleared with the others of its type.
func (f keyFollower) keepEdge(rule KeyRule) {
	for _, edge := range f.before.Edges {
		if gives(f.before, rule, edge) {
			f.next.Edges = withEdge(slices.Clone(f.next.Edges), edge)
		}
	}
}

// farKey returns the key's new value as a part of a code, or "" if it has none.
func (f keyFollower) farKey(name string) string {
	text, has := f.next.Properties[name]
	if !has {
		return ""
	}
	written := text
	for _, property := range f.write.Properties {
		if strings.EqualFold(property.Key, name) {
			written = cmp.Or(property.Written, property.Input.Text)
		}
	}
	key, _ := f.keys.resolve(name, "") // The record has a value of it, so it is known.
	if key.Type == value.JSON && strings.HasPrefix(text, `"`) {
		return written
	}
	return field.KeyPart(written, value.Input{Text: text, Type: key.Type})
}

// obeys reports whether a record has the name or the edge that a rule gives it.
func obeys(r *Record, rule KeyRule) bool {
	if rule.GivesName() {
		return r.Name != nil && *r.Name == r.Properties[rule.Key]
	}
	return slices.ContainsFunc(r.Edges, func(edge Edge) bool { return gives(r, rule, edge) })
}

// gives reports whether a record's value accounts for an edge. A number accounts for a far key with leading zeros too.
func gives(r *Record, rule KeyRule, edge Edge) bool {
	text, has := r.Properties[rule.Key]
	if !has || edge.Type != rule.EdgeType || edge.To.Scope() != rule.FarScope {
		return false
	}
	key := edge.To.Key()
	if key == text {
		return true
	}
	number, err := value.Parse(value.Number, key)
	return err == nil && value.IsCanonical(value.Number, text) && value.Equal(value.Number, number, text)
}

// withEdge adds an edge to a sorted list that may lack it.
func withEdge(edges []Edge, edge Edge) []Edge {
	i, found := slices.BinarySearchFunc(edges, edge, compareEdges)
	if found {
		return edges
	}
	return slices.Insert(edges, i, edge)
}

// setsEdges reports whether the write says which edges of a type its record has.
func (w *Write) setsEdges(edgeType string) bool {
	isType := func(given string) bool {
		parsed, _ := field.ParseTypeName(given) // mergeEdges has checked it.
		return parsed == edgeType
	}
	return slices.ContainsFunc(w.ClearEdgeTypes, isType) || slices.ContainsFunc(w.Edges, func(edge Edge) bool { return isType(edge.Type) })
}
