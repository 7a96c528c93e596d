//go:build unix

package e2e_test

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli/clitest"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const processToken = "process-admin-token"

func TestMain(m *testing.M) { clitest.Main(m) }

// process is `sluice serve` in a process of its own.
type process struct {
	*exec.Cmd
	servertest.Client
	stdout *bufio.Scanner
}

func launch(t *testing.T, args ...string) *process {
	t.Helper()
	command := exec.Command(os.Args[0], append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "warn"}, args...)...)
	command.Env = append(clitest.ServerEnv(t), "SLUICE_ADMIN_TOKEN="+processToken, "SLUICE_SECRET_KEY=the key of the test processes")
	command.Stderr = t.Output()
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	p := &process{Cmd: command, stdout: bufio.NewScanner(stdout)}
	t.Cleanup(func() {
		p.kill()
		t.Log("the server's end:", p.ProcessState) // One that dies early may print nothing.
	})
	return p
}

// readUntil returns what the process prints, up to and with the first line that has a text.
func (p *process) readUntil(t *testing.T, text string) string {
	t.Helper()
	var printed strings.Builder
	for !strings.Contains(printed.String(), text) {
		require.True(t, p.stdout.Scan(), "the server ended after printing: %s", &printed)
		printed.WriteString(p.stdout.Text() + "\n")
	}
	return printed.String()
}

func (p *process) ready(t *testing.T) *process {
	t.Helper()
	words := strings.Fields(p.readUntil(t, "Sluice is ready at"))
	p.Client = servertest.Client{URL: words[len(words)-1], Token: processToken}
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func TestLoadSurvivesAKill(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		t.Parallel()
		w, database := newWarehouse(t), pgtest.NewDatabase(t)
		first := launch(t, "--database-url", database).ready(t)
		w.Client = first.Client
		p := w.throughProxy()
		const count = 12_000
		w.fill(count)
		w.define("items", itemsSpec(mode))
		stalled := p.stallAfter(1_000_000)
		w.sluice("stream", "start", "items")
		<-stalled
		first.kill()
		w.expect("select count(*) between 1 and 11999 from items", "t")

		p.set(nil)
		w.Client = launch(t, "--database-url", database).ready(t).Client
		w.wait("items")
		w.expectEachOnce(count)
	})
}

func TestFrozenServerIsReplacedAndDoesNoHarmOnWaking(t *testing.T) {
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	frozen := launch(t, "--database-url", database).ready(t)
	w.Client = frozen.Client
	p := w.throughProxy()
	const count = 12_000
	w.fill(count)
	w.define("items", itemsSpec("event_log"))
	passed := 0
	stopped := make(chan struct{})
	p.setSerially(func(piece []byte) verdict {
		if before := passed; before <= 1_000_000 {
			if passed += len(piece); passed > 1_000_000 {
				_ = frozen.Process.Signal(syscall.SIGSTOP)
				close(stopped)
			}
		}
		return forward
	})
	w.sluice("stream", "start", "items")
	<-stopped

	w.Client = launch(t, "--database-url", database).ready(t).Client
	w.wait("items")
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	w.Client = frozen.Client
	w.set(count+1, "n", count+1)
	w.wait("items")
	w.expectEachOnce(count + 1)
}

func TestServersThatStartTogetherShareOneDatabase(t *testing.T) {
	t.Parallel()
	database := pgtest.NewDatabase(t)
	processes := []*process{launch(t, "--database-url", database), launch(t, "--database-url", database), launch(t, "--database-url", database)}
	for i, p := range processes {
		w := &world{T: t, Client: p.ready(t).Client}
		w.set(i, "n", i)
		require.Equal(t, i+1, w.Query(t, "{ records { totalCount } }").At("totalCount").Int())
	}
}

func TestDemoRunsOnItsOwnPostgreSQLAndKeepsItsData(t *testing.T) {
	t.Parallel()
	pgtest.NewDatabase(t) // Where there is no server for tests, there may be no programs to run one.
	dataDir := t.TempDir()
	for run := range 2 {
		p := launch(t, "--demo", "--data-dir", dataDir).ready(t)
		require.Regexp(t, `Alder Bay Castings +Germany +\*{8}9003 +5000.00`, p.readUntil(t, "psql"))
		w := &world{T: t, Client: p.Client}
		require.Equal(t, "STREAMING", w.stream("european-suppliers", "status").At("status").String())
		require.Equal(t, run == 1, w.Query(t, `{ record(id: "/Item#test:kept") { id } }`).Value != nil)
		w.set("kept", "n", 1)
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		require.NoError(t, p.Wait(), "the shutdown is clean")
	}
}
