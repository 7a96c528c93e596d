package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestAnOrderingRuleComparesTheNumbersOfADefaultImport(t *testing.T) {
	invoices := pgtest.PublicData(t, "chinook/invoices.csv")
	w := newWorld(t)
	w.sluice("records", "import", invoices, "--type", "/Invoice", "--key", "InvoiceId")
	w.run("large", `filter: {field: invoice.Total, op: greater, value: 10}, export: {target: dw, mappings: [{source: invoice.Total, name: total}]}`)
	w.expect(`select count(*), min(total::numeric) from large`, "64 10.91")

	const small = "/Invoice#import:1"
	w.sluice("records", "set", small, "invoice.Total=100")
	w.eventually(`select count(*) from large`, "65")
	require.Contains(t, w.sluice("stream", "explain", "large", small), "greater 10 (as numbers)")
	w.sluice("records", "set", small, "invoice.Total=unknown")
	w.eventually(`select count(*) from large`, "64")
}
