package main

import (
	"fmt"
	"slices"
	"time"
)

// side is one way to do some work. Only work is timed.
type side struct {
	name                 string
	prepare, work, check func() error
}

// rival is a side beside Sluice's, with the share or multiple of its rate that Sluice should reach.
type rival struct {
	side
	goal float64
}

// compare is race against one rival, over all of the rig's records.
func (r *rig) compare(limit, sluice side, goal float64) error {
	return r.race(r.records, sluice, rival{limit, goal})
}

// race alternates the sides, the rivals first, and prints their median rates and Sluice's against each rival's.
func (r *rig) race(count int, sluice side, rivals ...rival) error {
	rivals = append(rivals, rival{side: sluice})
	times := make([][]time.Duration, len(rivals))
	for range r.rounds {
		for i, s := range rivals {
			took, err := r.time(s.side)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			times[i] = append(times[i], took)
		}
	}
	report(count, rivals, times)
	return nil
}

// report prints the median rates of sides, of which Sluice's is the last, and its ratio to each of the others.
func report(count int, rivals []rival, times [][]time.Duration) {
	rate := func(took time.Duration) float64 { return float64(count) / took.Seconds() }
	for i, s := range rivals {
		fmt.Printf("  %-28s %7.0f records/s (%.0f to %.0f)", s.name, rate(median(times[i])), rate(slices.Max(times[i])), rate(slices.Min(times[i])))
		if ratio := median(times[i]).Seconds() / median(times[len(rivals)-1]).Seconds(); s.goal > 0 {
			fmt.Printf("; Sluice has %.2f× that %s", ratio, against(ratio >= s.goal, fmt.Sprintf("%.2f× or more", s.goal)))
		}
		fmt.Println()
	}
}

func (r *rig) time(s side) (time.Duration, error) {
	if err := s.prepare(); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := s.work(); err != nil {
		return 0, err
	}
	return time.Since(began), s.check()
}

func median(times []time.Duration) time.Duration { return percentile(times, 50) }

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100]
}

func against(met bool, goal string) string {
	if met {
		return "(goal: " + goal + ")"
	}
	return "(goal MISSED: " + goal + ")"
}
