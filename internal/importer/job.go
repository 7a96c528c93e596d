package importer

import "context"

// job is one running import.
type job struct {
	*Service
	file   *spool
	status Import
}

func (s *Service) newJob(_ context.Context, fileName string, _ Options) (*job, error) {
	return &job{Service: s, status: Import{FileName: fileName}}, nil
}

func (j *job) run(ctx context.Context) {
	j.status.State, j.status.Error = StateFailed, "this build cannot read files yet"
	_ = j.save(ctx, &j.status)
}
