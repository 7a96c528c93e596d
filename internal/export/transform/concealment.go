package transform

import (
	"crypto/cipher"
	"slices"

	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
)

// concealment is what a feed needs to hide values outside the fields that its actions name.
// A feed without a mask, a hash or a deletion has none, and does none of this work.
type concealment struct {
	fields []hiddenField
	// links are the definition's, and effects has the Link.effect of those that are not refuted.
	links   []Link
	effects map[Link]bool

	// scopes has those of the codes whose keys are hashed. The two others say that an action hides
	// OriginEntityCode or Codes itself, so that every code is hashed in the remaining places.
	scopes                      map[string]bool
	hidesOriginCode, hidesCodes bool
	hidesIDs                    bool
	// edgeProperties has the hidden field for an edge's type and a property's name.
	edgeProperties map[[2]string]*hiddenField

	// These are slots, or -1 for an entity property that does not go out.
	name, displayName, aliases, codes int
	borrowed                          []borrowedExit
	// actionSlots is how many slots the actions use. They come first.
	actionSlots int
	// otherColumns are the mapped columns that could be copies, by their indexes among the mappings.
	otherColumns []int

	hash     func(string) string
	idCipher cipher.Block
}

// hiddenField is a field with the actions that hide it.
type hiddenField struct {
	field.Slot
	hidings []action.Hiding
	// copies are the mapped columns that are hidden with it, by their indexes among the mappings.
	copies []int
}

func (h *hiddenField) isSubject(slot int) bool {
	return slices.ContainsFunc(h.hidings, func(hiding action.Hiding) bool { return hiding.Subject == slot })
}

// conceal gives a feed, whose program and mappings are compiled, its concealment.
func (f *Feed) conceal(d Definition, layout *field.Layout, actionSlots int, hashKey []byte) {
	if len(f.program.Hidings()) == 0 {
		return
	}
	c := &concealment{
		actionSlots: actionSlots, hash: action.Hasher(hashKey), idCipher: f.idCipher,
		effects: map[Link]bool{}, scopes: map[string]bool{}, edgeProperties: map[[2]string]*hiddenField{},
	}
	f.concealment = c
	for _, hiding := range f.program.Hidings() {
		if c.field(hiding.Source.Name) == nil {
			c.fields = append(c.fields, hiddenField{Slot: hiding.Source})
		}
		hidden := c.field(hiding.Source.Name)
		hidden.hidings = append(hidden.hidings, hiding)
	}
	f.findExits(d, layout)
	c.findBorrowedExits(layout)
	for _, link := range d.Links {
		if hidden := c.field(link.Field); hidden != nil { // Its action may have been removed.
			link.Field = hidden.Name
			c.links = append(c.links, link)
			f.takeUp(link, hidden)
		}
	}
}

func (c *concealment) field(name string) *hiddenField {
	if i := slices.IndexFunc(c.fields, func(h hiddenField) bool { return field.Fold(h.Name) == field.Fold(name) }); i >= 0 {
		return &c.fields[i]
	}
	return nil
}

// findExits notes the entity properties and the columns through which a hidden value could go out.
func (f *Feed) findExits(d Definition, layout *field.Layout) {
	c := f.concealment
	exit := func(name string) int {
		slot := slices.IndexFunc(layout.Slots(), func(s field.Slot) bool { return s.Name == name })
		isCopied := slot < c.actionSlots && slices.ContainsFunc(f.actions, func(a action.Action) bool {
			return a.Type == action.Expression || a.To != "" && field.Fold(a.Field) == field.Fold(name)
		})
		if isCopied || name == field.Codes && f.container.Codes || slices.ContainsFunc(f.mapped, func(m mappedColumn) bool { return m.source.Index == slot }) {
			return slot
		}
		return -1
	}
	c.name, c.displayName, c.aliases, c.codes = exit(field.Name), exit(field.DisplayName), exit(field.Aliases), exit(field.Codes)
	if c.displayName >= 0 { // The name stands in for a missing display name.
		name, _ := layout.Slot(field.Name) // Entity properties always exist.
		c.name = name.Index
	}
	for i, column := range f.mapped {
		if !isAlwaysHidden(column.source.Name) && !d.Export.allowsClear(column) {
			c.otherColumns = append(c.otherColumns, i)
		}
	}
}

// isAlwaysHidden reports whether Sluice hides a value in this field by itself, so that it never counts as a copy.
func isAlwaysHidden(name string) bool {
	return slices.Contains([]string{field.Name, field.DisplayName, field.Aliases, field.OriginEntityCode, field.Codes}, name)
}

func (f *Feed) takeUp(link Link, hidden *hiddenField) {
	c := f.concealment
	if link.Standing == Refuted {
		return
	}
	c.effects[link.effect()] = true
	switch link.Kind {
	case LinkID:
		c.hidesIDs = true
	case LinkCode:
		if link.Scope != "" {
			c.scopes[link.Scope] = true
		} else if link.Field == field.Codes {
			c.hidesCodes = true
		} else {
			c.hidesOriginCode = true
		}
	case LinkEdgeProperty:
		c.edgeProperties[[2]string{link.Scope, link.Name}] = hidden
	case LinkCopy:
		for i, column := range f.mapped {
			if column.source.Name == link.Name {
				hidden.copies = append(hidden.copies, i)
			}
		}
	case LinkName: // It depends on each row's scope, and is looked up in effects.
	}
}
