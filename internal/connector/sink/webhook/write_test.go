package webhook_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

func (r *receiver) events() (count int) {
	for _, m := range r.taken() {
		count += len(m.Data)
	}
	return count
}

func TestSendsTheDocumentedEnvelopeWithAnIDThatSurvivesRedelivery(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	container := connector.Container{Name: `the "Łódź" list`, Owner: "a", Mode: connector.EventLog, Columns: []connector.Column{{Name: "n", Type: value.Number}}}
	write := func(eventID string) message {
		settings := r.settings()
		settings["signing_secret"] = "whsec_" + strings.Repeat("next", 8) + " " + signingSecret
		row := connector.Row{Key: "left out", EventID: eventID, Values: []value.Value{value.Of("12345678901234567.89")}}
		require.NoError(t, connect(t, settings).Write(t.Context(), container, connector.Batch{Rows: []connector.Row{row}}))
		return r.taken()[len(r.taken())-1]
	}
	first, again, other := write("1"), write("1"), write("2")
	require.Len(t, r.taken(), 3)
	require.Equal(t, `{"type":"records.changed","subject":"the \"Łódź\" list","data":[{"n":12345678901234567.89}]}`, first.body)
	require.Equal(t, "application/json", first.header.Get("Content-Type"))
	require.Equal(t, container.Name, first.header.Get("X-Subject-Id"))
	require.Len(t, strings.Fields(first.header.Get("Webhook-Signature")), 2)
	require.Equal(t, first.header.Get("Webhook-Id"), again.header.Get("Webhook-Id"))
	require.NotEqual(t, first.header.Get("Webhook-Id"), other.header.Get("Webhook-Id"))
}

func TestFindsTheRefusedEventsAndSendsThemAgainWhenAsked(t *testing.T) {
	t.Parallel()
	for _, status := range []int{400, 413, 422} {
		r, source := newReceiver(t), newSource()
		r.judgeBy(func(m message, _ http.Header) int {
			if strings.Contains(m.body, `"name":"7"`) || strings.Contains(m.body, `"name":"120"`) {
				return status
			}
			return 200
		})
		settings := r.settings()
		settings["url"] += "/in?v=2&code=also%2Fa-secret"
		target, batch := connect(t, settings), source.Numbered(150)
		require.Equal(t, 100, target.(connector.BatchLimiter).MaxRows())
		reason := fmt.Sprintf("the endpoint answered %d %s: sent *** to ***?***", status, http.StatusText(status))
		require.Equal(t, map[int]string{7: reason, 120: reason}, connectortest.Refusals(t, target.Write(t.Context(), source.Container(), batch)))
		require.Equal(t, 148, r.events())

		r.judgeBy(func(message, http.Header) int { return 200 })
		require.NoError(t, target.Write(t.Context(), source.Container(), connector.Batch{Rows: batch.Rows[7:8]}))
		require.Equal(t, 149, r.events())
	}
}

func TestParksNothingForTheEndpointsFailuresAndFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	for _, status := range []int{301, 302, 307, 308, 401, 403, 404, 409, 500, 503} {
		r, source := newReceiver(t), newSource()
		r.judgeBy(func(_ message, reply http.Header) int {
			reply.Set("Location", "/elsewhere")
			return status
		})
		err := connect(t, r.settings()).Write(t.Context(), source.Container(), source.Numbered(4))
		require.ErrorContains(t, err, fmt.Sprint(status))
		require.NotContains(t, err.Error(), token)
		_, refused := errors.AsType[*connector.RefusedError](err)
		require.False(t, refused)
		require.Len(t, r.all(), 1)
	}
}

func TestHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{{429, "", 0}, {429, "7", 7 * time.Second}, {503, "Sun, 01 Mar 2026 12:02:00 GMT", 2 * time.Minute}, {413, "7", 7 * time.Second}} {
		r, source := newReceiver(t), newSource()
		r.judgeBy(func(_ message, reply http.Header) int {
			reply.Set("Date", "Sun, 01 Mar 2026 12:00:00 GMT")
			reply.Set("Retry-After", c.header)
			return c.status
		})
		var throttled *connector.ThrottledError
		require.ErrorAs(t, connect(t, r.settings()).Write(t.Context(), source.Container(), source.Named("a")), &throttled)
		require.Equal(t, c.want, throttled.After)
	}
}

func TestGetsThroughABatchAtOneRequestAnAttempt(t *testing.T) {
	t.Parallel()
	r, source := newReceiver(t), newSource()
	target := connect(t, r.settings())
	// The engine sends a record's second event in a write of its own, and repeats both writes.
	first, second := source.Named("a", "b", "poison", "d"), source.Named("a again")
	var err error
	for range 10 {
		allowed := true
		r.judgeBy(func(m message, _ http.Header) int {
			if !allowed {
				return 429
			}
			allowed = false
			if strings.Contains(m.body, "poison") {
				return 400
			}
			return 200
		})
		err = target.Write(t.Context(), source.Container(), first)
		if refused, ok := errors.AsType[*connector.RefusedError](err); ok {
			require.Equal(t, 3, r.events(), "the search sends no event again that was taken")
			first.Rows, err = slices.Delete(first.Rows, refused.Rows[0].Index, refused.Rows[0].Index+1), nil
		}
		if err != nil {
			continue
		}
		err = target.Write(t.Context(), source.Container(), second)
		if err == nil {
			break
		}
	}
	require.NoError(t, err)
	require.Len(t, first.Rows, 3)
	require.Contains(t, r.taken()[len(r.taken())-1].body, "a again")
}

func TestGivesUpOnASilentEndpointWithoutRepeatingItsURL(t *testing.T) {
	t.Parallel()
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	source := newSource()
	err := connect(t, connector.Settings{"url": url + "/" + token + "?key=" + token, "timeout_seconds": "1"}).
		Write(t.Context(), source.Container(), source.Named("a"))
	require.ErrorContains(t, err, "Timeout")
	require.NotContains(t, err.Error(), token)
}
