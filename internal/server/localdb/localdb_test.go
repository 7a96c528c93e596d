//go:build unix

package localdb_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/server/localdb"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// newConfig puts a quick cluster under a private parent, which is the hard case for root.
func newConfig(t *testing.T, name string) localdb.Config {
	t.Helper()
	binDir, ok := localdb.FindInstalled(t.Context(), 0)
	if !ok {
		pgtest.Missing(t, "PostgreSQL is not installed")
	}
	parent, err := os.MkdirTemp("", "localdb") // Shorter than t.TempDir, so that the socket fits.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(parent)) })
	return localdb.Config{Dir: filepath.Join(parent, name), BinDir: binDir, Settings: map[string]string{"fsync": "off"}}
}

func start(t *testing.T, cfg localdb.Config) *localdb.Server {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // The server must outlive it.
	server, err := localdb.Start(ctx, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func query(t *testing.T, databaseURL, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var result string
	require.NoError(t, conn.QueryRow(t.Context(), sql).Scan(&result))
	return result
}

func plant(t *testing.T, content string, path ...string) {
	t.Helper()
	file := filepath.Join(path...)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
}

func TestDataSurvivesARestartAndAMove(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t, "it's a+b & é")
	first := start(t, cfg)
	pgtest.Exec(t, first.URL(), "create table kept as select 'ü' as letter")
	output, err := exec.Command("psql", "-XAtc", "select count(*) from kept", first.URL()).CombinedOutput()
	require.NoError(t, err, string(output))
	require.Equal(t, "1\n", string(output))
	require.NoError(t, first.Stop())
	require.NoError(t, first.Stop())
	<-first.Done()

	parent, err := os.Stat(filepath.Dir(cfg.Dir))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), parent.Mode().Perm())

	// The copy belongs to whoever made it, and its path is too long for a socket.
	moved := localdb.Config{Dir: filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
	require.NoError(t, exec.Command("cp", "-R", cfg.Dir, moved.Dir).Run())
	second := start(t, moved)
	require.Equal(t, "ü", query(t, second.URL(), "select letter from kept"))
	for name, want := range map[string]string{"fsync": "on", "wal_level": "logical", "server_encoding": "UTF8", "listen_addresses": ""} {
		require.Equal(t, want, query(t, second.URL(), "show "+name))
	}
}

func TestASecondServerOnTheFolderIsRefused(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t, "a,b")
	first := start(t, cfg)
	_, err := localdb.Start(t.Context(), cfg)
	require.ErrorContains(t, err, "another Sluice is using")
	require.Equal(t, "alive", query(t, first.URL(), "select 'alive'"))
}

func TestTCPNeedsAFreePortAndThePassword(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t, "db")
	squatter, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cfg.Port = squatter.Addr().(*net.TCPAddr).Port
	_, err = localdb.Start(t.Context(), cfg)
	require.ErrorContains(t, err, "already in use")
	require.NoError(t, squatter.Close())

	server := start(t, cfg)
	require.Equal(t, "127.0.0.1", query(t, server.URL(), "select host(inet_server_addr())"))
	address, err := url.Parse(server.URL())
	require.NoError(t, err)
	address.User = url.UserPassword(address.User.Username(), "wrong")
	_, err = pgx.Connect(t.Context(), address.String())
	require.ErrorContains(t, err, "password authentication failed")
}

func TestDataThatCannotBeRunIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, want string }{
		"OtherVersion": {"PG_VERSION", "made by PostgreSQL 11"},
		"NoCluster":    {"notes.txt", "no readable PG_VERSION"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := newConfig(t, "db")
			plant(t, "11\n", cfg.Dir, "data", c.file)
			_, err := localdb.Start(t.Context(), cfg)
			require.ErrorContains(t, err, c.want)
			require.FileExists(t, filepath.Join(cfg.Dir, "data", c.file))
		})
	}
}

func TestAFolderWithoutTheProgramsIsNamed(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	_, err := localdb.Start(t.Context(), localdb.Config{Dir: t.TempDir(), BinDir: empty})
	require.ErrorContains(t, err, empty+" has no program initdb")
}

func TestABadDownloadIsRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "not PostgreSQL")
	}))
	defer mirror.Close()
	provider := embedded.DownloadProvider{CacheDir: t.TempDir(), BaseURL: mirror.URL}
	_, _, err := localdb.Download(t.Context(), provider, 17, slog.New(slog.DiscardHandler))
	require.True(t, fault.Has(err, fault.CodeNotFound))
	require.ErrorContains(t, err, "SHA-256 mismatch")
	require.ErrorContains(t, err, "apt install postgresql")
}
