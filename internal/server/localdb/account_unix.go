//go:build unix

package localdb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/sluice/sluice/internal/base/fault"
)

// dropPrivileges picks the account that runs PostgreSQL when Sluice runs as root, and gives it access to the cluster.
func (h *host) dropPrivileges() error {
	data := h.cluster.Path(dataFolder)
	info, err := os.Stat(data)
	exists := err == nil
	if exists && owner(info).Uid != 0 {
		h.account = owner(info)
	} else {
		h.account, err = unprivilegedAccount()
		if err != nil {
			return err
		}
		if exists { // Root has copied it here, from a backup perhaps.
			if err := h.handOver(data); err != nil {
				return fmt.Errorf("hand the database to an unprivileged account: %w", err)
			}
		}
	}

	if closed := h.barrier(h.binDir); closed != "" {
		return fault.Invalid("PostgreSQL cannot run as root, and no other account can reach its programs in %s, as %s is private; "+
			"install it elsewhere, or run Sluice as an ordinary user", h.binDir, closed)
	}
	// The account may pass through the folder, but not list or change it.
	if err := h.folder.Chmod(0o711); err != nil {
		return err
	}
	if closed := h.barrier(h.base); closed != "" {
		var ok bool
		h.base, ok = inheritedFolder()
		if !ok {
			return fault.Invalid("PostgreSQL cannot run as root, and no other account can reach %s, as %s is private; "+
				"let other accounts pass through it (chmod o+x), or run Sluice as an ordinary user", h.cluster.Path(), closed)
		}
	}
	return nil
}

func unprivilegedAccount() (*syscall.Credential, error) {
	for _, name := range []string{"sluice", "postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// Signed, as nobody is -2 on macOS.
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		if errors.Join(uidErr, gidErr) == nil && uid != 0 {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, fault.NotFound("PostgreSQL cannot run as root; add an account for it (`useradd --system sluice`), or run Sluice as an ordinary user")
}

func owner(info fs.FileInfo) *syscall.Credential {
	stat := info.Sys().(*syscall.Stat_t)
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}

// barrier returns a folder on the way to path that the account cannot enter, or "".
func (h *host) barrier(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	for _, dir := range []string{path, resolved} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil && !h.mayEnter(info) {
				return dir
			}
		}
	}
	return ""
}

func (h *host) mayEnter(dir fs.FileInfo) bool {
	switch owner := owner(dir); {
	case owner.Uid == h.account.Uid:
		return dir.Mode()&0o100 != 0
	case owner.Gid == h.account.Gid:
		return dir.Mode()&0o010 != 0
	}
	return dir.Mode()&0o001 != 0
}

// handOver makes a folder and its contents the account's. The folder itself
// goes last, so that an interrupted hand-over is repeated at the next start.
func (h *host) handOver(folder string) error {
	if h.account == nil {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(paths) {
		if err := os.Lchown(path, int(h.account.Uid), int(h.account.Gid)); err != nil {
			return err
		}
	}
	return nil
}
