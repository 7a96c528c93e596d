package field

import (
	"strings"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// MaxCodeLength is the longest code, entity type or edge type, in bytes. It
// keeps them within the 1,024 characters that SQL targets give them.
const MaxCodeLength = 1024

// idNamespace is part of every stored and exported Id, and can never change.
var idNamespace = uuid.MustParse("6f1d7c52-3b0e-4a8c-9d47-5c2e81b9f0a3")

// Code names a record: /Customer#crm:42. Codes are compared exactly.
type Code string

// ParseCode checks a code and gives it its leading slash.
func ParseCode(text string) (Code, error) {
	entityType, rest, _ := strings.Cut(text, "#")
	origin, key, found := strings.Cut(rest, ":")
	if !found {
		return "", fault.Invalid("%s is not a code; write it as /Type#origin:key", fault.Quote(text))
	}
	return NewCode(entityType, origin, key)
}

// NewCode puts a code together from its parts.
func NewCode(entityType, origin, key string) (Code, error) {
	entityType, err := ParseTypeName(entityType)
	if err != nil {
		return "", err
	}
	code := entityType + "#" + origin + ":" + key
	switch {
	case origin == "" || strings.Contains(origin, ":"):
		return "", fault.Invalid("code %s needs an origin without a colon in it", fault.Quote(code))
	case key == "":
		return "", fault.Invalid("code %s has no key after the colon", fault.Quote(code))
	case len(code) > MaxCodeLength:
		return "", fault.Limit("code %s is longer than %d bytes", fault.Quote(code), MaxCodeLength)
	}
	if err := value.CheckText(code); err != nil {
		return "", fault.Invalid("code %s %v", fault.Quote(code), err)
	}
	return Code(code), nil
}

// ParseTypeName checks an entity type or an edge type and gives it its leading slash.
func ParseTypeName(text string) (string, error) {
	name := strings.TrimSpace(text)
	if !strings.HasPrefix(name, "/") {
		name = "/" + name
	}
	if name == "/" || strings.Contains(name, "#") || len(name) > MaxCodeLength || value.CheckText(name) != nil {
		return "", fault.Invalid("%s is not a type; write a name without #, such as /Customer", fault.Quote(text))
	}
	return name, nil
}

// ID returns the Id of the record whose origin code is c.
func (c Code) ID() uuid.UUID { return uuid.NewSHA1(idNamespace, []byte(c)) }

// EntityType returns the part before the #.
func (c Code) EntityType() string {
	entityType, _, _ := strings.Cut(string(c), "#")
	return entityType
}

// Origin returns the part between the # and the colon.
func (c Code) Origin() string {
	_, origin, _ := strings.Cut(c.Scope(), "#")
	return origin
}

// Scope returns the part before the key, such as /Customer#crm. It is "" for an empty code.
func (c Code) Scope() string { return string(c[:max(len(c)-len(c.Key())-1, 0)]) }

// Key returns the part after the origin.
func (c Code) Key() string {
	_, rest, _ := strings.Cut(string(c), "#")
	_, key, _ := strings.Cut(rest, ":")
	return key
}

// EdgeID returns the Id of an edge, which is the same at both of its ends.
func EdgeID(from Code, edgeType string, to Code) uuid.UUID {
	return uuid.NewSHA1(idNamespace, []byte(string(from)+"\x00"+edgeType+"\x00"+string(to)))
}
