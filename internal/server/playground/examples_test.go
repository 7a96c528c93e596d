package playground_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// serveDemo runs `sluice serve --demo` until the test ends.
func serveDemo(t *testing.T) servertest.Client {
	client := servertest.Client{Token: "the-demo-token-of-this-test"}
	t.Setenv("SLUICE_ADMIN_TOKEN", client.Token)
	for _, home := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData", "SLUICE_DATA_DIR"} { // Where it announces itself.
		t.Setenv(home, t.TempDir())
	}
	command := server.Command("test")
	command.SetArgs([]string{"--demo", "--listen", "127.0.0.1:0", "--database-url", pgtest.NewDatabase(t), "--log-level", "warn"})
	output, printed := io.Pipe()
	command.SetOut(printed)
	command.SetErr(t.Output())
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- command.ExecuteContext(ctx)
		_ = printed.Close()
	}()
	t.Cleanup(func() {
		stop()
		_, _ = io.Copy(io.Discard, output)
		require.NoError(t, <-ended)
	})
	for lines := bufio.NewScanner(output); lines.Scan() && !strings.HasPrefix(lines.Text(), "The demo has"); {
		if url, found := strings.CutPrefix(lines.Text(), "Sluice is ready at "); found {
			client.URL = url
		}
	}
	return client
}

func TestEveryExampleRunsAgainstTheDemo(t *testing.T) {
	demo := serveDemo(t)
	examples, err := parser.ParseQuery(&ast.Source{Input: get("/playground/examples.graphql").Body.String()})
	require.NoError(t, err)
	kinds := map[ast.Operation]bool{}
	for _, example := range examples.Operations {
		var text strings.Builder
		formatter.NewFormatter(&text).FormatQueryDocument(&ast.QueryDocument{Operations: ast.OperationList{example}})
		var result servertest.JSON
		kinds[example.Operation] = true
		switch example.Operation {
		case ast.Query:
			result = demo.Query(t, text.String())
		case ast.Mutation:
			result = demo.Mutate(t, text.String())
		case ast.Subscription:
			result = demo.Subscribe(t, text.String()).Next(t)
		}
		require.NotNil(t, result.Value, example.Name)
		require.NotRegexp(t, `"(nodes|lines)":\[\]`, result.String(), example.Name)
	}
	require.Len(t, kinds, 3)
}
