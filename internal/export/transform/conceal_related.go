package transform

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
)

// A related field brings another record's value into the row. What the stream would hide in that record's own row, it hides here too.

// borrowedExit is a related field that borrows a name or a code, which may be made of a hidden value.
type borrowedExit struct {
	field.Slot
	// origins is the slot with the origin codes of the far records.
	origins int
}

func (e borrowedExit) isCode() bool {
	return e.Via.FarName == field.OriginEntityCode || e.Via.FarName == field.Codes
}

func (c *concealment) findBorrowedExits(layout *field.Layout) {
	for _, slot := range slices.Clone(layout.Slots()) {
		if slot.IsRelated() && isAlwaysHidden(slot.Via.FarName) {
			origins, _ := layout.Slot(slot.Via.String() + field.OriginEntityCode) // Entity properties always exist.
			c.borrowed = append(c.borrowed, borrowedExit{Slot: slot, origins: origins.Index})
		}
	}
}

// linksOfBorrowedCopies finds the mapped fields that borrow a field which the stream hides in its own records.
func (f *Feed) linksOfBorrowedCopies() (links []Link) {
	c := f.concealment
	for _, column := range c.otherColumns {
		source := f.mapped[column].source
		hidden := c.field(source.Far().Name)
		if source.IsRelated() && hidden != nil && c.field(source.Name) == nil {
			links = append(links, Link{Field: hidden.Name, Kind: LinkCopy, Name: source.Name})
		}
	}
	return links
}

// storedTexts returns the one text of a slot, or those of its list, as they were before the actions.
func (c *concealer) storedTexts(slot int) []string {
	switch v := c.stored[slot]; {
	case c.feed.selection.Fields[slot].Type == value.List:
		return v.Items()
	case v.Present:
		return []string{v.Text}
	}
	return nil
}

// hideBorrowed hides the far records' codes as edges do. It masks their names whole, as it does not have the values that gave them.
func (c *concealer) hideBorrowed() {
	givesAway := make([]bool, len(c.borrowed))
	for i, exit := range c.borrowed {
		givesAway[i] = !exit.isCode() && slices.ContainsFunc(c.storedTexts(exit.origins), func(code string) bool { return c.hidesNamesOf(field.Code(code).Scope()) })
	}
	for i, exit := range c.borrowed {
		texts := c.storedTexts(exit.Index)
		for j, text := range texts {
			if givesAway[i] {
				texts[j] = action.Masked
			} else if exit.isCode() && c.hidesInEdges(field.Code(text)) {
				texts[j] = c.hashKey(field.Code(text))
			}
		}
		switch {
		case len(texts) == 0:
		case exit.Initial == value.List:
			c.replace(exit.Index, value.OfList(texts))
		default:
			c.replace(exit.Index, value.Of(texts[0]))
		}
	}
}

func (c *concealment) hidesNamesOf(scope string) bool {
	return slices.ContainsFunc(c.links, func(link Link) bool { return link.Kind == LinkName && link.Scope == scope && link.Standing != Refuted })
}

// seeBorrowed notes the scopes of the far records whose names or codes a row has, so that the links of those scopes matter.
func (s *survey) seeBorrowed(row *concealer) {
	for _, exit := range row.borrowed {
		if exit.isCode() {
			for _, code := range row.storedTexts(exit.Index) {
				s.noteNamed(field.Code(code))
			}
			continue
		}
		for _, code := range row.storedTexts(exit.origins) {
			s.borrowedNames[field.Code(code).Scope()] = true
		}
	}
}
