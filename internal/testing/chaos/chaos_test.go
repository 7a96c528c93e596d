//go:build unix

package chaos_test

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli/clitest"
)

var (
	seed       = flag.Uint64("seed", 1, "what the writes, edits and faults follow from")
	faultCount = flag.Int("faults", len(faults), "how many faults to cause; each kind comes once before any comes again")
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestNothingIsLostDoubledOrReorderedUnderFaults(t *testing.T) {
	s := newSite(t)
	s.define()
	s.annotate()
	load := startWorkload(s, *seed)

	random := rand.New(rand.NewPCG(*seed, 0))
	outages := map[string][]time.Duration{}
	var order []int
	for range *faultCount {
		if len(order) == 0 {
			order = random.Perm(len(faults))
		}
		f := faults[order[0]]
		order = order[1:]
		load.awaitWrites(1 + random.IntN(40))
		t.Log("fault:", f.name)
		outages[f.name] = append(outages[f.name], f.cause(s, random))
		require.False(t, t.Failed())
	}
	load.finish().compareWith(s)

	// Timing belongs to a quiet machine, so it is reported and not judged.
	for _, name := range slices.Sorted(maps.Keys(outages)) {
		times := slices.Sorted(slices.Values(outages[name]))
		t.Logf("%-34s %3d times; everything flowed again after %.1f s (median), %.1f s (most)", name, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
}
