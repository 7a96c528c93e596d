package postgrescdc_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/postgrescdc"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

// The seed chooses what is written and which runs fail how. The scheduler chooses how the two interleave.
func TestStaysExactUnderWritesAndFailures(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			checkModel(t, seed)
		})
	}
}

const (
	ballast, keyed, appended = 0, 1, 2
	// The stream's n is a TINYINT, which this does not fit.
	misfit = 1000
)

func checkModel(t *testing.T, seed uint64) {
	// The ballast makes a snapshot longer than one batch.
	d := newDatabase(t, documents+`create sequence version; alter table t add version bigint default nextval('version');
		create table events (n serial); create table ballast (id int primary key); insert into ballast select generate_series(1, 5100)`)
	bindings := []source.Binding{
		ballast:  sourcetest.Bind(t, "id int primary key"),
		keyed:    sourcetest.Bind(t, "id int primary key", "n tinyint", "body string", "version bigint"),
		appended: sourcetest.Bind(t, "n int"),
	}
	for i, table := range []string{"ballast", "t", "events"} {
		bindings[i].Resource = map[string]string{"table-name": table}
	}
	e := sourcetest.New(t, postgrescdc.Source{}, connector.Settings{"url": d.url}, bindings...)

	writing, stopWriting := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stopWriting()
	for writer := range uint64(2) {
		writers.Go(func() {
			for random := rand.New(rand.NewPCG(seed, writer)); writing.Err() == nil; time.Sleep(3 * time.Millisecond) {
				const keyTaken, deadlock = "23505", "40P01"
				_, err := d.pool.Exec(t.Context(), "set local deadlock_timeout = '20ms';"+randomTransaction(random))
				if code := pgclient.ServerError(err).Code; code != keyTaken && code != deadlock && !assert.NoError(t, err) {
					return
				}
			}
		})
	}

	random := rand.New(rand.NewPCG(seed, 99))
	for round := range 20 {
		if round == 10 {
			e.Force(appended)
		}
		// The first runs, and those after the forced activation, end in the snapshot.
		stores := 2 + random.IntN(40)
		if round%10 < 2 {
			stores = 2*(round%10) + 3
		}
		interrupt(t, e, stores, random)
	}
	stopWriting()
	writers.Wait()

	e.Around = nil
	d.follow(e)
	d.exec(`update t set n = 0, version = default where n = `+strconv.Itoa(misfit), `insert into events default values`)
	e.AwaitRows(appended, d.rows("events")...)
	require.ElementsMatch(t, d.rows("t"), e.Rows(keyed))
	require.Empty(t, e.Parked(keyed))
	e.AwaitRows(ballast, d.rows("ballast")...)

	versions := map[string]bool{}
	for _, change := range e.Changes(keyed) {
		if change.Action == source.Put {
			require.False(t, versions[change.Row[3].Text], "a change came twice")
			versions[change.Row[3].Text] = true
		}
	}
	require.NotEmpty(t, versions)
	require.Equal(t, 2, count(e.Changes(ballast), source.Mark), "an interrupted snapshot began again")
}

// interrupt runs the source for some stores. Then the next one fails, or seems to, or the run is cancelled a moment later.
func interrupt(t *testing.T, e *sourcetest.Engine, stores int, random *rand.Rand) {
	how, moment := random.IntN(3), time.Duration(random.IntN(5000))*time.Microsecond
	reached := make(chan struct{})
	e.Around = func(_ context.Context, _ source.Batch, store func()) error {
		stores--
		if stores != -1 || how != 0 {
			store()
		}
		if stores != -1 {
			return nil
		}
		if how == 2 {
			close(reached)
			return nil
		}
		return errStore
	}
	run := e.Start()
	select {
	case <-reached:
		time.Sleep(moment)
	case <-run.Done():
	}
	if err := run.Cancel(); !errors.Is(err, errStore) && !errors.Is(err, context.Canceled) {
		require.NoError(t, err)
	}
}

func randomTransaction(random *rand.Rand) string {
	if random.IntN(150) == 0 {
		return "truncate t"
	}
	var statements []string
	for range 1 + random.IntN(4) {
		id, n := random.IntN(30), random.IntN(100)
		if random.IntN(8) == 0 {
			n = misfit
		}
		body := fmt.Sprintf("repeat('%d', %d)", 1000+random.IntN(9000), 1+random.IntN(4)*600)
		choices := []string{
			fmt.Sprintf("insert into t values (%d, %d, %s) on conflict do nothing", id, n, body),
			fmt.Sprintf("insert into t values (%d, %d, %s) on conflict (id) do update set n = excluded.n, body = excluded.body, version = excluded.version", id, n, body),
			fmt.Sprintf("update t set version = default, n = %d where id = %d", n, id),
			fmt.Sprintf("update t set version = default, id = %d where id = %d and not exists (select from t where id = %[1]d)", random.IntN(30), id),
			fmt.Sprintf("delete from t where id = %d; delete from ballast where id = %d", id, random.IntN(50)),
			"insert into events default values",
		}
		statements = append(statements, choices[random.IntN(len(choices))])
	}
	return strings.Join(statements, "; ")
}
