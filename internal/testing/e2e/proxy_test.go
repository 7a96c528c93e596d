package e2e_test

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// verdict is what a proxy does with a piece of a client's traffic.
type verdict int

const (
	forward verdict = iota
	// stall keeps the connection open, and passes on nothing more that the client sends.
	stall
	// loseAnswer passes the piece on, and cuts the connection instead of passing on the answer.
	loseAnswer
	cut
)

// proxy stands between Sluice and a PostgreSQL, on loopback.
type proxy struct {
	URL   string
	judge atomic.Pointer[func(piece []byte) verdict]
	// Connections that LISTEN are numbered from 1. Those up to deafListeners hear nothing more.
	listeners, deafListeners atomic.Int64

	mu          sync.Mutex
	connections []net.Conn
}

func newProxy(t *testing.T, databaseURL string) *proxy {
	t.Helper()
	address, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	upstream := address.Host
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	p := &proxy{URL: address.String()}
	t.Cleanup(func() {
		_ = listener.Close()
		p.cutAll()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, upstream)
		}
	}()
	return p
}

// set has judge decide on each piece from now on. With nil, all is passed on.
func (p *proxy) set(judge func(piece []byte) verdict) { p.judge.Store(&judge) }

// down refuses all traffic until the next set.
func (p *proxy) down() {
	p.set(func([]byte) verdict { return cut })
	p.cutAll()
}

func (p *proxy) cutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, connection := range p.connections {
		_ = connection.Close()
	}
	p.connections = nil
}

func (p *proxy) relay(client net.Conn, upstream string) {
	defer client.Close()
	database, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer database.Close()
	p.mu.Lock()
	p.connections = append(p.connections, client, database)
	p.mu.Unlock()

	var state, listener atomic.Int64
	go func() {
		defer client.Close()
		pump(database, func(piece []byte) bool {
			if n := listener.Load(); n > 0 && n <= p.deafListeners.Load() {
				return true
			}
			return verdict(state.Load()) != loseAnswer && send(client, piece)
		})
	}()
	pump(client, func(piece []byte) bool {
		if listener.Load() == 0 && bytes.Contains(piece, []byte("LISTEN")) {
			listener.Store(p.listeners.Add(1))
		}
		if judge := p.judge.Load(); verdict(state.Load()) == forward && judge != nil && *judge != nil {
			state.Store(int64((*judge)(piece)))
		}
		now := verdict(state.Load())
		return now == stall || now != cut && send(database, piece)
	})
}

func pump(from net.Conn, handle func(piece []byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !handle(buffer[:n]) {
			return
		}
	}
}

func send(to net.Conn, piece []byte) bool {
	_, err := to.Write(piece)
	return err == nil
}

// stallAfter stalls every connection once that many bytes have passed. stalled is closed then.
func (p *proxy) stallAfter(size int64) (stalled chan struct{}) {
	var passed atomic.Int64
	var once sync.Once
	stalled = make(chan struct{})
	p.set(func(piece []byte) verdict {
		if passed.Add(int64(len(piece))) <= size {
			return forward
		}
		once.Do(func() { close(stalled) })
		return stall
	})
	return stalled
}

// setSerially is set for a judge that is not safe for concurrent use.
func (p *proxy) setSerially(judge func(piece []byte) verdict) {
	var mu sync.Mutex
	p.set(func(piece []byte) verdict {
		mu.Lock()
		defer mu.Unlock()
		return judge(piece)
	})
}
