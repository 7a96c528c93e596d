package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/access/secret"
	"github.com/sluice/sluice/internal/base/fault"
)

// Installation is what all servers on one database share.
type Installation struct {
	// ID marks the tables and indexes that this installation makes.
	ID string
	// HashKey is the key of the hash action. It is random and stored sealed, so it outlasts a change of the secret key.
	HashKey []byte
}

// Installation returns the installation, making it on first use. It fails if box has the wrong key.
func (c *Catalog) Installation(ctx context.Context, box *secret.Box) (Installation, error) {
	var installation Installation
	var sealed []byte
	err := c.pool.QueryRow(ctx, `insert into installation (id, hash_key) values ($1, $2)
		on conflict (singleton) do update set singleton = true returning id, hash_key`,
		strings.ToLower(rand.Text()[:16]), box.Seal([]byte(rand.Text()+rand.Text()))).Scan(&installation.ID, &sealed)
	if err != nil {
		return installation, fault.Wrap(err, "read the installation")
	}
	installation.HashKey, err = box.Open(sealed)
	if errors.Is(err, secret.ErrWrongKey) {
		err = errors.New("this database's secrets were sealed with another key; set SLUICE_SECRET_KEY to that key or, to change the key, SLUICE_SECRET_KEY_PREVIOUS")
	}
	return installation, err
}

// SealingKey returns the key in box that seals the stored secrets. New
// secrets must be sealed with it: while the key is being changed, it is the only one that every server has.
func (tx *Tx) SealingKey(ctx context.Context, box *secret.Box) (*secret.Box, error) {
	var sealed []byte
	if err := tx.QueryRow(ctx, "select hash_key from installation").Scan(&sealed); err != nil {
		return nil, fault.Wrap(err, "read the installation's key")
	}
	return box.SealerOf(sealed)
}

// Seal seals a secret under the SealingKey.
func (tx *Tx) Seal(ctx context.Context, box *secret.Box, plain []byte) ([]byte, error) {
	key, err := tx.SealingKey(ctx, box)
	if err != nil {
		return nil, err
	}
	return key.Seal(plain), nil
}

// ResealInstallation makes box's own key the sealing key. The same change must reseal all other secrets.
func (tx *Tx) ResealInstallation(ctx context.Context, box *secret.Box) error {
	var sealed []byte
	err := tx.QueryRow(ctx, "select hash_key from installation").Scan(&sealed)
	if err == nil {
		sealed, err = box.Reseal(sealed)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "update installation set hash_key = $1", sealed)
	}
	return fault.Wrap(err, "reseal the installation's key")
}
