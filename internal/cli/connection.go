package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/Khan/genqlient/graphql"

	"github.com/sluice/sluice/internal/client"
	"github.com/sluice/sluice/internal/datadir"
)

// connection finds the server at the first request, when the flags have been read.
type connection struct {
	url, token string
	lookupEnv  func(string) (string, bool)
	client     *client.Client
}

func (c *connection) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	if err := c.connect(); err != nil {
		return err
	}
	return c.client.MakeRequest(ctx, request, response)
}

func (c *connection) Subscribe(ctx context.Context, request *graphql.Request) iter.Seq2[json.RawMessage, error] {
	if err := c.connect(); err != nil {
		return listed[json.RawMessage](nil, err)
	}
	return c.client.Subscribe(ctx, request)
}

func (c *connection) connect() error {
	if c.client == nil {
		url, token := c.locate()
		if url == "" {
			return fmt.Errorf("%w on this machine", client.ErrUnreachable)
		}
		api, err := client.New(url, token)
		if err != nil {
			return usagef("--url or SLUICE_URL: %v", err)
		}
		c.client = api
	}
	return nil
}

func (c *connection) locate() (url, token string) {
	envURL, _ := c.lookupEnv("SLUICE_URL")
	envToken, _ := c.lookupEnv("SLUICE_TOKEN")
	url, token = cmp.Or(c.url, envURL), cmp.Or(c.token, envToken)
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
