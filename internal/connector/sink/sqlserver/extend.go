package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// Extend implements connector.Extender.
func (t *target) Extend(ctx context.Context, container connector.Container) error {
	return t.edit(ctx, container, func(e *editor) error {
		if err := e.at.checkTables(); err != nil {
			return err
		}
		return e.site().Extend(ctx)
	})
}

func (e *editor) Extend(ctx context.Context, edit relational.Edit) error {
	t, from := e.tables[edit.Index], e.ownShape(edit)
	alter := "alter table " + t.identifier() + " "
	var added []column
	var statements []string
	found, altersKey := from.counterparts(t), false
	for _, wanted := range t.columns {
		had, exists := found[wanted.name]
		if !exists {
			added = append(added, wanted)
			continue
		}
		if had.columnType == wanted.columnType {
			continue
		}
		next, widens := had.keeps(wanted)
		if !widens {
			if err := e.checkRange(ctx, t, had, wanted.columnType); err != nil {
				return err
			}
		}
		statements, altersKey = append(statements, alter+"alter column "+next.definition()+";"), altersKey || had.inKey
	}
	if len(added) > 0 {
		e.script.addNested(alter + "add" + definitions(added) + ";")
	}
	if altersKey { // A column cannot change its type while it is in the key.
		e.script.addNested(alter + "drop constraint " + quote(from.key.name) + ";")
	}
	e.script.addNested(statements...)
	if altersKey {
		e.script.addNested(alter + "add primary key (" + quoteAll(from.key.columns) + ");")
	}
	return nil
}

// checkRange allows a change from an integer type if the values at hand fit. A stream's
// INT is a bigint here, and may become a DECIMAL or DOUBLE that does not hold every bigint.
func (e *editor) checkRange(ctx context.Context, t table, had foundColumn, wanted columnType) error {
	refusal := relational.CannotWiden(t.name, had.name, wanted.String())
	var most string
	switch _, wasInteger := integerTypes[had.columnType.base]; {
	case wasInteger && wanted.base == typeDecimal:
		most = cmp.Or(strings.Repeat("9", wanted.size-wanted.scale), "0")
	case wasInteger && wanted.base == typeFloat:
		most = strconv.FormatInt(1<<53, 10)
	default:
		return refusal
	}
	beyond, err := request(ctx, e.at.target.pool, fmt.Sprintf("set lock_timeout 5000;\nselect top (1) 'beyond' from %s where %s not between -%[3]s and %[3]s;",
		t.identifier(), quote(had.name), most))
	if err == nil && len(beyond) > 0 {
		return refusal
	}
	return err
}
