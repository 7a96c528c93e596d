// Command bench measures the built binary through its public interface, beside
// the plain tool that sets the limit for the same work. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// setting is the server that a benchmark gets.
type setting int

const (
	// shared has the records of the benchmarks before, and more if need be.
	shared setting = iota
	// filled is a new one with the benchmark's records, and empty one without them.
	filled
	empty
)

// benchmarks that share a server are in the order of the records that they need.
var benchmarks = []struct {
	name    string
	records int
	setting setting
	run     func(*rig) error
}{
	{"cold", 200_000, empty, coldLoad},
	{"import", 200_000, empty, fileImport},
	{"hundred", 200_000, empty, importUnderStreams},
	{"idle", 0, empty, idleStreams},
	{"catch-up", 200_000, filled, catchUp},
	{"latency", 200_000, filled, latency},
	{"ingest", 200_000, empty, restIngest},
	{"sinks", 50_000, empty, storageUnderSinks},
	{"pipeline", 200_000, empty, filterAndProject},
	{"grouped", 200_000, empty, groupedSum},
	{"related", 1_000_000, empty, relatedFields},
	{"csv", 200_000, shared, csvExport},
	{"elasticsearch", 200_000, shared, firstLoadIntoElasticsearch},
	{"subscribers", 200_000, shared, loadUnderSubscribers},
	{"postgres", 1_000_000, shared, firstLoadIntoPostgres},
	{"existing", 1_000_000, shared, loadIntoExistingTable},
	{"plan", 1_000_000, shared, planBesideFirstLoad},
	{"edit", 1_000_000, shared, filterEdit},
	{"verify", 1_000_000, shared, verifyPostgres},
	{"list", 1_000_000, shared, listAndPreview},
	{"scaling", 2_000_000, shared, scaling},
	{"parquet", 2_000_000, shared, parquetMemory},
}

var bentoBinary = flag.String("bento", "bin/bento", "the peer, built from internal/testing/bench/bento")

func main() {
	binary := flag.String("binary", "bin/sluice", "the sluice to measure")
	rounds := flag.Int("rounds", 5, "how many times each side runs")
	scale := flag.Float64("scale", 1, "factor on the number of records")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *rounds, *scale, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, rounds int, scale float64, only []string) error {
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no benchmark %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	var common *rig
	defer func() { common.close() }()
	for _, b := range benchmarks {
		if len(only) > 0 && !slices.Contains(only, b.name) {
			continue
		}
		r, size := common, int(float64(b.records)*scale)
		var err error
		if r == nil || b.setting != shared {
			if r, err = newRig(ctx, binary, rounds); err != nil {
				return err
			}
		}
		if r.size = size; b.setting != empty {
			err = r.growTo(size)
		}
		if err == nil {
			fmt.Printf("\n%s, %d records\n", b.name, max(r.records, size))
			err = b.run(r)
		}
		if b.setting == shared {
			common = r
		} else {
			r.close()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}
