package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/access/openid"
	"github.com/sluice/sluice/internal/base/admission"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/feature"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/datastream/typedstream"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/explain"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/export/verify"
	"github.com/sluice/sluice/internal/monitor"
	"github.com/sluice/sluice/internal/records/erase"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/records/recordservice"
	"github.com/sluice/sluice/internal/records/vocabulary"
	"github.com/sluice/sluice/internal/server/datadir"
	"github.com/sluice/sluice/jobs"
)

// services is everything between the database and HTTP, wired together.
type services struct {
	graph.Services
	config   Config
	pool     *pgxpool.Pool
	api      *graph.Handler
	room     *admission.Room
	site     *site
	provider *openid.Provider
	keys     *keyKeeper
	store    *record.Store
	engine   *delivery.Engine
	witness  delivery.Witness
	planner  exportstream.Planner
	importer *importer.Service
	queue    *jobs.Queue
}

func newServices(ctx context.Context, config Config, dir *datadir.Dir, pool *pgxpool.Pool) (*services, error) {
	box, err := newBox(config)
	if err != nil {
		return nil, err
	}
	definitions := catalog.New(pool)
	installation, err := definitions.Installation(ctx, box)
	if err != nil {
		return nil, err
	}
	s := &services{config: config, pool: pool, witness: dir.Number("pulse-" + installation.ID)}
	if err := s.prepareSignIn(); err != nil {
		return nil, err
	}
	s.Access = access.New(pool, definitions, config.AdminToken, config.Log)
	s.queue, err = jobs.NewQueue(pool, atLeast(config.Log, slog.LevelWarn))
	if err != nil {
		return nil, err
	}
	s.store = record.NewStore(pool, func() { s.engine.Wake() })
	s.importer = importer.New(pool, s.store, config.Log)
	compiler := transform.Compiler{Store: s.store, HashKey: installation.HashKey, Pool: pool}
	s.Targets = target.NewService(pool, definitions, s.queue, box, append(connectors(config), sluicedb.Stream{Pool: pool}), config.Log)
	s.engine = delivery.New(pool, s.queue, config.Log)
	controls, reports := s.engine.Controls, s.engine.Reports
	kinds := connectionKinds(config, sluicedb.Records{Pool: pool, Store: s.store})

	s.Streams = stream.NewService(pool, definitions, s.store, controls, reports, compiler)
	s.Exports = exportstream.NewService(pool, definitions, s.Streams, s.store, controls, reports, s.Targets, compiler, installation.ID)
	s.TypedStreams = typedstream.NewService(pool, definitions, s.Streams, controls)
	s.Flows = lifecycle.NewService(pool, definitions, controls, reports)
	s.Connections = connection.NewService(pool, definitions, s.engine, controls, reports, s.Flows, s.Streams, s.Targets, box, kinds, installation.ID, config.Log)
	s.Pipelines = pipeline.NewService(pool, definitions, controls, s.Flows, s.Streams, s.TypedStreams)
	s.Verifier = verify.NewService(pool, definitions, s.store, s.engine, controls, reports, compiler, s.Targets, s.Streams, s.queue, config.Log)
	s.Eraser = erase.NewService(pool, definitions, s.store, s.engine.Purger, compiler, s.Targets, s.Connections, s.queue, config.Log)
	s.Records = recordservice.NewService(pool, s.store, s.importer)
	s.Terms = term.NewService(pool, definitions, s.store, s.Exports)
	s.Vocabularies = vocabulary.NewService(pool, definitions, s.store, s.Terms, s.Exports)
	s.Manifests = manifest.NewService(pool, definitions, s.Vocabularies, s.Targets, s.Terms, s.Streams, s.Exports, s.Flows, s.Connections, s.Pipelines)
	s.Explainer = explain.NewService(pool, s.store, reports, compiler, s.Streams, s.Exports, s.Terms, s.Manifests)
	s.Features = feature.NewService(pool, definitions)
	s.Monitor = monitor.NewService(pool, s.Streams, s.Targets, s.Connections, reports, config.Log)

	// These calls register services with the services that they depend on, so they cannot be constructor arguments.
	s.Streams.SetKinds(s.Exports, s.TypedStreams)
	s.TypedStreams.Attach(s.Exports, s.Connections, s.Pipelines)
	s.Targets.Notify(s.Exports, s.Connections)
	s.planner = exportstream.Planner{Compiler: compiler, Targets: s.Targets, Importing: s.importer.InProgress}
	s.engine.Planners = delivery.Planners{Exports: s.planner, Sinks: s.Connections, Sources: s.Connections.RunSource, Pipelines: s.Pipelines.Run}

	s.Version = config.Version
	s.room = admission.NewRoom()
	s.api = graph.NewHandler(&s.Services, s.room, config.Log)
	s.keys = newKeyKeeper(pool, definitions, box, config.Log, s.Targets, s.Connections)
	return s, s.keys.join(ctx)
}

// start begins the background work. stop lets jobs finish until its context ends.
func (s *services) start(ctx context.Context) (stop func(context.Context) error, err error) {
	if err := s.engine.DoubtTargets(ctx, s.witness); err != nil {
		return nil, err
	}
	if err := s.Pipelines.Upgrade(ctx); err != nil {
		return nil, err
	}
	// So far feeds have read only what was sent already. From here on they deliver, and must look for hidden values first.
	s.planner.Compiler.Relink = s.Exports.Relink
	s.engine.Exports = s.planner
	work := jobs.Services{Engine: s.engine, Verifier: s.Verifier, Eraser: s.Eraser, Targets: s.Targets, IndexTimes: s.Exports.IndexTimes, Prune: s.prune}
	if err := s.queue.Start(ctx, work); err != nil {
		return nil, fmt.Errorf("start the job queue: %w", err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	loops.Go(func() { s.engine.Run(ctx) })
	loops.Go(func() { s.engine.KeepPulse(ctx, s.witness) })
	loops.Go(func() { s.Exports.KeepTime(ctx, s.queue, s.config.Log) })
	loops.Go(func() { s.Monitor.Run(ctx) })
	loops.Go(func() { s.Verifier.Run(ctx) })
	loops.Go(func() { s.Eraser.Run(ctx) })
	loops.Go(func() { s.Access.Run(ctx) })
	loops.Go(func() { s.keys.run(ctx) })
	loops.Go(func() { s.Targets.Watch(ctx, s.config.HealthInterval) })
	return func(ctx context.Context) error {
		s.importer.Close()
		s.engine.EndSources()
		err := s.queue.Stop(ctx) // Before the heartbeat stops, so that no other server takes over a running job.
		cancel()
		loops.Wait()
		s.Targets.Close()
		return err
	}, nil
}

func (s *services) prune(ctx context.Context) error {
	history := s.config.History
	_, err := s.store.Prune(ctx, history, verify.OldestPin)
	return errors.Join(err, s.engine.Prune(ctx, history), s.Targets.Prune(ctx, history), s.importer.Prune(ctx, history),
		streamlog.PruneAll(ctx, s.pool), s.Connections.Prune(ctx), s.Pipelines.Prune(ctx), s.Verifier.Prune(ctx, history))
}

// atLeast returns a logger that drops what is below a level, for libraries that say much.
func atLeast(log *slog.Logger, level slog.Level) *slog.Logger {
	return slog.New(levelFilter{log.Handler(), level})
}

type levelFilter struct {
	slog.Handler
	level slog.Level
}

func (f levelFilter) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= f.level && f.Handler.Enabled(ctx, level)
}
