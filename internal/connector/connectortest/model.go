package connectortest

import (
	"maps"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// model is what a container should hold, by Row.Key or, in an event log, by Row.EventID.
type model map[string]Record

// apply changes m as rows should change the target.
func (s *stream) apply(m model, rows ...connector.Row) {
	for _, row := range rows {
		switch {
		case s.eventLog():
			m[row.EventID] = s.expected(row)
		case row.Change == connector.Delete:
			delete(m, row.Key)
		default:
			record := s.expected(row)
			record.Outgoing = mergeEdges(m[row.Key].Outgoing, row.Outgoing)
			record.Incoming = mergeEdges(m[row.Key].Incoming, row.Incoming)
			m[row.Key] = record
			s.remember(row)
		}
	}
}

func (s *stream) expected(row connector.Row) Record {
	record := Record{Values: map[string]string{}, Codes: row.Codes, Outgoing: row.Outgoing, Incoming: row.Incoming}
	for i, column := range s.container.Columns {
		v := row.Values[i]
		if v.Present && column.Type == value.DateTime {
			instant, err := value.ParseTime(v.Text)
			require.NoError(s.t, err)
			v = value.OfTime(instant.Truncate(s.harness.TimePrecision))
		}
		if v.Present {
			record.Values[column.Name] = v.Text
		}
	}
	return canonical(s.t, s.container, record)
}

func mergeEdges(held, sent connector.Edges) connector.Edges {
	if !sent.Partial {
		return canonicalEdges(sent)
	}
	named := slices.Concat(sent.Present, sent.Removed)
	kept := slices.DeleteFunc(slices.Clone(held.Present), func(edge connector.Edge) bool {
		return slices.ContainsFunc(named, func(other connector.Edge) bool { return other.ID == edge.ID })
	})
	return canonicalEdges(connector.Edges{Present: append(kept, sent.Present...)})
}

// verify compares what a reader sees with what the stream has sent.
func (s *stream) verify() {
	s.t.Helper()
	s.compare(s.container, s.published, s.system.Read(s.t, s.container))
	s.readBack()
}

func (s *stream) compare(container connector.Container, want model, found []Record) {
	s.t.Helper()
	if !hasID(container) {
		s.compareAsLists(container, want, found)
		return
	}
	eventLog := container.Mode == connector.EventLog
	keyColumn := connector.ColumnID
	if eventLog {
		keyColumn = connector.ColumnEventID
	}
	got, lastSequence := model{}, map[string]int{}
	for _, record := range found {
		record = canonical(s.t, container, record)
		key := record.Values[keyColumn]
		if earlier, repeated := got[key]; repeated {
			require.True(s.t, eventLog && s.harness.Irrevocable && !s.spec.Transactional, "%s %s is there twice", keyColumn, key)
			require.Equal(s.t, earlier, record, "an event differs from its repeat")
			continue
		}
		got[key] = record
		if eventLog && s.harness.Irrevocable {
			id := record.Values[connector.ColumnID]
			sequence, _ := strconv.Atoi(record.Values[connector.ColumnSequence])
			require.Greater(s.t, sequence, lastSequence[id], "the events of %s are out of order", id)
			lastSequence[id] = sequence
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		require.Equal(s.t, want[key], got[key])
		delete(got, key)
	}
	require.Empty(s.t, got, "the target holds rows that it should not")
}
