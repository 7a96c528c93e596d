package elasticsearch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

// maxAnswerBytes is far above the answer to any request that is made here.
const maxAnswerBytes = 64 << 20

var errUnreadable = errors.New("the answer is not an Elasticsearch or OpenSearch server's")

// client calls the cluster's REST API. It uses the low-level transport, because Elastic's full client refuses OpenSearch.
type client struct {
	config      config
	transport   esapi.Transport
	connections *http.Transport
	quoter      httpcall.Quoter
}

func newClient(config config) (*client, error) {
	connections := config.endpoint.Transport()
	// Ask for plain answers. They are short, so compressing them would cost the cluster more than it saves.
	connections.DisableCompression = true
	transport, err := elastictransport.NewClient(
		elastictransport.WithURLs(config.endpoint.URL),
		elastictransport.WithTransport(connections),
		elastictransport.WithAPIKey(config.apiKey),
		elastictransport.WithBasicAuth(config.username, config.password),
		elastictransport.WithUserAgent("Sluice"),
		elastictransport.WithDisableRetry(),
	)
	if err != nil {
		return nil, fmt.Errorf("make a transport: %w", err)
	}
	basic := strings.TrimPrefix(httpcall.Basic(config.username, config.password), "Basic ")
	return &client{config, transport, connections, httpcall.NewQuoter(config.apiKey, config.password, basic)}, nil
}

// problem is the error member of an answer, or of one item in it.
type problem struct {
	Type     string
	Reason   string
	CausedBy *problem `json:"caused_by"`
}

func (p *problem) String() string {
	text := p.Type + ": " + p.Reason
	if p.CausedBy != nil {
		text += ": " + p.CausedBy.Reason
	}
	return text
}

// statusError is an answer other than success.
type statusError struct {
	status int
	// kind is the server's name for the error, if it gave one.
	kind, message string
	// reason is the whole text that message quotes. It may repeat a secret, so it is only to be searched.
	reason string
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", e.status, http.StatusText(e.status), e.message), ": ")
}

// answerIn returns the server's answer in err, which is empty if it did not answer.
func answerIn(err error) *statusError {
	if answer, ok := errors.AsType[*statusError](err); ok {
		return answer
	}
	return &statusError{}
}

func (c *client) statusError(status int, said *problem, otherwise []byte, wait time.Duration) error {
	err := &statusError{status: status, message: c.quoter.Quote(string(otherwise))}
	if said != nil && said.Type != "" {
		err.kind, err.message, err.reason = said.Type, c.quoter.Quote(said.String()), said.Reason
	}
	if status == http.StatusTooManyRequests || wait > 0 {
		return &connector.ThrottledError{After: wait, Cause: err}
	}
	return err
}

// do makes one request, and decodes a successful answer into result.
func (c *client) do(ctx context.Context, request esapi.Request, result any) error {
	response, err := request.Do(ctx, c.transport)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return fmt.Errorf("read the answer: %w", err)
	}
	if response.IsError() {
		var failure struct{ Error *problem }
		_ = json.Unmarshal(body, &failure) // A proxy's answer is quoted as it is.
		return c.statusError(response.StatusCode, failure.Error, body, httpcall.RetryAfter(response.Header))
	}
	if json.Unmarshal(body, result) != nil {
		return errUnreadable
	}
	return nil
}

// change makes a request that changes the cluster's state, and requires that every node has applied it.
func (c *client) change(ctx context.Context, request esapi.Request) error {
	var result struct{ Acknowledged bool }
	if err := c.do(ctx, request, &result); err != nil {
		return err
	}
	if !result.Acknowledged {
		return errors.New("the cluster did not acknowledge the change in time")
	}
	return nil
}

type object = map[string]any

func encode(body object) io.Reader {
	data, _ := json.Marshal(body) // Bodies hold only texts, numbers, booleans and the server's own JSON.
	return bytes.NewReader(data)
}

// Check implements connector.Target.
func (c *client) Check(ctx context.Context) error {
	var info struct{ Version struct{ Number string } }
	err := c.do(ctx, esapi.InfoRequest{}, &info)
	if err == nil && info.Version.Number == "" {
		err = errUnreadable
	}
	credential := settingPassword
	if c.config.apiKey != "" {
		credential = settingAPIKey
	}
	switch status := answerIn(err).status; {
	case status == http.StatusUnauthorized && c.config.apiKey+c.config.username == "":
		return fault.At(fault.Invalid("the server wants credentials; give a user name and password, or an API key"), settingUsername)
	case status == http.StatusUnauthorized:
		return fault.At(fault.Invalid("%v; correct the credentials", err), credential)
	case status == http.StatusForbidden:
		return fault.At(fault.Invalid("%v; use credentials with the cluster privilege monitor", err), credential)
	case errors.Is(err, errUnreadable), status >= 300 && status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout:
		return fault.At(fault.Invalid("%v; give the address of the cluster's REST API, without an index", err), settingURL)
	}
	return httpcall.Explain(err)
}

// Close implements connector.Target.
func (c *client) Close() { c.connections.CloseIdleConnections() }
