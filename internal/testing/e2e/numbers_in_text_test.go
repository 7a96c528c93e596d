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

func TestAnOrderingRuleIsRefusedOverTextsThatItWouldMisjudge(t *testing.T) {
	w := newWorld(t)
	const (
		large  = `{field: item.total, op: greater, value: 10}`
		recent = `{field: item.day, op: greater, value: "2024-01-01"}`
	)
	w.set(1, "total", "12.50", "day", "2024-02-13")
	w.run("items", `filter: {all: [`+large+`, `+recent+`]}, export: {target: dw}`)

	w.set(2, "total", "1,234.50", "day", "31/12/2023")
	require.Contains(t, w.stream("items", "warnings").String(), "written like 1,234.50")
	require.Contains(t, w.refused("stream", "update", "items", "--filter", recent), `set-type "item.day" date`)
	require.Contains(t, w.refused("stream", "update", "items", "--filter", large), `set-type "item.total" number`)

	w.sluice("vocabulary", "set-type", "item.total", "number")
	w.sluice("stream", "update", "items", "--filter", large)
	w.eventually(`select count(*) from items`, "2")
}
