package webhook

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

type target struct {
	config
	client   *http.Client
	verdicts verdicts
}

var (
	_ connector.BatchTarget  = (*target)(nil)
	_ connector.BatchLimiter = (*target)(nil)
)

func (t *target) Close() { t.client.CloseIdleConnections() }

func (t *target) MaxRows() int { return t.batchSize }

// Check sends a HEAD request, which no endpoint takes for events. It is signed,
// for an endpoint that looks at the signature before the method.
func (t *target) Check(ctx context.Context) error {
	answer, err := t.call(ctx, http.MethodHead, t.headers("check_"+rand.Text(), nil), nil)
	const otherwise = "if it answers all but POST that way, set " + settingHealthCheck + " to " + checkAnyAnswer
	switch status := answer.status; {
	case err != nil:
		return httpcall.Explain(err)
	case t.anyAnswer:
		return nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		if t.authorization == "" && t.signingKeys != nil {
			return fault.At(fault.Invalid("%v; correct the signing secret, or give an authorization, or, %s", answer, otherwise), settingSigningSecret)
		}
		return fault.At(fault.Invalid("%v; give the authorization that it expects or, %s", answer, otherwise), settingAuthorization)
	case status/100 == 3, status == http.StatusGone:
		return fault.At(fault.Invalid("%v; give the URL where the endpoint is now", answer), settingURL)
	case status >= 500 && status != http.StatusNotImplemented:
		return answer
	}
	// Any other status is healthy. Many routers give 404 for a known path with another method.
	return nil
}

// An endpoint has nothing to inspect, create, swap or remove.

func (*target) Inspect(context.Context, connector.Container) (connector.Checkpoint, error) {
	return connector.Checkpoint{}, nil
}

func (*target) Begin(context.Context, connector.Container, connector.Load, connector.Fence) error {
	return nil
}

func (*target) Publish(context.Context, connector.Container, connector.Load, connector.Fence) error {
	return nil
}

func (*target) Drop(context.Context, connector.Container) error { return nil }

func (t *target) Stage(ctx context.Context, container connector.Container, _ connector.Load, batch connector.Batch) error {
	return t.Write(ctx, container, batch)
}

func (t *target) Write(ctx context.Context, container connector.Container, batch connector.Batch) error {
	var refused []connector.Refusal
	var refusedMessages []string
	for start := 0; start < len(batch.Rows); start += t.batchSize {
		rows := batch.Rows[start:min(start+t.batchSize, len(batch.Rows))]
		found, err := connector.Bisect(len(rows), func(from, to int) (string, error) {
			id := messageID(container, rows[from:to])
			reason, err := t.post(ctx, container, id, rows[from:to])
			if reason != "" {
				refusedMessages = append(refusedMessages, id)
			}
			return reason, err
		})
		if err != nil {
			return err
		}
		for _, refusal := range found {
			refusal.Index += start
			refused = append(refused, refusal)
		}
	}
	// These events are about to be parked. Forget their refusals, so that a user's retry reaches the endpoint.
	t.verdicts.forget(refusedMessages)
	if refused != nil {
		return &connector.RefusedError{Rows: refused}
	}
	return nil
}

// post sends one request. It returns the endpoint's reason if that refuses the events for their content.
func (t *target) post(ctx context.Context, container connector.Container, id string, rows []connector.Row) (reason string, err error) {
	if reason, known := t.verdicts.get(id); known {
		return reason, nil
	}
	body := envelope(container, rows)
	header := t.headers(id, body)
	header.Set("Content-Type", "application/json")
	header.Set("X-Subject-Id", container.Name)
	answer, err := t.call(ctx, http.MethodPost, header, body)
	switch status := answer.status; {
	case err != nil:
		return "", err
	case status/100 == 2:
	case status == http.StatusTooManyRequests, answer.retryAfter > 0:
		return "", &connector.ThrottledError{After: answer.retryAfter, Cause: answer.withoutBody()}
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		reason = answer.Error()
	default:
		return "", answer.withoutBody()
	}
	t.verdicts.put(id, reason)
	return reason, nil
}
