package localdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/server/datadir"
)

const (
	dataFolder   = "data"
	initFolder   = "init"
	passwordFile = "password"
	pidFile      = "postmaster.pid"

	// lockPatience covers the moment that a killed process takes to let go of its locks.
	lockPatience = 2 * time.Second
)

// cluster is the package's folder, locked by this process.
type cluster struct{ *datadir.Dir }

func lockCluster(ctx context.Context, path string) (c cluster, unlock func(), err error) {
	c.Dir, err = datadir.Open(path)
	if err != nil {
		return c, nil, err
	}
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(c.Path("lock"))
	_, err = lock.TryLockContext(patience, pollInterval)
	switch {
	case err == nil:
		return c, func() { _ = lock.Close() }, nil
	case ctx.Err() != nil:
		return c, nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return c, nil, fault.Conflict("another Sluice is using the database in %s; stop it, or choose another --data-dir", c.Path())
	}
	return c, nil, fmt.Errorf("lock the database: %w", err)
}

// major returns the version of PostgreSQL that made the cluster, or 0 if there is no cluster yet.
func (c cluster) major() (int, error) {
	entries, err := os.ReadDir(c.Path(dataFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("read the database: %w", err)
	}
	if len(entries) == 0 {
		return 0, nil
	}
	content, err := os.ReadFile(c.Path(dataFolder, "PG_VERSION"))
	major := parseMajor(string(content))
	if err != nil || major == 0 {
		return 0, fault.Conflict("%s has files but no readable PG_VERSION; restore it from a backup, or move it away to start afresh",
			c.Path(dataFolder))
	}
	return major, nil
}

// create runs initdb in a separate folder and then renames it. So the data folder is complete or absent, even after a crash.
func (c cluster) create(ctx context.Context, host *host, durable bool, log *slog.Logger) error {
	password, err := c.Secret(passwordFile)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(c.Path(initFolder)); err != nil {
		return err
	}
	if err := os.Mkdir(c.Path(initFolder), 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(c.Path(initFolder))
	if err := os.WriteFile(c.Path(initFolder, passwordFile), []byte(password+"\n"), 0o600); err != nil {
		return err
	}
	if err := host.handOver(c.Path(initFolder)); err != nil {
		return err
	}

	args := []string{
		"--pgdata", host.path(initFolder, dataFolder), "--encoding=UTF8", "--locale=C",
		"--username", superuser, "--pwfile", host.path(initFolder, passwordFile),
		"--auth-host=scram-sha-256", "--auth-local=trust", // The socket's folder is private.
	}
	if !durable {
		args = append(args, "--no-sync")
	}
	initdb, err := spawn(host.command("initdb", args...), log)
	if err != nil {
		return err
	}
	if err := initdb.wait(ctx); err != nil {
		return err
	}
	_ = os.Remove(c.Path(dataFolder)) // An empty folder would be in the way; any other stays.
	return datadir.Rename(c.Path(initFolder, dataFolder), c.Path(dataFolder))
}

// password returns the cluster's password. It never generates a new one, which the cluster would not accept.
func (c cluster) password() (string, error) {
	if _, err := os.Stat(c.Path(passwordFile)); errors.Is(err, fs.ErrNotExist) {
		return "", fault.Conflict("%s is missing; restore it, or write the password of the role %q to it", c.Path(passwordFile), superuser)
	}
	return c.Secret(passwordFile)
}

// postmaster reads the file in which a server reports on itself. The pid is 0 if there is none.
func (c cluster) postmaster() (pid int, ready bool) {
	const statusLine = 7
	content, _ := os.ReadFile(c.Path(dataFolder, pidFile))
	lines := strings.Split(string(content), "\n")
	pid, _ = strconv.Atoi(strings.TrimSpace(lines[0]))
	return max(pid, 0), len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}
