package connectortest

import (
	"context"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func (s *stream) tryBeginDifference(changes connector.ColumnChanges) (call, error) {
	container, load := s.container, NewLoad(!s.eventLog())
	load.Difference = &changes
	s.load, s.staged, s.unsent = load, maps.Clone(s.published), nil
	if s.harness.Irrevocable || s.harness.AppendsInPlace && s.eventLog() {
		s.staged = s.published
	}
	return s.withFence(s.t.Context(), func(ctx context.Context, fence connector.Fence) error {
		return s.batches().Begin(ctx, container, load, fence)
	})
}

func (s *stream) beginDifference(changes connector.ColumnChanges) {
	s.t.Helper()
	_, err := s.tryBeginDifference(changes)
	s.must(err)
}

func appliesADifference(s *stream) {
	s.exportEdgesAndCodes(true)
	x, y := edge("x", map[string]string{"since": "2020"}), edge("y", nil)
	last := linked(s.insert("changes"), x)
	s.reload(linked(s.insert("stays"), x), linked(s.insert("leaves"), x), last)
	var listed []string
	if s.system.List != nil {
		listed = s.system.List(s.t)
	}

	s.beginDifference(connector.ColumnChanges{})
	s.reconnect()
	s.token = s.inspect()
	s.beginDifference(connector.ColumnChanges{}) // The first is abandoned.
	changed, entered := linked(s.update("changes", "second"), y), linked(s.insert("enters"), x)
	changed.Position = last.Position // The record itself has not changed since.
	s.stage(changed, s.remove("leaves"), entered)
	if !s.eventLog() {
		s.stage(entered, s.remove("was never there"))
	}
	s.verify()
	s.publish()
	s.verify()
	if s.system.List != nil && !s.eventLog() {
		require.Len(s.t, s.system.List(s.t), len(listed), "the load leaves nothing behind")
	}
	s.write(linked(s.update("stays", "second"), y))
	s.verify()
}

func changesColumnsWithADifference(s *stream) {
	s.onlyIf(s.spec.EdgeChanges, "tables")
	rename := func(from, to string) connector.ColumnChanges {
		s.published = maps.Clone(s.published)
		for key, record := range s.published {
			record.Values = maps.Clone(record.Values)
			record.Values[to] = record.Values[from]
			delete(record.Values, from)
			s.published[key] = record
		}
		s.container.Columns = slices.Clone(s.container.Columns)
		s.container.Columns[len(connector.BuiltinColumns(s.container.Mode))].Name = to
		clear(s.sent) // Those rows have the old columns.
		return connector.ColumnChanges{Renamed: []connector.Rename{{From: from, To: to}}}
	}
	s.reload(s.insert("a"), s.insert("b"))

	s.beginDifference(rename(columnName, "label"))
	s.stage(s.row(connector.Insert, "c", fields{"label": "first c"}))
	s.publish()
	s.compare(s.container, s.published, s.system.Read(s.t, s.container))

	changes := rename("label", "title")
	s.mapTo(column("title", value.Text), column("added", value.Integer))
	_, err := s.tryBeginDifference(changes)
	require.ErrorIs(s.t, err, connector.ErrNeedsFullLoad, "the load would not fill a column that is missing")
	changes.Added = []string{"added"}
	s.beginDifference(changes)
	s.stage(s.row(connector.Update, "a", fields{"title": "first a", "added": "1"}), s.row(connector.Update, "b", fields{"title": "first b"}), s.remove("c"))
	s.publish()
	s.verify()
}

func removesARefusedRowInADifference(s *stream) {
	s.onlyIf(s.system.Refuse != nil && !s.eventLog(), "a synchronized target that can refuse a row")
	s.reload(s.insert("a"), s.insert("b"), s.insert("c"))
	s.system.Refuse(s.t, s.container, columnName, "bad")

	s.beginDifference(connector.ColumnChanges{})
	bad := s.update("a", "bad")
	require.Equal(s.t, []string{bad.Key}, s.park(s.tryStage, bad, s.update("b", "good")))
	s.stage(s.remove("a"))
	s.publish()
	s.verify()
}

func needsAFullLoadForALostContainer(s *stream) {
	s.onlyIf(s.system.Remove != nil, "containers that can be removed")
	s.reload(s.insert("a"))
	s.system.Remove(s.t, s.container)
	_, err := s.tryWrite(s.t.Context(), s.insert("b"))
	require.ErrorIs(s.t, err, connector.ErrLost)

	s.token, s.published = s.inspect(), model{}
	_, err = s.tryBeginDifference(connector.ColumnChanges{})
	require.ErrorIs(s.t, err, connector.ErrNeedsFullLoad)
	s.reload(s.insert("b"))
	s.verify()
}
