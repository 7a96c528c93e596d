package localdb

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	oldestMajor  = 15
	defaultMajor = 17

	downloadTimeout = 15 * time.Minute
	// rootCache is outside root's home, which the account that runs PostgreSQL cannot enter.
	rootCache = "/var/cache/sluice"
)

var downloadable = map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}

// usualPlaces are where installers put PostgreSQL without adding it to PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

var firstNumber = regexp.MustCompile(`\d+`)

// findBinaries returns a folder with the programs for a cluster of the given
// major version, or for a new cluster if that is 0.
func findBinaries(ctx context.Context, chosen string, major int, log *slog.Logger) (dir string, release func(), err error) {
	if chosen != "" {
		dir, err = filepath.Abs(chosen)
		if err != nil {
			return "", nil, err
		}
		return dir, func() {}, checkBinaries(ctx, dir, major)
	}
	if dir, ok := findInstalled(ctx, major); ok {
		return dir, func() {}, nil
	}
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	provider := embedded.DownloadProvider{Client: &http.Client{Timeout: downloadTimeout}}
	if os.Geteuid() == 0 {
		provider.CacheDir = rootCache
	}
	return download(ctx, provider, cmp.Or(major, defaultMajor), log)
}

func findInstalled(ctx context.Context, major int) (string, bool) {
	candidates := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(pattern) // Only a malformed pattern fails.
		slices.Reverse(matches)              // Newest first.
		candidates = append(candidates, matches...)
	}
	for _, dir := range candidates {
		if filepath.IsAbs(dir) && checkBinaries(ctx, dir, major) == nil {
			return dir, true
		}
	}
	return "", false
}

func checkBinaries(ctx context.Context, dir string, major int) error {
	for _, name := range []string{"initdb", "postgres"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return fault.Invalid("%s has no program %s; name the bin folder of a PostgreSQL server", dir, name)
		}
	}
	output, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return fmt.Errorf("run postgres in %s: %w", dir, err)
	}
	switch found := parseMajor(string(output)); {
	case major != 0 && found != major:
		return fault.Conflict("the database was made by PostgreSQL %d, but %s holds version %d; use version %d, or convert the data with pg_upgrade",
			major, dir, found, major)
	case major == 0 && found < oldestMajor:
		return fault.Invalid("%s holds PostgreSQL %d; Sluice needs %d or later", dir, found, oldestMajor)
	}
	return nil
}

// parseMajor reads "15" and "postgres (PostgreSQL) 15.8" alike. It returns 0 for text without a number.
func parseMajor(version string) int {
	major, _ := strconv.Atoi(firstNumber.FindString(version))
	return major
}

// download fetches a build whose checksum the library pins, unless it is in the cache.
func download(ctx context.Context, provider embedded.DownloadProvider, major int, log *slog.Logger) (dir string, release func(), err error) {
	version, ok := downloadable[major]
	if !ok {
		return "", nil, notInstalled(major, "there is no download of it")
	}
	log.Info("PostgreSQL is not installed; using a download, which is fetched once", "version", version)
	installation, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", nil, cmp.Or(ctx.Err(), notInstalled(major, fmt.Sprintf("downloading it failed (%v)", err)))
	}
	release = func() { _ = installation.Release() }
	if provider.CacheDir == rootCache {
		if err := makeReadable(rootCache, installation.Dir); err != nil {
			release()
			return "", nil, fmt.Errorf("make the downloaded PostgreSQL readable: %w", err)
		}
	}
	dir = filepath.Join(installation.Dir, "bin")
	if err := checkBinaries(ctx, dir, major); err != nil {
		release()
		return "", nil, notInstalled(major, fmt.Sprintf("the download does not run on this system (%v)", err))
	}
	return dir, release, nil
}

// makeReadable opens an installation, and the way to it from the cache, to other accounts.
func makeReadable(cache, installation string) error {
	for _, dir := range []string{cache, filepath.Dir(installation)} {
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	return filepath.WalkDir(installation, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}

func notInstalled(major int, reason string) error {
	return fault.NotFound("PostgreSQL %d is not installed, and %s; install it (`apt install postgresql`, `brew install postgresql@%d`, "+
		"or see https://www.postgresql.org/download/), or use an existing server with --database-url", major, reason, major)
}
