package webhook_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/webhook"
)

const (
	token         = "never-to-be-shown"
	signingSecret = "whsec_c2lnbmluZyBrZXkgdGhhdCBpcyBvbmx5IGZvciB0ZXN0cw=="
)

func TestConformance(t *testing.T) {
	t.Parallel()
	connectortest.Run(t, connectortest.Harness{
		Connector:   webhook.Connector{},
		Irrevocable: true,
		Start: func(t *testing.T) connectortest.System {
			r := newReceiver(t)
			proxy := connectortest.NewProxy(t, "tcp", r.server.Listener.Addr().String())
			settings := r.settings()
			settings["url"] = "http://" + proxy.Address()
			return connectortest.System{
				Settings: settings,
				Outage:   proxy,
				Read: func(t *testing.T, c connector.Container) (records []connectortest.Record) {
					for _, m := range r.taken() {
						require.Equal(t, c.Name, m.Subject)
						for _, document := range m.Data {
							records = append(records, connectortest.ParseDocument(t, c, document))
						}
					}
					return records
				},
				Refuse: func(_ *testing.T, _ connector.Container, column, text string) {
					r.judgeBy(func(m message, _ http.Header) int {
						if strings.Contains(m.body, `"`+column+`":"`+text+`"`) {
							return http.StatusUnprocessableEntity
						}
						return http.StatusOK
					})
				},
			}
		},
	})
}

// message is one request, as the documentation describes it.
type message struct {
	Type, Subject string
	Data          []json.RawMessage

	header http.Header
	body   string
	status int
}

// receiver verifies requests with the Standard Webhooks library. It repeats the credentials in every failure.
type receiver struct {
	server *httptest.Server

	mu       sync.Mutex
	messages []message
	judge    func(m message, reply http.Header) int
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	require.NoError(t, err)
	r := &receiver{judge: func(message, http.Header) int { return http.StatusNoContent }}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		m := message{header: request.Header, body: string(body)}
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case request.Header.Get("Authorization") != "Bearer "+token || verifier.Verify(body, request.Header) != nil:
			m.status = http.StatusUnauthorized
		case request.Method != http.MethodPost:
			m.status = http.StatusMethodNotAllowed
		case json.Unmarshal(body, &m) != nil:
			m.status = http.StatusInternalServerError
		default:
			m.status = r.judge(m, w.Header())
		}
		r.messages = append(r.messages, m)
		w.WriteHeader(m.status)
		_, _ = io.WriteString(w, "sent\n"+request.Header.Get("Authorization")+" to "+request.RequestURI)
	}))
	t.Cleanup(r.server.Close)
	return r
}

func (r *receiver) settings() connector.Settings {
	return connector.Settings{"url": r.server.URL, "authorization": "Bearer " + token, "signing_secret": signingSecret}
}

func (r *receiver) judgeBy(judge func(m message, reply http.Header) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.judge = judge
}

func (r *receiver) all() []message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages)
}

func (r *receiver) taken() []message {
	return slices.DeleteFunc(r.all(), func(m message) bool { return m.status/100 != 2 })
}
