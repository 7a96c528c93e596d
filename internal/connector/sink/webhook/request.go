package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

const maxAnswerBytes = 64 << 10

// messageID is the same whenever a stream sends the same events together.
func messageID(container connector.Container, rows []connector.Row) string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, container.Owner)
	for i := range rows {
		_, _ = io.WriteString(hash, " "+rows[i].EventID)
	}
	return "msg_" + hex.EncodeToString(hash.Sum(nil)[:16])
}

// envelope has no time of sending, so that one message id always has the same body.
func envelope(container connector.Container, rows []connector.Row) []byte {
	documents := connector.NewDocuments(container)
	body := value.AppendJSONString([]byte(`{"type":"records.changed","subject":`), container.Name)
	body = append(body, `,"data":[`...)
	for i := range rows {
		if i > 0 {
			body = append(body, ',')
		}
		body = documents.Append(body, &rows[i])
	}
	return append(body, "]}"...)
}

// headers returns those that every request has.
func (c config) headers(id string, body []byte) http.Header {
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{"User-Agent": {"Sluice"}, "Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	var signatures []string
	for _, key := range c.signingKeys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	if signatures != nil {
		header.Set("Webhook-Signature", strings.Join(signatures, " "))
	}
	if c.authorization != "" {
		header.Set("Authorization", c.authorization)
	}
	return header
}

// answer is an endpoint's response, with secrets removed.
type answer struct {
	status     int
	said       string
	retryAfter time.Duration
}

func (a answer) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the endpoint answered %d %s", a.status, http.StatusText(a.status)))
	if a.status/100 == 3 {
		return text + ", and Sluice follows no redirect"
	}
	return strings.TrimSuffix(text+": "+a.said, ": ")
}

// withoutBody drops the response's body, which may echo records. A stream's failure is shown to people who may not read records.
func (a answer) withoutBody() answer {
	a.said = ""
	return a
}

func (t *target) call(ctx context.Context, method string, header http.Header, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, t.endpoint.URL.String(), bytes.NewReader(body))
	if err != nil {
		return answer{}, withoutURL(err)
	}
	request.Header = header
	response, err := t.client.Do(request)
	if err != nil {
		return answer{}, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	// Only the status matters, so a failure to read the body is ignored.
	said, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return answer{response.StatusCode, t.quoter.Quote(string(said)), httpcall.RetryAfter(response.Header)}, nil
}

// withoutURL drops the URL from an error of net/http, as its path or query may be a credential.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("call the endpoint: %w", err)
}
