package graph

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/internal/base/admission"
)

// Handler is the API. A request's context must say who is calling (see package access), unless it IsWebSocket.
type Handler struct {
	http.Handler
	connections *held
	end         context.CancelFunc
}

// NewHandler returns the API.
func NewHandler(services *Services, room *admission.Room, log *slog.Logger) *Handler {
	open, end := context.WithCancel(context.Background())
	connections := &held{access: services.Access, open: open}
	server := handler.New(generated.NewExecutableSchema(generated.Config{Resolvers: root{services}}))
	server.AddTransport(socketTransport{connections})
	server.AddTransport(newUploadTransport())
	server.AddTransport(httpTransport{connections, room, log})
	server.Use(extension.Introspection{})
	server.Use(limits{})
	server.Use(exactNumbers{})
	server.AroundOperations(pumpEvents(log))
	server.AroundResponses(logOperations(log))
	server.AroundResponses(boundAnswers)
	server.AroundFields(measureFields)
	server.AroundFields(presentErrors(log))
	server.SetRecoverFunc(logPanic(log))
	return &Handler{server, connections, end}
}

// EndSubscriptions tells subscribers, present and future, that the server is shutting down.
func (h *Handler) EndSubscriptions() { h.end() }

// AwaitWebSockets returns once they have all closed, or ctx has ended. No new request may come meanwhile.
func (h *Handler) AwaitWebSockets(ctx context.Context) {
	ctx, closed := context.WithCancel(ctx)
	go func() {
		h.connections.sockets.Wait()
		closed()
	}()
	<-ctx.Done()
}
