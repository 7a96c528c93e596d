package connectortest

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

func passesItsCheck(s *stream) {
	s.must(s.target.Check(s.t.Context()))
	location, err := s.harness.Connector.Locate(s.settings)
	s.must(err)
	require.NotEmpty(s.t, location)
	s.requireNoSecret(location)
}

func namesEachMissingSetting(s *stream) {
	for _, setting := range s.spec.Settings {
		require.NotEmpty(s.t, setting.Help, "setting %s", setting.Name)
		if !setting.Required || setting.Default != "" {
			continue
		}
		given := maps.Clone(s.system.Settings)
		delete(given, setting.Name)
		_, err := s.spec.Resolve(given)
		faults := fault.List(s.fails(err))
		require.Len(s.t, faults, 1)
		require.Equal(s.t, []string{setting.Name}, faults[0].Path)
	}
}

// The errors of URL parsers tend to repeat their input.
func keepsSecretsOutOfErrors(s *stream) {
	const secret = "never-to-be-repeated"
	tried := false
	for _, setting := range s.spec.Settings {
		if setting.Kind != connector.KindURL || s.settings[setting.Name] == "" {
			continue
		}
		for _, malformed := range []string{"://user:" + secret + "@127.0.0.1/x", "x://user:" + secret + "/@127.0.0.1/%zz"} {
			given := maps.Clone(s.settings)
			given[setting.Name], tried = malformed, true
			_, err := s.harness.Connector.Locate(given)
			require.NotContains(s.t, s.fails(err).Error(), secret)
			require.NotEmpty(s.t, fault.List(err), "%v is a fault", err)
			require.Equal(s.t, []string{setting.Name}, fault.List(err)[0].Path)
		}
	}
	s.onlyIf(tried, "settings with a URL")
}

// replay repeats a call from another process, as after a crash that lost its result.
func (s *stream) replay(again call) {
	s.t.Helper()
	s.reconnect()
	if err := again(s.t.Context()); s.spec.Transactional {
		require.ErrorIs(s.t, s.fails(err), connector.ErrFenced)
		require.Equal(s.t, s.token, s.inspect())
	} else {
		s.must(err)
	}
}

func survivesReplay(s *stream) {
	s.exportEdgesAndCodes(true)
	for range 2 { // The second load has rows to replace.
		s.replay(s.begin(true))
		s.replay(s.stage(linked(s.insert("a"), edge("x", nil)), s.insert("b")))
		s.replay(s.publish())
		s.verify()
		s.replay(s.write(linked(s.update("a", "second"), edge("y", nil)), s.remove("b"), s.insert("c")))
		s.verify()
	}
}

func ignoresAStaleWorker(s *stream) {
	s.onlyIf(s.spec.Transactional || s.harness.Versioned && !s.eventLog(), "a target that can tell a stale write")
	begin := s.begin(true)
	stage := s.stage(s.insert("a"), s.insert("b"))
	publish := s.publish()
	stale := *s
	stale.published = model{}
	late := []connector.Row{s.update("a", "stale"), s.update("b", "stale")}
	s.write(s.update("a", "newer"), s.remove("b"))

	_, err := stale.tryWrite(s.t.Context(), late...)
	if s.spec.Transactional {
		require.ErrorIs(s.t, s.fails(err), connector.ErrFenced)
		for _, again := range []call{begin, stage, publish} {
			s.replay(again)
		}
	} else {
		s.must(err)
	}
	s.verify()
}

// outlast requires that try fails with a retryable error during an outage, and succeeds after it.
func (s *stream) outlast(try func(context.Context) error) {
	s.t.Helper()
	s.system.Outage.Cut()
	for _, during := range []func(context.Context) error{try, s.target.Check} {
		ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Second)
		err := s.fails(during(ctx))
		cancel()
		_, refused := errors.AsType[*connector.RefusedError](err)
		final := refused || errors.Is(err, connector.ErrFenced) || errors.Is(err, connector.ErrLost) || fault.List(err) != nil
		require.False(s.t, final, "an outage was reported as: %v", err)
	}
	s.system.Outage.Restore()

	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	for retry := time.Tick(50 * time.Millisecond); ; <-retry {
		if err := try(ctx); err == nil || ctx.Err() != nil {
			s.must(err)
			break
		}
	}
	s.must(s.target.Check(ctx))
}

func recoversFromAnOutage(s *stream) {
	s.onlyIf(s.system.Outage != nil, "a target across a network")
	send := func(send sender, rows ...connector.Row) {
		s.outlast(func(ctx context.Context) error {
			_, err := send(ctx, rows...)
			return err
		})
	}
	s.begin(true)
	s.stage(s.insert("a"))
	send(s.tryStage, s.insert("b"))
	s.publish()
	send(s.tryWrite, s.update("a", "second"), s.remove("b"))
	s.verify()
}

func refusesOneRow(s *stream) {
	s.onlyIf(s.system.Refuse != nil, "a target that can refuse a row")
	const poison = "poison"
	s.exportEdgesAndCodes(true)
	s.reload(s.insert("0"), s.insert("2"))
	s.system.Refuse(s.t, s.container, columnName, poison)
	batch := func() []connector.Row {
		rows := numbered(5, s.insert)
		rows[2] = linked(s.update("2", poison), edge("x", nil))
		return rows
	}

	rows := batch()
	if s.spec.Transactional {
		_, err := s.tryWrite(s.t.Context(), rows...)
		require.ErrorAs(s.t, s.fails(err), new(*connector.RefusedError))
		require.Equal(s.t, s.token, s.inspect())
		s.verify()
	}
	require.Equal(s.t, []string{rows[2].Key}, s.park(s.tryWrite, rows...))
	s.verify()
	s.write(s.update("2", "corrected"))
	s.verify()

	// A load may escape the rule by making the container anew, but must not fail on it.
	s.begin(true)
	require.Subset(s.t, []string{rows[2].Key}, s.park(s.tryStage, batch()...))
	s.publish()
	s.verify()
}
