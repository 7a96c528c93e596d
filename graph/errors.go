package graph

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/fault"
)

// refusals splits a mutation's error into the payload's userErrors and what is
// left for the top level: a fault of the server, or a missing permission.
func refusals(err error) ([]model.UserError, error) {
	if fault.List(err) == nil || fault.Has(err, fault.CodeForbidden) {
		return nil, err
	}
	return userErrors(err), nil
}

// inputRefusals is refusals for a mutation whose faults have their paths within its argument `input`.
func inputRefusals(err error) ([]model.UserError, error) {
	refused, err := refusals(err)
	for i, e := range refused {
		if len(e.Field) > 0 {
			refused[i].Field = slices.Insert(e.Field, 0, "input")
		}
	}
	return refused, err
}

// maxFaults is how many faults of one field are reported.
const maxFaults = 1000

func reported(err error) []*fault.Error {
	faults := fault.List(err)
	if len(faults) <= maxFaults {
		return faults
	}
	return append(faults[:maxFaults], &fault.Error{Code: faults[maxFaults].Code, Message: "there are more problems; put these right first"})
}

func userErrors(err error) []model.UserError {
	return mapSlice(reported(err), func(e *fault.Error) model.UserError {
		return model.UserError{Code: e.Code, Field: schemaPath(e.Path), Message: e.Message}
	})
}

// schemaPath respells a path, which services give in the snake case of YAML. Names of properties are the user's, and stay.
func schemaPath(path []string) []string {
	respelled := slices.Clone(path)
	for i, step := range path {
		if step == "properties" {
			break
		}
		words := strings.Split(step, "_")
		for j, word := range words {
			if j > 0 && word != "" {
				words[j] = strings.ToUpper(word[:1]) + word[1:]
			}
		}
		respelled[i] = strings.Join(words, "")
	}
	return respelled
}

// orNull makes a lookup that finds nothing a null.
func orNull[T any](found *T, err error) (*T, error) {
	if fault.Has(err, fault.CodeNotFound) {
		return nil, nil
	}
	return found, err
}

var errInternal = errors.New("internal error; the server's log has the details")

func coded(code, message string) *gqlerror.Error {
	return &gqlerror.Error{Message: message, Extensions: map[string]any{"code": code}}
}

// presentErrors gives resolvers' faults their code, and logs other errors instead of showing them.
func presentErrors(log *slog.Logger) graphql.FieldMiddleware {
	return func(ctx context.Context, next graphql.Resolver) (any, error) {
		result, err := next(ctx)
		if err == nil {
			return result, nil
		}
		return nil, present(ctx, log, err)
	}
}

func present(ctx context.Context, log *slog.Logger, err error) *gqlerror.Error {
	if faults := reported(err); faults != nil {
		presented := coded(string(faults[0].Code), errors.Join(mapSlice(faults, func(e *fault.Error) error { return e })...).Error())
		if len(faults[0].Path) > 0 {
			presented.Extensions["field"] = schemaPath(faults[0].Path)
		}
		return presented
	}
	if ctx.Err() == nil {
		log.Error("request failed", "path", graphql.GetPath(ctx).String(), "error", err)
	}
	return coded("INTERNAL", errInternal.Error())
}

func logPanic(log *slog.Logger) graphql.RecoverFunc {
	return func(_ context.Context, cause any) error {
		log.Error("request panicked", "panic", cause, "stack", string(debug.Stack()))
		return coded("INTERNAL", errInternal.Error())
	}
}
