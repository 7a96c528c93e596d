package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/internal/access/openid"
	"github.com/sluice/sluice/internal/server/datadir"
)

// The defaults of Config.
const (
	DefaultListen         = "127.0.0.1:8080"
	DefaultHealthInterval = time.Minute
	DefaultHistory        = 30 * 24 * time.Hour
)

// Config says how to run a server. A zero field has its default.
type Config struct {
	Listen string
	// DataDir holds the generated secrets and, without a DatabaseURL, the server's own PostgreSQL.
	DataDir     string
	DatabaseURL string
	// PostgresBinDir holds the programs of the server's own PostgreSQL.
	PostgresBinDir string
	// ExportDir is the folder that file targets' paths lie under.
	ExportDir      string
	HealthInterval time.Duration
	// History is how long superseded versions, logs and health checks are kept.
	History time.Duration
	// AdminToken and SecretKey are generated into DataDir if they are not given.
	AdminToken, SecretKey string
	// PreviousSecretKey is the key that SecretKey replaces.
	PreviousSecretKey string
	// TLSCert and TLSKey are PEM files. With them the server speaks https.
	TLSCert, TLSKey string
	// PublicURL is where browsers reach the server; by default, where it listens.
	PublicURL string
	// OIDC turns signing in on, if it has an issuer.
	OIDC openid.Config

	Version string
	Log     *slog.Logger
}

func (c *Config) complete() (dir *datadir.Dir, err error) {
	if c.HealthInterval < 0 || c.History < 0 {
		return nil, errors.New("the health interval and the history cannot be negative")
	}
	dir, err = datadir.Open(cmp.Or(c.DataDir, datadir.Default()))
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	c.Listen, c.ExportDir = cmp.Or(c.Listen, DefaultListen), cmp.Or(c.ExportDir, dir.Path("exports"))
	c.HealthInterval, c.History = cmp.Or(c.HealthInterval, DefaultHealthInterval), cmp.Or(c.History, DefaultHistory)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.AdminToken == "" {
		c.AdminToken, err = dir.AdminToken()
		if err != nil {
			return nil, err
		}
	}
	if c.SecretKey == "" {
		c.SecretKey, err = dir.SecretKey()
	}
	return dir, err
}
