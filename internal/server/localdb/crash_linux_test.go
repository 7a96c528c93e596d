package localdb_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/localdb"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const parentVariable = "LOCALDB_TEST_PARENT"

// TestMain doubles as a parent to kill. That one prints its database's URL, and a line on Ctrl-C.
func TestMain(m *testing.M) {
	dir := os.Getenv(parentVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	server, err := localdb.Start(context.Background(), localdb.Config{Dir: dir, Settings: map[string]string{"fsync": "off"}})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.URL())
	go func() { fmt.Println(<-interrupts) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = server.Stop()
}

func startParent(t *testing.T, dir string) (parent *os.Process, nextLine func() string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), parentVariable+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(output)
	return cmd.Process, func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}
}

func awaitFile(t *testing.T, path ...string) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(path...))
		return err == nil
	}, time.Minute, 5*time.Millisecond)
}

func TestPostgresOutlastsCtrlCButNotItsParent(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t, "db")
	parent, nextLine := startParent(t, cfg.Dir)
	databaseURL := nextLine()

	require.NoError(t, syscall.Kill(-parent.Pid, syscall.SIGINT))
	require.Equal(t, "interrupt", nextLine())
	pgtest.Exec(t, databaseURL, "create table kept as select generate_series(1, 100000)")

	// The new start never signals the old postgres: it returns only if that one went by itself.
	require.NoError(t, parent.Kill())
	require.Equal(t, "100000", query(t, start(t, cfg).URL(), "select count(*)::text from kept"))
}

func TestAnInterruptedFirstStartIsRepeated(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t, "db")
	parent, _ := startParent(t, cfg.Dir)
	awaitFile(t, cfg.Dir, "init", "data", "global", "pg_control")
	require.NoError(t, parent.Kill())

	require.Equal(t, "alive", query(t, start(t, cfg).URL(), "select 'alive'"))
	require.NoDirExists(t, filepath.Join(cfg.Dir, "init"))
}

func TestACrashIsReportedAndRecoveredFromThoughItsPidIsReused(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t, "db")
	server := start(t, cfg)
	pgtest.Exec(t, server.URL(), "create table kept as select 'safe' as word")

	content, err := os.ReadFile(filepath.Join(cfg.Dir, "data", "postmaster.pid"))
	require.NoError(t, err)
	firstLine, rest, _ := strings.Cut(string(content), "\n")
	pid, err := strconv.Atoi(firstLine)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	<-server.Done()
	require.ErrorContains(t, server.Stop(), "killed")

	// PostgreSQL is only misled by a process of its own account.
	data, err := os.Stat(filepath.Join(cfg.Dir, "data"))
	require.NoError(t, err)
	owner := data.Sys().(*syscall.Stat_t)
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid, NoSetGroups: true}}
	require.NoError(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Wait() })
	plant(t, fmt.Sprintf("%d\n%s", bystander.Process.Pid, rest), cfg.Dir, "data", "postmaster.pid")

	require.Equal(t, "safe", query(t, start(t, cfg).URL(), "select word from kept"))
}
