//go:build unix

package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// Orders are placed by buyers. A term selects them by their time and by their buyer's rank, for a table of
// Sluice's, an event log and a table that someone else owns. The stream buyers lists each buyer's orders.

const (
	// Orders are numbered from 10, so that their codes sort as their numbers do.
	firstOrder, lastOrder = 10, 69
	buyerCount            = 6
	day                   = 24 * time.Hour
	window                = 30 * day
)

var orderStreams = []string{"orders", "order-events", "owned", "buyers"}

// market is the model of the orders and the buyers.
type market struct {
	orders map[int]order
	buyers map[int]buyer
	// leastRank is the term's operand. column is the name under which the stream orders exports the buyer's label.
	leastRank  int
	column     string
	exportRank bool
}

type order struct {
	buyer int
	// isRecent says whether its time lies in the window, once a few seconds have passed.
	isRecent bool
}

type buyer struct {
	label string
	rank  int
}

func (m *market) manifest() string {
	const label = "source: /PlacedBy->buyer.label"
	further := ""
	if m.exportRank {
		further = "{source: /PlacedBy->buyer.rank, name: rank}"
	}
	return fmt.Sprintf(`
{kind: vocabulary, metadata: {name: order}, spec: {keys: {number: integer, placed: datetime}}}
--- {kind: vocabulary, metadata: {name: buyer}, spec: {keys: {label: text, rank: integer}}}
--- {kind: term, metadata: {name: wanted}, spec: {filter: {all: [
      {field: order.placed, op: within_last, value: 30d}, {field: /PlacedBy->buyer.rank, op: greater_or_equal, value: %[1]d}]}}}
--- {kind: stream, metadata: {name: orders}, spec: {filter: {term: wanted}, export: {target: dw,
      mappings: [%[2]s, {%[3]s, name: %[4]s}, %[5]s]}}}
--- {kind: stream, metadata: {name: order-events}, spec: {filter: {term: wanted}, export: {target: dw, name: order_events, mode: event_log,
      mappings: [%[2]s, {%[3]s, name: buyer}]}}}
--- {kind: stream, metadata: {name: owned}, spec: {filter: {term: wanted}, export: {target: dw, match_on: [number],
      mappings: [%[2]s, {%[3]s, name: buyer}]}}}
--- {kind: stream, metadata: {name: buyers}, spec: {filter: {field: buyer.label, op: exists}, export: {target: dw,
      mappings: [{source: buyer.label, name: label}, {source: /PlacedBy<-order.number, name: numbers}]}}}`,
		m.leastRank, "{source: order.number, name: number}", label, m.column, further)
}

// openMarket gives the owned table a row for each even number, also for some that no order has.
func (s *site) openMarket() *market {
	m := &market{orders: map[int]order{}, buyers: map[int]buyer{}, column: "buyer"}
	pgtest.Exec(s, s.warehouseURL, fmt.Sprintf(`create table owned (id serial primary key, number int unique, buyer text, remark text);
		insert into owned (number, remark) select generate_series(0, %d, 2), 'theirs'`, lastOrder))
	s.do(both, "%s", applying(m.manifest()))
	for _, name := range orderStreams {
		s.do(both, "startStream(id: %q)", name)
	}
	return m
}

// trade changes an order, a buyer, the term, the mappings or a stream's status.
func (w *workload) trade(ctx context.Context, random *rand.Rand, servers []int) error {
	m := w.model.market
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	number, key := firstOrder+random.IntN(lastOrder-firstOrder+1), random.IntN(buyerCount)
	orderCode, buyerCode := fmt.Sprint("/Order#chaos:", number), fmt.Sprint("/Buyer#chaos:", key)
	var operation string
	switch roll := random.IntN(100); {
	case roll < 55:
		// Some are about to enter the window, and some about to leave it.
		age := []time.Duration{day, day, -2 * time.Second, window - 2*time.Second, -day}[random.IntN(5)]
		m.orders[number] = order{buyer: key, isRecent: age.Abs() < time.Minute || age == day}
		return refused(w.site.mutate(ctx, servers, `writeRecord(input: {code: %q, replace: true, properties: {order: {number: %d, placed: %q}},
			edges: [{type: "/PlacedBy", to: %q}]})`, orderCode, number, time.Now().Add(-age).UTC().Format(time.RFC3339), buyerCode))
	case roll < 80:
		m.buyers[key] = buyer{label: fmt.Sprint(key, "-", random.IntN(1000)), rank: random.IntN(5)}
		return refused(w.site.mutate(ctx, servers, "writeRecord(input: {code: %q, properties: {buyer: {label: %q, rank: %d}}})",
			buyerCode, m.buyers[key].label, m.buyers[key].rank))
	case roll < 85:
		m.leastRank = random.IntN(3)
		if roll < 82 {
			m.column, m.exportRank = pick("buyer", "client"), random.IntN(2) == 0
		}
		return refused(w.site.mutate(ctx, servers, "%s", applying(m.manifest())))
	case roll < 90:
		delete(m.orders, number)
		operation = fmt.Sprintf("deleteRecord(id: %q)", orderCode)
	case roll < 92:
		delete(m.buyers, key)
		operation = fmt.Sprintf("deleteRecord(id: %q)", buyerCode)
	default:
		operation = fmt.Sprintf("%sStream(id: %q)", pick("start", "start", "start", "start", "pause", "stop", "reprocess"), pick(orderStreams...))
	}
	_, err := w.site.mutate(ctx, servers, "%s", operation) // A record may be gone already, and a status may refuse a control.
	return err
}

// rows returns what the model says of the selected orders, of the owned table and of the buyers.
func (m *market) rows() (selected, owned, buyers byKey) {
	selected, owned, buyers = byKey{}, byKey{}, byKey{}
	placed := map[int][]any{}
	for _, number := range slices.Sorted(maps.Keys(m.orders)) {
		o := m.orders[number]
		placed[o.buyer] = append(placed[o.buyer], number)
		if b, exists := m.buyers[o.buyer]; exists && o.isRecent && b.rank >= m.leastRank {
			selected.add(number, b.label)
		}
	}
	for number := range lastOrder + 1 {
		if number%2 == 0 {
			owned.add(number, "theirs")
		} else if selected[fmt.Sprint(number)] != nil {
			owned.add(number, nil)
		}
	}
	for key, b := range m.buyers {
		if placed[key] == nil {
			buyers.add(b.label, nil)
		} else {
			buyers.add(b.label, placed[key])
		}
	}
	return selected, owned, buyers
}

// compareWith waits for the last orders to enter and leave by their time, and requires each table to be as the model says.
func (m *market) compareWith(s *site) {
	for _, name := range orderStreams {
		s.do(both, "startStream(id: %q)", name)
		s.do(both, "awaitStream(id: %q, strict: true)", name)
	}
	selected, owned, buyers := m.rows()
	require.NotEmpty(s, selected)
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		assert.Equal(c, selected, group(s.table("orders"), "number", m.column), "orders")
		assert.Equal(c, selected, group(replayed(s.table("order_events")), "number", "buyer"), "order-events")
		// A row that Sluice has found keeps its last values when its order leaves.
		numbers := strings.Join(slices.Collect(maps.Keys(selected)), ", ")
		assert.Equal(c, selected, group(s.table("owned where number in ("+numbers+")"), "number", "buyer"), "owned")
		assert.Equal(c, owned, group(s.table("owned"), "number", "remark"), "the owner's rows")
		assert.Equal(c, buyers, group(s.table("buyers"), "label", "numbers"), "buyers")
	}, time.Minute, 200*time.Millisecond)
	s.Logf("orders, order-events, owned and buyers are as the model says: %d orders of %d", len(selected), len(m.orders))
}
