package field

import (
	"cmp"
	"path"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// Naming says which records the rows of a file or a stream become, and under which keys.
type Naming struct{ EntityType, Origin, Vocabulary string }

// DefaultOrigin is the origin of records for which none is given.
const DefaultOrigin = "import"

// NewNaming checks its parts. The origin is by default DefaultOrigin, and the vocabulary the type's
// last segment in lower case. A fault's path is "entityType", "origin" or "vocabulary".
func NewNaming(entityType, origin, vocabulary string) (n Naming, err error) {
	n.EntityType, err = ParseTypeName(entityType)
	if err != nil {
		return n, fault.At(err, "entityType")
	}
	n.Origin = cmp.Or(strings.TrimSpace(origin), DefaultOrigin)
	if _, err := NewCode(n.EntityType, n.Origin, "KEY"); err != nil {
		return n, fault.At(err, "origin")
	}
	n.Vocabulary = cmp.Or(strings.TrimSpace(vocabulary), strings.ToLower(path.Base(n.EntityType)))
	if strings.Contains(n.Vocabulary, ".") || CheckKeyName(n.Vocabulary+".x") != nil {
		return n, fault.At(fault.Invalid("%s cannot be a vocabulary; give the vocabulary a short name that has no dot", fault.Quote(n.Vocabulary)), "vocabulary")
	}
	return n, nil
}

// Scope returns the Code.Scope of the records.
func (n Naming) Scope() string { return n.EntityType + "#" + n.Origin }

// escapeKeyPart keeps the composite keys (a|b, c) and (a, b|c) apart.
var escapeKeyPart = strings.NewReplacer(`\`, `\\`, `|`, `\|`)

// JoinKey makes the key of a code from the values of one or more columns.
func JoinKey(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = escapeKeyPart.Replace(part)
	}
	return strings.Join(escaped, "|")
}

// KeyPart is a value as a part of a code. It is the same for 42, 42.0 and "42",
// and a value that was written as digits keeps its zeros, whatever its type.
func KeyPart(written string, in value.Input) string {
	if in.Type != value.Number && in.Type != value.Integer {
		return in.Text
	}
	if strings.Trim(written, "0123456789") == "" {
		return written
	}
	if whole, fraction, _ := strings.Cut(in.Text, "."); strings.Trim(fraction, "0") == "" {
		return whole
	}
	return in.Text
}

// EdgeRule makes an edge of a column's value, which is the far end's key.
type EdgeRule struct {
	Type string
	// NamesOrigin says that the far ends' origin was given, and is not the default.
	NamesOrigin     bool
	farType, origin string
}

// ParseEdgeRule reads /EdgeType:/FarType[#origin]. origin is the default.
func ParseEdgeRule(text, origin string) (rule EdgeRule, err error) {
	edgeType, farEnd, found := strings.Cut(text, ":")
	if !found {
		return rule, fault.Invalid("write %s as /EdgeType:/FarType, or /EdgeType:/FarType#origin", fault.Quote(text))
	}
	farType, farOrigin, _ := strings.Cut(farEnd, "#")
	rule.farType, rule.origin = farType, cmp.Or(strings.TrimSpace(farOrigin), origin)
	rule.NamesOrigin = strings.TrimSpace(farOrigin) != ""
	rule.Type, err = ParseTypeName(edgeType)
	if err == nil {
		_, err = rule.To("KEY")
	}
	return rule, err
}

// To returns the code of the far end with a key.
func (r EdgeRule) To(key string) (Code, error) { return NewCode(r.farType, r.origin, key) }

// Scope returns the Code.Scope of the far ends.
func (r EdgeRule) Scope() string {
	code, _ := r.To("KEY") // ParseEdgeRule has tried this.
	return code.Scope()
}
