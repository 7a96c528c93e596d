package streamlog

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// These counts tell a user what an edit would lose.

// CountValues returns how many records have a value in a slot (an index into a schema.Row), and how many have none.
// A delete does not count.
func (l *Log) CountValues(ctx context.Context, q database.Querier, slot int) (values, nulls int64, err error) {
	err = q.QueryRow(ctx, "select count(after[$1]), count(*) - count(after[$1]) from "+l.Entries("0", "null")+" e where op <> 'd'", slot+1).Scan(&values, &nulls)
	return values, nulls, fault.Wrap(err, "count a field's values")
}

// CountExpiring returns how many records are within the log's retention, and past a shorter one. A change stream's present rows never expire.
func (l *Log) CountExpiring(ctx context.Context, q database.Querier, retentionSeconds int64) (count int64, err error) {
	sql := "select count(*) from " + l.Entries("0", "null") + " e where written_at >= now() - $1::interval and written_at < now() - $2::interval"
	if l.Schema.IsChange() {
		sql += " and (op = 'd' or position < (select position " + l.lastEntry("e.key", endOfLog) + "))"
	}
	err = q.QueryRow(ctx, sql, time.Duration(l.RetentionSeconds)*time.Second, time.Duration(retentionSeconds)*time.Second).Scan(&count)
	return count, fault.Wrap(err, "count the records that would expire")
}
