package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/access/secret"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/upkeep"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/connection"
)

const (
	// keyInterval is how often a server says which key it has.
	keyInterval = 2 * time.Second
	// keyPatience is how long a silent server counts as running.
	keyPatience = 30 * time.Second
)

// keyKeeper re-encrypts the stored secrets with this server's key, once every running server has that key. Until then all servers
// encrypt with the old key. So a rolling restart can change the key, and no server fails to read a secret.
type keyKeeper struct {
	pool    *pgxpool.Pool
	catalog *catalog.Catalog
	box     *secret.Box
	// resealers re-encrypt the secrets of each service that stores some.
	resealers []func(context.Context, *catalog.Tx) error
	log       *slog.Logger
	serverID  string
	// waiting is true while the secrets are under the previous key.
	waiting bool
	// The server has reached the database without a long gap from steadySince to lastSeen.
	steadySince, lastSeen time.Time
}

func newBox(config Config) (*secret.Box, error) {
	box, err := secret.NewBox(config.SecretKey)
	if err != nil {
		return nil, fmt.Errorf("SLUICE_SECRET_KEY: %w", err)
	}
	if config.PreviousSecretKey == "" {
		return box, nil
	}
	previous, err := secret.NewBox(config.PreviousSecretKey)
	if err != nil {
		return nil, fmt.Errorf("SLUICE_SECRET_KEY_PREVIOUS: %w", err)
	}
	return box.WithPrevious(previous), nil
}

func newKeyKeeper(pool *pgxpool.Pool, definitions *catalog.Catalog, box *secret.Box, log *slog.Logger, targets *target.Service, connections *connection.Service) *keyKeeper {
	return &keyKeeper{
		pool: pool, catalog: definitions, box: box, log: log, serverID: rand.Text(),
		resealers: []func(context.Context, *catalog.Tx) error{targets.Reseal, connections.Reseal},
	}
}

// join records which key this server has. It fails if the secrets have just moved to a key that the server lacks.
func (k *keyKeeper) join(ctx context.Context) error {
	k.waiting = true
	if err := k.heartbeat(ctx); err != nil {
		return err
	}
	if k.waiting {
		k.log.Info("the stored secrets will move to the new key once every running server has it")
	}
	return nil
}

// run repeats the heartbeat until ctx ends, and then removes the server's row from key_holder.
func (k *keyKeeper) run(ctx context.Context) {
	upkeep.Chore{Name: "looking after the secret key", Interval: keyInterval, Do: k.heartbeat}.Repeat(ctx, k.log)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = k.pool.Exec(ctx, "delete from key_holder where server_id = $1", k.serverID) // Otherwise the row goes stale.
}

func (k *keyKeeper) heartbeat(ctx context.Context) error {
	_, err := k.pool.Exec(ctx, "insert into key_holder (server_id, fingerprint) values ($1, $2) on conflict (server_id) do update set seen_at = now()",
		k.serverID, k.box.Fingerprint())
	if err != nil {
		return fault.Wrap(err, "record this server's key")
	}
	if time.Since(k.lastSeen) > keyPatience/2 {
		k.steadySince = time.Now()
	}
	k.lastSeen = time.Now()
	// Remove silent servers only after a steady period. After a database outage every server looks silent, and needs time to report
	// again.
	if time.Since(k.steadySince) > keyPatience/2 {
		_, err = k.pool.Exec(ctx, "delete from key_holder where seen_at < now() - $1::interval", keyPatience)
	}
	if err != nil || !k.waiting {
		return fault.Wrap(err, "remove stopped servers")
	}
	return k.catalog.Change(ctx, func(tx *catalog.Tx) error { return k.rotate(ctx, tx) })
}

func (k *keyKeeper) rotate(ctx context.Context, tx *catalog.Tx) error {
	stored, err := tx.SealingKey(ctx, k.box)
	if err != nil {
		return err
	}
	if stored.Fingerprint() == k.box.Fingerprint() {
		k.waiting = false
		return nil
	}
	var others bool
	err = tx.QueryRow(ctx, "select exists (select from key_holder where fingerprint <> $1)", k.box.Fingerprint()).Scan(&others)
	if err != nil || others {
		return fault.Wrap(err, "look for servers with another key")
	}
	if err := tx.ResealInstallation(ctx, k.box); err != nil {
		return err
	}
	for _, reseal := range k.resealers {
		if err := reseal(ctx, tx); err != nil {
			return err
		}
	}
	tx.AfterCommit(func(context.Context) error {
		k.waiting = false
		k.log.Info("the stored secrets have moved to the new key; SLUICE_SECRET_KEY_PREVIOUS is no longer needed")
		return nil
	})
	return access.Audit(access.AsSluice(ctx), tx, access.Resource{Kind: access.KindSecretKey, ID: "secret-key", Name: "secret key"}, "rotate", nil, nil)
}
