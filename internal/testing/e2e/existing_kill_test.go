//go:build unix

package e2e_test

import (
	"testing"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestLedgerOfAnExistingTableSurvivesAKill(t *testing.T) {
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	running := launch(t, "--database-url", database).ready(t)
	w.Client = running.Client
	p := w.throughProxy()
	w.exec("create table numbers (n int primary key, note text); insert into numbers select n, 'theirs' from generate_series(10, 6000, 10) n")
	w.fill(6000)
	w.set("twin", "n", 1)
	const spec = "filter: {field: item.n, op: %s}, export: {target: dw, name: numbers, match_on: [n], mappings: [{source: item.n, name: n}]}"
	w.define("numbers", spec, "exists")

	stalled := p.stallAfter(400_000)
	w.sluice("stream", "start", "numbers")
	<-stalled
	w.expect("select count(*) between 601 and 5999 from numbers", "t")
	running.kill()
	p.set(nil)
	w.Client = launch(t, "--database-url", database).ready(t).Client
	w.wait("numbers")
	w.expect("select count(*) from numbers", "6000")

	// Just the rows that were inserted go again, and that of the two records with one key too.
	w.define("numbers", spec, "less, value: 0")
	w.wait("numbers")
	w.expect("select note, count(*) from numbers group by note", "theirs 600")
}
