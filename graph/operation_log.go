package graph

import (
	"context"
	"log/slog"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/sluice/sluice/internal/base/database"
)

// logOperations logs, at debug level, what each query and mutation took.
func logOperations(log *slog.Logger) graphql.ResponseMiddleware {
	return func(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
		if !log.Enabled(ctx, slog.LevelDebug) || !graphql.HasOperationContext(ctx) {
			return next(ctx)
		}
		operation := graphql.GetOperationContext(ctx).Operation
		if operation == nil || operation.Operation == ast.Subscription {
			return next(ctx)
		}
		began := time.Now()
		ctx, statements := database.CountStatements(ctx)
		response := next(ctx)
		log.Debug("operation", "name", operation.Name, "duration", time.Since(began), "statements", statements.Load())
		return response
	}
}
