//go:build unix

package datadir_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/server/datadir"
)

const childVariable = "DATADIR_TEST_CHILD"

// TestMain doubles as a server that announces itself and waits to be killed.
func TestMain(m *testing.M) {
	path := os.Getenv(childVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	dir, err := datadir.Open(path)
	if err != nil {
		panic(err)
	}
	withdraw, err := dir.Announce("child", "token of child")
	if err != nil {
		panic(err)
	}
	defer withdraw()
	fmt.Println("announced")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func open(t *testing.T) *datadir.Dir {
	t.Helper()
	dir, err := datadir.Open(filepath.Join(t.TempDir(), "new", "sluice [data]"))
	require.NoError(t, err)
	return dir
}

// newUser gives the test a home of its own, in which no server has run.
func newUser(t *testing.T) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_DATA_HOME", datadir.Variable} {
		t.Setenv(name, "")
	}
	if _, _, running := datadir.Discover(); running {
		t.Skip("root's default directory does not follow HOME, and a real server is running there")
	}
}

func announce(t *testing.T, dir *datadir.Dir, url string) func() {
	t.Helper()
	withdraw, err := dir.Announce(url, "token of "+url)
	require.NoError(t, err)
	t.Cleanup(withdraw)
	return withdraw
}

func requireFound(t *testing.T, want string) {
	t.Helper()
	url, token, ok := datadir.Discover()
	require.True(t, ok)
	require.Equal(t, want, url)
	require.Equal(t, "token of "+want, token)
}

func TestServersStartingTogetherShareOnePrivateToken(t *testing.T) {
	t.Parallel()
	dir := open(t)
	tokens := make([]string, 16)
	var group errgroup.Group
	for i := range tokens {
		group.Go(func() (err error) {
			tokens[i], err = dir.AdminToken()
			return err
		})
	}
	require.NoError(t, group.Wait())
	for _, token := range tokens {
		require.Equal(t, tokens[0], token)
	}

	key, err := dir.SecretKey()
	require.NoError(t, err)
	require.NotEqual(t, tokens[0], key)
	require.GreaterOrEqual(t, len(key), 32)

	for name, mode := range map[string]os.FileMode{".": 0o700, "admin-token": 0o600, "secret-key": 0o600} {
		info, err := os.Stat(dir.Path(name))
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm(), name)
	}
}

func TestAnEmptiedKeyIsReportedNotReplaced(t *testing.T) {
	t.Parallel()
	dir := open(t)
	require.NoError(t, os.WriteFile(dir.Path("secret-key"), []byte("\n"), 0o600))
	_, err := dir.SecretKey()
	require.ErrorContains(t, err, "is empty")
}

func TestAFileIsNoDataDirectory(t *testing.T) {
	t.Parallel()
	path := open(t).Path("file")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err := datadir.Open(path)
	require.True(t, fault.Has(err, fault.CodeInvalid))
}

func TestTheNewestServerIsFoundUntilItWithdraws(t *testing.T) {
	newUser(t)
	withdrawOld := announce(t, open(t), "old")
	withdrawNew := announce(t, open(t), "new")
	requireFound(t, "new")
	withdrawNew()
	requireFound(t, "old")
	withdrawOld()
	_, _, ok := datadir.Discover()
	require.False(t, ok)
}

func TestTheVariableRulesOutOtherServers(t *testing.T) {
	newUser(t)
	chosen := open(t)
	withdraw := announce(t, chosen, "chosen")
	announce(t, open(t), "other")
	t.Setenv(datadir.Variable, chosen.Path())
	requireFound(t, "chosen")
	withdraw()
	_, _, ok := datadir.Discover()
	require.False(t, ok)
}

func TestAServerWithoutAHomeIsFoundByItsDirectory(t *testing.T) {
	newUser(t)
	dir := open(t)
	t.Setenv("HOME", "")
	t.Setenv(datadir.Variable, dir.Path())
	announce(t, dir, "homeless")
	requireFound(t, "homeless")
}

func TestAKilledServerDoesNotHideALiveOne(t *testing.T) {
	newUser(t)
	dir := open(t)
	announce(t, dir, "live")

	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childVariable+"="+dir.Path())
	_, err := child.StdinPipe()
	require.NoError(t, err)
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	requireFound(t, "child")

	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	requireFound(t, "live")
}
