package importer_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
)

// holdImport starts an import that waits, as STORING, behind a transaction which declares keys.
func (s *server) holdImport(keys ...field.Field) (id string, release func()) {
	s.t.Helper()
	ctx := s.t.Context()
	tx, err := s.pool.Begin(ctx)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	_, err = s.store.Declare(ctx, tx, keys, record.Conversion{})
	require.NoError(s.t, err)
	id = s.start("c.csv", numbered(1, 3), options{})
	s.await(id, func(i *importer.Import) bool { return i.State == importer.StateStoring })
	return id, func() { require.NoError(s.t, tx.Commit(ctx)) }
}

func (s *server) storing() bool {
	s.t.Helper()
	storing, err := s.InProgress(s.t.Context())
	require.NoError(s.t, err)
	return storing
}

func TestAnotherServerSeesAnImportUntilItIsPruned(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	other := serverOn(t, s.pool)
	id, release := s.holdImport()
	require.True(t, other.storing())
	require.NoError(t, other.Prune(t.Context(), 0))
	release()
	require.EqualValues(t, 3, other.await(id, finished).Created)
	require.False(t, other.storing())

	require.NoError(t, other.Prune(t.Context(), time.Hour))
	other.await(id, finished)
	require.NoError(t, other.Prune(t.Context(), 0))
	for _, unknown := range []string{id, "nonsense"} {
		_, err := other.Get(t.Context(), unknown)
		require.True(t, fault.Has(err, fault.CodeNotFound))
	}
}

func TestCloseFailsRunningImports(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id, _ := s.holdImport()
	s.Close()
	i, err := s.Get(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, importer.StateFailed, i.State)
	require.Contains(t, i.Error, "run it again")
	_, err = s.try("c.csv", "id\n", options{})
	require.True(t, fault.Has(err, fault.CodeConflict))
}

func TestAnImportWhoseServerDiedHasFailed(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id := uuid.NewString()
	_, err := s.pool.Exec(t.Context(),
		"insert into record_import (id, file_name, state, heartbeat_at) values ($1, 'c.csv', 'STORING', now() - interval '1 minute')", id)
	require.NoError(t, err)
	require.False(t, s.storing())
	i := s.await(id, finished)
	require.Equal(t, importer.StateFailed, i.State)
	require.Contains(t, i.Error, "run it again")
}

func TestAnImportNeverRetypesAKeyDeclaredMeanwhile(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	id, release := s.holdImport(field.Field{Name: "c.n", Type: value.Integer})
	release()
	require.Contains(t, s.await(id, finished).Error, "c.n was registered with another type")
	require.Equal(t, map[string]value.Type{"c.n": value.Integer}, s.keys())
}

func TestABrokenOrOversizeUploadStartsNothing(t *testing.T) {
	t.Parallel()
	upload := io.MultiReader(strings.NewReader("id\n1\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	s, opts := newServer(t), options{EntityType: "C", Key: []string{"id"}}
	_, err := s.Start(t.Context(), "c.csv", upload, opts)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	_, err = s.Start(t.Context(), "c.csv", io.NewSectionReader(strings.NewReader(""), 0, importer.MaxFileBytes+1), opts)
	require.True(t, fault.Has(err, fault.CodeLimit))
}
