package sqlserver

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/internal/connector"
)

var _ connector.Eraser = (*target)(nil)

// Erase implements connector.Eraser.
func (t *target) Erase(ctx context.Context, container connector.Container, erasure connector.Erasure) error {
	return retry(ctx, func() error {
		at, err := t.readState(ctx, container)
		if err != nil {
			return err
		}
		purges := at.Purges(container, erasure)
		if len(purges) == 0 {
			return nil
		}
		// The script ignores the token, which a running stream changes all the time.
		s := t.newScript(container.Name)
		for i, purge := range purges {
			ids, _ := json.Marshal(purge.IDs) // Strings always encode.
			parameter := fmt.Sprint("ids", i)
			table := t.named(purge.Table)
			where := fmt.Sprintf(" where %s in (select id from openjson(@%s) with (id uniqueidentifier '$'))", quote(purge.Column), parameter)
			check := table.failIfRowsAreHidden()
			if purge.Table == container.Name { // It has one row of the record at most.
				check = fmt.Sprintf("if not exists (select 1 from %s%s)\n%s", table.identifier(), where, check)
			}
			s.add(check, text(parameter, string(ids)))
			s.add(table.deleteSQL(where, at.traits[purge.Table].intercepted))
		}
		_, err = s.run(ctx)
		return explainHidden(err)
	})
}
