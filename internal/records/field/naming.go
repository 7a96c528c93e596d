package field

import (
	"cmp"
	"path"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// Naming says which records the rows of a file or a stream become, and under which keys.
type Naming struct{ EntityType, Origin, Vocabulary string }

// NewNaming checks its parts. The origin is by default "import", and the vocabulary the type's
// last segment in lower case. A fault's path is "entityType", "origin" or "vocabulary".
func NewNaming(entityType, origin, vocabulary string) (n Naming, err error) {
	if n.EntityType, err = ParseTypeName(entityType); err != nil {
		return n, fault.At(err, "entityType")
	}
	n.Origin = cmp.Or(strings.TrimSpace(origin), "import")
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

// EdgeRule makes an edge of a column's value, which is the far end's key.
type EdgeRule struct{ Type, farType, origin string }

// ParseEdgeRule reads /EdgeType:/FarType[#origin]. origin is the default.
func ParseEdgeRule(text, origin string) (rule EdgeRule, err error) {
	edgeType, farEnd, found := strings.Cut(text, ":")
	if !found {
		return rule, fault.Invalid("write %s as /EdgeType:/FarType, or /EdgeType:/FarType#origin", fault.Quote(text))
	}
	farType, farOrigin, _ := strings.Cut(farEnd, "#")
	rule.farType, rule.origin = farType, cmp.Or(strings.TrimSpace(farOrigin), origin)
	if rule.Type, err = ParseTypeName(edgeType); err == nil {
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
