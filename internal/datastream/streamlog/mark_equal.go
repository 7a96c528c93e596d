package streamlog

import (
	"context"
	"fmt"
	"strings"
)

// MarkEqual marks one entry for each row of a query of fields, so an equal row of another record stays. Rows are compared in
// some slots. If these are not all, a row could be mistaken for another, so it is marked only where no equal one would remain.
func (p *Purge) MarkEqual(ctx context.Context, query string, slots []int) error {
	compared := func(row string) string {
		texts := make([]string, len(slots))
		for i, slot := range slots {
			texts[i] = fmt.Sprintf("%s[%d]", row, slot+1)
		}
		return "array[" + strings.Join(texts, ", ") + "]::text[]"
	}
	chosen := "nth <= n"
	if len(slots) < len(p.Schema.Physical()) {
		chosen = "equals <= n"
	}
	_, err := p.tx.Exec(ctx, fmt.Sprintf(`insert into %s select %s, %s from (
			select e.*, n, row_number() over (partition by texts order by position) as nth, count(*) over (partition by texts) as equals
			from %[4]s e join (select %[5]s as texts, count(*) as n from (%[6]s) q group by 1) wanted on texts = %[7]s
			where after is not null and position not in (select position from %[1]s where log_id = %[2]s)
		) e where %[8]s on conflict do nothing`, markedEntries, p.id(), entryColumns, p.stored(), compared("fields"), query, compared("after"), chosen))
	if err != nil || !p.Schema.IsChange() {
		return err
	}
	// A key goes back to the last row that another record gave it.
	_, err = p.tx.Exec(ctx, p.markKeys(fmt.Sprintf(`select key, fields is not null, fields from (
		select key, (select after from data_entry e where log_id = %[1]s and key = k.key and position > %[2]d
			and not exists (select from %[3]s where log_id = %[1]s and position = e.position offset 0) order by position desc limit 1) as fields
		from (select distinct key from %[3]s where log_id = %[1]s) k offset 0) k`, p.id(), p.Floor, markedEntries)))
	return err
}
