package connectortest

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
)

// run is one scheduled export.
type run struct{ id, name string }

func (s *stream) files() connector.FileTarget {
	target, ok := s.target.(connector.FileTarget)
	require.True(s.t, ok, "a Scheduled connector makes a FileTarget")
	return target
}

// nextRun returns a run with a later data time than any before it.
func (s *stream) nextRun() run {
	s.must(s.harness.Connector.Validate(s.settings, s.container))
	s.position++
	name, err := s.files().FileName("0a1b2c3d", s.container, time.Date(2026, 3, int(s.position), 0, 0, 0, 0, time.UTC))
	s.must(err)
	return run{id: uuid.NewString(), name: name}
}

func (s *stream) export(ctx context.Context, r run, batches iter.Seq2[[]connector.Row, error]) (connector.File, error) {
	return s.files().Export(ctx, s.container, r.id, r.name, batches)
}

// thenCall yields batches and then, as the file must still be unfinished, asks last how the rows end.
func thenCall(last func() error, batches ...[]connector.Row) iter.Seq2[[]connector.Row, error] {
	return func(yield func([]connector.Row, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
		if err := last(); err != nil {
			yield(nil, err)
		}
	}
}

func only(rows ...connector.Row) iter.Seq2[[]connector.Row, error] {
	return thenCall(func() error { return nil }, rows)
}

func (s *stream) verifyFile(r run, rows ...connector.Row) {
	s.t.Helper()
	want := model{}
	s.apply(want, rows...)
	s.compare(s.container, want, s.system.ReadFile(s.t, s.container, r.name))
}

// exportAndVerify exports the rows that the format can hold, and returns the keys of the others.
func (s *stream) exportAndVerify(rows []connector.Row) (parked []string) {
	s.t.Helper()
	var held []connector.Row
	for _, row := range rows {
		if s.files().Refuse(s.container, &row) != "" {
			parked = append(parked, row.Key)
		} else {
			held = append(held, row)
		}
	}
	r := s.nextRun()
	_, err := s.export(s.t.Context(), r, only(held...))
	s.must(err)
	s.verifyFile(r, held...)
	return parked
}

func exportsAWholeFile(s *stream) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	require.True(s.t, s.files().NextRun(now).After(now))

	s.exportEdgesAndCodes(true)
	rows := append(numbered(2000, s.insert), linked(s.insert("a"), edge("x", map[string]string{"since": "2020"})))
	if s.eventLog() {
		rows = append(rows, s.update("a", "second"), s.remove("a"))
	}
	r := s.nextRun()
	file, err := s.export(s.t.Context(), r, thenCall(func() error {
		require.NotContains(s.t, s.system.List(s.t), r.name, "a file appears only when it is whole")
		return nil
	}, rows[:1500], rows[1500:]))
	s.must(err)
	require.Positive(s.t, file.Bytes)
	require.NotEmpty(s.t, file.Location)
	s.requireNoSecret(file.Location)
	require.Equal(s.t, []string{r.name}, s.system.List(s.t))
	s.verifyFile(r, rows...)
	s.exportAndVerify(nil)
}

func leavesTheFileOfARepeatedRun(s *stream) {
	r, row := s.nextRun(), s.insert("a")
	first, err := s.export(s.t.Context(), r, only(row))
	s.must(err)

	s.reconnect()
	readAll := false
	second, err := s.export(s.t.Context(), r, thenCall(func() error {
		readAll = true
		return nil
	}, []connector.Row{row}))
	s.must(err)
	require.True(s.t, readAll, "a repeated run still reads all batches")
	require.Equal(s.t, first, second)
	require.Equal(s.t, []string{r.name}, s.system.List(s.t))
	s.verifyFile(r, row)
}

func publishesNothingIfTheRowsFail(s *stream) {
	r, rows, broken := s.nextRun(), numbered(100, s.insert), errors.New("the rows cannot be read")
	_, err := s.export(s.t.Context(), r, thenCall(func() error { return broken }, rows))
	require.ErrorIs(s.t, s.fails(err), broken)
	require.Empty(s.t, s.system.List(s.t))

	_, err = s.export(s.t.Context(), r, only(rows...))
	s.must(err)
	s.verifyFile(r, rows...)
}

func exportsAfterAnOutage(s *stream) {
	s.onlyIf(s.system.Outage != nil, "a target across a network")
	r, row := s.nextRun(), s.insert("a")
	s.outlast(func(ctx context.Context) error {
		_, err := s.export(ctx, r, only(row))
		return err
	})
	s.verifyFile(r, row)
}
