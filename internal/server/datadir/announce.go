package datadir

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// An announcement is a file that says where a server runs. The newest one's name sorts last. It counts only while the lock file
// beside it is held. The operating system releases that lock however the server ends, whereas a process id or a port may be
// reused.
type announcement struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

const (
	serversFolder = "servers"
	fileSuffix    = ".json"
	lockSuffix    = ".lock"
)

// Announce lets Discover find a server until withdraw is called or the process
// ends. The caller must keep withdraw, which holds the lock.
func (d *Dir) Announce(url, token string) (withdraw func(), err error) {
	server := announcement{URL: url, Token: token}
	withdrawHere, err := post(d.Path(serversFolder), server)
	if err != nil {
		return nil, fmt.Errorf("announce the server: %w", err)
	}
	// A service account may have no home to write to. Its server is still found by its data directory.
	withdrawForUser := func() {}
	if folder, ok := userFolder(); ok {
		if posted, err := post(folder, server); err == nil {
			withdrawForUser = posted
		}
	}
	return sync.OnceFunc(func() {
		withdrawHere()
		withdrawForUser()
	}), nil
}

// Discover finds a running server of this user: the newest on the default data
// directory, or else the newest on any. If SLUICE_DATA_DIR is set, only a
// server on that directory will do.
func Discover() (url, token string, ok bool) {
	var folders []string
	if path := Default(); path != "" {
		folders = append(folders, filepath.Join(path, serversFolder))
	}
	if folder, ok := userFolder(); ok && os.Getenv(Variable) == "" {
		folders = append(folders, folder)
	}
	for _, folder := range folders {
		if servers := sweep(folder); len(servers) > 0 {
			return servers[0].URL, servers[0].Token, true
		}
	}
	return "", "", false
}

// userFolder is where all of a user's servers announce themselves, whatever their data directory.
func userFolder() (string, bool) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sluice", serversFolder), err == nil
}

func post(folder string, server announcement) (withdraw func(), err error) {
	content, err := json.Marshal(server)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	sweep(folder)

	// The lock comes first, so that nobody takes the new file for a dead server's.
	stem := filepath.Join(folder, fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text()))
	lock := flock.New(stem + lockSuffix)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	if err := writeFile(stem+fileSuffix, content); err != nil {
		remove(stem, lock)
		return nil, err
	}
	return func() { remove(stem, lock) }, nil
}

// sweep returns the live servers in a folder, newest first, and removes the dead.
func sweep(folder string) []announcement {
	entries, _ := os.ReadDir(folder) // A folder that is missing or not ours has no server for us.
	var live []announcement
	for _, entry := range slices.Backward(entries) {
		stem, ok := strings.CutSuffix(filepath.Join(folder, entry.Name()), fileSuffix)
		if !ok {
			continue
		}
		// Take a shared lock, so that two processes that probe at once do not mistake each other for the server.
		lock := flock.New(stem + lockSuffix)
		dead, err := lock.TryRLock()
		if err != nil {
			continue
		}
		if dead {
			remove(stem, lock)
			continue
		}
		var server announcement
		if content, err := os.ReadFile(stem + fileSuffix); err == nil && json.Unmarshal(content, &server) == nil {
			live = append(live, server)
		}
	}
	return live
}

// remove ignores failures: an announcement without its lock misleads nobody.
func remove(stem string, lock *flock.Flock) {
	_ = os.Remove(stem + fileSuffix)
	_ = lock.Close()
	_ = os.Remove(stem + lockSuffix)
}
