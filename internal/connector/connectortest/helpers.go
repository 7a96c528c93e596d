package connectortest

import (
	"encoding/pem"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Connect resolves settings and returns a target that is closed when the test ends.
func Connect(tb testing.TB, c connector.Connector, settings connector.Settings) connector.BatchTarget {
	tb.Helper()
	resolved, err := c.Spec().Resolve(settings)
	require.NoError(tb, err)
	target, err := c.Connect(tb.Context(), resolved)
	require.NoError(tb, err)
	tb.Cleanup(target.Close)
	require.Implements(tb, (*connector.BatchTarget)(nil), target)
	return target.(connector.BatchTarget)
}

// Locate resolves settings and locates them, as saving a target does.
func Locate(c connector.Connector, settings connector.Settings) (string, error) {
	resolved, err := c.Spec().Resolve(settings)
	if err != nil {
		return "", err
	}
	return c.Locate(resolved)
}

// RequireFault requires one fault, at the path given with dots between its parts, that says the given words.
func RequireFault(tb testing.TB, err error, path, says string) {
	tb.Helper()
	faults := fault.List(err)
	require.Len(tb, faults, 1, "%v", err)
	require.Equal(tb, path, strings.Join(faults[0].Path, "."), "%v", err)
	require.Contains(tb, faults[0].Message, says)
}

// Refusals requires a RefusedError, and returns its reasons by row.
func Refusals(tb testing.TB, err error) map[int]string {
	tb.Helper()
	var refused *connector.RefusedError
	require.ErrorAs(tb, err, &refused)
	reasons := map[int]string{}
	for _, row := range refused.Rows {
		reasons[row.Index] = row.Reason
	}
	return reasons
}

// CertificateOf returns a TLS server's certificate as PEM text.
func CertificateOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// NewLoad returns a load with a new ID.
func NewLoad(replace bool) connector.Load {
	return connector.Load{ID: strings.ReplaceAll(uuid.NewString(), "-", ""), Replace: replace}
}

// Source makes the rows of one container, for a connector's own tests. Each has a later position than the last.
type Source struct{ s stream }

// NewSource has the built-in columns, the text column "name", and then the given ones.
func NewSource(name string, mode connector.Mode, columns ...connector.Column) *Source {
	source := &Source{stream{container: connector.Container{Name: name, Owner: uuid.NewString(), Mode: mode}}}
	source.s.mapTo(append([]connector.Column{column(columnName, value.Text)}, columns...)...)
	return source
}

// Container returns the shape of the rows.
func (s *Source) Container() connector.Container { return s.s.container }

// Row returns a change to the record with the given key in its code. Columns without a value are null.
func (s *Source) Row(change connector.Change, key string, values map[string]string) connector.Row {
	return s.s.row(change, key, values)
}

// Named returns a batch that inserts the records 0, 1 and so on, with the given names.
func (s *Source) Named(names ...string) (batch connector.Batch) {
	for i, name := range names {
		batch.Rows = append(batch.Rows, s.Row(connector.Insert, strconv.Itoa(i), named(name)))
	}
	return batch
}

// Numbered returns a batch that inserts n records, each named by its index.
func (s *Source) Numbered(n int) connector.Batch {
	return connector.Batch{Rows: numbered(n, func(key string) connector.Row { return s.Row(connector.Insert, key, named(key)) })}
}
