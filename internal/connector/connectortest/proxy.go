package connectortest

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy is a Switch that forwards a loopback port to a test's server. While it
// is cut, it closes every connection, but keeps the port.
type Proxy struct {
	listener         net.Listener
	network, address string

	mu sync.Mutex
	// line ends when the proxy is cut, and with it every connection made meanwhile.
	line context.Context
	cut  context.CancelFunc
}

// NewProxy forwards to an address on the network "tcp" or "unix" until the test ends.
func NewProxy(tb testing.TB, network, address string) *Proxy {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	p := &Proxy{listener: listener, network: network, address: address}
	p.Restore()

	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.forward(client) })
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

// Address returns the host and port to connect to.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Cut implements Switch.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Restore implements Switch.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line == nil || p.line.Err() != nil {
		p.line, p.cut = context.WithCancel(context.Background())
	}
}

func (p *Proxy) forward(client net.Conn) {
	defer func() { _ = client.Close() }()
	p.mu.Lock()
	line := p.line
	p.mu.Unlock()
	server, err := new(net.Dialer).DialContext(line, p.network, p.address)
	if err != nil {
		return
	}
	hangUp := func() {
		_ = client.Close()
		_ = server.Close()
	}
	defer context.AfterFunc(line, hangUp)()

	var back sync.WaitGroup
	back.Go(func() {
		_, _ = io.Copy(lineWriter{line, client}, server)
		hangUp()
	})
	_, _ = io.Copy(lineWriter{line, server}, client)
	hangUp()
	back.Wait()
}

// lineWriter lets nothing through once Cut has returned, though connections close a moment later.
type lineWriter struct {
	line context.Context
	to   io.Writer
}

func (w lineWriter) Write(data []byte) (int, error) {
	if err := w.line.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}
