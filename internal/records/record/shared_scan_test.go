package record_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// scanCounter counts the statements that scan for several readers.
type scanCounter struct{ done, failed atomic.Int64 }

func (c *scanCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, query pgx.TraceQueryStartData) context.Context {
	return context.WithValue(ctx, c, strings.HasPrefix(query.SQL, "select array_agg("))
}

func (c *scanCounter) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, query pgx.TraceQueryEndData) {
	switch {
	case ctx.Value(c) != true:
	case query.Err != nil:
		c.failed.Add(1)
	default:
		c.done.Add(1)
	}
}

func (f *fixture) storeThatCountsScans(t *testing.T) (*record.Store, *scanCounter) {
	scans, config := &scanCounter{}, f.pool.Config()
	config.ConnConfig.Tracer = scans
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return record.NewStore(pool, func() {}), scans
}

// follower reads the changes of one selection, and keeps them.
type follower struct {
	record.Selection
	at      int64
	entries []record.Entry
}

func (r *follower) readTo(ctx context.Context, store func() *record.Store, head int64, limit int) error {
	for r.at < head {
		page, err := store().Changes(ctx, r.Selection, r.at, head, limit)
		if err != nil {
			return err
		}
		r.at, r.entries = page.Next, append(r.entries, page.Entries...)
	}
	return nil
}

func TestReadersThatShareScansGetWhatEachWouldAlone(t *testing.T) {
	f := newFixture(t)
	sharing, scans := f.storeThatCountsScans(t)
	shared := func() *record.Store { return sharing }
	alone := func() *record.Store { return record.NewStore(f.pool, func() {}) } // A new store knows no other reader.

	random := rand.New(rand.NewPCG(1, 2))
	someFilter := func() *filter.Filter {
		n := random.IntN(95)
		nodes := []filter.Node{
			{Field: "item.n", Op: filter.Between, Value: filter.Operands{strconv.Itoa(n), strconv.Itoa(n + 4)}},
			{Field: "item.n", Op: filter.In, Value: filter.Operands{fmt.Sprint(n, ".0"), "7"}},
			{Any: []filter.Node{{Field: "item.n", Op: filter.Exists.Negated()}, {Field: field.Tags, Op: filter.In, Value: filter.Operands{fmt.Sprint("T", n)}}}},
		}
		compiled, err := filter.Compile(&nodes[random.IntN(len(nodes))], field.NewCatalog(numbers.Fields...).Lookup)
		require.NoError(t, err)
		return compiled
	}
	var owners []string
	var together, apart []*follower
	for n := range 8 {
		selection := record.Selection{Filter: someFilter(), Fields: numbers.Fields, Owner: strconv.Itoa(n), Incoming: n%2 == 0}
		sharing.Expect(selection, 0)
		owners, together, apart = append(owners, selection.Owner), append(together, &follower{Selection: selection}), append(apart, &follower{Selection: selection})
	}

	for round := range 8 {
		f.write(number(fmt.Sprint("erased", round), "50"))
		f.erase(code(fmt.Sprint("erased", round)), owners[:4]...)
		writes := make([]record.Write, 1200)
		for i := range writes {
			writes[i] = number(random.IntN(2000), strconv.Itoa(random.IntN(100)))
			writes[i].Tags, writes[i].Delete = []string{fmt.Sprint("t", random.IntN(100))}, random.IntN(10) == 0
			if random.IntN(10) == 0 {
				writes[i].Edges = []record.Edge{{Type: "/Near", To: code(random.IntN(2000))}}
			}
		}
		f.write(writes...)

		// One is edited, one starts again from an earlier place, one begins the round on another server, and one takes it off.
		edited, rewound, moved, resting := random.IntN(8), random.IntN(8), random.IntN(8), random.IntN(8)
		together[edited].Filter = someFilter()
		apart[edited].Filter = together[edited].Filter
		together[rewound].at /= 2
		apart[rewound].at /= 2
		head := f.head()
		var readers errgroup.Group
		for n := range together {
			if limit := 20 + random.IntN(200); n != resting {
				if n == moved {
					require.NoError(t, together[n].readTo(t.Context(), alone, head-600, limit))
				}
				readers.Go(func() error { return together[n].readTo(t.Context(), shared, head, limit) })
				require.NoError(t, apart[n].readTo(t.Context(), alone, head, 10_000))
			}
		}
		require.NoError(t, readers.Wait())
	}
	for n := range together {
		require.NotEmpty(t, apart[n].entries)
		require.Equal(t, apart[n].entries, together[n].entries, "reader %d", n)
	}
	require.Positive(t, scans.done.Load())
	require.Zero(t, scans.failed.Load())
}

func TestReadersWhoseFiltersDoNotFitOneStatementReadAlone(t *testing.T) {
	f := newFixture(t)
	store, scans := f.storeThatCountsScans(t)
	var readers []*follower
	for n := range 128 {
		rules := []filter.Node{{Field: "item.n", Op: filter.Equals, Value: filter.Operands{strconv.Itoa(n)}}}
		for i := range 15 {
			rules = append(rules, filter.Node{Field: fmt.Sprintf("item.k%d_%d", n, i), Op: filter.Equals, Value: filter.Operands{"1"}})
		}
		compiled, err := filter.Compile(&filter.Node{Any: rules}, func(name string) (field.Field, error) { return field.Field{Name: name, Type: value.Integer}, nil })
		require.NoError(t, err)
		readers = append(readers, &follower{Selection: record.Selection{Filter: compiled, Owner: strconv.Itoa(n)}})
		store.Expect(readers[n].Selection, 0)
	}
	writes := make([]record.Write, 600)
	for i := range writes {
		writes[i] = number(i, strconv.Itoa(i))
	}
	f.write(writes...)

	for _, reader := range readers[:3] {
		require.NoError(t, reader.readTo(t.Context(), func() *record.Store { return store }, f.head(), 100))
		require.Len(t, reader.entries, 1)
	}
	require.EqualValues(t, 1, scans.failed.Load())
}
