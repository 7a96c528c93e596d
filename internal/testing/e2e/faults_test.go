package e2e_test

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// throughProxy points the target dw at the warehouse by way of a proxy.
func (w *world) throughProxy() *proxy {
	w.Helper()
	p := newProxy(w.T, w.warehouseURL)
	w.addTarget(p.URL)
	return p
}

func (w *world) expectEachOnce(count int) {
	w.Helper()
	w.expect(`select count(*), count(distinct "Id"), sum(n) from items`, fmt.Sprint(count, count, count*(count+1)/2))
	require.Equal(w, count, w.stream("items", "exported").At("exported").Int())
}

func TestLostAcknowledgementDoublesNoEvent(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.set(1, "n", 1)
	w.run("items", itemsSpec("event_log"))
	for n := 2; n <= 4; n++ {
		var lost atomic.Bool
		p.set(func(piece []byte) verdict {
			if bytes.Contains(bytes.ToLower(piece), []byte("commit\x00")) && lost.CompareAndSwap(false, true) {
				return loseAnswer
			}
			return forward
		})
		w.set(n, "n", n)
		w.wait("items")
		require.True(t, lost.Load(), "the proxy saw no commit")
	}
	w.expectEachOnce(4)
}

func TestLoadDoesNotOverwriteChangesMadeDuringIt(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	const count = 3000
	w.fill(count)
	w.run("items", itemsSpec("synchronized"))
	stalled := p.stallAfter(50_000)
	w.sluice("stream", "reprocess", "items")
	<-stalled
	w.remove(1)
	w.set(2, "n", -2)
	w.expect("select count(*) from items", strconv.Itoa(count))
	p.set(nil)
	p.cutAll()
	w.wait("items")
	w.expect("select count(*), min(n) from items", fmt.Sprint(count-1, -2))
}

func TestConcurrentWritersLoseNothingAndKeepEachRecordsOrder(t *testing.T) {
	w := newWorld(t)
	w.apply(`{kind: vocabulary, metadata: {name: item}, spec: {keys: {n: integer}}}`)
	w.run("items", itemsSpec("event_log"))
	second := *w
	second.Client = servertest.Start(t, servertest.Beside(w.server)).Client
	const writers, writes = 8, 25
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for n := range writes {
				[]*world{w, &second}[n%2].set(writer, "n", n)
			}
		})
	}
	group.Wait()
	// Nothing more is written, so a wake-up lost at the end of a job would show.
	w.eventually(`select count(*), count(*) filter (where n + 1 <> place) from (
		select n, row_number() over (partition by "Id" order by "Sequence") as place from items) e`, fmt.Sprint(writers*writes, 0))
}

func TestDeafListenerDoesNotStopDelivery(t *testing.T) {
	t.Parallel()
	own := newProxy(t, pgtest.NewDatabase(t))
	w := newWarehouse(t)
	w.Client = servertest.Start(t, func(c *server.Config) { c.DatabaseURL = own.URL }).Client
	w.addTarget(w.warehouseURL)
	w.fill(1)
	w.run("items", itemsSpec("synchronized"))
	require.Positive(t, own.listeners.Load())
	own.deafListeners.Store(own.listeners.Load())
	w.set(1, "n", 2)
	w.eventually(mirror, "1 2")
	w.until("the listener has reconnected", func() bool { return own.listeners.Load() > own.deafListeners.Load() })
}

func TestTargetThatIsNotAsItWasLeftIsLoadedAgain(t *testing.T) {
	for name, meddle := range map[string]string{
		"dropped":  "drop table items",
		"restored": "delete from items where n = 1; update sluice_checkpoint set token = 'from a backup'",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fill(2)
			w.run("items", itemsSpec("synchronized"))
			w.exec(meddle)
			w.set(3, "n", 3)
			w.wait("items")
			w.expectEachOnce(3)
			require.Contains(t, w.sluice("stream", "log", "items"), "everything is sent again")
		})
	}
}

func TestDeadTargetDelaysNoOtherStream(t *testing.T) {
	w := newWorld(t)
	p := newProxy(t, w.warehouseURL)
	w.apply("{kind: target, metadata: {name: slow}, spec: {connector: postgres, properties: {url: %q}}}", p.URL)
	w.fill(1)
	for i := range 6 {
		w.run(fmt.Sprint("slow", i), `export: {target: slow}`)
	}
	w.run("items", itemsSpec("synchronized"))
	stalled := p.stallAfter(0)
	w.set(2, "n", 2)
	<-stalled
	w.set(3, "n", 3)
	w.wait("items")
	w.expectEachOnce(3)
	w.expect("select count(*) from slow0", "1")

	p.down()
	w.until("the stream says why it is not exporting", func() bool {
		return w.stream("slow0", "notExportingReason").At("notExportingReason").Value != nil
	})
	require.Contains(t, w.stream("slow0", "indicators").String(), "NOT_EXPORTING")
	p.set(nil)
	w.wait("slow0", "slow5")
	w.expect("select count(*) from slow0 union all select count(*) from slow5", "3", "3")
}

func TestUnhealthyTargetStopsItsStreamsAndLosesNoEvent(t *testing.T) {
	for _, autoResume := range []bool{false, true} {
		t.Run(fmt.Sprint("auto_resume=", autoResume), func(t *testing.T) {
			w := newWorld(t, func(c *server.Config) { c.HealthInterval = 100 * time.Millisecond })
			p := newProxy(t, w.warehouseURL)
			w.apply("{kind: target, metadata: {name: dw}, spec: {connector: postgres, auto_resume: %t, properties: {url: %q}}}", autoResume, p.URL)
			status := func() string { return w.stream("items", "status").At("status").String() }
			health := func() string { return w.Query(t, `{ target(id: "dw") { health } }`).At("health").String() }
			w.fill(1)
			w.run("items", itemsSpec("event_log"))

			p.down()
			w.set(1, "n", 2)
			w.until("the stream has stopped", func() bool { return status() == "STOPPED" })
			w.set(1, "n", 3)
			require.Equal(t, "UNHEALTHY", health())
			checks := w.Query(t, `{ target(id: "dw") { healthChecks(first: 3) { nodes { passed } } } }`).At("healthChecks.nodes")
			require.Equal(t, []string{"false", "false", "false"}, checks.Each("passed"))
			require.Contains(t, w.sluice("stream", "log", "items", "--area", "health_check"), `target "dw" is unhealthy`)
			require.Contains(t, w.refused("stream", "start", "items"), "unhealthy")
			require.Contains(t, w.applyRefused("%s", streamDocument("other", "export: {target: dw}")), "unhealthy")

			p.set(nil)
			w.until("the target is healthy", func() bool { return health() == "HEALTHY" })
			if !autoResume {
				require.Equal(t, "STOPPED", status())
				w.sluice("stream", "start", "items")
			}
			w.wait("items")
			w.expect(events, "Insert 1 1", "Update 1 2", "Update 1 3")
		})
	}
}

func TestEditDoesNotWaitForAStalledWrite(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.fill(1)
	w.run("items", itemsSpec("synchronized"))
	stalled := p.stallAfter(0)
	w.set(2, "n", 2)
	<-stalled
	elsewhere := newWarehouse(t)
	w.addTarget(elsewhere.warehouseURL)
	w.sluice("stream", "wait", "items", "--timeout", "45s") // The write itself has a minute.
	elsewhere.expect(mirror, "1 1", "2 2")
}
