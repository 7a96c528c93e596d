package postgrescdc

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// lookUp reads the row with another's key from the table. It returns nil if there is none.
func (f *follower) lookUp(ctx context.Context, t *table, row texts) (texts, error) {
	if err := f.awaitVisible(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var conditions []string
	var key [][]byte
	for _, field := range t.key {
		if !row[field].Present {
			return nil, nil
		}
		key = append(key, []byte(row[field].Text))
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quote(t.fields[field].Name), len(key)))
	}
	// The server takes each parameter's type from its column, and answers in text as the log does.
	result := f.conn.PgConn().ExecParams(ctx, t.selectAll()+" where "+strings.Join(conditions, " and ")+" limit 1", key, nil, nil, nil)
	var found texts
	for result.NextRow() {
		found = textsOf(result.Values())
		f.bytes += found.size()
	}
	if _, err := result.Close(); err != nil {
		return nil, fmt.Errorf("read a row of table %s: %w", t.label, err)
	}
	return found, nil
}

// awaitVisible waits until queries see the transaction being read. The log has its commit
// a moment sooner, or much sooner while a synchronous standby is waited for.
func (f *follower) awaitVisible(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for !f.transaction.visible {
		// The log has 32 bits of the id. The rest are those of the nearest such number to the newest id.
		err := f.conn.QueryRow(ctx, `
			select pg_visible_in_snapshot((newest + ($1::int8 - newest)::bit(32)::int4)::text::xid8, pg_current_snapshot())
			from (select pg_snapshot_xmax(pg_current_snapshot())::text::int8) s (newest)`, f.transaction.Xid).Scan(&f.transaction.visible)
		if err != nil {
			return fmt.Errorf("wait for transaction %d to be visible: %w", f.transaction.Xid, err)
		}
		if !f.transaction.visible {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return nil
}
