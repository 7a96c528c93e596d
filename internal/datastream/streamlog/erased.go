package streamlog

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// An erased row stays in the system that a source reads, so the source can bring it again, as when it takes a new snapshot.
// The log keeps a hash of each such row until the erasure is lifted.

// RememberErased notes the rows that Remove has deleted.
// A row is recognised by its primary key or, in an append stream, by all its fields.
func (p *Purge) RememberErased(ctx context.Context, recordID uuid.UUID) error {
	var slots []int
	for _, field := range p.Schema.Physical() {
		if !p.Schema.IsChange() || slices.Contains(p.Schema.PrimaryKey, field.Name) {
			slots = append(slots, field.Slot+1)
		}
	}
	rows := p.MarkedEntries()
	if p.Schema.IsChange() {
		rows = fmt.Sprintf("(select %s as after from (%s) k)", p.KeyRow("key"), p.DeletedKeys())
	}
	_, err := p.tx.Exec(ctx, fmt.Sprintf("insert into data_erased select %s, %s, $1::int[], $2::uuid from %s e on conflict do nothing",
		p.id(), erasedDigest("after", "$1::int[]"), rows), slots, recordID)
	return fault.Wrap(err, "remember the erased rows")
}

// HasErased reports whether FindErased can find anything.
func (w *Writer) HasErased(ctx context.Context) (has bool, err error) {
	err = w.tx.QueryRow(ctx, "select exists (select from data_erased where log_id = $1)", w.log.ID).Scan(&has)
	return has, fault.Wrap(err, "look for erased rows")
}

// FindErased returns the indexes of the rows that have been erased from the log.
func (w *Writer) FindErased(ctx context.Context, rows []Change) (indexes []int, err error) {
	var args database.Args
	sql := fmt.Sprintf(`with kinds as materialized (select distinct slots from data_erased where log_id = %[1]s)
		select array(select distinct ordinal - 1 from (%[2]s) given, kinds
			where exists (select from data_erased where log_id = %[1]s and digest = %[3]s and slots = kinds.slots offset 0) order by 1)`,
		w.log.id(), w.log.relation(&args, rows), erasedDigest("fields", "kinds.slots"))
	err = w.tx.QueryRow(ctx, sql, args...).Scan(&indexes)
	return indexes, fault.Wrap(err, "look for erased rows")
}

func erasedDigest(row, slots string) string {
	return fmt.Sprintf("sha256(convert_to(array(select %s[slot] from unnest(%s) slot)::text, 'UTF8'))", row, slots)
}
