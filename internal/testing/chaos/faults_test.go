//go:build unix

package chaos_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

// faults each return how long it took until everything flowed again: since a server was hit, or since a line or the database was back.
var faults = []struct {
	name  string
	cause func(*site, *rand.Rand) time.Duration
}{
	{"kill -9", func(s *site, random *rand.Rand) time.Duration {
		victim := random.IntN(2)
		s.servers[victim].Load().kill()
		defer s.launch(victim)
		return s.flowing(1 - victim)
	}},
	{"a frozen server", func(s *site, random *rand.Rand) time.Duration {
		victim := random.IntN(2)
		require.NoError(s, s.servers[victim].Load().Process.Signal(syscall.SIGSTOP))
		defer func() { require.NoError(s, s.servers[victim].Load().Process.Signal(syscall.SIGCONT)) }()
		return s.flowing(1 - victim)
	}},
	{"a crash of the database", func(s *site, _ *rand.Rand) time.Duration {
		s.crashDatabase()
		s.startDatabase()
		return s.flowing(both...)
	}},
	{"an outage of a target", func(s *site, random *rand.Rand) time.Duration {
		l := []*line{s.toWarehouse, s.toWebhook}[random.IntN(2)]
		l.Stop()
		hold(random)
		require.NoError(s, l.Start())
		return s.flowing(both...)
	}},
	{"cut connections", poisoning("reset_peer")},
	{"stalled connections", poisoning("timeout")},
	{"a lost acknowledgement", func(s *site, random *rand.Rand) time.Duration {
		l := s.anyLine(random)
		acknowledgementsToLose.Store(1 + random.Int64N(5))
		l.poison(s.T, "lose_acknowledgement", "downstream")
		require.Eventually(s, func() bool { return acknowledgementsToLose.Load() <= 0 }, patience, time.Millisecond)
		l.Toxics.ResetToxics(s.Context())
		return s.flowing(both...)
	}},
}

// hold is how long a fault lasts, and waits for nothing.
func hold(random *rand.Rand) { time.Sleep(time.Duration(100+random.IntN(1400)) * time.Millisecond) }

func poisoning(toxic string) func(*site, *rand.Rand) time.Duration {
	return func(s *site, random *rand.Rand) time.Duration {
		l := s.anyLine(random)
		l.poison(s.T, toxic, []string{"upstream", "downstream"}[random.IntN(2)])
		hold(random)
		l.Toxics.ResetToxics(s.Context())
		return s.flowing(both...)
	}
}

func (s *site) anyLine(random *rand.Rand) *line {
	return []*line{s.toDatabase, s.toWarehouse, s.toWebhook}[random.IntN(3)]
}

// crashDatabase ends PostgreSQL without a checkpoint, so that it loses every commit that had not been flushed.
func (s *site) crashDatabase() {
	lock, err := os.ReadFile(filepath.Join(s.databaseConfig.Dir, "data", "postmaster.pid"))
	require.NoError(s, err)
	var pid int
	_, err = fmt.Sscan(string(lock), &pid)
	require.NoError(s, err)
	require.NoError(s, syscall.Kill(pid, syscall.SIGQUIT))
	<-s.database.Done()
	_ = s.database.Stop() // It reports the crash.
}

// line is a toxiproxy on loopback. url leads through it.
type line struct {
	*toxiproxy.Proxy
	url string
}

func newLine(t *testing.T, to string) *line {
	address, err := url.Parse(to)
	require.NoError(t, err)
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "line", "127.0.0.1:0", address.Host)
	require.NoError(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	if address.Host = proxy.Listen; address.Scheme != "http" {
		address.RawQuery = "sslmode=disable"
	}
	return &line{proxy, address.String()}
}

func (l *line) poison(t *testing.T, toxic, direction string) {
	_, err := l.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "stream": %q}`, toxic, direction)))
	require.NoError(t, err)
}

var acknowledgementsToLose atomic.Int64

// loseAcknowledgement is a toxic that cuts a connection in place of passing on that a commit or a request has succeeded.
type loseAcknowledgement struct{}

func init() { toxics.Register("lose_acknowledgement", new(loseAcknowledgement)) }

func (*loseAcknowledgement) Pipe(stub *toxics.ToxicStub) {
	for {
		select {
		case <-stub.Interrupt:
			return
		case chunk := <-stub.Input:
			if chunk == nil || acknowledges(chunk.Data) && acknowledgementsToLose.Add(-1) >= 0 {
				stub.Close()
				return
			}
			stub.Output <- chunk
		}
	}
}

func acknowledges(answer []byte) bool {
	return bytes.Contains(answer, []byte("COMMIT\x00")) || bytes.HasPrefix(answer, []byte("HTTP/1.1 200"))
}
