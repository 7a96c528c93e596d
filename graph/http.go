package graph

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/sluice/sluice/internal/base/admission"
	"github.com/sluice/sluice/internal/base/fault"
)

// The media types of an answer.
const (
	plainJSON   = "application/json"
	graphqlJSON = "application/graphql-response+json"
	eventStream = "text/event-stream"
)

// maxDocumentErrors is how many of a document's faults are reported.
const maxDocumentErrors = 100

// httpTransport is GraphQL over HTTP, and over server-sent events. gqlgen's own transports
// miss the specification's status codes, and repeat a malformed body, secrets and all, in the log.
type httpTransport struct {
	connections *held
	room        *admission.Room
	log         *slog.Logger
}

func (httpTransport) Supports(*http.Request) bool { return true }

func (t httpTransport) Do(w http.ResponseWriter, r *http.Request, executor graphql.GraphExecutor) {
	accepted := acceptedType(r)
	params, leave, refused := t.readParams(w, r)
	defer leave()
	if refused != nil {
		refused.send(w, accepted)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), leaveKey{}, leave))
	operation, errs := executor.CreateOperationContext(r.Context(), params)
	errs = errs[:min(len(errs), maxDocumentErrors)]
	if errs != nil {
		leave()
	}
	switch {
	case errs == nil && operation.Operation.Operation == ast.Mutation && r.Method == http.MethodGet:
		w.Header().Set("Allow", http.MethodPost)
		refusal(http.StatusMethodNotAllowed, fault.CodeInvalid, "a mutation needs POST").send(w, accepted)
	case accepted == eventStream:
		t.stream(w, r, func(ctx context.Context) (graphql.ResponseHandler, context.Context) {
			if errs != nil {
				return graphql.OneShot(&graphql.Response{Errors: errs}), ctx
			}
			if operation.Operation.Operation == ast.Subscription {
				leave()
			}
			responses, ctx := executor.DispatchOperation(ctx, operation)
			return func(ctx context.Context) *graphql.Response {
				defer leave()
				return responses(ctx)
			}, ctx
		})
	case errs != nil && accepted == plainJSON: // Answer 200, as a plain JSON client could not tell our 400 from a proxy's.
		(&requestError{http.StatusOK, errs}).send(w, accepted)
	case errs != nil:
		(&requestError{http.StatusBadRequest, errs}).send(w, accepted)
	case operation.Operation.Operation == ast.Subscription:
		refusal(http.StatusNotAcceptable, fault.CodeInvalid, `a subscription needs a WebSocket, or "Accept: text/event-stream"`).send(w, accepted)
	default:
		responses, ctx := executor.DispatchOperation(r.Context(), operation)
		response := responses(ctx)
		leave() // A client that is slow to take its answer holds up nobody.
		writeJSON(w, http.StatusOK, accepted, response)
	}
}

type leaveKey struct{}

// leaveRoom frees a request's share of the admission.Room early. Call it before a long wait, so that other requests can run.
func leaveRoom(ctx context.Context) {
	if leave, ok := ctx.Value(leaveKey{}).(func()); ok {
		leave()
	}
}

// acceptedType returns the first type in Accept that the API has. A client that can take events gets them only if it prefers them.
func acceptedType(r *http.Request) string {
	for part := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		if name := mediaType(part); name == plainJSON || name == graphqlJSON || name == eventStream {
			return name
		}
	}
	return plainJSON
}

func mediaType(header string) string {
	name, _, _ := mime.ParseMediaType(header) // A malformed one is "".
	return name
}

// readParams reads a request. It takes up its share of the admission.Room until leave is called.
func (t httpTransport) readParams(w http.ResponseWriter, r *http.Request) (_ *graphql.RawParams, leave func(), refused *requestError) {
	params, leave := &graphql.RawParams{}, func() {}
	switch {
	case r.Method == http.MethodGet:
		query := r.URL.Query()
		params.Query, params.OperationName = query.Get("query"), query.Get("operationName")
		refused = malformed(errors.Join(decode(strings.NewReader(cmp.Or(query.Get("variables"), "null")), &params.Variables),
			decode(strings.NewReader(cmp.Or(query.Get("extensions"), "null")), &params.Extensions)))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, POST")
		refused = refusal(http.StatusMethodNotAllowed, fault.CodeInvalid, "the API takes GET and POST")
	case mediaType(r.Header.Get("Content-Type")) != plainJSON:
		refused = refusal(http.StatusUnsupportedMediaType, fault.CodeInvalid, `send the request as JSON, with "Content-Type: application/json"`)
	case r.ContentLength > MaxRequestBytes:
		refused = requestTooLarge
	default:
		body, err := t.room.Receive(http.MaxBytesReader(w, r.Body, MaxRequestBytes))
		if err != nil {
			refused = t.unread(r, err)
		} else {
			leave, refused = sync.OnceFunc(body.Close), t.decodeBody(r, body, params)
		}
	}
	if refused == nil && params.Query == "" {
		refused = refusal(http.StatusBadRequest, fault.CodeInvalid, `the request has no "query"`)
	}
	params.Headers = r.Header
	return params, leave, refused
}

func (t httpTransport) decodeBody(r *http.Request, body *admission.Body, params *graphql.RawParams) *requestError {
	if body.Values > MaxValues {
		return tooManyValues
	}
	text, err := body.Admit(r.Context())
	if err != nil {
		return t.unread(r, err)
	}
	return malformed(decode(bytes.NewReader(text), params))
}

func (t httpTransport) unread(r *http.Request, err error) *requestError {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return requestTooLarge
	}
	if _, ofSender := errors.AsType[admission.ReadError](err); ofSender || r.Context().Err() != nil {
		return malformed(err)
	}
	t.log.Error("keeping a request failed", "error", err)
	return refusal(http.StatusServiceUnavailable, "INTERNAL", errInternal.Error())
}

func malformed(err error) *requestError {
	if err == nil {
		return nil
	}
	return refusal(http.StatusBadRequest, fault.CodeInvalid, `the request is not JSON such as {"query": "…", "variables": {…}}: `+err.Error())
}

func decode(source io.Reader, into any) error {
	decoder := json.NewDecoder(source)
	decoder.UseNumber()
	return decoder.Decode(into)
}

// requestError is the answer to a request that was not executed. It has no data, not even null.
type requestError struct {
	status int
	Errors gqlerror.List `json:"errors"`
}

func refusal(status int, code fault.Code, message string) *requestError {
	return &requestError{status, gqlerror.List{coded(string(code), message)}}
}

func (e *requestError) send(w http.ResponseWriter, accepted string) {
	if accepted == eventStream {
		accepted = plainJSON
	}
	writeJSON(w, e.status, accepted, e)
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}
