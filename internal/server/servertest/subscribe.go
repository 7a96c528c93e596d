package servertest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// eventTimeout is far longer than any event takes.
const eventTimeout = time.Minute

// Subscription is an open subscription. It reads only when it is asked to.
type Subscription struct {
	// Close ends it. So does the end of the test.
	Close func()
	lines *bufio.Reader
}

// Subscribe starts a subscription over server-sent events. Variables come as pairs of a name and a value.
func (c Client) Subscribe(tb testing.TB, operation string, variables ...any) *Subscription {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	request := c.request(tb, operation, variables).WithContext(ctx)
	request.Header.Set("Accept", "text/event-stream")
	answer, err := http.DefaultClient.Do(request) //nolint:bodyclose // Cancelling the request closes it.
	s := &Subscription{Close: cancel}
	require.NoError(tb, err)
	require.Equal(tb, http.StatusOK, answer.StatusCode)
	s.lines = bufio.NewReader(answer.Body)
	return s
}

// Receive returns the next event. Its error is io.EOF once the server has completed the subscription.
func (s *Subscription) Receive() (Response, error) {
	defer time.AfterFunc(eventTimeout, s.Close).Stop()
	for {
		line, err := s.lines.ReadString('\n')
		switch data, isData := strings.CutPrefix(line, "data: "); {
		case err != nil:
			return Response{}, io.ErrUnexpectedEOF
		case line == "event: complete\n":
			return Response{}, io.EOF
		case isData:
			var event Response
			decoder := json.NewDecoder(bytes.NewBufferString(data))
			decoder.UseNumber()
			err := decoder.Decode(&event)
			return event, err
		}
	}
}

// Next returns the field of the next event, which must have no error.
func (s *Subscription) Next(tb testing.TB) JSON {
	tb.Helper()
	event, err := s.Receive()
	require.NoError(tb, err)
	require.Empty(tb, event.Errors)
	for _, field := range event.Data {
		return JSON{field}
	}
	return JSON{}
}

// Until returns the first event from now on that has a text at a path.
func (s *Subscription) Until(tb testing.TB, path, text string) JSON {
	tb.Helper()
	for {
		if event := s.Next(tb); event.At(path).String() == text {
			return event
		}
	}
}

// End skips to the error that ends the subscription, and returns its code and message.
func (s *Subscription) End(tb testing.TB) (code, message string) {
	tb.Helper()
	for {
		event, err := s.Receive()
		require.NoError(tb, err)
		if len(event.Errors) > 0 {
			_, err := s.Receive()
			require.ErrorIs(tb, err, io.EOF)
			return JSON{event.Errors[0].Extensions["code"]}.String(), event.Errors[0].Message
		}
	}
}
