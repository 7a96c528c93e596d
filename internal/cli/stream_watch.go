package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/internal/cli/client"
)

// followedLines is how many earlier lines `log --follow` starts with.
const followedLines = 10

func (a *app) watchCommand() *cobra.Command {
	return a.newCommand(command{
		use: "watch STREAM",
		help: `Show a stream's counts, rates, backlog and load progress live, until interrupted.

A terminal is redrawn in place. Anything else gets a line each time the figures change.
If the server goes away, it waits for it to come back.`,
		examples: []string{"sluice stream watch german-customers", "sluice stream watch german-customers -o json"},
		run: func(ctx context.Context, args []string) error {
			return unlessInterrupted(a.watch(ctx, args[0]))
		},
	})
}

// watch reconnects if the server restarts. It fails if the first connection does.
func (a *app) watch(ctx context.Context, stream string) error {
	connected := false
	return poll(ctx, func() (done bool, err error) {
		shown, err := a.showFigures(ctx, stream)
		connected = connected || shown
		if !connected || !errors.Is(err, client.ErrUnreachable) {
			return true, err
		}
		if shown {
			a.out.warnf("%v; trying again until it answers", err)
		}
		a.api.forget()
		return false, nil
	})
}

// showFigures runs one subscription to its end, and reports whether that had any figures.
func (a *app) showFigures(ctx context.Context, stream string) (shown bool, _ error) {
	show := func(f client.Figures) error { return a.out.result(f, figuresLine(f)) }
	if file, ok := a.env.Stdout.(*os.File); ok && a.out.format == formatText && term.IsTerminal(int(file.Fd())) {
		panel := &panel{terminal: file}
		show = func(f client.Figures) error { return panel.draw(figuresDetails(stream, f)) }
	}
	for event, err := range client.FollowFigures(ctx, a.api, stream) {
		if err == nil {
			shown, err = true, show(event.StreamMonitoring)
		}
		if err != nil {
			return shown, err
		}
	}
	return shown, nil
}

// followLog prints lines as they come, so its columns have fixed widths.
func (a *app) followLog(ctx context.Context, stream string, where *client.LogWhere, last int) error {
	for event, err := range client.FollowLog(ctx, a.api, stream, where, last) {
		if err != nil {
			return unlessInterrupted(err)
		}
		if missed := event.StreamLog.Missed; missed > 0 {
			a.out.notef("Left out %s that came too fast; without --follow they are listed.", counted(missed, "line"))
		}
		for _, line := range event.StreamLog.Lines {
			if err := a.out.resultf(line, "%s  %-7s  %-13s  %s", timestamp(line.At), line.Severity, line.Area, line.Message); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlessInterrupted treats Ctrl-C as success, for commands that run until they are interrupted.
func unlessInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func figuresLine(f client.Figures) string {
	parts := []string{timestamp(f.At), string(f.Status)}
	if slices.Contains(f.Indicators, client.StreamIndicatorIncomplete) {
		parts = append(parts, string(client.StreamIndicatorIncomplete))
	}
	for _, row := range figureRows(f) {
		parts = append(parts, row[0]+" "+row[1])
	}
	return strings.Join(parts, "  ")
}

func figuresDetails(name string, f client.Figures) details {
	d := details{name}
	d.add("status", string(f.Status))
	d.addSet("indicators", joined(f.Indicators))
	for _, row := range figureRows(f) {
		d.add(row[0], row[1])
	}
	return d
}

func figureRows(f client.Figures) [][2]string {
	stage := func(s client.Stage) string { return fmt.Sprintf("%d (%.1f/s)", s.Count, s.PerSecond) }
	rows := [][2]string{
		{"ingested", stage(f.Ingestion)}, {"processed", stage(f.Processing)}, {"published", stage(f.Publishing)},
		{"exceptions", stage(f.Exceptions)}, {"parked", number(f.Parked)}, {"backlog", number(f.Backlog)}, {"lag", wholeSeconds(f.LagSeconds)},
	}
	if f.Load != nil {
		load := fmt.Sprintf("%d of %d (%d%%)", f.Load.Done, f.Load.Total, f.Load.Done*100/max(f.Load.Total, 1))
		if f.Load.SecondsLeft != nil {
			load += ", " + wholeSeconds(*f.Load.SecondsLeft) + " left"
		}
		rows = append(rows, [2]string{"load", load})
	}
	if f.NotExportingReason != nil {
		rows = append(rows, [2]string{"not exporting", *f.NotExportingReason})
	}
	return rows
}

func wholeSeconds(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

// panel is a block of terminal lines that is redrawn in place.
type panel struct {
	terminal *os.File
	height   int
}

func (p *panel) draw(lines []string) error {
	// Turn wrapping off, as a wrapped line would make the next redraw move up too few lines.
	const wrapOff, wrapOn, lineUp, clearBelow = "\x1b[?7l", "\x1b[?7h", "\x1b[A", "\x1b[J"
	_, err := fmt.Fprint(p.terminal, strings.Repeat(lineUp, p.height), "\r", clearBelow, wrapOff, strings.Join(mapped(lines, escape), "\n"), "\n", wrapOn)
	p.height = len(lines)
	return err
}
