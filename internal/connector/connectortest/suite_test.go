package connectortest_test

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

// The postgres connector proves the suite for transactional targets. These two prove the rest of it.

func TestSuiteAcceptsATopic(t *testing.T) {
	t.Parallel()
	run(t, connector.Spec{NeedsDeletes: true})
}

func TestSuiteAcceptsFiles(t *testing.T) {
	t.Parallel()
	run(t, connector.Spec{Scheduled: true})
}

func run(t *testing.T, spec connector.Spec) {
	t.Helper()
	spec.Modes = []connector.Mode{connector.Synchronized, connector.EventLog}
	spec.Settings = []connector.Setting{{Name: "place", Help: "Names the memory.", Required: true}}
	c := &memoryConnector{spec: spec}
	connectortest.Run(t, connectortest.Harness{Connector: c, Irrevocable: !spec.Scheduled, Start: func(t *testing.T) connectortest.System {
		m := &memory{logs: map[string][]message{}}
		c.places.Store(t.Name(), m)
		system := connectortest.System{Settings: connector.Settings{"place": t.Name()}, Outage: m, ReadFile: m.read}
		system.Read = func(t *testing.T, c connector.Container) []connectortest.Record { return m.read(t, c, c.Name) }
		system.Refuse = func(_ *testing.T, _ connector.Container, _, text string) { m.poison = text }
		if spec.Scheduled {
			system.List = func(*testing.T) []string { return slices.Collect(maps.Keys(m.logs)) }
		}
		return system
	}})
}

type memoryConnector struct {
	spec   connector.Spec
	places sync.Map
}

func (c *memoryConnector) Spec() connector.Spec                                 { return c.spec }
func (*memoryConnector) Locate(s connector.Settings) (string, error)            { return s["place"], nil }
func (*memoryConnector) Validate(connector.Settings, connector.Container) error { return nil }

func (c *memoryConnector) Connect(_ context.Context, s connector.Settings) (connector.Target, error) {
	m, _ := c.places.Load(s["place"])
	return m.(*memory), nil
}

// message is a document or, without one, a tombstone.
type message struct {
	key      string
	document []byte
}

// memory is a BatchTarget and a FileTarget that keeps lists of messages.
type memory struct {
	logs   map[string][]message
	poison string
	outage error
}

func (m *memory) Cut()                        { m.outage = context.DeadlineExceeded }
func (m *memory) Restore()                    { m.outage = nil }
func (m *memory) Check(context.Context) error { return m.outage }
func (*memory) Close()                        {}

func (*memory) Inspect(context.Context, connector.Container) (connector.Checkpoint, error) {
	return connector.Checkpoint{}, nil
}

func (m *memory) Begin(context.Context, connector.Container, connector.Load, connector.Fence) error {
	return m.outage
}

func (m *memory) Publish(context.Context, connector.Container, connector.Load, connector.Fence) error {
	return m.outage
}

func (m *memory) Drop(context.Context, connector.Container) error { return m.outage }

func (m *memory) Stage(ctx context.Context, c connector.Container, _ connector.Load, batch connector.Batch) error {
	return m.Write(ctx, c, batch)
}

func (m *memory) Write(_ context.Context, c connector.Container, batch connector.Batch) error {
	if m.outage != nil {
		return m.outage
	}
	var refused []connector.Refusal
	for i, row := range batch.Rows {
		if m.poison != "" && row.Values[len(row.Values)-1].Text == m.poison {
			refused = append(refused, connector.Refusal{Index: i, Reason: "it is poison"})
			continue
		}
		m.logs[c.Name] = append(m.logs[c.Name], encode(c, row))
	}
	if refused != nil {
		return &connector.RefusedError{Rows: refused}
	}
	return nil
}

func (*memory) NextRun(after time.Time) time.Time { return after.Add(time.Hour) }

func (*memory) FileName(_ string, c connector.Container, dataTime time.Time) (string, error) {
	return c.Name + dataTime.Format(time.DateOnly), nil
}

func (*memory) Refuse(c connector.Container, row *connector.Row) string {
	if len(encode(c, *row).document) > 1<<16 {
		return "it is too long"
	}
	return ""
}

func (m *memory) Export(_ context.Context, c connector.Container, _, name string, batches iter.Seq2[[]connector.Row, error]) (connector.File, error) {
	if m.outage != nil {
		return connector.File{}, m.outage
	}
	var file []message
	for rows, err := range batches {
		if err != nil {
			return connector.File{}, err
		}
		for _, row := range rows {
			file = append(file, encode(c, row))
		}
	}
	m.logs[name] = file
	return connector.File{Location: name, Bytes: int64(len(file))}, nil
}

func encode(c connector.Container, row connector.Row) message {
	if c.Mode == connector.Synchronized && row.Change == connector.Delete {
		return message{key: row.Key}
	}
	return message{key: row.Key, document: connector.NewDocuments(c).Append(nil, &row)}
}

func (m *memory) read(t *testing.T, c connector.Container, name string) (records []connectortest.Record) {
	t.Helper()
	last := map[string]int{}
	for i, message := range m.logs[name] {
		last[message.key] = i
	}
	for i, message := range m.logs[name] {
		if message.document != nil && (c.Mode == connector.EventLog || last[message.key] == i) {
			records = append(records, connectortest.ParseDocument(t, c, message.document))
		}
	}
	return records
}
