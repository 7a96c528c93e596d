package elasticsearch

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// earlier is a published index of this stream. A new load either replaces it or, in an event log, is added beside it.
type earlier struct {
	index
	layout layout
	// added names the fields that Sluice did not make.
	added []string
}

// earlierIndexes reads the mappings of the published indexes that a load replaces, and of the newest event-log index that it keeps.
func (c *client) earlierIndexes(ctx context.Context, found indexes, load connector.Load) (all []earlier, err error) {
	for _, index := range found.all {
		if !index.published() || index.outlasts(load) && !index.leads() {
			continue
		}
		e := earlier{index: index}
		e.layout, err = c.layoutOf(ctx, index.name)
		if err != nil {
			return nil, err
		}
		e.added = e.addedFields(found.container, load)
		all = append(all, e)
	}
	return all, nil
}

func (e earlier) addedFields(container connector.Container, load connector.Load) []string {
	return slices.DeleteFunc(e.layout.names(), func(name string) bool { return e.made(name, container, load) })
}

// documentMembers are the fields that Sluice makes for codes and edges.
var documentMembers = []string{
	connector.MemberCodes, connector.MemberOutgoing, connector.MemberOutgoingTruncated, connector.MemberIncoming, connector.MemberIncomingTruncated,
}

// made reports whether Sluice created a field. Version 0.1.0 did not record its fields, so for its indexes this is inferred.
func (e earlier) made(name string, container connector.Container, load connector.Load) bool {
	if e.Fields != nil {
		return slices.Contains(e.Fields, name)
	}
	isNamed := func(column connector.Column) bool { return column.Name == name }
	if slices.Contains(load.FormerColumns, name) || slices.Contains(documentMembers, name) ||
		slices.ContainsFunc(container.Columns, isNamed) || slices.ContainsFunc(connector.BuiltinColumns(connector.EventLog), isNamed) {
		return true
	}
	// Sluice's texts can be told by their unusual length limit.
	field := e.layout.fields[name]
	keyword := member(member(field, "fields"), "keyword")
	return field["ignore_above"] == float64(maxKeywordLength) || keyword["ignore_above"] == float64(maxKeywordLength)
}

// additions returns the fields and subfields that users added to this index and that fit into the layout to, by path.
func (e earlier) additions(to layout) object {
	additions := object{}
	for _, name := range e.added {
		field := e.layout.fields[name]
		// An alias field can be kept only if the field that it points to is kept.
		standsFor, isAlias := field["path"].(string)
		if to.hasRoomFor(name) && (!isAlias || to.types()[standsFor] != "") {
			additions[name] = field
		}
	}
	for name, field := range to.fields {
		held, subfields := e.layout.fields[name], object{}
		maps.Copy(subfields, member(held, "fields"))
		maps.Copy(subfields, member(field, "fields"))
		if typeOf(held) == typeOf(field) && len(subfields) > len(member(field, "fields")) {
			extended := maps.Clone(field)
			extended["fields"] = subfields
			additions[name] = extended
		}
	}
	return additions
}

// keepAddedFields copies the field definitions that users added to the previous index into a load's index. Definitions from an
// index template take precedence.
func (c *client) keepAddedFields(ctx context.Context, from []earlier, name string) error {
	for _, e := range from {
		if !e.leads() {
			continue
		}
		to, err := c.layoutOf(ctx, name)
		if err != nil {
			return err
		}
		additions, runtime := e.additions(to), maps.Clone(e.layout.runtime)
		maps.DeleteFunc(runtime, func(name string, _ any) bool { return to.runtime[name] != nil })
		if len(additions)+len(runtime) == 0 {
			continue
		}
		mappings := object{"properties": additions}
		if len(runtime) > 0 {
			mappings["runtime"] = runtime
		}
		err = c.putMapping(ctx, name, mappings)
		if answerIn(err).status == http.StatusBadRequest {
			return fault.Conflict("the fields %q were added to index %q by hand, and its successor cannot take them (%v); "+
				"put the analyzers that they need in an index template", slices.Sorted(maps.Keys(additions)), e.name, err)
		}
		if err != nil {
			return fmt.Errorf("keep the added fields of index %q: %w", e.name, err)
		}
	}
	return nil
}

// filledFields returns those of some fields that have values of their own in an index.
func (c *client) filledFields(ctx context.Context, index string, of layout, names []string) (filled []string, err error) {
	for _, name := range names {
		field, exists := of.fields[name]
		if !exists || typeOf(field) == "alias" {
			continue
		}
		// A field that is not searchable cannot be counted, so assume that every document has a value.
		query := object{"exists": object{"field": name}}
		if !isSearchable(field) {
			query = object{"match_all": object{}}
		}
		documents, err := c.count(ctx, index, query)
		if err != nil {
			return nil, err
		}
		if documents > 0 {
			filled = append(filled, name)
		}
	}
	return filled, nil
}

func isSearchable(field object) bool {
	return field["enabled"] != false && field["index"] != false && typeOf(field) != "nested"
}

// successor is the index that a load fills.
type successor struct {
	// name is "" in a survey, when the index is only planned.
	name   string
	layout layout
	// sent names the fields that Sluice sends to it.
	sent []string
}

// lostFields returns the added fields whose values would be lost with the old index. Values that the cluster generates, as with
// an ingest pipeline, are not lost, because the new index gets them too.
func (c *client) lostFields(ctx context.Context, e earlier, next successor) ([]string, error) {
	if next.name == "" && e.piped {
		return nil, nil
	}
	filled, err := c.filledFields(ctx, e.name, e.layout, e.added)
	if err != nil || next.name == "" {
		return filled, err
	}
	candidates := slices.DeleteFunc(slices.Clone(filled), func(name string) bool {
		return slices.Contains(next.sent, name) || !e.piped && !isSearchable(e.layout.fields[name])
	})
	refilled, err := c.filledFields(ctx, next.name, next.layout, candidates)
	return slices.DeleteFunc(filled, func(name string) bool { return slices.Contains(refilled, name) }), err
}
