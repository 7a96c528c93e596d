package graph

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	"github.com/99designs/gqlgen/graphql"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/sluice/sluice/internal/monitor"
)

// keptRenderings is small, as a rendering is needed only while an event's subscribers wake.
const keptRenderings = 1024

// pump feeds a subscription. gqlgen reads events from a channel, which can neither carry an
// error nor tell when the subscriber is ready. So the channel is filled on demand, an event at
// a time, and until then events stay with the monitor, which knows what to do about a slow subscriber.
type pump struct {
	next func() (event any, err error)
	send func(event any)
	// plain says that events are pointers to data that reads the same for every caller. Equal
	// operations then share a response, and one that is the same as the last is dropped.
	plain bool
}

type pumpKey struct{}

func pumpOf(ctx context.Context) *pump { return ctx.Value(pumpKey{}).(*pump) }

// events connects a resolver's subscription, unless that is nil, to the operation's pump.
func events[T, U any](ctx context.Context, next monitor.Subscription[T], convert func(T) U) <-chan U {
	channel := make(chan U, 1)
	if p := pumpOf(ctx); next != nil {
		p.next = func() (any, error) { return next() }
		p.send = func(event any) { channel <- convert(event.(T)) }
	}
	return channel
}

// rendering identifies the response to a plain event.
type rendering struct {
	event     any
	operation [sha256.Size]byte
}

// pumpEvents runs the pump before each response. Its error, unless that is io.EOF, is the last response.
func pumpEvents(log *slog.Logger) graphql.OperationMiddleware {
	rendered, _ := lru.New[rendering, []byte](keptRenderings) // Only a size below 1 fails.
	return func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
		var p pump
		responses := next(context.WithValue(ctx, pumpKey{}, &p))
		if p.next == nil {
			return responses
		}
		render := func(ctx context.Context, event any) *graphql.Response {
			p.send(event)
			return responses(ctx)
		}
		if p.plain {
			render = shared(rendered, graphql.GetOperationContext(ctx), render)
		}
		var last []byte
		ended := false
		return func(ctx context.Context) *graphql.Response {
			for !ended {
				event, err := p.next()
				ended = err != nil
				if ctx.Err() != nil || errors.Is(err, io.EOF) {
					break
				}
				if ended {
					return &graphql.Response{Errors: gqlerror.List{present(ctx, log, err)}}
				}
				response := render(ctx, event)
				if response == nil || !p.plain {
					return response
				}
				if !bytes.Equal(response.Data, last) {
					last = response.Data
					return response
				}
			}
			return nil
		}
	}
}

type renderer func(ctx context.Context, event any) *graphql.Response

// shared makes render's work serve every subscriber with the same operation. The data that it returns is never changed.
func shared(rendered *lru.Cache[rendering, []byte], op *graphql.OperationContext, render renderer) renderer {
	text, _ := json.Marshal([]any{op.RawQuery, op.OperationName, op.Variables}) // They came as JSON.
	operation := sha256.Sum256(text)
	return func(ctx context.Context, event any) *graphql.Response {
		key := rendering{event, operation}
		if data, found := rendered.Get(key); found {
			return &graphql.Response{Data: data}
		}
		response := render(ctx, event)
		if response != nil {
			response.Data = bytes.Clone(response.Data) // gqlgen reuses its buffer.
			if len(response.Errors) == 0 {
				rendered.Add(key, response.Data)
			}
		}
		return response
	}
}
