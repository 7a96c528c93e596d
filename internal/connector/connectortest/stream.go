package connectortest

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// stream plays the engine's part for one container, and keeps a model of what it should hold.
type stream struct {
	t         *testing.T
	harness   Harness
	spec      connector.Spec
	system    System
	settings  connector.Settings
	target    connector.Target
	container connector.Container

	token    string
	position int64
	load     connector.Load
	// published is what readers see, and staged what they will when the load is published.
	published, staged model
	// unsent has the records of a NeedsDeletes target that the load has yet to send or delete, by Id.
	unsent model
	// sent has every row, to compare with what the connector reads back.
	sent map[version]connector.Row
}

func newStream(t *testing.T, h Harness, mode connector.Mode) *stream {
	t.Helper()
	s := &stream{t: t, harness: h, spec: h.Connector.Spec(), system: h.Start(t), published: model{}, sent: map[version]connector.Row{}}
	s.container = connector.Container{Name: newName(), Owner: uuid.NewString(), Mode: mode}
	s.mapTo(column(columnName, value.Text))
	var err error
	s.settings, err = s.spec.Resolve(s.system.Settings)
	require.NoError(t, err)
	s.reconnect()
	return s
}

func newName() string { return "c" + strings.ToLower(rand.Text()[:12]) }

// reconnect goes on as another process would.
func (s *stream) reconnect() {
	target, err := s.harness.Connector.Connect(s.t.Context(), s.settings)
	s.must(err)
	s.t.Cleanup(target.Close)
	s.target = target
}

// rival returns another stream that wants the same container.
func (s *stream) rival() *stream {
	other := *s
	other.container.Owner, other.token, other.published = uuid.NewString(), "", model{}
	return &other
}

func (s *stream) batches() connector.BatchTarget {
	target, ok := s.target.(connector.BatchTarget)
	require.True(s.t, ok, "a connector that is not Scheduled makes a BatchTarget")
	return target
}

func (s *stream) eventLog() bool { return s.container.Mode == connector.EventLog }

// onlyIf skips a case that does not apply.
func (s *stream) onlyIf(applies bool, needs string) {
	if !applies {
		s.t.Skip("only for " + needs)
	}
}

func (s *stream) must(err error) {
	s.t.Helper()
	require.NoError(s.t, err)
}

// fails requires an error, and that it repeats no secret.
func (s *stream) fails(err error) error {
	s.t.Helper()
	require.Error(s.t, err)
	s.requireNoSecret(err.Error())
	return err
}

func (s *stream) requireNoSecret(text string) {
	s.t.Helper()
	for _, setting := range s.spec.Settings {
		secret := s.settings[setting.Name]
		if !setting.Secret {
			parsed, err := url.Parse(secret)
			if setting.Kind != connector.KindURL || err != nil {
				continue
			}
			secret, _ = parsed.User.Password()
		}
		if secret != "" {
			require.NotContains(s.t, text, secret, "setting %s", setting.Name)
		}
	}
}

// call is one call to the target, which can be repeated with the same arguments.
type call func(ctx context.Context) error

// withFence makes a call with the next fence, and advances the token if the call succeeds.
func (s *stream) withFence(ctx context.Context, do func(context.Context, connector.Fence) error) (call, error) {
	fence := connector.Fence{From: s.token, To: rand.Text()}
	err := do(ctx, fence)
	if err == nil && s.spec.Transactional {
		s.token = fence.To
	}
	return func(ctx context.Context) error { return do(ctx, fence) }, err
}

func (s *stream) inspect() string {
	s.t.Helper()
	checkpoint, err := s.batches().Inspect(s.t.Context(), s.container)
	s.must(err)
	return checkpoint.Token
}

func (s *stream) tryBegin(replace bool) (call, error) {
	s.must(s.harness.Connector.Validate(s.settings, s.container))
	container, load := s.container, NewLoad(replace)
	s.load, s.staged, s.unsent = load, model{}, nil
	switch {
	case s.harness.Irrevocable, s.harness.AppendsInPlace && !replace:
		s.staged = s.published
	case !replace:
		s.staged = maps.Clone(s.published)
	}
	if s.spec.NeedsDeletes && !s.eventLog() {
		s.unsent = maps.Clone(s.published)
	}
	return s.withFence(s.t.Context(), func(ctx context.Context, fence connector.Fence) error {
		return s.batches().Begin(ctx, container, load, fence)
	})
}

func (s *stream) begin(replace bool) call {
	s.t.Helper()
	again, err := s.tryBegin(replace)
	s.must(err)
	return again
}

func (s *stream) tryStage(ctx context.Context, rows ...connector.Row) (call, error) {
	container, load := s.container, s.load
	again, err := s.withFence(ctx, func(ctx context.Context, fence connector.Fence) error {
		return s.batches().Stage(ctx, container, load, connector.Batch{Fence: fence, Rows: rows})
	})
	for _, row := range s.landed(rows, err) {
		s.apply(s.staged, row)
		delete(s.unsent, row.Key)
	}
	return again, err
}

func (s *stream) stage(rows ...connector.Row) call {
	s.t.Helper()
	again, err := s.tryStage(s.t.Context(), rows...)
	s.must(err)
	return again
}

func (s *stream) publish() call {
	s.t.Helper()
	var deletes []connector.Row
	for _, record := range s.unsent {
		deletes = append(deletes, s.remove(strings.TrimPrefix(record.Values[connector.ColumnOriginEntityCode], string(codeOf("")))))
	}
	if len(deletes) > 0 {
		s.stage(deletes...)
	}
	container, load := s.container, s.load
	again, err := s.withFence(s.t.Context(), func(ctx context.Context, fence connector.Fence) error {
		return s.batches().Publish(ctx, container, load, fence)
	})
	s.must(err)
	s.published = s.staged
	return again
}

// reload runs a whole replacing load.
func (s *stream) reload(rows ...connector.Row) {
	s.t.Helper()
	s.begin(true)
	if len(rows) > 0 {
		s.stage(rows...)
	}
	s.publish()
}

func (s *stream) tryWrite(ctx context.Context, rows ...connector.Row) (call, error) {
	container := s.container
	again, err := s.withFence(ctx, func(ctx context.Context, fence connector.Fence) error {
		return s.batches().Write(ctx, container, connector.Batch{Fence: fence, Rows: rows})
	})
	s.apply(s.published, s.landed(rows, err)...)
	return again, err
}

func (s *stream) write(rows ...connector.Row) call {
	s.t.Helper()
	again, err := s.tryWrite(s.t.Context(), rows...)
	s.must(err)
	return again
}

// overwrite is the write of a repair.
func (s *stream) overwrite(rows ...connector.Row) {
	s.t.Helper()
	_, err := s.withFence(s.t.Context(), func(ctx context.Context, fence connector.Fence) error {
		return s.batches().Write(ctx, s.container, connector.Batch{Fence: fence, Rows: rows, Overwrite: true})
	})
	s.must(err)
	s.apply(s.published, rows...)
}

// landed returns the rows that a call with that result has written.
func (s *stream) landed(rows []connector.Row, err error) []connector.Row {
	if refused, ok := errors.AsType[*connector.RefusedError](err); ok && !s.spec.Transactional {
		return without(rows, refused)
	}
	if err != nil {
		return nil
	}
	return rows
}

func without(rows []connector.Row, refused *connector.RefusedError) (others []connector.Row) {
	for i, row := range rows {
		if !slices.ContainsFunc(refused.Rows, func(r connector.Refusal) bool { return r.Index == i }) {
			others = append(others, row)
		}
	}
	return others
}

// sender is tryStage or tryWrite.
type sender func(context.Context, ...connector.Row) (call, error)

// park sends rows until all have landed or been refused, and returns the keys of those refused.
func (s *stream) park(send sender, rows ...connector.Row) (parked []string) {
	s.t.Helper()
	for {
		_, err := send(s.t.Context(), rows...)
		refused, ok := errors.AsType[*connector.RefusedError](err)
		if !ok {
			s.must(err)
			return parked
		}
		require.NotEmpty(s.t, refused.Rows)
		for _, refusal := range refused.Rows {
			require.NotEmpty(s.t, refusal.Reason)
			s.requireNoSecret(refusal.Reason)
			parked = append(parked, rows[refusal.Index].Key)
		}
		if !s.spec.Transactional {
			return parked
		}
		rows = without(rows, refused)
	}
}
