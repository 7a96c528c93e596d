package connectortest

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func deliversAFirstLoad(s *stream) {
	require.Empty(s.t, s.inspect())
	if s.system.List != nil {
		require.Empty(s.t, s.system.List(s.t), "Inspect changes nothing")
	}
	s.begin(true)
	s.reconnect()
	s.stage(s.insert("a"), s.insert("b"))
	require.Equal(s.t, s.token, s.inspect())
	s.reconnect()
	s.stage(s.insert("c"))
	s.reconnect()
	s.publish()
	s.verify()
	require.Equal(s.t, s.token, s.inspect())
}

func deliversAnEmptyLoad(s *stream) {
	s.reload()
	s.verify()
	s.write(s.row(connector.Create, "a", named("new")))
	s.verify()
	s.reload()
	s.verify()
}

func followsUpdatesAndDeletes(s *stream) {
	s.reload(s.insert("a"), s.insert("b"), s.insert("c"), s.insert("d"))
	s.reconnect()
	s.write(
		s.update("a", "second"), s.remove("b"), s.row(connector.Update, "c", nil), s.row(connector.Create, "e", named("new")),
		s.update("never sent", "an upsert"), s.remove("never there"))
	s.verify()
	if s.eventLog() && s.spec.Transactional {
		s.write(s.update("a", "third"), s.update("a", "fourth"), s.remove("a"))
		s.verify()
	}
	require.Equal(s.t, s.token, s.inspect())
}

func followsLeavingAndEntering(s *stream) {
	s.reload(s.insert("a"), s.insert("b"))
	for _, change := range []func(string) connector.Row{s.remove, s.insert, s.remove} {
		s.write(change("a"))
		s.verify()
	}
}

// SQL Server takes 2,100 parameters in a statement.
func takesWideAndLongBatches(s *stream) {
	var columns []connector.Column
	for i := range 22 {
		columns = append(columns, column(fmt.Sprint("field", i), value.Text))
	}
	s.mapTo(columns...)
	s.exportEdgesAndCodes(true)
	wide := func(key string) connector.Row {
		mapped := fields{}
		for _, column := range columns {
			mapped[column.Name] = fmt.Sprint(key, column.Name, s.position)
		}
		return linked(s.row(connector.Insert, key, mapped), edge(key, map[string]string{"at": fmt.Sprint(s.position)}))
	}
	s.reload(numbered(100, wide)...)
	s.write(numbered(100, wide)...)
	s.verify()
	s.write(numbered(2100, wide)...)
	s.verify()
	s.write(numbered(2099, s.remove)...)
	s.verify()
}

func followsEdgesAndCodes(s *stream) {
	s.exportEdgesAndCodes(true)
	since := map[string]string{"since": "2020", "empty": "", `a "b".c`: "Łódź\t\\"}
	a := s.insert("a")
	a.Codes = append(a.Codes, "/Customer#alpha:1", "/Customer#zulu:1")
	a.Outgoing.Present = []connector.Edge{edge("x", since), edge("y", nil)}
	a.Incoming.Present = []connector.Edge{edge("z", map[string]string{"role": "owner"})}
	s.reload(a, linked(s.insert("b"), edge("x", since)), linked(s.insert("c"), edge("z", since)))
	s.verify()

	a = linked(s.update("a", "second"), edge("x", map[string]string{"since": "2021"}), edge("w", nil))
	a.Codes = append(a.Codes, "/Customer#zulu:2")
	s.write(a, s.update("b", "without edges"))
	s.verify()

	// A record that comes back must not find its old edges.
	s.write(s.remove("c"))
	s.verify()
	s.write(s.insert("c"))
	s.verify()
}

func appliesPartialEdges(s *stream) {
	s.onlyIf(s.spec.EdgeChanges, "Spec.EdgeChanges")
	s.exportEdgesAndCodes(true)
	both := map[string]string{"since": "2020", "role": "owner"}
	edges := []connector.Edge{edge("stays", both), edge("changes", both), edge("goes", both)}
	s.reload(linked(s.insert("a"), edges...), linked(s.insert("b"), edges...))

	a := s.update("a", "second")
	a.Outgoing = connector.Edges{
		Partial: true,
		Present: []connector.Edge{edge("changes", map[string]string{"since": "2021"}), edge("comes", nil)},
		Removed: []connector.Edge{edge("goes", both)},
	}
	a.Incoming = connector.Edges{Partial: true}
	s.write(a)
	s.verify()

	b := s.update("b", "second")
	b.Outgoing = connector.Edges{Partial: true}
	b.Incoming = connector.Edges{Partial: true, Removed: []connector.Edge{edge("goes", nil), edge("never there", nil)}}
	s.write(b)
	s.verify()
}
