package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// columnChanges is what a reshape does to the columns that a table has.
type columnChanges struct {
	// dropped includes those that are added again in another type. gone does not, but has the old names of renamed ones.
	dropped, gone []string
	// altered leaves out text columns that only grow longer, since nothing blocks that.
	altered []string
	// any is also set by a column that is added.
	any bool
}

func (s *shape) changes(t table, edit relational.Edit) (c columnChanges) {
	found, staying := s.counterparts(t), map[string]bool{}
	for _, wanted := range t.columns {
		had, exists := found[wanted.name]
		staying[had.name] = true
		if had.newName != "" {
			c.gone = append(c.gone, had.name)
		}
		c.any = c.any || had.name != wanted.name || had.columnType != wanted.columnType
		longer := had.columnType.isText() && had.columnType.base == wanted.columnType.base && wanted.columnType.size != unlimited
		if _, kept := had.keeps(wanted); exists && !kept {
			c.dropped = append(c.dropped, had.name)
		} else if exists && had.columnType != wanted.columnType && !longer {
			c.altered = append(c.altered, had.name)
		}
	}
	for _, had := range s.columns {
		if !staying[had.name] && !had.theirs && !edit.Appends {
			c.dropped, c.gone, c.any = append(c.dropped, had.name), append(c.gone, had.name), true
		}
	}
	return c
}

func (e *editor) Obstacles(ctx context.Context, edit relational.Edit) (obstacles []string, err error) {
	t, from := e.table(edit.Name), e.ownShape(edit)
	switch {
	case edit.Index < 0 && !edit.Foreign && edit.Found.Referenced:
		return []string{blocked(t, "it is to go, and a foreign key refers to it")}, nil
	case edit.Index < 0:
		return nil, nil
	case edit.Foreign:
		return e.viewObstacles(ctx, t)
	case edit.Appends:
		obstacles = historyObstacles(t, from)
		if obstacles != nil {
			return obstacles, nil
		}
	default:
		hides, err := e.at.target.hidesRows(ctx, t)
		if hides || err != nil {
			return []string{t.hiddenRowsMessage()}, err
		}
	}
	changes := from.changes(t, edit)
	obstacles = blockedBy(t, from.dependents, slices.Concat(changes.dropped, changes.altered))
	if len(changes.dropped)+len(changes.gone) == 0 {
		return obstacles, nil
	}
	ofViews, err := e.viewObstacles(ctx, t)
	if err == nil && ofViews == nil && e.surveying {
		ofViews, err = e.viewsThatBreak(ctx, t, changes)
	}
	return append(obstacles, ofViews...), err
}

// historyObstacles names the changes of type that could alter the events that a table holds.
func historyObstacles(t table, from *shape) (obstacles []string) {
	found := from.counterparts(t)
	for _, wanted := range t.columns {
		had, exists := found[wanted.name]
		if _, kept := had.keeps(wanted); exists && !kept {
			obstacles = append(obstacles, fmt.Sprintf(
				"column %q of table %q holds earlier events as %s, which may not fit in %s; export the field under a new name, or turn keep_history off",
				wanted.name, t.name, had.columnType, wanted.columnType))
		}
	}
	return obstacles
}

func blockedBy(t table, dependents []dependent, columns []string) (obstacles []string) {
	for _, d := range dependents {
		if i := slices.IndexFunc(columns, func(name string) bool { return strings.Contains(d.expression, quote(name)) }); i >= 0 {
			obstacles = append(obstacles, blocked(t, fmt.Sprintf("%s uses the column %q, which is to go or to change its type", d.name, columns[i])))
		}
	}
	return obstacles
}

func blocked(t table, cause string) string {
	return fmt.Sprintf("table %q cannot be changed: %s; drop or change what depends on it", t.name, cause)
}
