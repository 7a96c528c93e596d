package localdb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }

// stopOrphan has nothing to do: the kernel has already told it to stop.
func stopOrphan(int) {}

// inheritedFolder returns a path by which a child reaches its first extra file.
// The kernel follows it without checking the folder's parents, so the child
// gets past a private one with no capability and no change of permissions.
func inheritedFolder() (string, bool) {
	_, err := os.Stat("/proc/self/fd")
	return "/proc/self/fd/3", err == nil
}

// removeStalePID deletes a pid file whose process is not working in the data
// folder. PostgreSQL only checks that the id is in use, which it often is in a
// restarted container, and would refuse to start.
func removeStalePID(c cluster) error {
	pid, _ := c.postmaster()
	if _, hasProc := inheritedFolder(); pid == 0 || !hasProc {
		return nil
	}
	data, err := os.Stat(c.Path(dataFolder))
	if err != nil {
		return err
	}
	cwd, err := os.Stat(fmt.Sprintf("/proc/%d/cwd", pid))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(cwd, data) {
		return os.Remove(c.Path(dataFolder, pidFile))
	}
	return nil
}
