package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each customer is served by the employee with the number of its segment. A tenth are also managed by one and the same employee.
const (
	managedShare = 10
	repMapping   = `{source: "/ServedBy->employee.email", name: far}, `
	headMapping  = `{source: "/ManagedBy->employee.email", name: far}, `
)

// relatedFields measures a load with a related field, and what a change of a far record costs.
func relatedFields(r *rig) error {
	if err := r.importLinked(); err != nil {
		return err
	}
	plain, related := r.load("plain", "warehouse", nothing), r.loadBorrowing("related", repMapping)
	plain.name, related.check = "without the related field", func() error { return r.expectFar("related", "rep-%", r.records) }
	if err := errors.Join(r.compare(plain, related, 0.7), r.remove("plain"), r.remove("related")); err != nil {
		return err
	}
	managed := r.loadBorrowing("managed", headMapping)
	if err := errors.Join(managed.prepare(), managed.work()); err != nil {
		return err
	}
	for _, measure := range []func() error{r.raceFanOut, r.printUnusedChange, r.printLatencyBesideFanOuts} {
		if err := measure(); err != nil {
			return err
		}
	}
	peak, err := r.peakMemory()
	printPeakMemory(peak)
	return err
}

func (r *rig) importLinked() error {
	var employees strings.Builder
	employees.WriteString("id,email,phone\nhead,head@example.com,0\n")
	for id := range segments {
		fmt.Fprintf(&employees, "%d,rep-%[1]d@example.com,0\n", id)
	}
	if err := r.sluice(strings.NewReader(employees.String()), "records", "import", "-", "--format", "csv", "--type", "/Employee", "--key", "id"); err != nil {
		return err
	}
	r.records = r.size
	file, err := r.writeRecords(1, r.records, 0)
	if err != nil {
		return err
	}
	if err := r.sluice(nil, "records", "import", file, "--type", "/Customer", "--key", "id", "--edge", "segment=/ServedBy:/Employee"); err != nil {
		return err
	}
	var managed strings.Builder
	managed.WriteString("id,head\n")
	for id := range r.records / managedShare {
		fmt.Fprintf(&managed, "%d,head\n", id+1)
	}
	return r.sluice(strings.NewReader(managed.String()), "records", "import", "-", "--format", "csv", "--type", "/Customer", "--key", "id", "--edge", "head=/ManagedBy:/Employee")
}

// loadBorrowing is load with one more mapping.
func (r *rig) loadBorrowing(name, mapping string) side {
	load := r.load(name, "warehouse", nothing)
	create := load.prepare
	load.prepare = func() error {
		return errors.Join(create(), r.apply("%s", strings.Replace(streamDocument(name, "warehouse"), "mappings: [", "mappings: ["+mapping, 1)))
	}
	return load
}

func (r *rig) expectFar(table, pattern string, want int) error {
	var count int
	if err := r.warehouse.QueryRow(r.ctx, "select count(*) from "+table+" where far like $1", pattern).Scan(&count); err != nil || count == want {
		return err
	}
	return fmt.Errorf("%d rows of %s have the related value, instead of %d", count, table, want)
}

func (r *rig) changeHead(key, text string) error {
	err := r.query(`mutation { writeRecord(input: {code: "/Employee#import:head", properties: {employee: {%s: %q}}}) { userErrors { message } } }`, key, text)
	return errors.Join(err, r.await("managed"))
}

// raceFanOut sets the change of one far record against a stream without related fields that catches up with as many changed records.
func (r *rig) raceFanOut() error {
	count, edition := r.records/managedShare, 0
	plain := r.load("behind", "warehouse", nothing)
	if err := errors.Join(plain.prepare(), plain.work()); err != nil {
		return err
	}
	plain.name, plain.prepare = "catching up", func() error {
		edition++
		file, err := r.writeRecords(1, count, edition)
		if err != nil {
			return err
		}
		return errors.Join(r.sluice(nil, "stream", "pause", "behind"), r.importRecords(file, "import"), r.await("managed"))
	}
	email := func() string { return fmt.Sprintf("head-%d@example.com", edition) }
	fanOut := side{
		name: "a far record's change", prepare: nothing,
		work:  func() error { return r.changeHead("email", email()) },
		check: func() error { return r.expectFar("managed", email(), count) },
	}
	return errors.Join(r.race(count, fanOut, rival{plain, 0.5}), r.remove("behind"))
}

func (r *rig) printUnusedChange() error {
	var before time.Time
	if err := r.warehouse.QueryRow(r.ctx, `select max("Timestamp") from managed`).Scan(&before); err != nil {
		return err
	}
	if err := r.changeHead("phone", "1"); err != nil {
		return err
	}
	var written int
	err := r.warehouse.QueryRow(r.ctx, `select count(*) from managed where "Timestamp" > $1`, before).Scan(&written)
	fmt.Printf("  %-28s %7d rows written %s\n", "a field that no stream uses", written, against(written == 0, "none"))
	return err
}

// printLatencyBesideFanOuts has one fan-out follow another for as long as another stream's writes last.
func (r *rig) printLatencyBesideFanOuts() error {
	if err := r.startTicks(); err != nil {
		return err
	}
	changing, stop := context.WithCancel(r.ctx)
	var changes errgroup.Group
	changes.Go(func() (err error) {
		for n := 0; err == nil && changing.Err() == nil; n++ {
			err = r.changeHead("email", fmt.Sprintf("head+%d@example.com", n))
		}
		return err
	})
	err := r.printLatency("another stream meanwhile", 0, 250*time.Millisecond)
	stop()
	return errors.Join(err, changes.Wait())
}
