package graph

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/sluice/sluice/internal/access"
)

const (
	// stallTimeout is how long a subscriber may leave a message untaken before it is dropped.
	stallTimeout = 10 * time.Second
	// keepAliveInterval is well below the minute after which proxies tend to close a quiet connection.
	keepAliveInterval = 20 * time.Second
	// closeForbidden is graphql-transport-ws's close code for a caller who is not let in. Clients try again after it.
	closeForbidden = 4403
)

// ending is why the server ends a connection, as each transport says it.
type ending struct {
	code      string
	closeCode int
	message   string
}

var shuttingDown = ending{"UNAVAILABLE", int(websocket.StatusGoingAway), "the server is shutting down; connect again"}

func (e ending) Error() string { return e.message }

// endingOf returns why the server has ended a context from hold, if it has.
func endingOf(ctx context.Context) (end ending, ended bool) {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, shuttingDown):
		return shuttingDown, true
	case errors.Is(cause, access.ErrAccessEnded):
		return ending{"UNAUTHENTICATED", closeForbidden, cause.Error()}, true
	case errors.Is(cause, access.ErrLevelsChanged):
		return ending{"FORBIDDEN", closeForbidden, cause.Error()}, true
	}
	return end, false
}

// held tracks the requests that stay open, such as subscriptions.
type held struct {
	access *access.Service
	// open ends at shutdown.
	open context.Context
	// sockets counts the WebSockets, which the HTTP server does not wait for.
	sockets sync.WaitGroup
}

// hold returns a context that also ends at shutdown, and when its caller's access ends or changes.
func (c *held) hold(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.open, func() { cancel(shuttingDown) })
	return c.access.Watch(ctx, access.From(ctx)), func() {
		stop()
		cancel(nil)
	}
}

// identify goes by the Authorization of a WebSocket's first message if it has one, and else by the request's.
func (c *held) identify(ctx context.Context, authorization string) (context.Context, error) {
	if authorization == "" && access.From(ctx).UserID != "" {
		return ctx, nil
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, access.ErrUnauthenticated
	}
	principal, err := c.access.Authenticate(ctx, strings.TrimSpace(token))
	return access.With(ctx, principal), err
}
