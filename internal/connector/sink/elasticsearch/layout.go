package elasticsearch

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// layout is an index's mapping in the server's own terms, with whatever templates and people have added to it.
type layout struct {
	// fields has each field's definition, by its dotted path. Plain objects have no entry, and appear only as parts of paths.
	fields map[string]object
	// runtime has the fields that are computed at search time, and meta the mapping's _meta.
	runtime, meta object
}

func newLayout(properties object) layout {
	l := layout{fields: map[string]object{}}
	l.add("", properties)
	return l
}

func (l layout) add(prefix string, properties object) {
	for name := range properties {
		field := member(properties, name)
		if inner := member(field, "properties"); inner != nil && typeOf(field) == "object" {
			l.add(prefix+name+".", inner)
		} else {
			l.fields[prefix+name] = field
		}
	}
}

// member returns the object under a name, or nil.
func member(of object, name string) object {
	inner, _ := of[name].(object)
	return inner
}

func typeOf(field object) string {
	if name, given := field["type"].(string); given {
		return name
	}
	return "object"
}

func (c *client) layoutOf(ctx context.Context, index string) (layout, error) {
	var answer map[string]struct{ Mappings object }
	if err := c.do(ctx, esapi.IndicesGetMappingRequest{Index: []string{url.PathEscape(index)}}, &answer); err != nil {
		return layout{}, fmt.Errorf("read the mapping of index %q: %w", index, err)
	}
	mappings := answer[index].Mappings
	l := newLayout(member(mappings, "properties"))
	l.runtime, l.meta = member(mappings, "runtime"), member(mappings, "_meta")
	return l, nil
}

// names returns the paths of the fields, sorted.
func (l layout) names() []string { return slices.Sorted(maps.Keys(l.fields)) }

// types returns the type of each path that a query can name, subfields and those of nested objects included.
func (l layout) types() map[string]string {
	types := map[string]string{}
	var note func(path string, field object)
	note = func(path string, field object) {
		types[path] = typeOf(field)
		for _, inner := range []object{member(field, "fields"), member(field, "properties")} {
			for name := range inner {
				note(path+"."+name, member(inner, name))
			}
		}
	}
	for path, field := range l.fields {
		note(path, field)
	}
	return types
}

// hasRoomFor reports whether a path is neither a field nor inside one, and has no field inside it.
func (l layout) hasRoomFor(path string) bool {
	for held := range l.fields {
		if isWithin(path, held) || isWithin(held, path) {
			return false
		}
	}
	return true
}

func isWithin(path, outer string) bool { return path == outer || strings.HasPrefix(path, outer+".") }

// restamp returns the layout's _meta with another stamp. The server replaces _meta as a whole.
func (l layout) restamp(with stamp) object {
	meta := object{}
	maps.Copy(meta, l.meta)
	meta["sluice"] = with
	return meta
}

func (c *client) putMapping(ctx context.Context, index string, mappings object) error {
	return c.change(ctx, esapi.IndicesPutMappingRequest{Index: []string{url.PathEscape(index)}, Body: encode(mappings)})
}
