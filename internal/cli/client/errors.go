package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/sluice/sluice/internal/base/fault"
)

// UserError is why a mutation was refused. Callers get it as a *fault.Error.
type UserError struct {
	Code    fault.Code
	Field   []string
	Message string
}

// refusal returns the userErrors in a mutation's data as faults.
func refusal(data json.RawMessage) error {
	var payloads map[string]struct{ UserErrors []UserError }
	if err := json.Unmarshal(data, &payloads); err != nil {
		return err
	}
	var refused []UserError
	for _, payload := range payloads {
		refused = append(refused, payload.UserErrors...)
	}
	return Faults(refused)
}

// Faults returns userErrors as an error, or nil. It is needed only for queries, since MakeRequest does this for mutations.
func Faults(refused []UserError) error {
	faults := make([]error, len(refused))
	for i, e := range refused {
		faults[i] = &fault.Error{Code: e.Code, Path: e.Field, Message: e.Message}
	}
	return errors.Join(faults...)
}

// topLevelErrors keeps the code and the path that a query's bad argument has in its extensions.
func topLevelErrors(list gqlerror.List) error {
	errs := make([]error, len(list))
	for i, e := range list {
		code, _ := e.Extensions["code"].(string)
		steps, _ := e.Extensions["field"].([]any)
		switch fault.Code(code) {
		case fault.CodeInvalid, fault.CodeNotFound, fault.CodeConflict, fault.CodeForbidden, fault.CodeLimit:
			errs[i] = fault.At(&fault.Error{Code: fault.Code(code), Message: withoutPath(e.Message, steps)}, steps...)
		default:
			errs[i] = fmt.Errorf("the server failed: %s", e.Message)
		}
	}
	return errors.Join(errs...)
}

// withoutPath takes the path off the front of a top-level message, where the server repeats it.
func withoutPath(message string, path []any) string {
	prefix, rest, found := strings.Cut(message, ": ")
	if found && len(path) > 0 && strings.HasPrefix(prefix, fmt.Sprint(path[0])) && !strings.Contains(prefix, " ") {
		return rest
	}
	return message
}
