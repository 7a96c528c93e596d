// Package server puts Sluice together and runs it: the database, the services, the jobs and HTTP.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/server/datadir"
	"github.com/sluice/sluice/internal/server/localdb"
)

// graceTime is how long requests, and then jobs, get to finish at shutdown.
const graceTime = 5 * time.Second

// Server is a running Sluice.
type Server struct {
	// URL is where it can be reached from this machine.
	URL string

	config   Config
	dir      *datadir.Dir
	tls      *tls.Config
	services *services
	failed   chan error
	// closers stop what start has started. They run in reverse order.
	closers []func(context.Context) error
}

// Start returns once the server is ready. ctx bounds only the start.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config, failed: make(chan error, 2)}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	s.dir, err = s.config.complete()
	if err != nil {
		return err
	}
	s.tls, err = s.config.loadTLS()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.URL = s.localURL(listener.Addr().(*net.TCPAddr))
	s.config.PublicURL = cmp.Or(s.config.PublicURL, s.URL)
	s.onClose(func() { _ = listener.Close() })

	pool, err := s.openDatabase(ctx)
	if err != nil {
		return err
	}
	s.services, err = newServices(ctx, s.config, s.dir, pool)
	if err != nil {
		return err
	}
	stop, err := s.services.start(ctx)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stop)
	s.serve(listener, s.services.routes(pool))
	return nil
}

func (s *Server) openDatabase(ctx context.Context) (*pgxpool.Pool, error) {
	if s.config.DatabaseURL == "" {
		own, err := localdb.Start(ctx, localdb.Config{Dir: s.dir.Path("postgres"), BinDir: s.config.PostgresBinDir, Log: s.config.Log})
		if err != nil {
			return nil, err
		}
		s.config.DatabaseURL = own.URL()
		s.closers = append(s.closers, func(context.Context) error { return own.Stop() })
		go func() {
			<-own.Done()
			s.failed <- errors.New("Sluice's own PostgreSQL has stopped")
		}()
	}
	pool, err := database.Open(ctx, s.config.DatabaseURL)
	if err == nil {
		s.onClose(pool.Close)
	}
	return pool, err
}

func (s *Server) serve(listener net.Listener, handler http.Handler) {
	requests, abandon := context.WithCancel(context.Background())
	web := &http.Server{
		Handler:           handler,
		TLSConfig:         s.tls,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	go func() { s.failed <- accept(web, listener) }()
	s.closers = append(s.closers, func(ctx context.Context) error {
		defer abandon()
		s.services.api.EndSubscriptions()
		defer s.services.api.AwaitWebSockets(ctx)
		if web.Shutdown(ctx) != nil {
			return web.Close()
		}
		return nil
	})
}

func (s *Server) localURL(address *net.TCPAddr) string {
	host := address.IP
	if host.IsUnspecified() {
		host = net.IPv4(127, 0, 0, 1)
	}
	scheme := "http://"
	if s.tls != nil {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host.String(), strconv.Itoa(address.Port))
}

func (s *Server) onClose(undo func()) {
	s.closers = append(s.closers, func(context.Context) error {
		undo()
		return nil
	})
}

// Wait returns nil when ctx ends, or an error if the server cannot go on. Close must follow.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// Close stops taking requests, lets those in progress and running jobs finish, and stops the rest.
func (s *Server) Close() (err error) {
	for _, undo := range slices.Backward(s.closers) {
		ctx, cancel := context.WithTimeout(context.Background(), graceTime)
		err = errors.Join(err, undo(ctx))
		cancel()
	}
	s.closers = nil
	return err
}
