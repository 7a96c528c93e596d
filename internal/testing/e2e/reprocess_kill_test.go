//go:build unix

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestRebuildAndRepairSurviveAKill(t *testing.T) {
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	running := launch(t, "--database-url", database).ready(t)
	w.Client = running.Client
	p := w.stallRebuild()
	restart := func() {
		running.kill()
		p.set(nil)
		running = launch(t, "--database-url", database).ready(t)
		w.Client = running.Client
	}
	stopReading := keepReading(w.readTable(editions))
	restart()
	w.wait("items")
	require.Equal(t, []string{"first 6000", "second 6000"}, stopReading())
	w.expect(stagingCopies, "0")

	w.exec("delete from items where added % 2 = 0")
	stalled := p.stallAfter(300_000)
	w.sluice("stream", "verify", "items", "--repair", "--no-wait")
	<-stalled
	restart()
	w.until("the verification has ended", func() bool { return w.stream("items", "lastVerification { id }").At("lastVerification").Value != nil })
	require.Equal(t, verified{Checked: rebuilt, ok: true}, w.verify("items"))
	w.expect(editions, "second 6000")
}
