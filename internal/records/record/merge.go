package record

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// merge returns the content that w gives a record whose current version is
// stored, or nil if it leaves no record. stored is nil or Deleted if there is none.
func merge(stored *Record, w *Write, keys *registry) (*Record, error) {
	if w.Delete {
		return nil, nil
	}
	var next Record
	if stored != nil && !w.Replace {
		next = *stored
		next.Deleted = false
	}
	before := next
	err := errors.Join(
		fault.At(mergeText(&next.Name, w.Name), "name"),
		fault.At(mergeText(&next.DisplayName, w.DisplayName), "displayName"),
		fault.At(mergeText(&next.Description, w.Description), "description"),
		fault.At(mergeList(&next.Codes, w.Codes, furtherCode(w.Code)), "codes"),
		fault.At(mergeList(&next.Tags, w.Tags, listedText), "tags"),
		fault.At(mergeList(&next.Aliases, w.Aliases, listedText), "aliases"),
		fault.At(mergeProperties(&next, stored, w, keys), "properties"),
		mergeEdges(&next, w),
	)
	if err == nil {
		err = keyFollower{before: &before, next: &next, write: w, keys: keys, rules: keys.rulesFor(w.Code)}.follow()
	}
	switch {
	case err != nil:
		return nil, err
	case w.DeleteIfEmpty && len(next.Properties) == 0:
		return nil, nil
	case next.size() > MaxRecordBytes:
		return nil, fault.Limit("its %d bytes are more than the %d that a record can have", next.size(), MaxRecordBytes)
	}
	return &next, nil
}

func mergeText(stored **string, given *value.Value) error {
	if given == nil {
		return nil
	}
	*stored = nil
	if !given.Present {
		return nil
	}
	text, err := listedText(given.Text)
	*stored = &text
	return err
}

// mergeList replaces a list with the given items, each once. An item that check returns as "" is left out.
func mergeList(stored *[]string, given []string, check func(string) (string, error)) error {
	if given == nil {
		return nil
	}
	*stored = nil
	seen := map[string]bool{"": true}
	for i, item := range given {
		item, err := check(item)
		if err != nil {
			return fault.At(err, i)
		}
		if !seen[item] {
			seen[item] = true
			*stored = append(*stored, item)
		}
	}
	return nil
}

func listedText(text string) (string, error) {
	if err := value.CheckText(text); err != nil {
		return "", fault.Invalid("%s %v", fault.Quote(text), err)
	}
	return text, nil
}

func furtherCode(origin field.Code) func(string) (string, error) {
	return func(text string) (string, error) {
		code, err := field.ParseCode(text)
		if code == origin {
			return "", nil
		}
		return string(code), err
	}
}

func mergeProperties(next, stored *Record, w *Write, keys *registry) error {
	properties := make(map[string]string, max(len(next.Properties), len(w.Properties)))
	maps.Copy(properties, next.Properties)
	next.Properties = properties
	if w.ClearVocabulary != "" {
		maps.DeleteFunc(properties, func(name, _ string) bool {
			return strings.EqualFold(field.Field{Name: name}.Vocabulary(), w.ClearVocabulary) && !slices.Contains(w.KeepKeys, name)
		})
	}
	var faults []error
	for _, property := range w.Properties {
		if len(faults) == maxFaults {
			break
		}
		key, err := keys.resolve(property.Key, property.Input.Type)
		if err != nil {
			faults = append(faults, fault.At(err, property.Key))
			continue
		}
		if property.Input.IsNull() {
			delete(properties, key.Name)
			continue
		}
		text, err := property.Input.As(key.Type)
		if err != nil {
			faults = append(faults, fault.At(Misfit(key, property.Input.Text, err), property.Key))
			continue
		}
		if stored != nil {
			// 1.5 over 1.50 is no change.
			if old, had := stored.Properties[key.Name]; had && value.Equal(key.Type, old, text) {
				text = old
			}
		}
		properties[key.Name] = text
	}
	return errors.Join(faults...)
}

// Misfit is the fault for a text that does not fit its key. cause comes from package value.
func Misfit(key field.Field, text string, cause error) error {
	return fault.Invalid("key %s has type %s, and %s %v", key.Name, key.Type, fault.Quote(text), cause)
}

func mergeEdges(next *Record, w *Write) error {
	if len(w.ClearEdgeTypes)+len(w.RemoveEdges)+len(w.Edges) == 0 {
		return nil
	}
	type identity struct {
		edgeType string
		to       field.Code
	}
	edges := map[identity]Edge{}
	cleared := map[string]bool{}
	for i, name := range w.ClearEdgeTypes {
		edgeType, err := field.ParseTypeName(name)
		if err != nil {
			return fault.At(err, "clearEdgeTypes", i)
		}
		cleared[edgeType] = true
	}
	for _, edge := range next.Edges {
		if !cleared[edge.Type] {
			edges[identity{edge.Type, edge.To}] = edge
		}
	}
	for i, given := range w.RemoveEdges {
		edge, err := checkEdge(given)
		if err != nil {
			return fault.At(err, "removeEdges", i)
		}
		delete(edges, identity{edge.Type, edge.To})
	}
	for i, given := range w.Edges {
		edge, err := checkEdge(given)
		if err != nil {
			return fault.At(err, "edges", i)
		}
		edges[identity{edge.Type, edge.To}] = edge
	}
	next.Edges = slices.SortedFunc(maps.Values(edges), compareEdges)
	return nil
}

func checkEdge(edge Edge) (Edge, error) {
	var err error
	edge.Type, err = field.ParseTypeName(edge.Type)
	if err != nil {
		return edge, fault.At(err, "type")
	}
	edge.To, err = field.ParseCode(string(edge.To))
	if err != nil {
		return edge, fault.At(err, "to")
	}
	for name, text := range edge.Properties {
		if name == "" || len(name) > field.MaxKeyLength || strings.TrimSpace(name) != name || value.CheckText(name) != nil {
			return edge, fault.At(fault.Invalid("the name %s must have 1 to %d bytes, and no space at either end", fault.Quote(name), field.MaxKeyLength), "properties")
		}
		if _, err := listedText(text); err != nil {
			return edge, fault.At(err, "properties", name)
		}
	}
	return edge, nil
}

func (r *Record) sameContent(other *Record) bool {
	sameText := func(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
	changed, removed := DiffEdges(r.Edges, other.Edges)
	return maps.Equal(r.Properties, other.Properties) && len(changed)+len(removed) == 0 &&
		sameText(r.Name, other.Name) && sameText(r.DisplayName, other.DisplayName) && sameText(r.Description, other.Description) &&
		slices.Equal(r.Codes, other.Codes) && slices.Equal(r.Tags, other.Tags) && slices.Equal(r.Aliases, other.Aliases)
}

func (r *Record) size() int {
	size := sizeOfMap(r.Properties)
	for _, text := range []*string{r.Name, r.DisplayName, r.Description} {
		if text != nil {
			size += len(*text)
		}
	}
	for _, list := range [][]string{r.Codes, r.Tags, r.Aliases} {
		for _, item := range list {
			size += len(item)
		}
	}
	for _, edge := range r.Edges {
		size += len(edge.Type) + len(edge.To) + sizeOfMap(edge.Properties)
	}
	return size
}

// itemOverhead is about the memory that a property, an edge or an item of a list takes beside its text.
const itemOverhead = 64

// weight is about the memory that the record takes.
func (r *Record) weight() int {
	return r.size() + itemOverhead*(len(r.Properties)+len(r.Edges)+len(r.Codes)+len(r.Tags)+len(r.Aliases))
}

func sizeOfMap(texts map[string]string) (size int) {
	for name, text := range texts {
		size += len(name) + len(text)
	}
	return size
}
