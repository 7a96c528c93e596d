package importer_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

type options = importer.Options

// server is an importer on a database of its own. Its imports default to the type /C and the key id.
type server struct {
	*importer.Service
	t     *testing.T
	pool  *pgxpool.Pool
	store *record.Store
}

func newServer(t *testing.T) *server {
	t.Helper()
	return serverOn(t, pgtest.NewPool(t))
}

func serverOn(t *testing.T, pool *pgxpool.Pool) *server {
	t.Helper()
	store := record.NewStore(pool, func() {})
	s := &server{importer.New(pool, store, slog.New(slog.NewTextHandler(t.Output(), nil))), t, pool, store}
	t.Cleanup(s.Close)
	return s
}

func (s *server) try(name, content string, opts options) (*importer.Import, error) {
	if opts.EntityType == "" {
		opts.EntityType = "C"
	}
	if opts.Key == nil {
		opts.Key = []string{"id"}
	}
	return s.Start(s.t.Context(), name, strings.NewReader(content), opts)
}

func (s *server) start(name, content string, opts options) string {
	s.t.Helper()
	started, err := s.try(name, content, opts)
	require.NoError(s.t, err)
	return started.ID
}

func (s *server) await(id string, reached func(*importer.Import) bool) (i *importer.Import) {
	s.t.Helper()
	var err error
	require.Eventually(s.t, func() bool {
		i, err = s.Get(s.t.Context(), id)
		return err != nil || reached(i)
	}, 2*time.Minute, 5*time.Millisecond)
	require.NoError(s.t, err)
	return i
}

func finished(i *importer.Import) bool { return i.FinishedAt != nil }

func (s *server) load(name, content string, opts options) *importer.Import {
	s.t.Helper()
	i := s.await(s.start(name, content, opts), finished)
	require.Equal(s.t, importer.StateDone, i.State, "%s %v", i.Error, i.Problems)
	return i
}

// refuse requires that the import fails, and changes neither records nor keys.
func (s *server) refuse(name, content string, opts options) *importer.Import {
	s.t.Helper()
	head, keys := s.head(), s.keys()
	i := s.await(s.start(name, content, opts), finished)
	require.Equal(s.t, importer.StateFailed, i.State)
	require.Equal(s.t, head, s.head())
	require.Equal(s.t, keys, s.keys())
	return i
}

func (s *server) head() int64 {
	s.t.Helper()
	head, err := s.store.Head(s.t.Context())
	require.NoError(s.t, err)
	return head
}

func (s *server) keys() map[string]value.Type {
	s.t.Helper()
	catalog, err := s.store.Catalog(s.t.Context(), s.pool)
	require.NoError(s.t, err)
	types := map[string]value.Type{}
	for _, key := range catalog.Keys() {
		types[key.Name] = key.Type
	}
	return types
}

func (s *server) record(code string) *record.Record {
	s.t.Helper()
	r, err := s.store.Find(s.t.Context(), []string{code})
	require.NoError(s.t, err)
	return r[0]
}

// values returns the properties of /C#import:KEY.
func (s *server) values(key string) map[string]string {
	s.t.Helper()
	return s.record("/C#import:" + key).Properties
}

func (s *server) exists(code string) bool {
	_, err := s.store.Find(s.t.Context(), []string{code})
	return err == nil
}

// places returns the problems without their messages.
func places(i *importer.Import) []importer.Problem {
	var list []importer.Problem
	for _, p := range i.Problems {
		list = append(list, importer.Problem{Line: p.Line, Column: p.Column})
	}
	return list
}

func notices(i *importer.Import) string { return strings.Join(i.Notices, "\n") }
