package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/secret"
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
		return installation, err
	}
	installation.HashKey, err = box.Open(sealed)
	if errors.Is(err, secret.ErrWrongKey) {
		err = errors.New("this database's secrets were sealed with another key; set SLUICE_SECRET_KEY to the key of the server that first used it")
	}
	return installation, err
}
