package graph

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// stream answers as the graphql-sse protocol's "distinct connections mode" does.
func (t httpTransport) stream(w http.ResponseWriter, r *http.Request, dispatch func(context.Context) (graphql.ResponseHandler, context.Context)) {
	ctx, release := t.connections.hold(r.Context())
	defer release()
	w.Header().Set("Content-Type", eventStream+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	events := &eventWriter{w: w}
	defer events.keepAlive()()

	responses, operationCtx := dispatch(ctx)
	for response := responses(operationCtx); response != nil; response = responses(operationCtx) {
		if events.next(response) != nil {
			return
		}
	}
	if end, ended := endingOf(ctx); ended {
		_ = events.next(&graphql.Response{Errors: gqlerror.List{coded(end.code, end.message)}})
	}
	_ = events.write("event: complete\ndata:\n\n")
}

type eventWriter struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (e *eventWriter) next(response *graphql.Response) error {
	data, err := json.Marshal(response)
	if err != nil {
		return err
	}
	return e.write("event: next\ndata: " + string(data) + "\n\n")
}

// write fails, and so ends the request, if the client does not take the text in time.
func (e *eventWriter) write(text string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	control := http.NewResponseController(e.w)
	err := control.SetWriteDeadline(time.Now().Add(stallTimeout))
	if err == nil {
		_, err = io.WriteString(e.w, text)
	}
	err = errors.Join(err, control.Flush())
	if err != nil {
		return err
	}
	return control.SetWriteDeadline(time.Time{})
}

// keepAlive sends comments, so that proxies leave a quiet connection open. None is sent once stop has returned.
func (e *eventWriter) keepAlive() (stop func()) {
	done := make(chan struct{})
	var sending sync.WaitGroup
	sending.Go(func() {
		for ticks := time.Tick(keepAliveInterval); ; {
			select {
			case <-done:
				return
			case <-ticks:
				_ = e.write(":\n\n")
			}
		}
	})
	return func() {
		close(done)
		sending.Wait()
	}
}
