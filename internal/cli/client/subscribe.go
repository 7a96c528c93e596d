package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// Subscriber runs subscriptions. genqlient's own functions for them need a WebSocket.
type Subscriber interface {
	// Subscribe yields the data of each event. An error is the last thing yielded.
	Subscribe(ctx context.Context, operation *graphql.Request) iter.Seq2[json.RawMessage, error]
}

// FollowFigures yields a stream's figures whenever they change.
func FollowFigures(ctx context.Context, s Subscriber, id string) iter.Seq2[WatchFiguresResponse, error] {
	return follow[WatchFiguresResponse](ctx, s, WatchFigures_Operation, &__WatchFiguresInput{Id: id})
}

// FollowLog yields the last lines of a stream's log, and then new ones.
func FollowLog(ctx context.Context, s Subscriber, id string, where *LogWhere, last int) iter.Seq2[WatchLogResponse, error] {
	return follow[WatchLogResponse](ctx, s, WatchLog_Operation, &__WatchLogInput{Id: id, Where: where, Last: last})
}

// SampleStream yields the events of a stream's preview. The caller stops at the one with an End.
func SampleStream(ctx context.Context, s Subscriber, id string, start StartPosition, count int, timeout time.Duration) iter.Seq2[PreviewStreamResponse, error] {
	return follow[PreviewStreamResponse](ctx, s, PreviewStream_Operation, &__PreviewStreamInput{Id: id, Start: start, Count: count, TimeoutSeconds: timeout.Seconds()})
}

// SamplePipeline is SampleStream for the result of a statement.
func SamplePipeline(ctx context.Context, s Subscriber, sql string, start StartPosition, count int, timeout time.Duration) iter.Seq2[PreviewPipelineResponse, error] {
	return follow[PreviewPipelineResponse](ctx, s, PreviewPipeline_Operation, &__PreviewPipelineInput{Sql: sql, Start: start, Count: count, TimeoutSeconds: timeout.Seconds()})
}

func follow[T any](ctx context.Context, s Subscriber, operation string, variables any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for data, err := range s.Subscribe(ctx, &graphql.Request{Query: operation, Variables: variables}) {
			var event T
			if err == nil {
				err = json.Unmarshal(data, &event)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// Subscribe implements Subscriber with server-sent events.
func (c *Client) Subscribe(ctx context.Context, operation *graphql.Request) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		if err := c.subscribe(ctx, operation, func(data json.RawMessage) bool { return yield(data, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (c *Client) subscribe(ctx context.Context, operation *graphql.Request, take func(json.RawMessage) bool) error {
	request, err := c.newRequest(ctx, operation)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/event-stream")
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreachable(ctx, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		_, err := c.read(ctx, response)
		return err
	}
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) { // The server ends no subscription without saying why.
			err = errors.New("the connection was closed")
		}
		if err != nil {
			return c.unreachable(ctx, err)
		}
		// The server writes an event's JSON on one line.
		if text, isData := strings.CutPrefix(line, "data: "); isData {
			if data, err := c.readEvent(ctx, text); err != nil || !take(data) {
				return err
			}
		}
	}
}

func (c *Client) readEvent(ctx context.Context, text string) (json.RawMessage, error) {
	var event struct {
		Data   json.RawMessage
		Errors gqlerror.List
	}
	if err := json.Unmarshal([]byte(text), &event); err != nil || len(event.Errors) == 0 {
		return event.Data, err
	}
	switch first := event.Errors[0]; first.Extensions["code"] {
	case "UNAUTHENTICATED":
		return nil, fmt.Errorf("%w by %s: %s", ErrTokenRefused, c.server.Redacted(), first.Message)
	case "UNAVAILABLE":
		return nil, c.unreachable(ctx, errors.New(first.Message))
	}
	return nil, topLevelErrors(event.Errors)
}
