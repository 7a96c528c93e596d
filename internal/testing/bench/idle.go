package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// settleTime lets the jobs of the first loads pass their retention.
	settleTime = 100 * time.Second
	idleTime   = time.Minute
	// clockTick is the unit of times in /proc.
	clockTick = 10 * time.Millisecond
)

func idleStreams(r *rig) error {
	if _, err := r.startSegments(streamCount); err != nil {
		return err
	}
	time.Sleep(settleTime)
	rowsBefore, err := r.storedRows()
	before, timeErr := r.processorTime()
	if err := errors.Join(err, timeErr); err != nil {
		return err
	}
	time.Sleep(idleTime)
	after, timeErr := r.processorTime()
	rows, err := r.storedRows()
	share := 100 * (after - before).Seconds() / idleTime.Seconds()
	fmt.Printf("  %-28s %7.1f%% of one core %s\n", "the server and PostgreSQL", share, against(share < 5, "under 5%"))
	for table, count := range rows {
		if count > rowsBefore[table] {
			fmt.Printf("  %-28s %7d more rows in %s\n", table, count-rowsBefore[table], idleTime)
		}
	}
	return errors.Join(err, timeErr)
}

func (r *rig) storedRows() (map[string]int, error) {
	found, _ := r.own.Query(r.ctx, "select tablename from pg_tables where schemaname = 'sluice'")
	tables, err := pgx.CollectRows(found, pgx.RowTo[string])
	rows := map[string]int{}
	for _, table := range tables {
		var count int
		err = errors.Join(err, r.own.QueryRow(r.ctx, "select count(*) from "+pgx.Identifier{"sluice", table}.Sanitize()).Scan(&count))
		rows[table] = count
	}
	return rows, err
}

// processorTime adds up the server's and that of every process of PostgreSQL, ended ones too.
func (r *rig) processorTime() (time.Duration, error) {
	backend, err := readProcess(fmt.Sprintf("/proc/%d/stat", r.own.PgConn().PID()))
	if err != nil {
		return 0, fmt.Errorf("processor time is measured on Linux only, with PostgreSQL on the same machine: %w", err)
	}
	var total time.Duration
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		if p, err := readProcess(path); err == nil && (p.id == r.server.Process.Pid || p.id == backend.parent || p.parent == backend.parent) {
			total += p.used
		}
	}
	return total, err
}

type process struct {
	id, parent int
	used       time.Duration
}

func readProcess(path string) (p process, err error) {
	stat, err := os.ReadFile(path)
	if err != nil {
		return p, err
	}
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	number := func(text string) int {
		n, _ := strconv.Atoi(text)
		return n
	}
	p.id, p.parent = number(filepath.Base(filepath.Dir(path))), number(fields[1])
	for _, ticks := range fields[11:15] { // In user and kernel mode, its own and its ended children's.
		p.used += time.Duration(number(ticks)) * clockTick
	}
	return p, nil
}
