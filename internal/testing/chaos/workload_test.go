//go:build unix

package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// Each writer has keys of its own, so the order of a key's writes is known.
	writers       = 4
	keysPerWriter = 50
	// pace keeps the writers from taking the machine.
	pace = 30 * time.Millisecond
)

// workload writes, edits and controls at random, and keeps the model of what has been acknowledged.
type workload struct {
	site    *site
	model   *model
	writes  atomic.Int64
	ending  atomic.Bool
	running sync.WaitGroup
}

func startWorkload(s *site, seed uint64) *workload {
	w := &workload{site: s, model: &model{items: make([][]item, writers*keysPerWriter), payments: make([][]int, writers), market: s.openMarket()}}
	s.Cleanup(w.running.Wait)
	run := func(stream int, pause time.Duration, step func(context.Context, *rand.Rand, []int) error) {
		random := rand.New(rand.NewPCG(seed, uint64(stream)))
		w.running.Go(func() {
			for ctx := s.Context(); !w.ending.Load(); time.Sleep(pause) {
				first := random.IntN(2)
				if err := step(ctx, random, []int{first, 1 - first}); ctx.Err() != nil || !assert.NoError(s, err) {
					return
				}
			}
		})
	}
	for writer := range writers {
		run(1+writer, pace, func(ctx context.Context, random *rand.Rand, servers []int) error {
			defer w.writes.Add(1)
			switch roll := random.IntN(10); {
			case roll < 6:
				return w.write(ctx, random, servers, writer)
			case roll < 7:
				return w.remove(ctx, servers, writer*keysPerWriter+random.IntN(keysPerWriter))
			}
			return w.pay(ctx, random, servers, writer)
		})
	}
	run(1+writers, 10*pace, w.control)
	run(2+writers, 10*pace, w.edit)
	run(3+writers, pace, w.trade)
	return w
}

func (w *workload) awaitWrites(count int) {
	goal := w.writes.Load() + int64(count)
	require.Eventually(w.site, func() bool { return w.writes.Load() >= goal }, patience, time.Millisecond)
}

func (w *workload) finish() *model {
	w.ending.Store(true)
	w.running.Wait()
	require.False(w.site, w.site.Failed())
	return w.model
}

func refused(refusal string, err error) error {
	if refusal != "" {
		return fmt.Errorf("refused: %s", refusal)
	}
	return err
}

// write sets some keys, each once, so that a repeat after a lost answer changes nothing.
func (w *workload) write(ctx context.Context, random *rand.Rand, servers []int, writer int) error {
	var inputs []string
	for _, offset := range random.Perm(keysPerWriter)[:1+random.IntN(5)] {
		key := writer*keysPerWriter + offset
		next := item{exists: true, n: random.IntN(10), note: fmt.Sprintf("é'%d-%d", key, len(w.model.items[key]))}
		w.model.items[key] = append(w.model.items[key], next)
		inputs = append(inputs, fmt.Sprintf("{code: %q, properties: {item: {n: %d, note: %q}}}", code(key), next.n, next.note))
	}
	return refused(w.site.mutate(ctx, servers, "writeRecords(input: [%s])", strings.Join(inputs, ", ")))
}

func (w *workload) remove(ctx context.Context, servers []int, key int) error {
	if !last(w.model.items[key]).exists {
		return nil
	}
	w.model.items[key] = append(w.model.items[key], item{})
	// A repeat finds no record, and is refused. If the delete had been, the comparison would show it.
	_, err := w.site.mutate(ctx, servers, "deleteRecord(id: %q)", code(key))
	return err
}

func (w *workload) pay(ctx context.Context, random *rand.Rand, servers []int, account int) error {
	paid := &w.model.payments[account]
	var events []object
	for range 1 + random.IntN(5) {
		cents := random.IntN(20_000) - 5000
		events, *paid = append(events, object{"account": account, "serial": len(*paid), "cents": cents}), append(*paid, cents)
	}
	_, err := w.site.persist(ctx, servers, "/v1alpha2/connections/payments/events", object{"events": events}, "Idempotency-Key", fmt.Sprint(account, "-", len(*paid)))
	return err
}

// control does to the streams log and hook only what must lose no event, and anything to the synchronized streams.
func (w *workload) control(ctx context.Context, random *rand.Rand, servers []int) error {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var operation string
	switch roll := random.IntN(10); {
	case roll < 1:
		w.model.view = view{from: random.IntN(6), masked: random.IntN(2) == 0}
		return refused(w.site.mutate(ctx, servers, "%s", applying(w.model.view.manifest())))
	case roll < 5:
		operation = fmt.Sprintf("%sStream(id: %q)", pick("start", "start", "start", "pause", "stop", "reprocess"), pick("mirror", "topic"))
	case roll < 8:
		operation = fmt.Sprintf("%sStream(id: %q)", pick("start", "start", "pause"), pick("log", "hook"))
	case roll < 9:
		operation = pick("activate", "activate", "deactivate") + `Connection(id: "ledger")`
	default:
		operation = `runStreamAction(id: "files", action: "run-export")`
	}
	_, err := w.site.mutate(ctx, servers, "%s", operation) // A status may refuse it.
	return err
}
