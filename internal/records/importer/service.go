package importer

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// MaxFileBytes bounds an imported file.
	MaxFileBytes = 2 << 30
	// maxRunning imports work at once on a server. Others wait as CHECKING.
	maxRunning = 4
)

var (
	errClosed   = fault.Conflict("the server stopped during this import; run it again")
	errTooLarge = fault.Limit("the file is larger than the %d GiB that an import takes; split it", MaxFileBytes>>30)
)

// Service runs imports, and reports on those of every server.
type Service struct {
	pool  *pgxpool.Pool
	store *record.Store
	log   *slog.Logger

	slots chan struct{}
	// mu keeps a job from starting while Close waits for the jobs.
	mu       sync.Mutex
	lifetime context.Context
	stop     context.CancelCauseFunc
	jobs     sync.WaitGroup
}

// New returns the service on a migrated database.
func New(pool *pgxpool.Pool, store *record.Store, log *slog.Logger) *Service {
	s := &Service{pool: pool, store: store, log: log, slots: make(chan struct{}, maxRunning)}
	s.lifetime, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Start checks the options and takes the file in. The import then goes on in
// the background, whatever becomes of ctx.
func (s *Service) Start(ctx context.Context, fileName string, file io.Reader, opts Options) (*Import, error) {
	j, err := s.newJob(ctx, fileName, opts)
	if err != nil {
		return nil, err
	}
	if sized, ok := file.(interface{ Size() int64 }); ok && sized.Size() > MaxFileBytes {
		return nil, errTooLarge
	}
	j.file, err = newSpool(file)
	if err != nil {
		return nil, err
	}
	started, err := s.launch(ctx, j)
	if err != nil {
		j.file.discard()
	}
	return started, err
}

func (s *Service) launch(ctx context.Context, j *job) (*Import, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return nil, errClosed
	}
	j.status.Total = j.file.size
	if err := s.insert(ctx, &j.status); err != nil {
		return nil, err
	}
	started := j.status
	s.jobs.Go(func() {
		defer j.file.discard()
		j.run(s.lifetime)
	})
	return &started, nil
}

// Close ends this server's running imports, marks them failed, and waits for that.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop(errClosed)
	s.mu.Unlock()
	s.jobs.Wait()
}

// spool is an uploaded file, kept on disk to be read more than once.
type spool struct {
	*os.File
	size   int64
	linked bool
}

func newSpool(upload io.Reader) (*spool, error) {
	file, err := os.CreateTemp("", "sluice-import-")
	if err != nil {
		return nil, fmt.Errorf("spool the upload: %w", err)
	}
	// Where an open file can do without its name, not even a crash leaves the data behind.
	s := &spool{File: file, linked: os.Remove(file.Name()) != nil}
	s.size, err = io.Copy(file, io.LimitReader(upload, MaxFileBytes+1))
	if err == nil && s.size > MaxFileBytes {
		err = errTooLarge
	}
	if err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

func (s *spool) discard() {
	_ = s.Close()
	if s.linked {
		_ = os.Remove(s.Name())
	}
}
