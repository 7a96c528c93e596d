// Package client is a typed client of Sluice's GraphQL API. Each operation in
// operations/ becomes a function that takes a *Client.
//
// The operations alias their fields in snake case, so a result encodes as the
// JSON that the command line prints. Renaming an alias breaks users' scripts.
package client

//go:generate go tool genqlient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/sluice/sluice/internal/base/fault"
)

// The ways in which a request fails before the API sees it.
var (
	ErrUnreachable  = errors.New("no Sluice server answers")
	ErrTokenRefused = errors.New("the token was refused")
)

// Client sends operations to one server.
type Client struct {
	server *url.URL
	token  string
	http   *http.Client
}

// New returns a client of the server at address, such as http://127.0.0.1:8080.
func New(address, token string) (*Client, error) {
	server, err := url.Parse(strings.TrimSuffix(strings.TrimRight(address, "/"), "/graphql"))
	if err != nil || server.Host == "" || (server.Scheme != "http" && server.Scheme != "https") {
		return nil, fault.Invalid("the server's address must be a URL such as http://127.0.0.1:8080")
	}
	// Follow no redirect: it would turn the POST into a GET, or hand the token on.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{server: server, token: strings.TrimSpace(token), http: &http.Client{CheckRedirect: noRedirects}}, nil
}

// MakeRequest implements graphql.Client. A mutation's userErrors come back as
// faults, so a nil error means that the mutation took place.
func (c *Client) MakeRequest(ctx context.Context, operation *graphql.Request, result *graphql.Response) error {
	request, err := c.newRequest(ctx, operation)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreachable(ctx, errors.Unwrap(err))
	}
	defer response.Body.Close()
	data, err := c.read(ctx, response)
	if err != nil {
		return err
	}
	if strings.HasPrefix(strings.TrimSpace(operation.Query), "mutation") {
		if err := refusal(data); err != nil {
			_ = json.Unmarshal(data, result.Data) // A refusal may come with notices, but it matters more.
			return err
		}
	}
	return json.Unmarshal(data, result.Data)
}

// read returns the data of a whole GraphQL response without errors.
func (c *Client) read(ctx context.Context, response *http.Response) (json.RawMessage, error) {
	var body struct {
		Data   json.RawMessage
		Errors gqlerror.List
	}
	err := json.NewDecoder(response.Body).Decode(&body)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("%w by %s", ErrTokenRefused, c.server.Redacted())
	case err == nil && len(body.Errors) > 0:
		return nil, topLevelErrors(body.Errors)
	case response.StatusCode == http.StatusRequestEntityTooLarge:
		return nil, fault.Limit("the request is larger than the server, or a proxy before it, accepts")
	case response.StatusCode != http.StatusOK:
		return nil, c.unreachable(ctx, fmt.Errorf("the answer was HTTP %s", response.Status))
	case err != nil || body.Data == nil:
		return nil, c.unreachable(ctx, errors.New("the answer was not a whole GraphQL response"))
	}
	return body.Data, nil
}

func (c *Client) newRequest(ctx context.Context, operation *graphql.Request) (*http.Request, error) {
	body, err := json.Marshal(operation)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.JoinPath("graphql").String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if variables, ok := operation.Variables.(interface{ GetFile() Upload }); ok {
		return request, variables.GetFile().attach(request, body)
	}
	return request, nil
}

func (c *Client) unreachable(ctx context.Context, cause error) error {
	var unreadable *readError
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(cause, &unreadable):
		return unreadable
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, c.server.Redacted(), cause)
}
