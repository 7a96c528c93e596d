// Package field names the parts of a golden record: its entity properties, its
// vocabulary keys, its codes, and the fields that it borrows along its edges.
package field

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// The entity properties, which every record has.
const (
	EntityType       = "EntityType"
	Name             = "Name"
	DisplayName      = "DisplayName"
	Description      = "Description"
	OriginEntityCode = "OriginEntityCode"
	Codes            = "Codes"
	Tags             = "Tags"
	Aliases          = "Aliases"
	CreatedDate      = "CreatedDate"
	ModifiedDate     = "ModifiedDate"
)

// MaxKeyLength is the longest name of a vocabulary key, in characters.
const MaxKeyLength = 255

// EntityProperties lists the entity properties with their types.
var EntityProperties = []Field{
	{Name: EntityType, Type: value.Text}, {Name: Name, Type: value.Text}, {Name: DisplayName, Type: value.Text},
	{Name: Description, Type: value.Text}, {Name: OriginEntityCode, Type: value.Text},
	{Name: Codes, Type: value.List}, {Name: Tags, Type: value.List}, {Name: Aliases, Type: value.List},
	{Name: CreatedDate, Type: value.DateTime}, {Name: ModifiedDate, Type: value.DateTime},
}

// Field is an entity property, a vocabulary key or a related field, in its first spelling.
type Field struct {
	Name string     `json:"name"`
	Type value.Type `json:"type"`
	// Via is set for a related field.
	Via Via `json:"via,omitzero" db:"-"`
}

// IsKey reports whether f is a vocabulary key. No entity property has a dot in its name.
func (f Field) IsKey() bool { return !f.IsRelated() && strings.Contains(f.Name, ".") }

// Vocabulary returns the part of a key's name before its first dot, or "" for an entity property.
func (f Field) Vocabulary() string {
	if vocabulary, _, isKey := strings.Cut(f.Far().Name, "."); isKey {
		return vocabulary
	}
	return ""
}

// ShortName returns the name without its vocabulary.
func (f Field) ShortName() string { return f.Name[strings.Index(f.Name, ".")+1:] }

// Fold returns the form in which names that differ only in letter case are equal.
func Fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// CheckKeyName refuses a name that no vocabulary key can have.
func CheckKeyName(name string) error {
	vocabulary, key, _ := strings.Cut(name, ".")
	switch {
	case value.CheckText(name) != nil:
		return fault.Invalid("key %s %v", fault.Quote(name), value.CheckText(name))
	case vocabulary == "" || key == "":
		return fault.Invalid("key %s needs a vocabulary and a name, as in customer.email", fault.Quote(name))
	case strings.TrimSpace(vocabulary) != vocabulary || strings.TrimSpace(key) != key:
		return fault.Invalid("key %s starts or ends with a space", fault.Quote(name))
	case utf8.RuneCountInString(name) > MaxKeyLength:
		return fault.Limit("key %s is longer than %d characters", fault.Quote(name), MaxKeyLength)
	}
	return nil
}

// Catalog is an immutable set of fields: the entity properties, some vocabulary keys, and the related fields that borrow them.
type Catalog struct {
	byName map[string]Field // By first spelling and by folded name.
	keys   []Field
}

// NewCatalog returns the catalog of the entity properties and keys.
func NewCatalog(keys ...Field) *Catalog {
	c := &Catalog{byName: make(map[string]Field, 2*(len(keys)+len(EntityProperties))), keys: keys}
	for _, f := range slices.Concat(EntityProperties, keys) {
		c.byName[f.Name], c.byName[Fold(f.Name)] = f, f
	}
	return c
}

// Keys returns the vocabulary keys. The caller must not change them.
func (c *Catalog) Keys() []Field { return c.keys }

// Find looks an entity property or a key up, ignoring letter case.
func (c *Catalog) Find(name string) (Field, bool) {
	if f, ok := c.byName[name]; ok {
		return f, true
	}
	f, ok := c.byName[Fold(name)]
	return f, ok
}

// Lookup is Find for related fields too, with a fault that suggests the nearest name.
func (c *Catalog) Lookup(name string) (Field, error) {
	if f, ok := c.Find(name); ok {
		return f, nil
	}
	if hop, far, isRelated := cutHop(name); isRelated {
		return c.lookupRelated(hop, far)
	}
	var names []string
	for _, spelling := range slices.Sorted(maps.Keys(c.byName)) {
		names = append(names, c.byName[spelling].Name)
	}
	hint := fault.Suggest(name, names)
	if hint == "" {
		hint = "; import records that have it, or declare it in a vocabulary"
	}
	return Field{}, fault.Invalid("unknown field %s%s", fault.Quote(name), hint)
}
