package elasticsearch

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// maxKeywordLength keeps a term under Lucene's 32,766 bytes, past which the whole document is refused.
	maxKeywordLength = 8191
	// maxDepth is the default of index.mapping.depth.limit.
	maxDepth = 20
)

// fieldTypes lists the types that a mapping may choose, the default first.
var fieldTypes = map[value.Type][]string{
	value.Text:     {"text", "keyword"},
	value.Integer:  {"long", "integer", "short", "byte", "keyword"},
	value.Number:   {"double", "float", "keyword"},
	value.Boolean:  {"boolean", "keyword"},
	value.Date:     {"date", "keyword"},
	value.DateTime: {"date", "date_nanos", "keyword"},
	value.JSON:     {"object"},
	value.UUID:     {"keyword"},
	value.List:     {"keyword", "text"},
}

func fieldOf(fieldType string) object {
	switch fieldType {
	case "text":
		return object{"type": fieldType, "fields": object{"keyword": fieldOf("keyword")}}
	case "keyword":
		return object{"type": fieldType, "ignore_above": maxKeywordLength}
	case "object":
		// Unparsed, so that it takes any JSON, and its keys neither clash nor count as fields.
		return object{"type": fieldType, "enabled": false}
	}
	return object{"type": fieldType}
}

func columnField(column connector.Column) (object, error) {
	allowed := fieldTypes[column.Type]
	switch chosen := strings.ToLower(column.Native); {
	case slices.Contains(allowed, chosen):
		return fieldOf(chosen), nil
	case chosen != "":
		return nil, fault.Invalid("the %s field %q cannot have the type %s; choose from %s",
			column.Type, column.Name, fault.Quote(column.Native), strings.Join(allowed, ", "))
	case column.Builtin && column.Type == value.Text:
		return fieldOf("keyword"), nil
	}
	return fieldOf(allowed[0]), nil
}

// edgesField is nested, so that a query can ask for a type and a code on the same edge.
func edgesField(codeMember string) object {
	keyword := fieldOf("keyword")
	return object{"type": "nested", "properties": object{
		"Id": keyword, "EdgeType": keyword, codeMember: keyword, "Properties": fieldOf("object"),
	}}
}

// mapping is the fields of an index. The server reads a dotted name as a path through objects.
type mapping struct {
	fields object
	// objects has, for each path that is an object, the first field inside it.
	objects map[string]string
}

// mappingOf returns faults with the paths of connector.Connector's Validate.
func mappingOf(container connector.Container) (mapping, error) {
	m := mapping{fields: object{}, objects: map[string]string{}}
	if err := connector.CheckMembers(container); err != nil {
		return m, err
	}
	if container.Codes {
		m.fields[connector.MemberCodes] = fieldOf("keyword")
	}
	if container.Outgoing {
		m.fields[connector.MemberOutgoing], m.fields[connector.MemberOutgoingTruncated] = edgesField("ToCode"), fieldOf("boolean")
	}
	if container.Incoming {
		m.fields[connector.MemberIncoming], m.fields[connector.MemberIncomingTruncated] = edgesField("FromCode"), fieldOf("boolean")
	}
	var faults []error
	for i, column := range container.Columns {
		faults = append(faults, fault.At(m.add(column), "columns", i))
	}
	return m, errors.Join(faults...)
}

func (m mapping) add(column connector.Column) error {
	name := column.Name
	if err := validateFieldName(name); err != nil {
		return err
	}
	if m.fields[name] != nil {
		return fault.Invalid("two fields are named %q; rename one", name)
	}
	if inner, ok := m.objects[name]; ok {
		return pathConflict(name, inner)
	}
	for i, r := range name {
		if r == '.' && m.fields[name[:i]] != nil {
			return pathConflict(name[:i], name)
		}
	}
	field, err := columnField(column)
	m.put(name, field)
	return err
}

// put notes a field, and the objects on its path.
func (m mapping) put(name string, field object) {
	m.fields[name] = field
	for i, r := range name {
		if r == '.' && m.objects[name[:i]] == "" {
			m.objects[name[:i]] = name
		}
	}
}

func pathConflict(outer, inner string) error {
	return fault.Invalid("Elasticsearch reads %q as a field inside %q, which has a value of its own; rename one of the two", inner, outer)
}

func validateFieldName(name string) error {
	parts := strings.Split(name, ".")
	switch {
	case slices.ContainsFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }):
		return fault.Invalid("the field name %s is blank, or blank before or after a dot; rename it", fault.Quote(name))
	case name[0] == '_':
		return fault.Invalid("Elasticsearch names its own fields with a leading underscore; rename %s", fault.Quote(name))
	case len(parts) > maxDepth:
		return fault.Invalid("the field name %s has %d parts between dots and at most %d fit; rename it", fault.Quote(name), len(parts), maxDepth)
	}
	return nil
}

// fieldLimit leaves the default limit of 1,000 free for the edges' fields and what a template adds.
// A text field counts twice.
func (m mapping) fieldLimit() int { return 2*len(m.fields) + len(m.objects) + 1000 }
