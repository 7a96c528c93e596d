package schema

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// The limits of a schema.
const (
	MaxFields          = 1000
	MaxKeyFields       = 32
	MaxNameLength      = 255 // In characters.
	MaxExpressionBytes = 64 << 10
	// MaxBytes bounds the texts of all types and expressions, added up.
	MaxBytes = 2 << 20
)

// Spec is a schema as users type it.
type Spec struct {
	Fields       []FieldSpec `json:"fields"`
	PrimaryKey   []string    `json:"primary_key,omitempty"`
	PartitionKey []string    `json:"partition_key,omitempty"`
	Watermark    *Watermark  `json:"watermark,omitempty"`
}

// FieldSpec is a computed field if it has an Expression, a metadata field if it has a Key, and else a physical one.
type FieldSpec struct {
	Name string `json:"name"`
	// Type is optional for a metadata field, and ignored for a computed one.
	Type       string `json:"type,omitempty"`
	Expression string `json:"expression,omitempty"`
	Key        string `json:"key,omitempty"`
	// RenamedFrom is the name that a physical field has had until now. It has no effect once the field has its new name.
	RenamedFrom string `json:"renamed_from,omitempty"`

	// slot is set for a physical field of a schema that is being restored.
	slot *int
}

// Spec returns what defines the schema.
func (s Schema) Spec() Spec {
	spec := Spec{PrimaryKey: slices.Clone(s.PrimaryKey), PartitionKey: slices.Clone(s.PartitionKey)}
	for _, f := range s.Fields {
		if f.Kind == Computed {
			f.Type = Type{}
		}
		spec.Fields = append(spec.Fields, FieldSpec{Name: f.Name, Type: f.Type.String(), Expression: f.Expression, Key: f.Key})
	}
	if s.Watermark != nil {
		spec.Watermark = new(*s.Watermark)
	}
	return spec
}

// Define checks the spec and makes it a schema. Expressions are not read: a computed field's Type stays zero.
// Physical fields keep the slots that they have in old, which may be nil, or that they had in its history.
func (spec Spec) Define(old *Schema, history ...Field) (Schema, error) {
	if len(spec.Fields) > MaxFields {
		return Schema{}, fault.At(fault.Limit("a schema can have at most %d fields", MaxFields), "fields")
	}
	size := 0
	for _, typed := range spec.Fields {
		size += len(typed.Type) + len(typed.Expression)
	}
	if size > MaxBytes {
		return Schema{}, fault.At(fault.Limit("the types and expressions of a schema can have at most %d MiB together", MaxBytes>>20), "fields")
	}
	s := Schema{PrimaryKey: append([]string(nil), spec.PrimaryKey...), PartitionKey: append([]string(nil), spec.PartitionKey...)}
	var faults []error
	for i, typed := range spec.Fields {
		f, isKey, err := typed.define()
		if err == nil && s.index(f.Name) >= 0 {
			err = fault.At(fault.Invalid("two fields are named %s", fault.Quote(f.Name)), "name")
		}
		if isKey && !slices.Contains(s.PrimaryKey, f.Name) {
			s.PrimaryKey = append(s.PrimaryKey, f.Name)
		}
		s.Fields = append(s.Fields, f)
		faults = append(faults, fault.At(err, "fields", i))
	}
	if err := errors.Join(faults...); err != nil {
		return Schema{}, err
	}
	if len(s.Physical()) == 0 {
		return Schema{}, fault.At(fault.Invalid("a schema needs at least one physical field: a name with a type"), "fields")
	}
	if err := errors.Join(s.defineKeys(), fault.At(s.defineWatermark(spec.Watermark), "watermark")); err != nil {
		return Schema{}, err
	}
	if err := s.giveSlots(spec, cmp.Or(old, &Schema{}), history); err != nil {
		return Schema{}, err
	}
	s.keepNullableKeys(old)
	return s, nil
}

func (typed FieldSpec) define() (f Field, isKey bool, err error) {
	f = Field{Name: typed.Name, Kind: Physical, Expression: strings.TrimSpace(typed.Expression), Key: typed.Key}
	if err := checkName(f.Name); err != nil {
		return f, false, fault.At(err, "name")
	}
	switch {
	case f.Expression != "" && f.Key != "":
		err = fault.At(fault.Invalid("a field has an expression or a metadata key, not both"), "key")
	case f.Expression != "":
		f.Kind, err = Computed, fault.At(checkExpression(f.Expression), "expression")
	case f.Key != "":
		f.Kind = Metadata
		f.Type, err = metadataType(f.Key, typed.Type)
	default:
		f.Type, isKey, err = parseFieldType(typed.Type)
		err = fault.At(err, "type")
	}
	return f, isKey, fault.About(err, "field %s", fault.Quote(f.Name))
}

func checkName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return fault.Invalid("a field needs a name")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fault.Limit("the name %s has more than %d characters", fault.Quote(name), MaxNameLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fault.Invalid("the name %s must be UTF-8 without control characters", fault.Quote(name))
	}
	return nil
}

func checkExpression(expression string) error {
	if len(expression) > MaxExpressionBytes {
		return fault.Limit("an expression can have at most %d bytes", MaxExpressionBytes)
	}
	if err := value.CheckText(expression); err != nil {
		return fault.Invalid("the expression %v", err)
	}
	return nil
}

var metadataTypes = map[string]Type{
	MetadataTimestamp: {Kind: TimestampLTZ, Precision: 3},
	MetadataOffset:    {Kind: BigInt},
	MetadataPartition: {Kind: Int},
}

func metadataType(key, text string) (Type, error) {
	usual, known := metadataTypes[key]
	if !known {
		return Type{}, fault.At(fault.Invalid("unknown metadata key %s; use timestamp, offset or partition", fault.Quote(key)), "key")
	}
	if strings.TrimSpace(text) == "" {
		return usual, nil
	}
	t, err := ParseType(text)
	if err == nil && t.Kind != usual.Kind {
		err = fault.Invalid("the metadata key %s has the type %s, not %s", key, usual.Kind, t.Kind)
	}
	return t, fault.At(err, "type")
}

func (s *Schema) defineKeys() error {
	if s.IsChange() && len(s.PartitionKey) > 0 {
		return fault.At(fault.Invalid("a change stream is partitioned by its primary key; leave the partition key out"), "partition_key")
	}
	err := errors.Join(fault.At(s.checkKey(s.PrimaryKey), "primary_key"), fault.At(s.checkKey(s.PartitionKey), "partition_key"))
	if err != nil {
		return err
	}
	for _, name := range s.PrimaryKey {
		s.Fields[s.index(name)].Type.NotNull = true
	}
	return nil
}

func (s *Schema) checkKey(names []string) error {
	if len(names) > MaxKeyFields {
		return fault.Limit("a key can have at most %d fields", MaxKeyFields)
	}
	var faults []error
	for i, name := range names {
		f, err := s.find(name)
		switch {
		case err != nil:
		case slices.Contains(names[:i], name):
			err = fault.Invalid("the key has the field %s twice", fault.Quote(name))
		case f.Kind != Physical:
			err = fault.Invalid("%s is a %s field, and a key needs physical ones", fault.Quote(name), f.Kind)
		case f.Type.IsNested():
			err = fault.Invalid("%s has the nested type %s, and a key needs scalar fields", fault.Quote(name), f.Type.Kind)
		}
		faults = append(faults, fault.At(err, i))
	}
	return errors.Join(faults...)
}

func (s *Schema) find(name string) (Field, error) {
	f, found := s.Field(name)
	if !found {
		return f, fault.Invalid("the schema has no field %s%s", fault.Quote(name), fault.Suggest(name, s.names()))
	}
	return f, nil
}

func (s *Schema) defineWatermark(typed *Watermark) error {
	if typed == nil {
		return nil
	}
	f, err := s.find(typed.Name)
	if err == nil && f.Kind != Computed && f.Type.Kind != Timestamp && f.Type.Kind != TimestampLTZ {
		err = fault.Invalid("a watermark needs a TIMESTAMP or TIMESTAMP_LTZ field, and %s is %s", fault.Quote(f.Name), f.Type.Kind)
	}
	if err != nil {
		return fault.At(err, "name")
	}
	s.Watermark = &Watermark{Name: f.Name, Expression: strings.TrimSpace(typed.Expression)}
	if s.Watermark.Expression == "" {
		s.Watermark.Expression = quote(f.Name, "`")
	}
	return fault.At(checkExpression(s.Watermark.Expression), "expression")
}
