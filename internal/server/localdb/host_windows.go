package localdb

import (
	"context"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// host runs PostgreSQL's programs in the way that the operating system needs.
type host struct {
	cluster cluster
	binDir  string
}

// newHost stops the postgres that a killed Sluice left running.
func newHost(ctx context.Context, c cluster, binDir string, log *slog.Logger) (*host, error) {
	if pid, _ := c.postmaster(); pid != 0 {
		log.Info("waiting for the previous PostgreSQL to stop", "pid", pid)
		// This fails if the server has gone already. If it has not, postgres will say so.
		_ = exec.CommandContext(ctx, filepath.Join(binDir, "pg_ctl"), "stop", "--mode=fast", "--pgdata", c.Path(dataFolder)).Run()
	}
	return &host{cluster: c, binDir: binDir}, ctx.Err()
}

func (h *host) close() {}

func (h *host) path(elem ...string) string { return h.cluster.Path(elem...) }

func (h *host) handOver(string) error { return nil }

func (h *host) socketFolder() (socketFolder, error) { return socketFolder{}, nil }

func (h *host) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(h.binDir, name+".exe"), args...)
	// In a group of its own, PostgreSQL misses the console's Ctrl-C and outlasts Sluice's shutdown.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

// interrupt goes through pg_ctl, which knows how PostgreSQL imitates signals here.
func (p *process) interrupt() {
	select {
	case <-p.done:
	default:
		_ = exec.Command(filepath.Join(filepath.Dir(p.cmd.Path), "pg_ctl"), "kill", "INT", strconv.Itoa(p.cmd.Process.Pid)).Run()
	}
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }
