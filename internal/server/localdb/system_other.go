//go:build unix && !linux

package localdb

import "syscall"

// dieWithParent is not supported here. After a crash, the next start calls stopOrphan.
func dieWithParent(*syscall.SysProcAttr) {}

// stopOrphan shuts down the postgres that a killed Sluice left running, which leads its own group.
func stopOrphan(pid int) {
	if group, err := syscall.Getpgid(pid); pid > 0 && err == nil && group == pid {
		_ = syscall.Kill(pid, syscall.SIGINT)
	}
}

func inheritedFolder() (string, bool) { return "", false }

// removeStalePID leaves the judgement to PostgreSQL.
func removeStalePID(cluster) error { return nil }
