//go:build unix

package localdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	runFolder = "run"
	// maxSocketFolder leaves room for "/.s.PGSQL.65535" in the 103 bytes that macOS allows.
	maxSocketFolder = 88
)

// host runs PostgreSQL's programs in the way that the operating system needs.
type host struct {
	cluster cluster
	binDir  string
	// account is nil unless this process is root, as which PostgreSQL refuses to run.
	account *syscall.Credential
	// folder is the cluster's, open and locked. Every PostgreSQL process inherits
	// it, so the lock lasts until the last of them has gone.
	folder *os.File
	// base is the path by which those processes reach the folder.
	base      string
	temporary string
}

// newHost returns once no process of an earlier start is left.
func newHost(ctx context.Context, c cluster, binDir string, log *slog.Logger) (*host, error) {
	folder, err := os.Open(c.Path())
	if err != nil {
		return nil, err
	}
	h := &host{cluster: c, binDir: binDir, folder: folder, base: c.Path()}
	err = h.awaitPredecessor(ctx, log)
	if err == nil && os.Geteuid() == 0 {
		err = h.dropPrivileges()
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *host) close() {
	_ = h.folder.Close()
	if h.temporary != "" {
		_ = os.RemoveAll(h.temporary)
	}
}

func (h *host) awaitPredecessor(ctx context.Context, log *slog.Logger) error {
	for first := true; ; first = false {
		err := syscall.Flock(int(h.folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return removeStalePID(h.cluster)
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", h.cluster.Path(), err)
		}
		if first {
			pid, _ := h.cluster.postmaster()
			log.Info("waiting for the previous PostgreSQL to stop", "pid", pid)
			stopOrphan(pid)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// path names something in the cluster's folder for PostgreSQL's programs.
func (h *host) path(elem ...string) string {
	return filepath.Join(h.base, filepath.Join(elem...))
}

func (h *host) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(h.binDir, name), args...)
	cmd.Dir = "/" // Ours may be closed to the account.
	cmd.ExtraFiles = []*os.File{h.folder}
	// In a group of its own, PostgreSQL misses the terminal's Ctrl-C and outlasts Sluice's shutdown.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: h.account}
	dieWithParent(cmd.SysProcAttr)
	return cmd
}

// socketFolder makes an empty, private folder: with the cluster if that path will do, or else in /tmp.
func (h *host) socketFolder() (socketFolder, error) {
	path := h.cluster.Path(runFolder)
	if len(path) > maxSocketFolder || strings.Contains(path, ",") { // Both sides read a comma as a list.
		var err error
		h.temporary, err = os.MkdirTemp("/tmp", "sluice-")
		if err != nil { // TMPDIR may be as long.
			return socketFolder{}, err
		}
		return socketFolder{forClient: h.temporary, forServer: h.temporary}, h.handOver(h.temporary)
	}
	if err := os.RemoveAll(path); err != nil {
		return socketFolder{}, err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return socketFolder{}, err
	}
	return socketFolder{forClient: path, forServer: h.path(runFolder)}, h.handOver(path)
}

// interrupt does nothing to a process that has ended.
func (p *process) interrupt() { _ = p.cmd.Process.Signal(syscall.SIGINT) }

// kill takes the whole group, which includes initdb's helpers.
func (p *process) kill() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
