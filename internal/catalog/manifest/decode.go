package manifest

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
)

// decode is Node.Decode with faults that a user can act on: it names an
// unknown or misshapen member by its path, where the library ignores the one
// and describes the other by Go's types.
func decode(node *yaml.Node, into any) error {
	if err := checkShape(node, reflect.TypeOf(into)); err != nil {
		return err
	}
	if err := node.Decode(into); err != nil {
		return fault.Invalid("%s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")), " "))
	}
	return nil
}

func isNull(node *yaml.Node) bool {
	return node.Kind == 0 || node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func checkShape(node *yaml.Node, t reflect.Type) error {
	if node.Kind == yaml.AliasNode {
		return checkShape(node.Alias, t)
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isNull(node) || t == reflect.TypeFor[yaml.Node]() || reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()) {
		return nil
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return checkMembers(node, t)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return fault.Invalid("this must be a list, as in [a, b]")
		}
		var faults []error
		for i, item := range node.Content {
			if isNull(item) {
				faults = append(faults, fault.At(fault.Invalid("this item is empty"), i))
			}
			faults = append(faults, fault.At(checkShape(item, t.Elem()), i))
		}
		return errors.Join(faults...)
	case reflect.Bool, reflect.Int, reflect.Int64:
		node.Tag, node.Style = "", 0 // A reference that was expanded is text to the parser.
		if node.Decode(reflect.New(t).Interface()) == nil {
			return nil
		}
		if t.Kind() == reflect.Bool {
			return fault.Invalid("this must be true or false")
		}
		return fault.Invalid("this must be a whole number")
	}
	if node.Kind != yaml.ScalarNode {
		return fault.Invalid("this must be a single value; if it has { } or [ ] in it, put it in quotes")
	}
	return nil
}

func checkMembers(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.MappingNode {
		return fault.Invalid("this must be a mapping, as in {name: value}")
	}
	members := membersOf(t)
	var faults []error
	for i := 0; i < len(node.Content); i += 2 {
		name, member := node.Content[i].Value, node.Content[i+1]
		memberType, known := members[name]
		switch {
		case node.Content[i].ShortTag() == "!!merge" && member.Kind == yaml.SequenceNode:
			memberType = reflect.SliceOf(t)
		case node.Content[i].ShortTag() == "!!merge":
			memberType = t
		case t.Kind() == reflect.Map:
			memberType = t.Elem()
		case !known:
			names := slices.Sorted(maps.Keys(members))
			hint := fault.Suggest(name, names)
			if hint == "" {
				hint = "; the members here are " + strings.Join(names, ", ")
			}
			faults = append(faults, fault.At(fault.Invalid("unknown member%s", hint), name))
			continue
		}
		faults = append(faults, fault.At(checkShape(member, memberType), name))
	}
	return errors.Join(faults...)
}

// membersOf returns the types of a struct's fields, by their YAML names.
func membersOf(t reflect.Type) map[string]reflect.Type {
	members := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return members
	}
	for field := range t.Fields() {
		if name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); options == "inline" {
			maps.Copy(members, membersOf(field.Type))
		} else if name != "-" {
			members[name] = field.Type
		}
	}
	return members
}
