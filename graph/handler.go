package graph

import (
	"log/slog"
	"net/http"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/internal/importer"
)

// uploadMemory is the size from which an uploaded file waits on disk.
const uploadMemory = 4 << 20

// NewHandler returns the API. The request's context must say who is calling; see package access.
func NewHandler(services *Services, log *slog.Logger) http.Handler {
	server := handler.New(generated.NewExecutableSchema(generated.Config{Resolvers: root{services}}))
	server.AddTransport(transport.GET{})
	server.AddTransport(transport.POST{})
	server.AddTransport(transport.MultipartForm{MaxUploadSize: importer.MaxFileBytes + uploadMemory, MaxMemory: uploadMemory})
	server.Use(extension.Introspection{})
	server.Use(exactNumbers{})
	server.AroundFields(presentErrors(log))
	server.SetRecoverFunc(logPanic(log))
	return server
}
