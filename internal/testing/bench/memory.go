package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

const memoryGoal = 256 << 20

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMemory returns the most bytes that the server's process has had.
func (r *rig) peakMemory() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.server.Process.Pid))
	if err != nil {
		return 0, fmt.Errorf("peak memory is measured on Linux only: %w", err)
	}
	kilobytes, err := strconv.Atoi(string(highWaterMark.FindSubmatch(status)[1]))
	return kilobytes << 10, err
}

func printPeakMemory(bytes int) {
	fmt.Printf("  %-28s %7d MiB %s\n", "the server's peak memory", bytes>>20, against(bytes <= memoryGoal, "256 MiB or less"))
}
