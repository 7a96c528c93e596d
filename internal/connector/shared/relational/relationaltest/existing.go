package relationaltest

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Schema is an empty schema of a SQL target, with a user's own session. In its statements, "~." stands for the schema.
type Schema struct {
	Target connector.BatchTarget
	Exec   func(statement string)
	// Texts returns the column "name" of a query.
	Texts func(query string) []string
	// Serial is the definition of an integer that the database numbers, and Caseless that of a text that ignores letter case.
	Serial, Caseless string
	// Seconds is the type of a time without a fraction.
	Seconds string
	// Computed is the definition of a column that is twice the column n.
	Computed string
}

// Matching plays the engine for one stream into an existing table. It parks refused records and sends recalled ones.
type Matching struct {
	Stream
	Existing connector.ExistingTarget
	// Records has the stream's rows, and Parked the reason of each parked record, by key.
	Records map[string]connector.Row
	Parked  map[string]string
}

// NewMatching returns a stream of texts into the table accounts, matched on the first of its columns.
func NewMatching(tb testing.TB, target connector.BatchTarget, columns ...string) *Matching {
	tb.Helper()
	container := connector.Container{
		Name: "accounts", Owner: "owner", Mode: connector.Synchronized,
		Match: connector.Match{On: columns[:1], OnLeave: connector.LeaveDeleteOwn, Insert: true},
	}
	for _, name := range columns {
		container.Columns = append(container.Columns, connector.Column{Name: name, Type: value.Text})
	}
	existing := target.(connector.Matcher).Existing()
	return &Matching{
		Stream:   Stream{TB: tb, Target: existing, Container: container},
		Existing: existing, Records: map[string]connector.Row{}, Parked: map[string]string{},
	}
}

// Record returns a row that is null where a text is empty. Without texts it is a Delete.
func Record(key string, texts ...string) connector.Row {
	row := connector.Row{Key: key, Change: connector.Update}
	if texts == nil {
		row.Change = connector.Delete
	}
	for _, text := range texts {
		row.Values = append(row.Values, value.Value{Text: text, Present: text != ""})
	}
	return row
}

// Send writes rows as one live batch.
func (m *Matching) Send(rows ...connector.Row) {
	m.TB.Helper()
	for _, row := range rows {
		m.Records[row.Key] = row
		if row.Change == connector.Delete {
			delete(m.Records, row.Key)
		}
	}
	m.deliver(m.Write, rows)
	m.SendRecalled()
}

// LoadAll makes the rows the stream's only records, and loads them in batches of two.
func (m *Matching) LoadAll(rows ...connector.Row) {
	m.TB.Helper()
	clear(m.Records)
	clear(m.Parked)
	require.NoError(m.TB, m.Begin(true))
	for batch := range slices.Chunk(rows, 2) {
		for _, row := range batch {
			m.Records[row.Key] = row
		}
		m.deliver(m.Stage, batch)
	}
	require.NoError(m.TB, m.Publish())
	m.SendRecalled()
}

// SendRecalled sends records until the target recalls no more.
func (m *Matching) SendRecalled() {
	m.TB.Helper()
	for range 20 {
		keys, err := m.Existing.Recalled(m.TB.Context(), m.Container, 3)
		require.NoError(m.TB, err)
		if len(keys) == 0 {
			return
		}
		m.deliver(m.Write, m.current(keys))
	}
	require.Fail(m.TB, "the target does not stop recalling records")
}

func (m *Matching) current(keys []string) (rows []connector.Row) {
	for _, key := range keys {
		row, exists := m.Records[key]
		if !exists {
			row = Record(key)
		}
		rows = append(rows, row)
	}
	return rows
}

func (m *Matching) deliver(write func(...connector.Row) error, rows []connector.Row) {
	m.TB.Helper()
	for rows := slices.Clone(rows); len(rows) > 0; {
		err := write(rows...)
		refused, isRefusal := errors.AsType[*connector.RefusedError](err)
		if !isRefusal {
			require.NoError(m.TB, err)
			for _, row := range rows {
				delete(m.Parked, row.Key)
			}
			return
		}
		for _, refusal := range slices.Backward(refused.Rows) {
			m.Parked[rows[refusal.Index].Key] = refusal.Reason
			rows = slices.Delete(rows, refusal.Index, refusal.Index+1)
		}
	}
}

// RequireParked requires that just these records are parked, each with a reason that contains a text.
func (m *Matching) RequireParked(reason string, keys ...string) {
	m.TB.Helper()
	require.ElementsMatch(m.TB, keys, slices.Collect(maps.Keys(m.Parked)), "%v", m.Parked)
	for _, key := range keys {
		require.Contains(m.TB, m.Parked[key], reason)
	}
}

// Differences compares the present state of some records, and returns what is wrong with each, by key.
func (m *Matching) Differences(keys ...string) map[string]connector.DifferenceKind {
	m.TB.Helper()
	differences, err := m.Existing.Compare(m.TB.Context(), m.Container, m.current(keys))
	require.NoError(m.TB, err)
	kinds := map[string]connector.DifferenceKind{}
	for _, difference := range differences {
		kinds[keys[difference.Index]] = difference.Kind
	}
	return kinds
}

// Refusal returns why the table does not suit the container.
func (m *Matching) Refusal() string {
	m.TB.Helper()
	_, err := m.Existing.Inspect(m.TB.Context(), m.Container)
	require.Error(m.TB, err)
	return err.Error()
}
