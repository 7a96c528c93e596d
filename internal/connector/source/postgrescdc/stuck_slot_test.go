package postgrescdc_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// A slot reads the catalog as it was when each change was logged. So it never gets past a change that
// was logged while its publication had another name, as it never gets past a table that it has missed.
func TestGivesUpASlotWhoseLogTheServerCannotDecode(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (id int primary key); insert into t values (1), (2)`)
	e := d.scanned()
	d.stop(e, d.follow(e))
	if query[bool](d, "select current_setting('server_version_num')::int >= 180000")[0] {
		t.Skip("from version 18 on, PostgreSQL skips a publication that it does not find")
	}
	require.NoError(t, pgx.BeginFunc(context.Background(), d.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), fmt.Sprintf(`alter publication sluice_%[1]s rename to other;
			delete from t where id = 1; insert into t values (3); alter publication other rename to sluice_%[1]s`, e.Job.Owner))
		return err
	}))
	failures := 0
	for err := e.Start().Wait(); err != nil; err = e.Start().Wait() {
		require.ErrorContains(t, err, "does not exist")
		failures++
		require.Less(t, failures, 20, "the slot is kept")
	}
	require.Positive(t, failures, "one failure is no reason to give up the changes in a slot")
	e.Start()
	e.AwaitRows(0, `{"id":2}`, `{"id":3}`)
}
