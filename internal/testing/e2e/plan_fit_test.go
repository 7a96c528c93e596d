package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlanCountsTheRowsThatANarrowTypeWouldPark(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "abc")
	w.set(2, "n", "abcd")
	w.run("items", "%s", itemsSpec("synchronized"))
	w.exec("alter table items add remark text")
	narrow := `export: {target: dw, mappings: [{source: item.n, name: n, type: varchar(3)}]}`
	plan := w.plan(streamDocument("items", narrow))[0]
	require.Equal(t, "+0 ~0 -1 =1", countsOf(plan))
	require.Equal(t, 1, plan.At("parked").Int())
	require.Contains(t, plan.At("losses").String(), "added by hand: remark")

	w.run("items", "%s", narrow)
	require.Equal(t, "+1 ~0 -0 =1", countsOf(w.plan(streamDocument("items", itemsSpec("synchronized")))[0]))
}

func TestPlanSeesAMaskGoPastAVersionWithoutATarget(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "secret")
	w.define("items", "")
	w.run("items", "%s", itemsSpec("synchronized"))
	w.run("items", "%s", maskN+itemsSpec("synchronized"))
	w.sluice("stream", "restore", "items", "1")
	require.Regexp(t, `No longer masked +item.n`, w.sluice("stream", "restore", "items", "2", "--plan"))
	_, shown, ok := w.try("", "stream", "restore", "items", "2")
	require.True(t, ok)
	require.Regexp(t, `No longer masked +item.n`, shown)
}
