//go:build linux

package e2e_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

var largeTrials = flag.Bool("large", false, "try every limit, which takes many minutes and gigabytes of disk")

const (
	mebibyte = 1 << 20
	// A server is killed once it has been above the ceiling, or a trial has passed its deadline.
	memoryCeiling = 1024 * mebibyte
	trialDeadline = 3 * time.Minute
	largeDeadline = 20 * time.Minute
)

// trial is a stated limit, and one costly shape of input.
type trial struct {
	name  string
	limit int
	// refusal is part of what input past the limit is told. Without one, only the limit itself is tried.
	refusal string
	// answer is part of what input at the limit is told, if something else is wrong with it.
	answer string
	// quick marks a trial that runs without -large, and slow one that gets largeDeadline.
	quick, slow bool
	// prepare runs once, before the two tries.
	prepare func(w *world)
	// try sends input of a size and waits for the work that it causes. It returns why it was refused, or "".
	try func(w *world, size int) string
}

func TestStatedLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	t.Parallel()
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector multiplies memory")
	}
	for _, trial := range slices.Concat(requestTrials(), recordTrials(), importTrials(), definitionTrials(), dataTrials()) {
		if !trial.quick && !*largeTrials {
			continue
		}
		t.Run(trial.name, func(t *testing.T) {
			deadline := trialDeadline
			if trial.slow {
				deadline = largeDeadline
			}
			w := newWarehouse(t)
			server := launch(t, "--database-url", pgtest.NewDatabase(t)).ready(t)
			w.Client = server.Client
			server.cap(t, deadline)
			w.addTarget(w.warehouseURL)
			if trial.prepare != nil {
				trial.prepare(w)
			}
			measure := func(size int) string {
				began := time.Now()
				refusal := trial.try(w, size)
				t.Logf("%d: %.2f s, at most %d MiB so far", size, time.Since(began).Seconds(), server.peakMemory()/mebibyte)
				return refusal[:min(len(refusal), 400)]
			}
			if trial.refusal != "" {
				assert.Contains(t, measure(trial.limit+1), trial.refusal)
			}
			if answer := measure(trial.limit); trial.answer == "" {
				require.Empty(t, answer)
			} else {
				require.Contains(t, answer, trial.answer)
			}
		})
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory returns the most bytes that the process has had resident, or 0 once it has ended.
func (p *process) peakMemory() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	match := highWaterMark.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.Atoi(string(match[1]))
	return kibibytes << 10
}

// cap fails the test, and kills the process, as soon as it passes the memory ceiling or the deadline.
func (p *process) cap(t *testing.T, deadline time.Duration) {
	began := time.Now()
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() {
		for last := false; !last; time.Sleep(10 * time.Millisecond) {
			last = t.Context().Err() != nil
			if peak := p.peakMemory(); peak > memoryCeiling || time.Since(began) > deadline {
				t.Errorf("the server was killed with %d MiB after %s", peak/mebibyte, time.Since(began).Round(time.Second))
				_ = p.Process.Kill()
				return
			}
		}
	})
}

// series joins count items, in which each @ stands for the item's number.
func series(count int, item, separator string) string {
	var joined strings.Builder
	for n := range count {
		if n > 0 {
			joined.WriteString(separator)
		}
		joined.WriteString(strings.ReplaceAll(item, "@", strconv.Itoa(n)))
	}
	return joined.String()
}

func letters(count int) string { return strings.Repeat("x", count) }

// nested puts a core inside levels of an opening and a closing text.
func nested(levels int, opening, core, closing string) string {
	return strings.Repeat(opening, levels) + core + strings.Repeat(closing, levels)
}

// padded fills a text up to a size with spaces at its start.
func padded(text string, size int) string { return strings.Repeat(" ", size-len(text)) + text }

// atOnce makes a try of several at the same time.
func atOnce(count int, try func(*world, int) string) func(*world, int) string {
	return func(w *world, size int) string {
		refusals := make([]string, count)
		var callers sync.WaitGroup
		for i := range refusals {
			callers.Go(func() { refusals[i] = try(w, size) })
		}
		callers.Wait()
		return strings.Join(refusals, "")
	}
}

// command runs the CLI, and returns why it failed, or "".
func (w *world) command(stdin string, args ...string) string {
	if stdout, stderr, ok := w.try(stdin, args...); !ok {
		return "failed: " + stderr + stdout
	}
	return ""
}
