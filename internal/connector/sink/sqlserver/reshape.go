package sqlserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// placeholder keeps a table from having no column, for the moment between dropping and adding.
const placeholder = "[sluice placeholder]"

// keeps returns the definition that turns this column into wanted, and whether ALTER COLUMN can do that without losing values. A
// user's collation stays, as does a user's NOT NULL on a mapped column. On a key column, Sluice decides both.
func (had foundColumn) keeps(wanted column) (column, bool) {
	ok := wanted.columnType.holdsAllOf(had.columnType) && had.collatesAs(wanted)
	if !had.inKey {
		wanted.collation = cmp.Or(wanted.collation, had.collation)
		wanted.notNull = wanted.notNull || had.notNull && !wanted.builtin
	}
	return wanted, ok
}

func (had foundColumn) collatesAs(wanted column) bool {
	return wanted.collation == "" || strings.EqualFold(had.collation, wanted.collation)
}

// reshape alters a table in place to match t, so that its views, grants and indexes are kept. It changes only Sluice's own
// columns. Unless the edit appends, the caller must then rewrite every row.
func reshape(s *script, t table, from *shape, edit relational.Edit) {
	alter := "alter table " + t.identifier() + " "
	var constraints, dropped, alterations []string
	var added []column
	kept, found := map[string]bool{}, from.counterparts(t)
	for _, wanted := range t.columns {
		had := found[wanted.name]
		next, ok := had.keeps(wanted)
		if !ok {
			added = append(added, wanted)
			continue
		}
		kept[had.name] = true
		if had.name != next.name {
			s.addNested(fmt.Sprintf("exec sp_rename %s, %s, 'COLUMN';", literal(quote(t.schema, t.name, had.name)), literal(next.name)))
		}
		if had.columnType != next.columnType || had.notNull != next.notNull {
			alterations = append(alterations, alter+"alter column "+next.definition()+";")
		}
	}
	for _, had := range from.columns {
		switch {
		case kept[had.name] || had.theirs:
		case !edit.Appends:
			dropped = append(dropped, had.name)
			if had.defaultConstraint != "" {
				constraints = append(constraints, had.defaultConstraint)
			}
		case had.required():
			had.notNull = false
			alterations = append(alterations, alter+"alter column "+had.definition()+";")
		}
	}
	newKey := !edit.KeepsKey
	if newKey && from.key.name != "" {
		constraints = append(constraints, from.key.name)
	}

	alterIf := func(needed bool, action string) {
		if needed {
			s.addNested(alter + action + ";")
		}
	}
	for _, name := range constraints {
		alterIf(true, "drop constraint "+quote(name))
	}
	alterIf(len(kept) == 0, "add "+placeholder+" bit null")
	alterIf(len(dropped) > 0, "drop column "+quoteAll(dropped))
	alterIf(len(added) > 0, "add"+definitions(added))
	alterIf(len(kept) == 0, "drop column "+placeholder)
	s.addNested(alterations...)
	alterIf(newKey && len(t.key) > 0, "add "+t.keyConstraint())
}

// createStaging makes t's staging copy. It has the live table's constraints and unique
// indexes on the columns that stay, so that Stage refuses the rows that Publish would.
func createStaging(s *script, t table, live *shape) {
	staging := t.stagingCopy()
	if live == nil {
		s.addNested(staging.createSQL())
		return
	}
	staging.columns = slices.Clone(t.columns)
	kept, found := map[string]bool{}, live.counterparts(t)
	for i, wanted := range t.columns {
		had := found[wanted.name]
		if next, ok := had.keeps(wanted); ok {
			staging.columns[i], kept[had.name] = next, had.name == next.name
		}
	}
	s.addNested(staging.createSQL())

	// The catalog has every name in a condition between brackets.
	applies := func(expression string) bool {
		return !slices.ContainsFunc(live.columns, func(c foundColumn) bool { return !kept[c.name] && strings.Contains(expression, quote(c.name)) })
	}
	var copies []string
	for _, check := range live.checks {
		if applies(check) {
			copies = append(copies, fmt.Sprintf("alter table %s add check (%s);", staging.identifier(), check))
		}
	}
	for _, unique := range live.uniques {
		if columns := quoteAll(unique.columns); applies(columns + unique.filter) {
			create := fmt.Sprintf("create unique index %s on %s (%s)", quote(unique.name), staging.identifier(), columns)
			if unique.filter != "" {
				create += " where " + unique.filter
			}
			copies = append(copies, create+";")
		}
	}
	s.addNested(copies...)
}
