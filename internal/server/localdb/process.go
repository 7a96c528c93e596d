package localdb

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	// shutdownPatience allows for the last checkpoint on a slow disk.
	shutdownPatience = time.Minute
	tailLines        = 10
	maxLineBytes     = 2000
)

// process is a running initdb or postgres.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // Set before done is closed.
}

// socketFolder has the paths by which the client and the server reach the socket's folder. Both are empty on Windows.
type socketFolder struct{ forClient, forServer string }

func spawn(cmd *exec.Cmd, log *slog.Logger) (*process, error) {
	name := filepath.Base(cmd.Path)
	out := &output{log: log.With("process", name)}
	cmd.Stdout, cmd.Stderr = out, out
	cmd.Env = environment()
	cmd.WaitDelay = time.Second // After a crash, a straggler may keep the output open.

	p := &process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)

		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("%s failed (%w):\n%s", name, err, strings.Join(out.tail, "\n"))
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

// environment leaves out Sluice's secrets, and variables that would redirect PostgreSQL.
func environment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PG") || strings.HasPrefix(variable, "SLUICE_")
	})
	return append(kept, "LC_ALL=C")
}

// wait lets the process finish, or kills it when the context ends.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		p.kill()
		<-p.done
		return ctx.Err()
	}
}

// stop asks postgres for a fast shutdown, and kills it if that takes too long.
func (p *process) stop() error {
	p.interrupt()
	select {
	case <-p.done:
		return p.err
	case <-time.After(shutdownPatience):
		p.kill()
		<-p.done
		return fmt.Errorf("PostgreSQL was killed, as it had not stopped after %s; it will recover at the next start", shutdownPatience)
	}
}

// output logs a process's lines and keeps the last few, to explain a failure with.
type output struct {
	log  *slog.Logger
	line []byte
	tail []string
}

func (o *output) Write(chunk []byte) (int, error) {
	for part := range bytes.Lines(chunk) {
		o.line = append(o.line, part[:min(len(part), maxLineBytes-len(o.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			o.emit(string(bytes.TrimSpace(o.line)))
			o.line = o.line[:0]
		}
	}
	return len(chunk), nil
}

func (o *output) emit(line string) {
	if line == "" {
		return
	}
	o.tail = append(o.tail[max(0, len(o.tail)-tailLines+1):], line)
	switch {
	case strings.HasPrefix(line, "PANIC:"):
		o.log.Error(line)
	case strings.HasPrefix(line, "WARNING:"):
		o.log.Warn(line)
	default: // ERROR and FATAL also reach the client, which knows whether they matter.
		o.log.Debug(line)
	}
}
