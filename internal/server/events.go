package server

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/admission"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/connection"
)

var statusOf = map[fault.Code]int{
	fault.CodeInvalid: http.StatusBadRequest, fault.CodeNotFound: http.StatusNotFound, fault.CodeConflict: http.StatusConflict,
	fault.CodeForbidden: http.StatusForbidden, fault.CodeLimit: http.StatusRequestEntityTooLarge,
}

// postEvents is the route of rest sources.
func (s *services) postEvents(w http.ResponseWriter, r *http.Request) {
	receipt, err := s.receive(w, r)
	faults := fault.List(err)
	switch {
	case err == nil:
		answer(w, http.StatusOK, receipt)
	case faults != nil:
		answer(w, statusOf[faults[0].Code], map[string]any{"errors": eventErrors(faults)})
	case errors.Is(err, errCrossSite), errors.Is(err, access.ErrUnauthenticated):
		s.refuseCaller(w, err)
	default:
		if r.Context().Err() == nil {
			s.config.Log.Error("storing events failed", "error", err)
		}
		refuse(w, http.StatusServiceUnavailable, "INTERNAL", "the batch may not have been stored; send it again, with the same Idempotency-Key")
	}
}

func (s *services) receive(w http.ResponseWriter, r *http.Request) (connection.Receipt, error) {
	var receiver *connection.Receiver
	principal, err := s.identify(r)
	if token, given := bearerToken(r); errors.Is(err, access.ErrUnauthenticated) && given {
		receiver, err = s.Connections.ReceiverByKey(r.Context(), r.PathValue("connection"), token)
	} else if err == nil {
		receiver, err = s.Connections.Receiver(access.With(r.Context(), principal), r.PathValue("connection"))
	}
	if err != nil {
		return connection.Receipt{}, err
	}
	tooLarge := fault.Limit("a body has at most %d MiB; send several batches", connection.MaxBodyBytes>>20)
	if r.ContentLength > connection.MaxBodyBytes {
		return connection.Receipt{}, tooLarge
	}
	body, err := s.room.Receive(http.MaxBytesReader(w, r.Body, connection.MaxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return connection.Receipt{}, tooLarge
	} else if _, ofSender := errors.AsType[admission.ReadError](err); ofSender {
		return connection.Receipt{}, fault.Invalid("the body could not be read: %v", err)
	} else if err != nil {
		return connection.Receipt{}, err
	}
	defer body.Close()
	text, err := body.Admit(r.Context())
	if err != nil {
		return connection.Receipt{}, err
	}
	return receiver.Post(r.Context(), text, r.Header.Get("Idempotency-Key"))
}

// eventErrors gives faults the shape of GraphQL's errors. One about a record has its index and field.
func eventErrors(faults []*fault.Error) []any {
	list := make([]any, len(faults))
	for i, e := range faults {
		extensions := map[string]any{"code": e.Code}
		if len(e.Path) >= 2 {
			extensions["index"], _ = strconv.Atoi(e.Path[1])
			extensions["field"] = strings.Join(e.Path[2:], ".")
		}
		list[i] = map[string]any{"message": e.Message, "extensions": extensions}
	}
	return list
}
