package postgrescdc_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/postgrescdc"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// documents has a column whose values are stored apart, and so left out of the log when they do not change.
const documents = `create table t (id int primary key, n bigint, body text); alter table t alter body set storage external;`

const poll = 20 * time.Millisecond

func large(letter string) string { return strings.Repeat(letter, 3000) }

type database struct {
	t    *testing.T
	url  string
	pool *pgxpool.Pool
}

func newDatabase(t *testing.T, sql string) *database {
	t.Helper()
	return open(t, pgtest.NewDatabase(t), sql)
}

func open(t *testing.T, url, sql string) *database {
	t.Helper()
	d := &database{t: t, url: url}
	var err error
	d.pool, err = pgxpool.New(context.Background(), d.url)
	require.NoError(t, err)
	t.Cleanup(d.pool.Close)
	d.exec(sql)
	return d
}

// exec runs each text as a transaction.
func (d *database) exec(transactions ...string) {
	d.t.Helper()
	for _, sql := range transactions {
		_, err := d.pool.Exec(d.t.Context(), sql)
		require.NoError(d.t, err)
	}
}

func query[T any](d *database, sql string, args ...any) []T {
	d.t.Helper()
	rows, _ := d.pool.Query(d.t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(d.t, err)
	return values
}

// rows returns those of a table as the engine shows a stream's.
func (d *database) rows(table string) []string {
	return query[string](d, "select row_to_json(r)::text from "+table+" r")
}

// engine reads table t into a stream with the given fields.
func (d *database) engine(fields ...string) *sourcetest.Engine {
	return sourcetest.New(d.t, postgrescdc.Source{}, connector.Settings{"url": d.url, "table": "t"}, sourcetest.Bind(d.t, fields...))
}

func (d *database) scan(settings connector.Settings) []source.Binding {
	d.t.Helper()
	settings["url"] = d.url
	bindings, err := postgrescdc.Source{}.Scan(d.t.Context(), settings)
	require.NoError(d.t, err)
	return bindings
}

// scanned reads every table into the stream that Scan gives for it.
func (d *database) scanned() *sourcetest.Engine {
	return sourcetest.New(d.t, postgrescdc.Source{}, connector.Settings{"url": d.url}, d.scan(connector.Settings{})...)
}

// slot reports whether a condition holds of the engine's row of pg_replication_slots.
func (d *database) slot(e *sourcetest.Engine, condition string) bool {
	return len(query[bool](d, "select true from pg_replication_slots where slot_name = $1 and "+condition, "sluice_"+e.Job.Owner)) > 0
}

// follow starts a run, and returns once it is past its snapshot.
func (d *database) follow(e *sourcetest.Engine) *sourcetest.Run {
	d.t.Helper()
	before := e.Batches()
	run := e.Start()
	e.Await("the log is followed", func() bool {
		return e.Batches() > before+1 && !e.Reading() && d.slot(e, "active_pid in (select pid from pg_stat_replication where state <> 'startup')")
	})
	return run
}

// stop ends a run, and returns once the server has noticed.
func (d *database) stop(e *sourcetest.Engine, run *sourcetest.Run) {
	d.t.Helper()
	run.Stop()
	require.Eventually(d.t, func() bool { return !d.slot(e, "active") }, sourcetest.Patience, poll)
}

func count(changes []source.Change, action source.Action) (n int) {
	for _, change := range changes {
		if change.Action == action {
			n++
		}
	}
	return n
}

func last(e *sourcetest.Engine) source.Change {
	changes := e.Changes(0)
	return changes[len(changes)-1]
}
