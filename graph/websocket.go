package graph

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/coder/websocket"

	"github.com/sluice/sluice/internal/access"
)

// initTimeout is how long a WebSocket may stay without saying who it is.
const initTimeout = 10 * time.Second

// IsWebSocket reports whether a request opens a WebSocket. Such a request needs
// no principal, as a browser cannot give it a header; its first message may bring the token.
func IsWebSocket(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// socketTransport is gqlgen's, with a socket for each connection.
type socketTransport struct{ connections *held }

func (socketTransport) Supports(r *http.Request) bool { return IsWebSocket(r) }

func (t socketTransport) Do(w http.ResponseWriter, r *http.Request, executor graphql.GraphExecutor) {
	t.connections.sockets.Add(1)
	defer t.connections.sockets.Done()
	s := &socket{connections: t.connections, held: r.Context(), release: func() {}}
	defer s.end()
	transport.Websocket{
		Implementation: s, InitFunc: s.init, InitTimeout: initTimeout,
		PingPongInterval: keepAliveInterval, PayloadReadLimit: new(int64(MaxMessageBytes)),
	}.Do(w, r, executor)
}

// socket adds to gqlgen's connection who is calling, a time limit on writes, and close codes that say why.
type socket struct {
	transport.WebsocketConn
	connections *held
	held        context.Context
	release     func()
	forget      func() bool
}

func (s *socket) Accept(w http.ResponseWriter, r *http.Request, options transport.WebsocketAcceptOptions) (_ transport.WebsocketConn, err error) {
	library := transport.CoderWebsocketImplementation{AcceptOptions: websocket.AcceptOptions{
		Subprotocols: []string{"graphql-transport-ws"}, // This comes before the older protocol, which gqlgen would prefer.
		// A page of another origin gets no principal from its cookie, so it needs a token like any client.
		InsecureSkipVerify: true,
	}}
	s.WebsocketConn, err = library.Accept(w, r, options)
	if err != nil {
		return nil, err
	}
	// Until its first message, gqlgen would not notice the shutdown.
	s.forget = context.AfterFunc(s.connections.open, func() { _ = s.WebsocketConn.WriteClose(shuttingDown.closeCode, shuttingDown.message) })
	return s, nil
}

func (s *socket) init(ctx context.Context, payload transport.InitPayload) (context.Context, *transport.InitPayload, error) {
	caller, err := s.connections.identify(ctx, payload.Authorization())
	switch {
	case errors.Is(err, access.ErrUnauthenticated):
		return closeWith(ctx, closeForbidden, `this needs a valid token; send {"Authorization": "Bearer TOKEN"} as the payload of connection_init`), nil, err
	case err != nil:
		return closeWith(ctx, int(websocket.StatusTryAgainLater), "the token could not be checked"), nil, errInternal
	}
	s.held, s.release = s.connections.hold(caller)
	return s.held, nil, nil
}

func closeWith(ctx context.Context, code int, reason string) context.Context {
	return transport.AppendCloseReason(transport.WithWebsocketCloseCode(ctx, code), reason)
}

func (s *socket) WriteJSON(message any) error {
	defer time.AfterFunc(stallTimeout, func() { _ = s.Close() }).Stop()
	return s.WebsocketConn.WriteJSON(message)
}

func (s *socket) WriteClose(code int, reason string) error {
	if end, ended := endingOf(s.held); ended {
		code, reason = end.closeCode, end.message
	}
	return s.WebsocketConn.WriteClose(code, reason)
}

func (s *socket) SetReadLimit(limit int64) {
	s.WebsocketConn.(transport.WebsocketReadLimiter).SetReadLimit(limit)
}

func (s *socket) SetReadDeadline(deadline time.Time) error {
	return s.WebsocketConn.(transport.WebsocketReadDeadliner).SetReadDeadline(deadline)
}

// end closes what gqlgen leaves open after a malformed first message.
func (s *socket) end() {
	if s.WebsocketConn != nil {
		s.forget()
		_ = s.WriteClose(int(websocket.StatusProtocolError), "the message is not one of graphql-transport-ws")
	}
	s.release()
}
