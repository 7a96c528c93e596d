package file_test

import (
	"iter"
	"maps"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/file"
)

const (
	streamID = "0a1b2c3d"
	// null stands for a null among a row's texts.
	null = "\x00"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// resolve returns the place's settings with others on top.
func (p place) resolve(tb testing.TB, others connector.Settings) connector.Settings {
	tb.Helper()
	given := maps.Clone(p.settings)
	maps.Copy(given, others)
	settings, err := file.Connector{}.Spec().Resolve(given)
	require.NoError(tb, err)
	return settings
}

func (p place) connect(tb testing.TB, others connector.Settings) connector.FileTarget {
	tb.Helper()
	target, err := file.Connector{ExportDir: p.exportDir}.Connect(tb.Context(), p.resolve(tb, others))
	require.NoError(tb, err)
	tb.Cleanup(target.Close)
	return target.(connector.FileTarget)
}

func containerOf(columns ...connector.Column) connector.Container {
	return connector.Container{Name: "customers", Owner: "owner", Mode: connector.Synchronized, Columns: columns}
}

func text(name string) connector.Column { return connector.Column{Name: name, Type: value.Text} }

var notes = containerOf(text("note"))

func row(texts ...string) (r connector.Row) {
	for _, text := range texts {
		v := value.Of(text)
		if text == null {
			v = value.Value{}
		}
		r.Values = append(r.Values, v)
	}
	return r
}

func batch(rows ...connector.Row) iter.Seq2[[]connector.Row, error] {
	return repeat(1, rows, func() error { return nil })
}

// repeat yields rows n times, and then the error of last, if any.
func repeat(n int, rows []connector.Row, last func() error) iter.Seq2[[]connector.Row, error] {
	return func(yield func([]connector.Row, error) bool) {
		for range n {
			if !yield(rows, nil) {
				return
			}
		}
		if err := last(); err != nil {
			yield(nil, err)
		}
	}
}

// encode returns the file that a folder gets for the rows.
func encode(t *testing.T, settings connector.Settings, container connector.Container, rows ...connector.Row) []byte {
	t.Helper()
	p := newFolder(t)
	require.NoError(t, file.Connector{}.Validate(p.resolve(t, settings), container))
	written, err := p.connect(t, settings).Export(t.Context(), container, uuid.NewString(), "out", batch(rows...))
	require.NoError(t, err)
	data := p.read(t, "out")
	require.EqualValues(t, len(data), written.Bytes)
	return data
}

func requireFault(t *testing.T, err error, message string, path ...string) {
	t.Helper()
	faults := fault.List(err)
	require.Len(t, faults, 1, "%v is one fault", err)
	require.Equal(t, path, faults[0].Path, faults[0].Message)
	require.Contains(t, faults[0].Message, message)
}
