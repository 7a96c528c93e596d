// Package localdb runs a private PostgreSQL, so that Sluice needs no database
// to be set up. Its folder holds:
//
//	data/     the cluster, which this package never deletes
//	init/     a cluster in the making
//	run/      the socket
//	lock      held by the process that runs the cluster
//	password  the superuser's, for TCP
package localdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	superuser = "sluice"
	loopback  = "127.0.0.1"
	// socketPort only names the socket's file when there is no TCP.
	socketPort   = 5432
	pollInterval = 20 * time.Millisecond
)

// Config says where and how to run PostgreSQL.
type Config struct {
	// Dir is a folder for this package alone. It is created if need be.
	Dir string
	// BinDir holds initdb and postgres. If it is empty, they are looked for, and failing that downloaded.
	BinDir string
	// Log receives PostgreSQL's output, most of it at debug level. Nil discards it.
	Log *slog.Logger
	// Settings override the default server settings, except those that say where to listen.
	Settings map[string]string
	// Port is a loopback TCP port, which requires a password. Zero means a Unix
	// socket only, or a free port on Windows.
	Port int
}

// Server is a running PostgreSQL.
type Server struct {
	url      string
	log      *slog.Logger
	postgres *process
	releases []func()
	stopOnce sync.Once
	stopErr  error
}

// Start creates the cluster if there is none, and returns once it accepts
// connections. The context bounds only the start; the server runs until Stop.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	if cfg.Port < 0 || cfg.Port > 65535 {
		return nil, fault.Invalid("%d is not a port; use 1 to 65535, or 0 for none", cfg.Port)
	}
	s := &Server{log: cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))}
	if err := s.start(ctx, cfg); err != nil {
		_ = s.Stop() // It could only repeat err.
		return nil, err
	}
	return s, nil
}

// URL gives a superuser's access to the database "postgres". With TCP on it holds the password.
func (s *Server) URL() string { return s.url }

// Done is closed once PostgreSQL has exited, asked to or not. Stop then tells why.
func (s *Server) Done() <-chan struct{} { return s.postgres.done }

// Stop ends all sessions, waits for a clean shutdown and frees the folder. It
// fails if PostgreSQL had crashed or had to be forced. Further calls return the same.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		if s.postgres != nil {
			s.stopErr = s.postgres.stop()
		}
		for _, release := range slices.Backward(s.releases) {
			release()
		}
	})
	return s.stopErr
}

func (s *Server) start(ctx context.Context, cfg Config) error {
	c, unlock, err := lockCluster(ctx, cfg.Dir)
	if err != nil {
		return err
	}
	s.releases = append(s.releases, unlock)

	major, err := c.major()
	if err != nil {
		return err
	}
	binDir, release, err := findBinaries(ctx, cfg.BinDir, major, s.log)
	if err != nil {
		return err
	}
	s.releases = append(s.releases, release)

	host, err := newHost(ctx, c, binDir, s.log)
	if err != nil {
		return err
	}
	s.releases = append(s.releases, host.close)

	if major == 0 {
		s.log.Info("creating the database", "dir", c.Path())
		if err := c.create(ctx, host, cfg.Settings["fsync"] != "off", s.log); err != nil {
			return fmt.Errorf("create the database in %s: %w", c.Path(), err)
		}
	}

	listen, err := s.listen(c, host, cfg.Port)
	if err != nil {
		return err
	}
	args := append([]string{"-D", host.path(dataFolder)}, settingArgs(cfg.Settings, listen)...)
	s.postgres, err = spawn(host.command("postgres", args...), s.log)
	if err != nil {
		return err
	}
	return s.awaitReady(ctx, c)
}

// listen chooses the server's addresses, sets its URL and returns the settings that go with them.
func (s *Server) listen(c cluster, host *host, port int) (map[string]string, error) {
	socket, err := host.socketFolder()
	if err != nil {
		return nil, fmt.Errorf("create a folder for PostgreSQL's socket: %w", err)
	}
	if port == 0 && socket.forClient == "" {
		port, err = FreePort()
		if err != nil {
			return nil, err
		}
	}
	settings := map[string]string{
		"port":                    strconv.Itoa(cmp.Or(port, socketPort)),
		"listen_addresses":        "",
		"unix_socket_directories": socket.forServer,
	}
	address := url.URL{Scheme: "postgres", User: url.User(superuser), Path: "/postgres"}
	query := url.Values{"sslmode": {"disable"}}
	if port == 0 {
		query.Set("host", socket.forClient)
		query.Set("port", settings["port"])
	} else {
		password, err := c.password()
		if err != nil {
			return nil, err
		}
		settings["listen_addresses"] = loopback
		address.User = url.UserPassword(superuser, password)
		address.Host = net.JoinHostPort(loopback, settings["port"])
	}
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq does not read + as a space.
	s.url = address.String()
	return settings, nil
}

// awaitReady has no time limit of its own, as recovery after a crash takes as long as it takes.
func (s *Server) awaitReady(ctx context.Context, c cluster) error {
	for {
		if pid, ready := c.postmaster(); ready && pid == s.postgres.cmd.Process.Pid {
			return nil
		}
		select {
		case <-s.postgres.done:
			return fmt.Errorf("start the database in %s: %w", c.Path(), cmp.Or(s.postgres.err, errors.New("it was shut down")))
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func settingArgs(overrides ...map[string]string) []string {
	settings := map[string]string{
		"fsync":           "on",
		"shared_buffers":  "256MB",
		"max_wal_size":    "2GB",
		"wal_level":       "logical",
		"max_connections": "200",
		"timezone":        "UTC",
		"log_line_prefix": "",
	}
	for _, override := range overrides {
		maps.Copy(settings, override)
	}
	var args []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+settings[name])
	}
	return args
}

// FreePort returns a loopback port that nothing was using a moment ago.
func FreePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
