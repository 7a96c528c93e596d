// Package relationaltest has what the tests of SQL connectors share.
package relationaltest

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Stream makes the calls that the engine would make for one container. Its tokens and ids are the same in each run.
type Stream struct {
	TB        testing.TB
	Target    connector.BatchTarget
	Container connector.Container
	Token     string
	Load      connector.Load
	// FormerColumns goes into each load.
	FormerColumns []string

	calls, events int
}

// Open connects with the given settings and the defaults, until the test ends.
func Open(tb testing.TB, c connector.Connector, given connector.Settings) connector.BatchTarget {
	tb.Helper()
	settings, err := c.Spec().Resolve(given)
	require.NoError(tb, err)
	target, err := c.Connect(tb.Context(), settings)
	require.NoError(tb, err)
	tb.Cleanup(target.Close)
	return target.(connector.BatchTarget)
}

// ContainerOf returns a container with the built-in columns and these.
func ContainerOf(name string, mode connector.Mode, columns ...connector.Column) connector.Container {
	return connector.Container{Name: name, Owner: "owner", Mode: mode, Columns: append(connector.BuiltinColumns(mode), columns...)}
}

// MapTo gives the container its built-in columns and these.
func (s *Stream) MapTo(columns ...connector.Column) {
	s.Container.Columns = append(connector.BuiltinColumns(s.Container.Mode), columns...)
}

// Row returns a record whose first mapped columns hold texts.
func (s *Stream) Row(key string, texts ...string) connector.Row {
	row := connector.Row{Key: uuid.NewSHA1(uuid.Nil, []byte(key)).String(), Change: connector.Insert}
	builtins := []string{row.Key, "1", fmt.Sprintf("%024d", 1), "/Customer#crm:" + key, "/Customer", "2026-03-01T12:00:00Z"}
	if s.Container.Mode == connector.EventLog {
		s.events++
		row.EventID = fmt.Sprintf("00000000-0000-0000-0000-%012d", s.events)
		builtins = append(builtins, string(row.Change), strconv.Itoa(s.events), row.EventID)
	}
	row.Values = make([]value.Value, len(s.Container.Columns))
	for i, text := range append(builtins, texts...) {
		row.Values[i] = value.Of(text)
	}
	return row
}

// WithFence calls do with the next fence, and advances the token if do succeeds.
func (s *Stream) WithFence(do func(connector.Fence) error) error {
	s.calls++
	fence := connector.Fence{From: s.Token, To: fmt.Sprint("step ", s.calls)}
	err := do(fence)
	if err == nil {
		s.Token = fence.To
	}
	return err
}

// Begin starts a load.
func (s *Stream) Begin(replace bool) error { return s.begin(replace, nil) }

// BeginDifference starts the difference load of a synchronized container.
func (s *Stream) BeginDifference(changes connector.ColumnChanges) error {
	return s.begin(true, &changes)
}

func (s *Stream) begin(replace bool, changes *connector.ColumnChanges) error {
	s.Load = connector.Load{ID: fmt.Sprintf("%032x", s.calls), Replace: replace, FormerColumns: s.FormerColumns, Difference: changes}
	return s.WithFence(func(fence connector.Fence) error { return s.Target.Begin(s.TB.Context(), s.Container, s.Load, fence) })
}

// Stage adds rows to the load.
func (s *Stream) Stage(rows ...connector.Row) error {
	return s.WithFence(func(fence connector.Fence) error {
		return s.Target.Stage(s.TB.Context(), s.Container, s.Load, connector.Batch{Fence: fence, Rows: rows})
	})
}

// Publish completes the load.
func (s *Stream) Publish() error {
	return s.WithFence(func(fence connector.Fence) error { return s.Target.Publish(s.TB.Context(), s.Container, s.Load, fence) })
}

// Write applies live changes.
func (s *Stream) Write(rows ...connector.Row) error {
	return s.WithFence(func(fence connector.Fence) error {
		return s.Target.Write(s.TB.Context(), s.Container, connector.Batch{Fence: fence, Rows: rows})
	})
}

// Reload runs a whole replacing load.
func (s *Stream) Reload(rows ...connector.Row) {
	s.TB.Helper()
	require.NoError(s.TB, s.Begin(true))
	require.NoError(s.TB, s.Stage(rows...))
	require.NoError(s.TB, s.Publish())
}

// Append runs a whole load that keeps an event log's history.
func (s *Stream) Append(rows ...connector.Row) {
	s.TB.Helper()
	require.NoError(s.TB, s.Begin(false))
	require.NoError(s.TB, s.Stage(rows...))
	require.NoError(s.TB, s.Publish())
}

// Survey returns what a load would find.
func (s *Stream) Survey(replace bool) connector.Survey {
	s.TB.Helper()
	survey, err := s.Target.(connector.Surveyor).Survey(s.TB.Context(), s.Container, connector.Load{Replace: replace, FormerColumns: s.FormerColumns})
	require.NoError(s.TB, err)
	return survey
}

// RequireObstacle requires that a survey names one obstacle, and that the load is refused for it.
func (s *Stream) RequireObstacle(replace bool, contains string) {
	s.TB.Helper()
	obstacles := s.Survey(replace).Obstacles
	require.Len(s.TB, obstacles, 1)
	require.Contains(s.TB, obstacles[0], contains)
	err := s.Begin(replace)
	if err == nil {
		err = s.Publish()
	}
	RequireFault(s.TB, err, contains)
}

// Deleted returns the Delete of a record.
func (s *Stream) Deleted(key string) connector.Row {
	row := s.Row(key)
	row.Change = connector.Delete
	return row
}

// RequireFault requires exactly one fault, at path.
func RequireFault(tb testing.TB, err error, contains string, path ...string) {
	tb.Helper()
	faults := fault.List(err)
	require.Len(tb, faults, 1, "%v", err)
	require.Equal(tb, path, faults[0].Path)
	require.Contains(tb, faults[0].Message, contains)
}
