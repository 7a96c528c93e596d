package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/Khan/genqlient/graphql"

	"github.com/sluice/sluice/internal/cli/client"
	"github.com/sluice/sluice/internal/server/datadir"
)

// endpoint finds the server at the first request, when the flags have been read.
type endpoint struct {
	url, token string
	lookupEnv  func(string) (string, bool)
	client     *client.Client
}

func (e *endpoint) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	if err := e.connect(); err != nil {
		return err
	}
	return e.client.MakeRequest(ctx, request, response)
}

func (e *endpoint) Subscribe(ctx context.Context, request *graphql.Request) iter.Seq2[json.RawMessage, error] {
	if err := e.connect(); err != nil {
		return listed[json.RawMessage](nil, err)
	}
	return e.client.Subscribe(ctx, request)
}

func (e *endpoint) connect() error {
	if e.client == nil {
		url, token := e.locate()
		if url == "" {
			return fmt.Errorf("%w on this machine", client.ErrUnreachable)
		}
		api, err := client.New(url, token)
		if err != nil {
			return usagef("--url or SLUICE_URL: %v", err)
		}
		e.client = api
	}
	return nil
}

// forget makes the next request look for the server again. A local one may come back at another address.
func (e *endpoint) forget() { e.client = nil }

func (e *endpoint) locate() (url, token string) {
	envURL, _ := e.lookupEnv("SLUICE_URL")
	envToken, _ := e.lookupEnv("SLUICE_TOKEN")
	url, token = cmp.Or(e.url, envURL), cmp.Or(e.token, envToken)
	if url != "" && token != "" {
		return url, token
	}
	// The local server's token goes to no other address.
	localURL, localToken, found := datadir.Discover()
	if found && (url == "" || strings.TrimRight(url, "/") == localURL) {
		return localURL, cmp.Or(token, localToken)
	}
	return url, token
}

// absolute returns the address of one of the server's paths.
func (e *endpoint) absolute(path string) string {
	url, _ := e.locate()
	return strings.TrimSuffix(strings.TrimRight(url, "/"), "/graphql") + path
}
