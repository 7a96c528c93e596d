package connectortest

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func reprocessesWithOtherColumns(s *stream) {
	s.mapTo(column(columnName, value.Text), column("dropped", value.Text), column("retyped", value.Text))
	s.exportEdgesAndCodes(true)
	old := fields{columnName: "old", "dropped": "private", "retyped": "17"}
	s.reload(linked(s.row(connector.Insert, "a", old), edge("x", nil)), linked(s.row(connector.Insert, "b", old), edge("y", nil)))
	before, held := s.container, s.published

	s.mapTo(column("added", value.Date), column("retyped", value.Integer), column(columnName, value.Text))
	s.container.Incoming = s.harness.Irrevocable // What was sent keeps its incoming edges.
	fresh := fields{columnName: "new", "added": "2026-01-05", "retyped": "18"}
	s.begin(true)
	a := s.row(connector.Insert, "a", fresh)
	a.Outgoing.Present = []connector.Edge{edge("z", nil)}
	s.stage(a, s.row(connector.Insert, "c", fresh))
	if !s.harness.Irrevocable {
		s.compare(before, held, s.system.Read(s.t, before))
	}
	s.publish()
	s.verify()
	s.write(s.row(connector.Update, "c", fields{"retyped": "19"}))
	s.verify()
}

func reprocessesInAnotherMode(s *stream) {
	s.onlyIf(len(s.spec.Modes) > 1 && !s.harness.Irrevocable, "a target with two modes that can be emptied")
	s.exportEdgesAndCodes(true)
	s.reload(linked(s.insert("a"), edge("x", nil)), s.insert("b"))
	s.write(s.update("b", "second"))

	s.container.Mode = s.spec.Modes[1-slices.Index(s.spec.Modes, s.container.Mode)]
	s.mapTo(column(columnName, value.Text))
	s.reload(linked(s.insert("a"), edge("y", nil)), s.insert("c"))
	s.write(linked(s.update("a", "second"), edge("y", nil)))
	s.verify()
}

func discardsAnAbandonedLoad(s *stream) {
	s.begin(true)
	s.stage(s.insert("abandoned first"), s.insert("a"))
	s.reload(s.insert("a"))
	s.verify()
	var listed []string
	if s.system.List != nil {
		listed = s.system.List(s.t)
	}

	plain := s.container
	s.mapTo(column(columnName, value.Text), column("abandoned", value.Text))
	s.exportEdgesAndCodes(!s.harness.Irrevocable)
	s.begin(true)
	s.stage(s.insert("abandoned later"), s.insert("b"))

	s.container = plain
	s.reconnect()
	s.begin(true)
	s.verify()
	s.stage(s.insert("b"))
	s.publish()
	s.verify()
	if s.system.List != nil {
		require.Len(s.t, s.system.List(s.t), len(listed), "an abandoned load leaves nothing behind")
	}
}

func dropsAStagedLoadOnRequest(s *stream) {
	stager, stages := s.batches().(connector.Stager)
	s.onlyIf(stages && s.system.List != nil, "a staging copy")
	s.reload(s.insert("a"))
	listed := s.system.List(s.t)
	s.begin(true)
	s.stage(s.insert("b"))
	require.Greater(s.t, len(s.system.List(s.t)), len(listed))

	s.must(stager.Abandon(s.t.Context(), s.container, NewLoad(true)))
	s.must(stager.Abandon(s.t.Context(), s.rival().container, s.load))
	s.stage(s.insert("c"))

	s.must(stager.Abandon(s.t.Context(), s.container, s.load))
	require.ElementsMatch(s.t, listed, s.system.List(s.t))
	s.verify()
	_, err := s.tryStage(s.t.Context(), s.insert("late"))
	require.ErrorIs(s.t, err, connector.ErrLost)
	s.reload(s.insert("c"))
	s.verify()
}

func appendsALoad(s *stream) {
	s.onlyIf(s.eventLog(), "an event log")
	s.mapTo(column(columnName, value.Text), column("earlier", value.Text))
	s.container.Codes = true
	s.begin(false)
	s.stage(s.insert("abandoned first"))
	s.begin(false)
	s.stage(s.row(connector.Insert, "a", fields{columnName: "first", "earlier": "kept"}))
	s.publish()
	s.write(s.update("a", "second"))

	s.mapTo(column(columnName, value.Text), column("later", value.Integer))
	s.exportEdgesAndCodes(true)
	s.begin(false)
	s.stage(s.insert("abandoned later"))
	s.begin(false)
	s.stage(linked(s.row(connector.Insert, "a", fields{"later": "1"}), edge("x", nil)), s.insert("b"))
	s.publish()
	s.verify()
	s.write(s.row(connector.Update, "b", fields{"later": "2"}))
	s.verify()
}

// requireNotOurs requires that the stream can neither use nor drop its container.
func (s *stream) requireNotOurs() {
	s.t.Helper()
	listed := s.system.List(s.t)
	_, inspected := s.batches().Inspect(s.t.Context(), s.container)
	_, begun := s.tryBegin(true)
	for _, err := range []error{inspected, begun} {
		require.True(s.t, fault.Has(s.fails(err), fault.CodeConflict), "%v", err)
		require.Equal(s.t, []string{"name"}, fault.List(err)[0].Path)
	}
	s.must(s.batches().Drop(s.t.Context(), s.container))
	require.ElementsMatch(s.t, listed, s.system.List(s.t))
}

func takesOverOnlyIfTold(s *stream) {
	s.onlyIf(s.system.Foreign != nil && !s.harness.Irrevocable, "containers with an owner that can be emptied")
	s.system.Foreign(s.t, s.container.Name)
	s.requireNotOurs()

	s.container.TakeOver = true
	require.Empty(s.t, s.inspect())
	s.reload(s.insert("a"))
	s.verify()

	s.container.TakeOver = false
	require.Equal(s.t, s.token, s.inspect())
	s.write(s.update("a", "second"))
	s.verify()
}

func keepsTwoStreamsApart(s *stream) {
	s.onlyIf(s.system.Foreign != nil && !s.harness.Irrevocable, "containers with an owner that can be emptied")
	s.reload(s.insert("a"))
	rival := s.rival()
	rival.requireNotOurs()
	s.verify()

	rival.container.TakeOver = true
	rival.reload(rival.insert("b"))
	if s.spec.Transactional {
		_, err := s.tryWrite(s.t.Context(), s.insert("c"))
		require.ErrorIs(s.t, s.fails(err), connector.ErrLost)
	}
	s.requireNotOurs()
	rival.verify()
}

func noticesALostContainer(s *stream) {
	s.onlyIf(s.system.Remove != nil, "containers that can be removed")
	s.reload(s.insert("a"))
	s.system.Remove(s.t, s.container)
	_, err := s.tryWrite(s.t.Context(), s.insert("b"))
	require.ErrorIs(s.t, s.fails(err), connector.ErrLost)

	s.token, s.published = s.inspect(), model{}
	require.Empty(s.t, s.token)
	s.reload(s.insert("b"))
	s.verify()
}

func dropsAllThatItMade(s *stream) {
	drop := func() { s.must(s.batches().Drop(s.t.Context(), s.container)) }
	drop()
	s.exportEdgesAndCodes(true)
	s.reload(linked(s.insert("a"), edge("x", nil)))
	s.begin(true)
	s.stage(s.insert("b"))
	s.exportEdgesAndCodes(false) // The stream has been edited since.
	drop()
	drop()
	if s.harness.Irrevocable {
		return
	}
	require.Empty(s.t, s.system.List(s.t))
	require.Empty(s.t, s.inspect())
	next := s.rival()
	next.reload(next.insert("c"))
	next.verify()
}
