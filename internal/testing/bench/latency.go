package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	writesPerSecond = 200
	latencyWrites   = 15 * writesPerSecond
)

// startTicks starts the stream of printLatency. A trigger's notification, which PostgreSQL sends at the commit, tells when a row is visible.
func (r *rig) startTicks() error {
	return errors.Join(
		r.apply("{kind: vocabulary, metadata: {name: tick}, spec: {keys: {n: integer}}}\n---\n"+
			"{kind: stream, metadata: {name: ticks}, spec: {filter: {field: EntityType, op: equals, value: /Tick}, export: {target: warehouse, mappings: [{source: tick.n, name: n}]}}}"),
		r.sluice(nil, "stream", "start", "ticks"), r.await("ticks"),
		fault.ErrorOf(r.warehouse.Exec(r.ctx, `create function tell() returns trigger language plpgsql as $$ begin perform pg_notify('ticks', new.n::text); return null; end $$;
			create trigger tell after insert or update on ticks for each row execute function tell()`)))
}

func latency(r *rig) error {
	if err := r.startTicks(); err != nil {
		return err
	}
	if err := r.printLatency("alone", 0, 50*time.Millisecond); err != nil {
		return err
	}
	// One load follows another for as long as the writes last.
	loading, stop := context.WithCancel(r.ctx)
	var loads errgroup.Group
	loads.Go(func() (err error) {
		for load := r.load("loading", "warehouse", nil); err == nil && loading.Err() == nil; {
			err = errors.Join(load.prepare(), load.work())
		}
		return err
	})
	err := r.printLatency("beside a first load", latencyWrites, 250*time.Millisecond)
	stop()
	return errors.Join(err, loads.Wait())
}

func (r *rig) printLatency(name string, first int, goal time.Duration) error {
	ctx, cancel := context.WithTimeout(r.ctx, 5*time.Minute)
	defer cancel()
	listener, err := pgx.Connect(ctx, r.warehouseURL)
	if err != nil {
		return err
	}
	defer listener.Close(ctx)
	if _, err := listener.Exec(ctx, "listen ticks"); err != nil {
		return err
	}
	var acknowledged, visible [latencyWrites]time.Time
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for range latencyWrites {
			notification, err := listener.WaitForNotification(ctx)
			if err != nil {
				return err
			}
			n, _ := strconv.Atoi(notification.Payload)
			visible[n-first] = time.Now()
		}
		return nil
	})
	// No write waits for the one before, so a slow answer hides no delay.
	for i, began := 0, time.Now(); i < latencyWrites; i++ {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / writesPerSecond)))
		group.Go(func() error {
			err := r.query(`mutation { writeRecord(input: {code: "/Tick#bench:%d", properties: {tick: {n: %[1]d}}}) { userErrors { message } } }`, first+i)
			acknowledged[i] = time.Now()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	delays := make([]time.Duration, latencyWrites)
	for i := range delays {
		delays[i] = max(visible[i].Sub(acknowledged[i]), 0)
	}
	p99 := percentile(delays, 99)
	fmt.Printf("  %-28s %7d ms at p99, %d ms at the median %s\n", name, p99.Milliseconds(), median(delays).Milliseconds(), against(p99 < goal, "under "+goal.String()))
	return nil
}
