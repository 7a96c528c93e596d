package transform

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// concealer hides the values of one row at a time.
type concealer struct {
	*concealment
	feed *Feed

	// stored has the row's values before the actions, and scope is that of its origin code.
	stored []value.Value
	scope  string
	// edited says that the record has had other values, which its name may still hold.
	edited bool
	course action.Course
	// secrets has the texts of each hidden field's value.
	secrets [][]string
	// replaced are the slots of stored that have been changed.
	replaced []int
}

// run is Program.Run for a feed that hides something. It shows the row to a survey, unless that is nil.
// Conditions must see the true name and codes, and copies of them must not. So if an action uses one that has to be
// hidden, the actions that ran are run once more, on the hidden form.
func (c *concealer) run(entry *record.Entry, s *survey) error {
	slots := entry.Values
	c.stored, c.replaced = append(c.stored[:0], slots...), c.replaced[:0]
	c.scope, c.edited = field.Code(slots[c.feed.code].Text).Scope(), entry.Version != "1"
	err := c.feed.program.Follow(slots, &c.course)
	c.collectSecrets()
	if s != nil {
		s.see(c, entry)
	}
	if err != nil {
		return err
	}
	c.hideCodes()
	c.hideNames()
	c.hideBorrowed()
	if slices.ContainsFunc(c.replaced, func(slot int) bool { return slot < c.actionSlots }) {
		copy(slots, c.stored)
		return c.feed.program.Repeat(slots, &c.course)
	}
	for _, slot := range c.replaced {
		slots[slot] = c.stored[slot]
	}
	return nil
}

func (c *concealer) collectSecrets() {
	for i := range c.fields {
		hidden, secrets := &c.fields[i], c.secrets[i][:0]
		v := c.stored[hidden.Index]
		if hidden.Stored == "" {
			v = c.course.Hid[hidden.hidings[0].Step]
		}
		switch hidden.Initial {
		case value.List:
			secrets = append(secrets, v.Items()...)
		case value.Number:
			secrets = append(secrets, value.TrimScale(v.Text))
		default:
			secrets = append(secrets, v.Text)
		}
		for j := range secrets {
			secrets[j] = strings.TrimSpace(secrets[j])
		}
		c.secrets[i] = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	}
}

// isHidden reports whether an action has hidden a field in this row. A condition may have spared it.
func (c *concealer) isHidden(hidden *hiddenField) bool {
	return slices.ContainsFunc(hidden.hidings, func(h action.Hiding) bool { return c.course.Ran[h.Step] })
}

// replace sets a slot's value, unless an action hashes that slot. A hash of a hash would not match the hashes in other streams.
func (c *concealer) replace(slot int, v value.Value) {
	isHashed := func(h action.Hiding) bool { return h.Subject == slot && h.Type == action.Hash && c.course.Ran[h.Step] }
	if v != c.stored[slot] && !slices.ContainsFunc(c.feed.program.Hidings(), isHashed) {
		c.stored[slot], c.replaced = v, append(c.replaced, slot)
	}
}

// hideCodes ignores the actions' conditions, since a code must be the same in each version and in the edges of other records.
func (c *concealer) hideCodes() {
	if own := c.feed.code; c.scope != "" && (c.hidesCodes || c.scopes[c.scope]) { // An erased record has no code.
		c.replace(own, value.Of(c.hashKey(field.Code(c.stored[own].Text))))
	}
	if c.codes < 0 || !c.hidesOriginCode && len(c.scopes) == 0 {
		return
	}
	codes := c.stored[c.codes].Items()
	for i, text := range codes {
		if code := field.Code(text); text != "" && (c.hidesOriginCode || c.scopes[code.Scope()]) {
			codes[i] = c.hashKey(code)
		}
	}
	c.replace(c.codes, value.OfList(codes))
}

func (c *concealment) hashKey(code field.Code) string { return code.Scope() + ":" + c.hash(code.Key()) }

func (c *concealer) hideNames() {
	if c.name >= 0 {
		name := c.stored[c.name]
		givers := c.givers(field.Name, name.Text, c.edited)
		c.replace(c.name, c.cover(name, givers))
		if c.displayName >= 0 {
			c.hideDisplayName(name, givers)
		}
	}
	if c.aliases >= 0 {
		c.hideAliases()
	}
}

func (c *concealer) hideDisplayName(name value.Value, giversOfName []int) {
	displayName := c.stored[c.displayName]
	givers := c.givers(field.DisplayName, displayName.Text, c.edited)
	if displayName == name {
		givers = append(givers, giversOfName...)
		if own := slices.IndexFunc(c.fields, func(h hiddenField) bool { return h.Index == c.name }); own >= 0 && c.isHidden(&c.fields[own]) {
			givers = append(givers, own)
		}
	}
	c.replace(c.displayName, c.cover(displayName, givers))
}

// hideAliases hides the aliases that hold a hidden value. If a changed record has none, any may be an earlier value.
func (c *concealer) hideAliases() {
	aliases := c.stored[c.aliases].Items()
	mayBeEarlier := slices.DeleteFunc(c.givers(field.Aliases, "", c.edited), func(i int) bool {
		return slices.ContainsFunc(aliases, func(alias string) bool { return c.containsSecret(alias, i) })
	})
	var hidden []string
	for _, alias := range aliases {
		if v := c.cover(value.Of(alias), append(c.givers(field.Aliases, alias, false), mayBeEarlier...)); v.Present {
			hidden = append(hidden, v.Text)
		}
	}
	if !slices.Equal(hidden, aliases) {
		c.replace(c.aliases, value.OfList(hidden))
	}
}

// givers returns the indexes of the hidden fields that an entity property's text gives away. These are the fields that are linked
// to the property, and those whose value is an identifier. With earlier, a linked field counts whatever its value is now.
func (c *concealer) givers(property, text string, earlier bool) (givers []int) {
	for i := range c.fields {
		hidden := &c.fields[i]
		if hidden.Name == property || !c.isHidden(hidden) {
			continue
		}
		isLinked := c.effects[Link{Field: hidden.Name, Kind: LinkName, Scope: c.scope, Name: property}]
		if isLinked && (earlier || c.containsSecret(text, i)) || holdsIdentifier(text, c.secrets[i]) {
			givers = append(givers, i)
		}
	}
	return givers
}

func (c *concealer) containsSecret(text string, hidden int) bool {
	return slices.ContainsFunc(c.secrets[hidden], func(secret string) bool { return contains(text, secret) })
}

// cover hides a text in the way that the action hides the field which it gives away. The text is masked whole if several
// actions apply, or if it has more than the value and the mask keeps some characters. Either could show too much.
func (c *concealer) cover(v value.Value, givers []int) value.Value {
	if len(givers) == 0 || !v.Present {
		return v
	}
	var only *action.Hiding
	whole := false
	for _, i := range givers {
		for j := range c.fields[i].hidings {
			switch hiding := &c.fields[i].hidings[j]; {
			case !c.course.Ran[hiding.Step]:
			case hiding.Type == action.DeleteValue:
				return value.Value{}
			default:
				isValue := slices.ContainsFunc(c.secrets[i], func(secret string) bool { return strings.EqualFold(secret, v.Text) })
				whole = whole || only != nil && only.Step != hiding.Step || hiding.Type == action.Mask && !isValue
				only = hiding
			}
		}
	}
	if whole {
		return value.Of(action.Masked)
	}
	return value.Of(only.Cover(v.Text))
}

// hideCopies hides the mapped columns that have turned out to be copies. One that cannot hold a mask becomes null.
func (c *concealer) hideCopies(mapped []value.Value) {
	for i := range c.fields {
		for _, index := range c.fields[i].copies {
			switch column := &c.feed.mapped[index]; {
			case !c.isHidden(&c.fields[i]):
			case column.Type == value.Text && column.Native == "":
				mapped[index] = c.cover(mapped[index], []int{i})
			default:
				mapped[index] = value.Value{}
			}
		}
	}
}
