package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/records/field"
)

// Link says that a hidden field's value is in another part of the records too, so that the stream hides that part as well.
// Links are found by a review of the records. They are part of the definition, since one definition must always give the same rows.
type Link struct {
	// Field is the hidden field.
	Field string   `json:"field"`
	Kind  LinkKind `json:"kind"`
	// Scope and Name say where the value is, as each kind describes.
	Scope string `json:"scope,omitempty"`
	Name  string `json:"name,omitempty"`
	// Via tells apart the ways in which a code was seen: "" for a record's own, else Codes or an edge's type.
	Via      string   `json:"via,omitempty"`
	Standing Standing `json:"standing,omitempty"`
}

// LinkKind says in which part of a record a hidden value has been found.
type LinkKind string

// The kinds of link.
const (
	// LinkCode hashes the key of each code whose field.Code.Scope is Scope, wherever the code appears. Without a Scope it is every code.
	LinkCode LinkKind = "code"
	// LinkID replaces the Id of every record, since some are derived from a hidden code.
	LinkID LinkKind = "id"
	// LinkName hides the entity property Name of the records whose origin code has the Scope.
	LinkName LinkKind = "name"
	// LinkEdgeProperty hides the property Name of the edges whose type is Scope.
	LinkEdgeProperty LinkKind = "edge_property"
	// LinkCopy hides the mapped field Name. It is a copy of a hidden field that was found after the save, which refuses known copies.
	LinkCopy LinkKind = "copy"
)

// Standing is how sure a link is. A link without one is certain.
type Standing string

const (
	// Guessed is a link that rests on a few records, so later ones may show that it was chance.
	Guessed Standing = "guessed"
	// Refuted is a guess that was chance. It hides nothing. It is kept so that the link is certain if it is found again,
	// because a stream that could change its mind for ever might never finish a load.
	Refuted Standing = "refuted"
)

// claim is the link without its standing.
func (l Link) claim() Link {
	l.Standing = ""
	return l
}

// effect is equal for links that hide the same thing. A hashed code and an Id do not depend on the field that caused them.
func (l Link) effect() Link {
	if l.Kind == LinkCode && l.Scope != "" || l.Kind == LinkID {
		l.Field = ""
	}
	l.Via, l.Standing = "", ""
	return l
}

func compareLinks(a, b Link) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Via, b.Via))
}

// String says what the link does, in a sentence that quotes no record's values.
func (l Link) String() string {
	switch {
	case l.Standing == Refuted:
		return fmt.Sprintf("%s was equal to %s only by chance, which is therefore no longer hidden.", l.Field, l.place())
	case l.Kind == LinkID:
		return fmt.Sprintf("Each record goes out under another Id, as its own would confirm a guess of %s.", l.Field)
	case l.Kind == LinkCopy:
		return fmt.Sprintf("%s is a copy of %s, so it is hidden too. To send it as it is, name it in allow_clear.", l.Name, l.Field)
	}
	return fmt.Sprintf("%s is also in %s, so it is hidden there too.", l.Field, l.place())
}

func (l Link) place() string {
	switch l.Kind {
	case LinkCode:
		return "the key of the codes of " + cmp.Or(l.Scope, "all records")
	case LinkName:
		return fmt.Sprintf("the %s of the records of %s", l.Name, l.Scope)
	case LinkEdgeProperty:
		return fmt.Sprintf("the property %q of the edges of type %s", l.Name, l.Scope)
	}
	return l.Name
}

// HiddenFields returns, by name, the fields that the feed's actions mask, hash or delete, and those that are hidden with them.
func (f *Feed) HiddenFields() []string {
	c := f.concealment
	if c == nil {
		return nil
	}
	var names []string
	for _, hidden := range c.fields {
		names = append(names, hidden.Name)
	}
	for link := range c.effects {
		switch link.Kind {
		case LinkID:
			names = append(names, field.OriginEntityCode)
		case LinkCode:
			if c.codes >= 0 {
				names = append(names, field.Codes)
			}
		case LinkName, LinkCopy:
			names = append(names, link.Name)
		case LinkEdgeProperty:
		}
	}
	if c.displayName >= 0 && slices.Contains(names, field.Name) {
		names = append(names, field.DisplayName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
